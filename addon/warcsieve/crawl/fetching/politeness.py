"""How often and how many at a time a host is asked, by the crawler and a browser's tabs alike."""

from __future__ import annotations

import asyncio
import contextlib
import math
import re
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from warcsieve.http.cookies import http_date

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context
    from warcsieve.http.messages import Response

BUSY_STATUSES = frozenset({429, 503})
RETRY_STATUSES = BUSY_STATUSES | {408, 500, 502, 504, 520, 521, 522, 523, 524}
# The longest that a host can make a crawl wait, by Retry-After or Crawl-delay.
LONGEST_WAIT = 300
# After a host says that it is busy, this many requests go one at a time.
_CAUTIOUS_REQUESTS = 20
_LONG_REFUSALS = 3


def backoff(attempts: int) -> float:
    """Seconds to wait after this many failed attempts."""
    return min(30.0, 0.25 * 2.0 ** min(attempts, 10))


def busy_wait(response: Response, attempts: int) -> float:
    """Seconds that a busy host is left alone: what it asks for, or else a growing pause."""
    asked = (response.headers.get("retry-after") or "").strip()
    if re.fullmatch(r"[0-9]{1,18}(\.[0-9]*)?", asked):
        return float(asked)
    if moment := http_date(asked):
        # By the server's own clock, which may be far from ours.
        return max(0, moment - (http_date(response.headers.get("date") or "") or time.time()))
    return 2 * backoff(attempts)


class Politeness:
    """Towards one host and port. Every request to it is made within `turn`."""

    def __init__(self, context: Context) -> None:
        self.crawl_delay: float = 0
        self._context = context
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()
        self._active = 0
        self._last_start = -math.inf
        self._paused_until = -math.inf
        self._cautious = 0
        self._long_refusals = 0

    @property
    def concurrency(self) -> int:
        return 1 if self._cautious else self._context.job.crawl.concurrency

    @property
    def given_up(self) -> str | None:
        """Why the host gets no more requests in this run, if so."""
        if self._long_refusals >= _LONG_REFUSALS:
            return "the host has asked for a long break"
        return None

    def refusal_of(self, url: str) -> str | None:
        return self.given_up

    def seconds_to_wait(self) -> float:
        job = self._context.job
        gap = max(job.crawl.delay, self.crawl_delay if job.scope.robots else 0)
        return max(self._last_start + gap, self._paused_until) - time.monotonic()

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Waits, in the order of arrival, for room at the host and for the delay to pass."""
        async with self._line:
            while self._active >= self.concurrency:
                self._freed.clear()
                await self._freed.wait()
            while (wait := self.seconds_to_wait()) > 0:
                await asyncio.sleep(min(wait, 1))  # A saved file may shorten the delay.
            self._active += 1
            self._last_start = time.monotonic()
        try:
            yield
        finally:
            self._active -= 1
            self._cautious = max(0, self._cautious - 1)
            self._freed.set()

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def heed(self, response: Response, attempts: int) -> float | None:
        """Leaves a busy host alone. Gives the URL's own wait, or None if it is not to try again."""
        if response.status not in BUSY_STATUSES:
            self._long_refusals = 0
            return backoff(attempts) if response.status in RETRY_STATUSES else None
        self._cautious = _CAUTIOUS_REQUESTS
        wait = busy_wait(response, attempts)
        too_long = wait > LONGEST_WAIT
        self._long_refusals += too_long
        self.pause(backoff(1) if too_long else wait)
        return None if too_long else 0
