"""What a crawl takes from a scan: its URLs, sorted by the way in which each is reached."""

from dataclasses import dataclass, field

from warcsieve import urls
from warcsieve.links.documents import scan
from warcsieve.links.model import Scan
from warcsieve.links.resolver import Resolver
from warcsieve.media.charsets import LAST_RESORT

_DOCUMENT_ROLES = frozenset({"frame", "object", "manifest"})
_workers_resolver = Resolver()


@dataclass(slots=True)
class Leads:
    """`frames` are embedded documents. `assets` are the images, styles, scripts and the like."""

    encoding: str
    base: str
    import_maps: list[str]
    pages: list[str] = field(default_factory=list)
    frames: list[str] = field(default_factory=list)
    assets: list[str] = field(default_factory=list)
    # Module names that only the import map of the page that loads this document can resolve.
    specifiers: list[str] = field(default_factory=list)
    # Style sheets and frames that are in this document's legacy encoding unless they name another.
    heirs: list[str] = field(default_factory=list)


def leads_of(found: Scan, page_url: str, resolver: Resolver) -> Leads:
    leads = Leads(found.encoding, resolver.base_of(found, page_url), found.import_maps)
    hinted: list[str] = []
    is_legacy = not found.encoding.startswith("utf") and found.encoding != LAST_RESORT
    for target, url in zip(found.targets, resolver.resolve(found, page_url), strict=True):
        if url is None:
            if target.role == "bare":
                leads.specifiers.append(target.text)
            continue
        if target.role == "page":
            leads.pages.append(url)
        elif target.role in _DOCUMENT_ROLES:
            leads.frames.append(url)
        elif target.role == "asset":
            hinted.append(url)
        elif target.crawled:
            (leads.assets if target.embedded else leads.pages).append(url)
        if is_legacy and _inherits_encoding(target.role, url, page_url):
            leads.heirs.append(url)
    if hinted:  # A prefetch of a linked page must not bring that page a link nearer the seed.
        linked = set(leads.pages)
        leads.assets += (url for url in hinted if url not in linked)
    return leads


def scan_for_leads(body: bytes, kind: str, charset: str | None, url: str) -> tuple[bytes, Leads]:
    """A worker's job, with the packed scan. It is here so that a worker imports only `links`."""
    found = scan(body, kind, charset)
    return found.to_bytes(), leads_of(found, url, _workers_resolver)


def _inherits_encoding(role: str, url: str, page: str) -> bool:
    return role == "style" or (role == "frame" and urls.origin(url) == urls.origin(page))
