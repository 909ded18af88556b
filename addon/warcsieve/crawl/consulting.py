"""Asks for what steers a crawl and is no part of the archive: robots.txt, sitemaps, a HEAD."""

from __future__ import annotations

from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.policy.guards import may_act

if TYPE_CHECKING:
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.fetcher import Fetcher
    from warcsieve.crawl.meter import Meter
    from warcsieve.crawl.requests import Requests
    from warcsieve.http.messages import Reply, Response


class Consultant:
    def __init__(self, fetcher: Fetcher, requests: Requests, meter: Meter) -> None:
        self._fetcher = fetcher
        self._requests = requests
        self._meter = meter

    async def head(self, entry: Entry) -> Response:
        request = self._requests.build(
            entry.url, method="HEAD", page=entry.document, referer=entry.referer
        )
        response = (await self._fetcher.consult(request, 0)).response
        self._requests.learn(entry.url, response)
        return response

    async def read(self, url: str, limit: int) -> Reply:
        """Follows redirects, to any host but to no action. At a dead end, the last is the reply."""
        asked: list[str] = []
        while True:
            reply = await self._fetcher.consult(self._requests.build(url), limit)
            self._requests.learn(url, reply.response)
            await self._meter.count(len(reply.body))
            asked.append(url)
            location = reply.response.headers.get("location")
            if reply.response.status not in REDIRECT_STATUSES or location is None:
                return reply
            target = urls.resolve(url, location)
            # A URL gets a second try, since a redirect back to it may have set a cookie.
            if not target or asked.count(target) > 1 or len(asked) > limits.REDIRECTS:
                return reply
            if may_act(target):
                return reply
            url = target
