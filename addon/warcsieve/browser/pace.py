"""Politeness for all the requests of a browser crawl, the tabs' and the crawler's together."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from warcsieve import urls
from warcsieve.crawl.context import Context
from warcsieve.crawl.retries import LONGEST_WAIT
from warcsieve.policy import PolicyState


@dataclass(slots=True)
class _Host:
    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)
    active: int = 0
    next_start: float = 0


class Pace:
    def __init__(self, context: Context, state: PolicyState) -> None:
        self._context = context
        self._state = state
        self._hosts: dict[str, _Host] = {}

    @contextlib.asynccontextmanager
    async def turn(self, url: str) -> AsyncIterator[None]:
        """Waits, in the order of arrival, for room at the URL's host and for the delay to pass."""
        host = self._host(url)
        async with host.queue:
            while host.active >= self._context.job.crawl.concurrency:
                host.freed.clear()
                await host.freed.wait()
            while (wait := host.next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
            host.active += 1
            host.next_start = time.monotonic() + self._gap(url)
        try:
            yield
        finally:
            host.active -= 1
            host.freed.set()

    def pause(self, url: str, seconds: float) -> None:
        host = self._host(url)
        host.next_start = max(host.next_start, time.monotonic() + min(seconds, LONGEST_WAIT))

    def _host(self, url: str) -> _Host:
        return self._hosts.setdefault(urls.authority(url), _Host())

    def _gap(self, url: str) -> float:
        settings, robots = self._context.policy.robots, self._state.robots(urls.origin(url))
        asked = robots.crawl_delay(settings.agent) if settings and robots else None
        return max(self._context.job.crawl.delay, min(asked or 0, LONGEST_WAIT))
