"""What a crawl takes from a scan: its URLs, sorted by the way in which each is reached."""

from collections import Counter
from dataclasses import dataclass, field

from warcsieve import urls
from warcsieve.links.documents import scan
from warcsieve.links.gist import Gist, gist_of
from warcsieve.links.model import Clue, MarkKind, Role, Scan
from warcsieve.links.resolver import Resolver

_DOCUMENT_ROLES = frozenset({Role.FRAME, Role.OBJECT, Role.MANIFEST})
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
    # By URL, the sign of each page to which only links that act lead.
    actions: dict[str, str] = field(default_factory=dict)
    # Module names that only the import map of the page that loads this document can resolve.
    specifiers: list[str] = field(default_factory=list)
    # Style sheets and frames that are in this document's legacy encoding unless they name another.
    heirs: list[str] = field(default_factory=list)
    clues: list[Clue] = field(default_factory=list)
    gist: Gist | None = None


def leads_of(found: Scan, page_url: str, resolver: Resolver, body: bytes | None = None) -> Leads:
    """With the page's `body`, its gist is taken too."""
    leads = Leads(found.encoding, resolver.base_of(found, page_url), found.import_maps)
    leads.clues = found.clues
    hinted: list[str] = []
    is_legacy = not found.encoding.startswith("utf")
    resolved = resolver.resolve(found, page_url)
    leads.actions = actions_of(found, resolved)
    leads.gist = None if body is None else gist_of(body, found, resolved, page_url)
    for target, url in zip(found.targets, resolved, strict=True):
        if url is None:
            if target.role == Role.BARE:
                leads.specifiers.append(target.text)
            continue
        if url in leads.actions:
            continue
        if target.role == Role.PAGE:
            leads.pages.append(url)
        elif target.role in _DOCUMENT_ROLES:
            leads.frames.append(url)
        elif target.role == Role.ASSET:
            hinted.append(url)
        elif target.crawled:
            (leads.assets if target.embedded else leads.pages).append(url)
        if is_legacy and _inherits_encoding(target.role, url, page_url):
            leads.heirs.append(url)
    if hinted:  # A prefetch of a linked page must not bring that page a link nearer the seed.
        linked = set(leads.pages)
        leads.assets += (url for url in hinted if url not in linked)
    return leads


def actions_of(found: Scan, resolved: list[str | None]) -> dict[str, str]:
    """A plain link shows that a URL is safe to read, as with Rails' Show beside its Destroy.

    A prefetch shows nothing: no one chose to follow it.
    """
    signs = {
        url: mark.value
        for mark in found.marks
        if mark.kind == MarkKind.ACTION and (url := resolved[mark.target])
    }
    if signs:
        plain = Counter(found.target_ids)
        plain.subtract(
            mark.target for mark in found.marks if mark.kind in (MarkKind.ACTION, MarkKind.PREFETCH)
        )
        for index in +plain:
            target = found.targets[index]
            if target.crawled and target.role != Role.ASSET:
                signs.pop(resolved[index] or "", None)
    return signs


def scan_for_leads(
    body: bytes, kind: str, charset: str | None, url: str, with_gist: bool
) -> tuple[bytes, Leads]:
    """A worker's job, with the packed scan. It is here so that a worker imports only `links`."""
    found = scan(body, kind, charset)
    return found.to_bytes(), leads_of(found, url, _workers_resolver, body if with_gist else None)


def _inherits_encoding(role: Role, url: str, page: str) -> bool:
    return role == Role.STYLE or (role == Role.FRAME and urls.origin(url) == urls.origin(page))
