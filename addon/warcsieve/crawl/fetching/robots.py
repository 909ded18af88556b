"""Fetches each origin's robots.txt, and knows when to fetch it again (RFC 9309)."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.crawl.fetching.politeness import LONGEST_WAIT, backoff
from warcsieve.errors import LimitExceeded
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Reply
from warcsieve.media import DecodeError, decode_chunks

if TYPE_CHECKING:
    from warcsieve.archive.model import StoredRobots
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.policy import Robots

_DAY = 86400
_UNREACHABLE_SECONDS = 60


@dataclass(slots=True)
class _Copy:
    """`obstacle` is what kept the file from arriving, and will keep the origin's URLs too."""

    robots: Robots
    checked: float
    obstacle: FetchError | AddressRefused | None = None
    used: bool = False


class RobotsKeeper:
    def __init__(self, context: Context, agent: UserAgent) -> None:
        self._context = context
        self._agent = agent
        self._copies: dict[str, _Copy] = {}
        self._attempts: dict[str, int] = {}
        self._fetching: dict[str, asyncio.Task[None]] = {}

    def current(self, origin: str) -> Robots | None:
        """The copy that may be used now. If there is none, the policy has none either."""
        copy = self._copies.get(origin) or self._from_earlier_run(origin)
        if not copy:
            return None
        # However short its life, a copy serves the URL that it was fetched for.
        if copy.used and time.monotonic() - copy.checked > self._lifetime(copy):
            self._context.state.forget_robots(origin)
            return None
        copy.used = True
        return copy.robots

    def adopt(self, origin: str, stored: StoredRobots) -> None:
        """Uses a copy that was fetched before, for the rest of its life."""
        robots = self._context.state.use_robots(origin, stored.status, stored.body)
        self._use(origin, _Copy(robots, time.monotonic() - dates.seconds_since(stored.fetched_at)))

    def obstacle(self, origin: str) -> FetchError | AddressRefused | None:
        return self._copies[origin].obstacle if origin in self._copies else None

    async def require(self, origin: str) -> None:
        """For a browser's tab, which may reach an origin before the crawler does."""
        while not self.current(origin):
            await self.fetch(origin, self._context.job.crawl.retries)

    async def fetch(self, origin: str, retries_allowed: int) -> None:
        """One attempt, shared by all who ask meanwhile.

        If it is worth another, the host is paused and the origin stays unknown.
        """
        if not (task := self._fetching.get(origin)) or task.done():
            task = asyncio.create_task(self._attempt(origin, retries_allowed))
            self._fetching[origin] = task
        await asyncio.shield(task)

    async def close(self) -> None:
        for task in self._fetching.values():
            task.cancel()
        await asyncio.gather(*self._fetching.values(), return_exceptions=True)

    async def _attempt(self, origin: str, retries_allowed: int) -> None:
        host = self._agent.host_of(f"{origin}/")
        attempts = self._attempts[origin] = self._attempts.get(origin, 0) + 1
        may_retry = attempts <= retries_allowed
        status, body, obstacle = None, b"", None
        try:
            reply = await self._agent.read(f"{origin}/robots.txt", limits.ROBOTS_BYTES)
        except (FetchError, AddressRefused) as error:
            if may_retry and isinstance(error, FetchError) and error.transient:
                host.pause(backoff(attempts))
                return
            obstacle = error
        else:
            status, body = reply.response.status, _robots_text(reply)
            wait = host.heed(reply.response, attempts)
            if may_retry and wait is not None:
                host.pause(wait)
                return
        del self._attempts[origin]
        self._keep(origin, status, body, obstacle)

    def _keep(
        self,
        origin: str,
        status: int | None,
        body: bytes,
        obstacle: FetchError | AddressRefused | None,
    ) -> None:
        stored = self._context.writer.robots(origin)
        before = self._copies.get(origin)
        if (
            (status is None or status >= 500)
            and before
            and stored
            and not before.robots.unreachable
        ):
            # A passing fault must not refuse the rest of a site that has told us its rules.
            status, body, obstacle = stored.status, stored.body, None
        robots = self._context.state.set_robots(origin, status, body)
        self._use(origin, _Copy(robots, time.monotonic(), obstacle))

    def _from_earlier_run(self, origin: str) -> _Copy | None:
        settings = self._context.policy.robots
        if not (settings and settings.cache_ttl):
            return None
        stored = self._context.writer.robots(origin)
        if not stored or stored.status is None or stored.status >= 500:
            return None
        if dates.seconds_since(stored.fetched_at) >= settings.cache_ttl:
            return None
        self.adopt(origin, stored)
        return self._copies[origin]

    def _use(self, origin: str, copy: _Copy) -> _Copy:
        self._copies[origin] = copy
        if settings := self._context.policy.robots:
            delay = copy.robots.crawl_delay(settings.agent) or 0
            self._agent.host_of(f"{origin}/").crawl_delay = min(delay, LONGEST_WAIT)
        return copy

    def _lifetime(self, copy: _Copy) -> float:
        settings = self._context.policy.robots
        ttl = _DAY if not settings or settings.cache_ttl is None else settings.cache_ttl
        return min(ttl, _UNREACHABLE_SECONDS) if copy.robots.unreachable else ttl


def _robots_text(reply: Reply) -> bytes:
    """As much of the file as can be decoded, up to the limit, without a line that was cut."""
    if not 200 <= reply.response.status < 300:
        return b""
    text, cut = b"", reply.cut
    try:
        for piece in decode_chunks([reply.body], reply.response.headers.get("content-encoding")):
            text += piece
            if len(text) > limits.ROBOTS_BYTES:
                raise LimitExceeded
    except (DecodeError, LimitExceeded):
        cut = True
    return text[: limits.ROBOTS_BYTES].rpartition(b"\n")[0] if cut else text
