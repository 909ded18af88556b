"""How often and how many at a time a host is asked, by the crawler and a browser's tabs alike."""

from __future__ import annotations

import asyncio
import logging
import math
import re
import time
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.http.cookies import http_date

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

BUSY_STATUSES = frozenset({429, 503})
RETRY_STATUSES = BUSY_STATUSES | {408, 500, 502, 504, 520, 521, 522, 523, 524}
# The longest that a host can make a crawl wait, by Retry-After or Crawl-delay.
LONGEST_WAIT = 300
# After a host says that it is busy, this many requests go one at a time.
_CAUTIOUS_REQUESTS = 20
_LONG_REFUSALS = 3
# A host is rested when this many different URLs in a row get no answer, and at last given up.
_SILENT_URLS = 6
_RESTS = 3
_LAST_TRIES = 5
_SPOT_CHECKS = (8, 64, 512)
_SILENT = "the host has stopped answering; the next run tries again"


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


def _part_of(url: str) -> str:
    """The part of its site that a URL is in: the first segment of its path, without numbers."""
    return re.sub("[0-9]+", "", urls.path(url).split("/")[1])


@dataclass(slots=True)
class HostHealth:
    cautious: int = 0
    long_refusals: int = 0
    # Since the host last answered:
    unanswered: set[str] = field(default_factory=set)
    passed_over: set[str] = field(default_factory=set)
    silent_rounds: int = 0


class Politeness:
    """Towards one host and port. Every request to it is made within `turn`."""

    def __init__(self, context: Context, authority: str) -> None:
        self.crawl_delay: float = 0
        self.health = HostHealth()
        self._context = context
        self._line = asyncio.Lock()
        self._freed = asyncio.Event()
        self._in_line = 0
        self._active = 0
        self._last_start = -math.inf
        self._paused_until = -math.inf
        self._authority = authority

    @property
    def is_resting(self) -> bool:
        """Whether it seems to have stopped answering, and gets only a request now and then."""
        return self.health.silent_rounds > 0

    @property
    def concurrency(self) -> int:
        is_wary = self.health.cautious or self.health.silent_rounds
        return 1 if is_wary else self._context.job.crawl.concurrency

    @property
    def given_up(self) -> str | None:
        """Why the host gets no more requests in this run, if so."""
        if self.health.long_refusals >= _LONG_REFUSALS:
            return "the host has asked for a long break"
        return _SILENT if self.health.silent_rounds > _RESTS else None

    def refusal_of(self, url: str) -> str | None:
        """A stretch of pages that hang must not cost a site the rest, so a few more are tried."""
        if (
            _RESTS < self.health.silent_rounds <= _RESTS + _LAST_TRIES
            and url not in self.health.passed_over
        ):
            is_elsewhere = _part_of(url) not in map(_part_of, self.health.unanswered)
            if is_elsewhere or len(self.health.passed_over) in _SPOT_CHECKS:
                self.health.passed_over.add(url)
                return None
        return self.given_up

    def passes_over(self, url: str) -> bool:
        """Whether a URL of a silent host is to wait for the end, in case a last try succeeds."""
        is_new = url not in self.health.passed_over
        self.health.passed_over.add(url)
        return is_new

    def note_answer(self) -> None:
        self.health.unanswered.clear()
        self.health.passed_over.clear()
        self.health.silent_rounds = 0

    def note_silence(self, url: str, was_resting: bool) -> None:
        """`was_resting` is as it stood when the request began."""
        self.health.unanswered.add(url)
        if len(self.health.unanswered) < _SILENT_URLS or (self.is_resting and not was_resting):
            return
        self.health.silent_rounds += 1
        if self.health.silent_rounds <= _RESTS:
            seconds = self._context.job.network.timeout / 2 ** (_RESTS - self.health.silent_rounds)
            log.warning("%s does not answer; resting it for %g s", self._authority, seconds)
            self.pause(seconds)
        elif self.health.silent_rounds == _RESTS + 1:
            log.warning("%s: %s", self._authority, _SILENT)

    def seconds_to_wait(self) -> float:
        job = self._context.job
        gap = max(job.crawl.delay, self.crawl_delay if job.scope.robots else 0)
        return max(self._last_start + gap, self._paused_until) - time.monotonic()

    def turn(self) -> AbstractAsyncContextManager[None]:
        """Waits, in the order of arrival, for room at the host and for the delay to pass."""
        return self

    async def __aenter__(self) -> None:
        if self._in_line or self._active >= self.concurrency or self.seconds_to_wait() > 0:
            await self._wait_in_line()
        self._active += 1
        self._last_start = time.monotonic()

    async def __aexit__(self, *exception: object) -> None:
        self._active -= 1
        if self.health.cautious:
            self.health.cautious -= 1
        if self._in_line:
            self._freed.set()

    async def _wait_in_line(self) -> None:
        self._in_line += 1
        try:
            async with self._line:
                while self._active >= self.concurrency:
                    self._freed.clear()
                    await self._freed.wait()
                while (wait := self.seconds_to_wait()) > 0:
                    await asyncio.sleep(min(wait, 1))  # A saved file may shorten the delay.
        finally:
            self._in_line -= 1

    def pause(self, seconds: float) -> None:
        self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    def heed(self, response: Response, attempts: int) -> float | None:
        """Leaves a busy host alone. Gives the URL's own wait, or None if it is not to try again."""
        if response.status not in BUSY_STATUSES:
            self.health.long_refusals = 0
            return backoff(attempts) if response.status in RETRY_STATUSES else None
        self.health.cautious = _CAUTIOUS_REQUESTS
        wait = busy_wait(response, attempts)
        too_long = wait > LONGEST_WAIT
        self.health.long_refusals += too_long
        self.pause(backoff(1) if too_long else wait)
        return None if too_long else 0
