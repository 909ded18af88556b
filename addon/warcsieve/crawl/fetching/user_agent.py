"""The crawl as hosts see it. Each of its requests passes here, and waits for the host's turn."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.crawl.fetching.fetcher import Meter
from warcsieve.crawl.fetching.partial_files import CutDownload, PartialFiles
from warcsieve.crawl.fetching.politeness import Politeness
from warcsieve.crawl.fetching.requests import Requests
from warcsieve.http.errors import FetchError
from warcsieve.policy.guards import may_act

if TYPE_CHECKING:
    from collections.abc import Callable

    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.fetcher import Download, FetchResult, PlainFetcher
    from warcsieve.http.cookies import CookieJar
    from warcsieve.http.messages import Reply, Request, Response


class UserAgent:
    """`fetch` records. The other requests steer the crawl, and are no part of the archive."""

    def __init__(
        self,
        context: Context,
        fetcher: PlainFetcher,
        cookies: CookieJar,
        politeness: Callable[[Context, str], Politeness] = Politeness,
    ) -> None:
        most = context.job.crawl.max_bytes
        # Transfers that are under way at the limit may finish, within reason.
        self.meter = Meter(context.job.crawl.bandwidth, most and most + max(most, limits.MIB))
        self.requests = Requests(context.job, cookies)
        # By host and port.
        self.host: Callable[[str], Politeness] = functools.cache(
            functools.partial(politeness, context)
        )
        self._fetcher = fetcher
        self._partial_files = PartialFiles(context.job.archive)

    def host_of(self, url: str) -> Politeness:
        return self.host(urls.authority(url))

    async def fetch(self, download: Download) -> FetchResult:
        """Raises CutDownload if the next attempt can go on where this one ended."""
        url = download.request.url
        host = self.host_of(url)
        async with host.turn():
            was_resting = host.is_resting
            part = download.part = self._partial_files.take_up(download.request)
            try:
                result = await self._fetcher.fetch(download)
            except FetchError as error:
                if part.received:
                    host.note_answer()
                elif error.transient:
                    host.note_silence(url, was_resting)
                raise CutDownload(error, part.size) if part.size else error from None
            else:
                host.note_answer()
                if result.capture or result.refusal or result.unstored:
                    part.discard()
                return result
            finally:
                self._partial_files.put_down(download.request, part)

    async def look_up(self, request: Request, limit: int) -> Reply:
        async with self.host_of(request.url).turn():
            return await self._fetcher.look_up(request, limit)

    async def head(self, entry: FrontierEntry) -> Response:
        request = self.requests.build(
            entry.url, method="HEAD", page=entry.document, referer=entry.referer
        )
        response = (await self.look_up(request, 0)).response
        self.requests.learn(entry.url, response)
        return response

    async def read(self, url: str, limit: int) -> Reply:
        """Follows redirects, to any host but to no action. At a dead end, the last is the reply."""
        asked: list[str] = []
        while True:
            reply = await self.look_up(self.requests.build(url), limit)
            self.requests.learn(url, reply.response)
            await self.meter.count(len(reply.body))
            asked.append(url)
            location = reply.response.headers.get("location")
            if not reply.response.is_redirect or location is None:
                return reply
            target = urls.resolve(url, location)
            # A URL gets a second try, since a redirect back to it may have set a cookie.
            if not target or asked.count(target) > 1 or len(asked) > limits.REDIRECTS:
                return reply
            if may_act(target):
                return reply
            url = target
