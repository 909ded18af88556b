"""Finds how far each URL would be from a seed under another job.

The recorded depths will not do: losing a page can lengthen a path, and a crawl without a depth
limit records the first path that it finds, which need not be the shortest.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.analysis.knock_on import StoredLinks
    from warcsieve.archive.traffic import Visit


def with_shortest_depths(
    visits: Mapping[str, Visit],
    seeds: Iterable[str],
    stored: StoredLinks,
    is_kept: Callable[[Visit], bool],
    pages: int | None,
) -> dict[str, Visit] | None:
    """None if more than `pages` would have to be read. What no link reaches keeps its depth."""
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
