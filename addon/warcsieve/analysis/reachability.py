"""What links would still reach under another job, and how deep.

The index names only one page that led to each URL. Whatever hangs from a lost page by those
referrers is a suspect, and the stored pages that stay are then searched for other links to it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import links, media, urls
from warcsieve.analysis.past import redirect_target
from warcsieve.errors import WarcsieveError
from warcsieve.links import Role
from warcsieve.scanning import Scanner, read_body

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.archive.queries.traffic import UrlHistory

_VAGUE_TYPES = (None, "text/plain", "application/octet-stream")


class Orphans:
    """`lost_page_of` maps each URL that is cut off to the lost page that it hangs from."""

    def __init__(
        self,
        wanted: Mapping[str, UrlHistory],
        dependants: Iterable[UrlHistory],
        lost: Iterable[str],
    ) -> None:
        self._wanted = wanted
        self._children: dict[str | None, list[str]] = {}
        for visit in dependants:
            self._children.setdefault(visit.via, []).append(visit.url)
        self.lost_page_of = {url: page for page in lost for url in self._below(page)}

    def search_other_links(
        self,
        stored: StoredLinks,
        admits_link: Callable[[UrlHistory, bool], bool],
        pages: int | None,
        progress: Callable[[int, int], None],
    ) -> bool:
        """Clears the suspects that a page which stays links to. False if `pages` ran out first."""
        queue = deque(url for url in self._wanted if url not in self.lost_page_of)
        searched, total = 0, sum(map(stored.may_exist, self._wanted.values()))
        while queue and self.lost_page_of:
            page = self._wanted[queue.popleft()]
            if not stored.may_exist(page):
                continue
            if searched == pages:
                return False
            progress(searched, min(total, pages or total))
            searched += 1
            for url, embedded in stored.of(page):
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


class StoredLinks:
    """The links in the archive's copy of a page."""

    def __init__(self, archive: Archive, scanner: Scanner, assume: media.Assumptions) -> None:
        self._archive = archive
        self._scanner = scanner
        self._assume = assume
        self._resolver = links.Resolver()

    def may_exist(self, page: UrlHistory) -> bool:
        """Tells images and the like apart without reading them."""
        if page.status is None or page.status >= 400:
            return False
        if page.status >= 300 or page.mime in _VAGUE_TYPES:
            return True
        return links.has_links(media.real_type(page.url, page.mime, b"", self._assume))

    def of(self, page: UrlHistory) -> Iterator[tuple[str | None, bool]]:
        """Each link's target, and whether the page embeds it."""
        capture = self._archive.latest(page.url)
        if capture is None:
            return
        if target := redirect_target(capture):
            yield target, page.embedded
            return
        if capture.refresh and (reference := links.parse_refresh(capture.refresh)):
            yield urls.resolve(page.url, reference), False
        try:
            scan = self._scan(capture)
        except (WarcsieveError, media.DecodeError):
            return  # A crawl gets no links from such a body either.
        if not scan:
            return
        targets = list(zip(scan.targets, self._resolver.resolve(scan, page.url), strict=True))
        linked = {url for link, url in targets if link.role == Role.PAGE}
        for link, url in targets:
            # As in a crawl, a prefetch of a linked page does not embed it.
            if link.crawled and not (link.role == Role.ASSET and url in linked):
                yield url, link.embedded

    def _scan(self, capture: Capture) -> links.Scan | None:
        body = partial(self._archive.body, capture)
        head = next(body(), b"") if capture.mime in _VAGUE_TYPES else b""
        kind = media.real_type(capture.url, capture.mime, head, self._assume)
        if not links.has_links(kind):
            return None
        return self._scanner.scan_now(
            capture.digest, kind, capture.charset, lambda: read_body(body())
        )


def with_shortest_depths(
    visits: Mapping[str, UrlHistory],
    seeds: Iterable[str],
    stored: StoredLinks,
    is_kept: Callable[[UrlHistory], bool],
    pages: int | None,
) -> dict[str, UrlHistory] | None:
    """None if more than `pages` would have to be read. What no link reaches keeps its depth.

    The recorded depths will not do: losing a page can lengthen a path, and a crawl without a depth
    limit records the first path that it finds, which need not be the shortest.
    """
    # Seeds, what sitemaps list, and where a person went.
    reached = {url: visit for url, visit in visits.items() if visit.seed or visit.via not in visits}
    reached |= {url: visits[url]._replace(depth=0) for url in seeds if url in visits}
    queue = deque(sorted(reached.values(), key=lambda visit: visit.depth))
    read = 0
    while queue:
        page = queue.popleft()
        if reached[page.url] is not page or not stored.may_exist(page) or not is_kept(page):
            continue
        if read == pages:
            return None
        read += 1
        redirects = 300 <= (page.status or 0) < 400
        for url, embedded in stored.of(page):
            depth = page.depth + (not embedded and not redirects)
            if url and url in visits and (url not in reached or depth < reached[url].depth):
                reached[url] = visits[url]._replace(depth=depth)
                (queue.appendleft if depth == page.depth else queue.append)(reached[url])
    return {**visits, **reached}
