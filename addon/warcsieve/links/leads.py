"""What a crawl takes from a scan: its URLs, sorted by the way in which each is reached."""

from collections import Counter
from typing import NamedTuple

import msgspec

from warcsieve import urls
from warcsieve.links.collector import TooManyLinks
from warcsieve.links.documents import scan
from warcsieve.links.gist import Gist, gist_of
from warcsieve.links.model import Clue, MarkKind, Role, Scan
from warcsieve.links.resolver import Resolver

_DOCUMENT_ROLES = frozenset({Role.FRAME, Role.OBJECT, Role.MANIFEST})
_resolver = Resolver()


class Leads(msgspec.Struct, array_like=True, gc=False):
    """`frames` are embedded documents. `assets` are the images, styles, scripts and the like."""

    encoding: str
    base: str
    import_maps: list[str]
    pages: list[str] = []
    frames: list[str] = []
    assets: list[str] = []
    # By URL, the sign of each page to which only links that act lead.
    actions: dict[str, str] = {}
    # Module names that only the import map of the page that loads this document can resolve.
    specifiers: list[str] = []
    # Style sheets and frames that are in this document's legacy encoding unless they name another.
    heirs: list[str] = []
    clues: list[Clue] = []
    gist: Gist | None = None


class ScanOrder(NamedTuple):
    body: bytes
    kind: str
    charset: str | None
    url: str
    with_gist: bool


# The scan, if it is new, and the leads. Both are packed, which is the quickest way to the crawl.
type ScanOutcome = tuple[bytes | None, bytes] | Exception

unpack_leads = msgspec.msgpack.Decoder(Leads).decode
# Kept in place of a scan, since it takes long to count that many links.
REFUSED = b"too many links"


def unpack_scan(kept: bytes) -> Scan:
    if kept == REFUSED:
        raise TooManyLinks
    return Scan.from_bytes(kept)


def carry_out(orders: list[ScanOrder], kept_scans: list[bytes | None]) -> list[ScanOutcome]:
    """A worker's job. It is here so that a worker imports only `links`.

    Each step is taken for the whole batch, which finds its code still in the processor's caches.
    """
    scans = list(map(_scan_for, orders, kept_scans))
    return list(map(_outcome_of, orders, kept_scans, scans))


def _scan_for(order: ScanOrder, kept: bytes | None) -> Scan | Exception:
    try:
        return unpack_scan(kept) if kept else scan(order.body, order.kind, order.charset)
    except Exception as error:
        return error


def _outcome_of(order: ScanOrder, kept: bytes | None, found: Scan | Exception) -> ScanOutcome:
    if isinstance(found, Exception):
        return found
    try:
        leads = leads_of(found, order.url, _resolver, order.body if order.with_gist else None)
        return None if kept else found.to_bytes(), msgspec.msgpack.encode(leads)
    except Exception as error:
        return error


def leads_of(found: Scan, page_url: str, resolver: Resolver, body: bytes | None = None) -> Leads:
    """With the page's `body`, its gist is taken too."""
    leads = Leads(found.encoding, resolver.base_of(found, page_url), found.import_maps)
    leads.clues = found.clues
    hinted: list[str] = []
    is_legacy = not found.encoding.startswith("utf")
    resolved = resolver.resolve(found, page_url)
    leads.actions = actions = actions_of(found, resolved)
    leads.gist = None if body is None else gist_of(body, found, resolved, page_url)
    pages: dict[str, None] = {}
    page = Role.PAGE
    for target, url in zip(found.targets, resolved, strict=True):
        if url is None:
            if target.role == Role.BARE:
                leads.specifiers.append(target.text)
            continue
        if url in actions:
            continue
        if target.role is page:
            pages[url] = None
        elif target.role in _DOCUMENT_ROLES:
            leads.frames.append(url)
        elif target.role == Role.ASSET:
            hinted.append(url)
        elif target.embedded:
            leads.assets.append(url)
        elif target.crawled:
            pages[url] = None
        if is_legacy and _inherits_encoding(target.role, url, page_url):
            leads.heirs.append(url)
    leads.pages = list(pages)
    if hinted:  # A prefetch of a linked page must not bring that page a link nearer the seed.
        leads.assets += (url for url in hinted if url not in pages)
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


def _inherits_encoding(role: Role, url: str, page: str) -> bool:
    return role == Role.STYLE or (role == Role.FRAME and urls.origin(url) == urls.origin(page))
