"""Shows one page in one tab: waits for it to settle, scrolls it, and reads its links."""

import asyncio
import logging
import time
from collections.abc import Awaitable

from playwright.async_api import Error, Frame, Page, Request

from warcsieve.browser.interception import Interceptor, StoredPage
from warcsieve.browser.live_dom import parse_reading
from warcsieve.crawl.fetching.fetcher import Link
from warcsieve.policy.job import Job

log = logging.getLogger(__name__)

_ENDLESS_TYPES = frozenset({"eventsource", "websocket", "media"})
_POLL_SECONDS = 0.04
_CALM_POLLS = 2
# However short the settle time, a slow machine is not taken for a hung page.
_LEAST_PATIENCE = 8
_FRAMES = 30
_ROUTES = 300
_RESTLESS_ROUTE_SECONDS = 1


class TabFailed(Exception):
    """The page hung or crashed."""


class Tab:
    def __init__(self, page: Page, interceptor: Interceptor, job: Job) -> None:
        self.links: dict[Link, None] = {}
        self.answered: set[str] = set()
        self._page = page
        self._interceptor = interceptor
        self._job = job
        self._requests: set[Request] = set()
        self._changes = 0
        self._time_left = job.browsing.settle
        self._routes: dict[str, None] = {}
        page.on("request", self._on_request)
        page.on("requestfinished", self._on_answer)
        page.on("requestfailed", self._on_end)

    async def explore(self, source: StoredPage) -> None:
        """Raises TabFailed, or Playwright's Error if the tab or the browser is gone."""
        await self._in_time(
            self._page.goto(source.url, wait_until="commit", referer=source.referer, timeout=0)
        )
        settled = await self._look_around(source, self._job.browsing.settle)
        visited = 0
        while visited < min(len(self._routes), _ROUTES):
            route = list(self._routes)[visited]
            visited += 1
            if self._interceptor.may_enter(route):
                await self._ask(self._page.main_frame, "enter", route)
                seconds = self._job.browsing.settle if settled else _RESTLESS_ROUTE_SECONDS
                settled &= await self._look_around(source, min(seconds, self._job.browsing.settle))

    async def _look_around(self, source: StoredPage, seconds: float) -> bool:
        """Whether the page came to rest in time. Even one that never does is scrolled once."""
        self._time_left = seconds
        settled = await self._settle(reserve=seconds / 3)
        while True:
            await self._read(source)
            if self._time_left <= 0:
                return False
            started = time.monotonic()
            moved = any(await self._ask_frames("scroll"))
            self._time_left -= min(time.monotonic() - started, self._time_left / 2)
            if settled and not moved:
                await self._hover(source)
                return True
            settled = await self._settle(reserve=0)

    async def _hover(self, source: StoredPage) -> None:
        if any(await self._ask_frames("hover")):
            await self._settle(reserve=0)
            await self._read(source)

    async def _settle(self, reserve: float) -> bool:
        """Waits until no request and no short timer is pending, twice in a row."""
        calm = 0
        while calm < _CALM_POLLS:
            if self._time_left <= reserve:
                pending = ", ".join(sorted(request.url for request in self._requests)[:3])
                log.info("%s is still busy with %s", self._page.url, pending or "its timers")
                return False
            started, changes = time.monotonic(), self._changes
            await asyncio.sleep(_POLL_SECONDS)
            busy = any(await self._ask_frames("isBusy")) or bool(self._requests)
            calm = 0 if busy or changes != self._changes else calm + 1
            if not self._interceptor.waiting:  # Our own politeness is not the page's fault.
                self._time_left -= time.monotonic() - started
        return True

    async def _read(self, source: StoredPage) -> None:
        for number, text in enumerate(await self._ask_frames("read")):
            reading = await asyncio.to_thread(parse_reading, text, source.url)
            self.links.update(dict.fromkeys(reading.links))
            self._interceptor.heed(reading.links)
            if number == 0:
                self._routes.update(dict.fromkeys(reading.routes))

    async def _ask_frames(self, question: str) -> list[object]:
        """The main frame's answer comes first."""
        main, *others = self._page.frames[:_FRAMES]
        loaded = [frame for frame in others if frame.url]  # A lazy frame has no document yet.
        answers = await asyncio.gather(
            *(self._ask(frame, question) for frame in (main, *loaded)), return_exceptions=True
        )
        if isinstance(answers[0], BaseException):
            raise answers[0]
        return [answer for answer in answers if not isinstance(answer, BaseException)]

    async def _ask(self, frame: Frame, question: str, argument: str | None = None) -> object:
        try:
            code = f"argument => window.__warcsieveProbe?.{question}(argument)"
            return await self._in_time(frame.evaluate(code, argument))
        except Error as error:
            if self._page.is_closed() or "crashed" in error.message.lower():
                raise
            return None  # The page broke the probe, or replaced its document just now.

    async def _in_time(self, work: Awaitable[object]) -> object:
        try:
            return await asyncio.wait_for(work, max(self._job.browsing.settle, _LEAST_PATIENCE))
        except TimeoutError:
            raise TabFailed("the page stopped responding") from None

    def _on_request(self, request: Request) -> None:
        if request.resource_type not in _ENDLESS_TYPES and request.url.startswith("http"):
            self._requests.add(request)
            self._changes += 1

    def _on_answer(self, request: Request) -> None:
        self.answered.add(request.url)
        self._on_end(request)

    def _on_end(self, request: Request) -> None:
        if request in self._requests:
            self._requests.remove(request)
            self._changes += 1
