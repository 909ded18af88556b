"""Finds a site's sitemaps and queues the URLs that they list."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from itertools import batched
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import Entry
from warcsieve.crawl import retries
from warcsieve.crawl.fetcher import FetchError, Reply
from warcsieve.crawl.sitemap_format import Location, locations, sitemap_text
from warcsieve.errors import LimitExceeded
from warcsieve.media import DecodeError, media_type
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.crawl.consulting import Consultant
    from warcsieve.crawl.intake import Intake
    from warcsieve.policy import Robots

# The protocol allows no index in an index, but sites have them.
_NESTED_INDEXES = 4
_BATCH = 500


class Sitemaps:
    def __init__(self, intake: Intake, consultant: Consultant) -> None:
        self._intake = intake
        self._consultant = consultant

    def add(self, sitemaps: Iterable[str], via: str | None = None, nesting: int = 0) -> None:
        self._intake.offer(sitemaps, Entry("", "", "sitemap", via=via, nesting=nesting))

    def add_site(self, url: str) -> None:
        """Has the sitemaps of this URL's origin looked for."""
        self._intake.offer([f"{urls.origin(url)}/robots.txt"], Entry("", "", "robots"))

    def add_listed(self, entry: Entry, robots: Robots) -> None:
        listed = (urls.resolve(entry.url, reference) for reference in robots.sitemaps)
        self.add(filter(None, listed), entry.url)
        # Only a guess, so it is no failure if there is none.
        guess = Entry("", "", "sitemap", document=False, via=entry.url)
        self._intake.offer([f"{urls.origin(entry.url)}/sitemap.xml"], guess)

    async def download(self, entry: Entry) -> Reply:
        reply = await self._consultant.read(entry.url, limits.SITEMAP_BYTES)
        status = reply.response.status
        if status >= 300 and status not in retries.BUSY_STATUSES:
            raise FetchError(f"HTTP {status}", transient=status in retries.RETRY_STATUSES)
        if reply.cut:
            limit = human_size(limits.SITEMAP_BYTES)
            raise FetchError(f"the sitemap is larger than {limit}", transient=False)
        return reply

    async def read(self, entry: Entry, reply: Reply) -> None:
        """Raises FetchError for a sitemap that cannot be read, or after what it could."""
        headers, count = reply.response.headers, 0
        try:
            text = await asyncio.to_thread(
                sitemap_text, reply.body, headers.get("content-encoding")
            )
            for batch in batched(locations(text), _BATCH):
                self._take(entry, batch)
                count += len(batch)
                await asyncio.sleep(0)
        except (DecodeError, LimitExceeded) as error:
            raise FetchError(f"bad sitemap: {error}", transient=False) from None
        if not count and media_type(headers.get("content-type")) == "text/html":
            raise FetchError("this is a page, not a sitemap", transient=False)

    def _take(self, entry: Entry, batch: Iterable[Location]) -> None:
        pages: list[str] = []
        sitemaps: list[str] = []
        for reference, is_sitemap in batch:
            if url := urls.resolve(entry.url, reference):
                (sitemaps if is_sitemap else pages).append(url)
        self._intake.offer(pages, Entry("", "", depth=1, via=entry.url))
        if entry.nesting < _NESTED_INDEXES:
            self.add(sitemaps, entry.url, entry.nesting + 1)
