"""Finds the URLs that nothing would lead to once some pages are lost.

The index names only one page that led to each URL. Whatever hangs from a lost page by those
referrers is a suspect, and the stored pages that stay are then searched for other links to it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from warcsieve import links, media, urls
from warcsieve.analysis.past import redirect_target
from warcsieve.errors import WarcsieveError
from warcsieve.scanning import Scanner, read_body

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.archive.traffic import Visit


class Orphans:
    """`lost_page_of` maps each URL that is cut off to the lost page that it hangs from."""

    def __init__(
        self, wanted: Mapping[str, Visit], dependants: Iterable[Visit], lost: Iterable[str]
    ) -> None:
        self._wanted = wanted
        self._children: dict[str | None, list[str]] = {}
        for visit in dependants:
            self._children.setdefault(visit.via, []).append(visit.url)
        self.lost_page_of = {url: page for page in lost for url in self._below(page)}

    def search_other_links(
        self, archive: Archive, admits_link: Callable[[Visit, bool], bool], pages: int | None
    ) -> bool:
        """Clears the suspects that a page which stays links to. False if `pages` ran out first."""
        if not self.lost_page_of:
            return True
        queue = deque(url for url in self._wanted if url not in self.lost_page_of)
        resolver, searched = links.Resolver(), 0
        with Scanner(archive.path) as scanner:
            while queue and self.lost_page_of:
                page = self._wanted[queue.popleft()]
                if not _may_hold_links(page):
                    continue
                if searched == pages:
                    return False
                searched += 1
                for url, embedded in _links(archive, page, scanner, resolver):
                    if url in self.lost_page_of and admits_link(self._wanted[url], embedded):
                        queue.extendleft(self._clear(url))
        return True

    def _below(self, page: str) -> Iterator[str]:
        """Each URL has one referrer and a lost page is nobody's child, so there is no cycle."""
        pending = [page]
        while pending:
            children = self._children.get(pending.pop(), ())
            pending += children
            yield from children

    def _clear(self, url: str) -> list[str]:
        cleared = [url]
        for parent in cleared:
            del self.lost_page_of[parent]
            cleared += filter(self.lost_page_of.__contains__, self._children.get(parent, ()))
        return cleared


def _may_hold_links(visit: Visit) -> bool:
    if visit.status is None or visit.status >= 400:
        return False
    return visit.status >= 300 or links.can_scan(_type_of(visit.url, visit.mime))


def _type_of(url: str, declared: str | None) -> str:
    return media.real_type(url, declared, b"", media.Assumptions())


def _links(
    archive: Archive, page: Visit, scanner: Scanner, resolver: links.Resolver
) -> Iterator[tuple[str | None, bool]]:
    """Each link of the stored copy, and whether it embeds its target."""
    capture = archive.latest(page.url)
    if capture is None:
        return
    if target := redirect_target(capture):
        yield target, page.embedded
        return
    if capture.refresh and (reference := links.parse_refresh(capture.refresh)):
        yield urls.resolve(page.url, reference), False
    if scan := _scan(archive, capture, scanner):
        for link, url in zip(scan.targets, resolver.resolve(scan, page.url), strict=True):
            if link.crawled:
                yield url, link.embedded


def _scan(archive: Archive, capture: Capture, scanner: Scanner) -> links.Scan | None:
    kind = _type_of(capture.url, capture.mime)
    if not links.can_scan(kind):
        return None
    try:
        return scanner.scan_now(
            capture.digest, kind, capture.charset, lambda: read_body(archive.body(capture))
        )
    except (WarcsieveError, media.DecodeError):
        return None  # A crawl gets no links from such a body either.
