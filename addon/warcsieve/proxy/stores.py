"""Exchanges that the client already has and the archive is still to write."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from warcsieve.limits import KIB, MIB

_MOST_PENDING_BYTES = 16 * MIB
_OVERHEAD_BYTES = 32 * KIB


class _Pending(NamedTuple):
    url: str
    weight: int
    store: Callable[[], Awaitable[None]]


class PendingStores:
    """One task stores them all: with a task each, only one would get the writer in a loop turn."""

    def __init__(self) -> None:
        self._queue: deque[_Pending] = deque()
        self._urls: Counter[str] = Counter()
        self._weight = 0
        self._progress = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None

    def add(self, url: str, size: int, store: Callable[[], Awaitable[None]]) -> None:
        """`store` must not raise."""
        pending = _Pending(url, min(size, MIB) + _OVERHEAD_BYTES, store)  # The rest is on disk.
        self._queue.append(pending)
        self._urls[url] += 1
        self._weight += pending.weight
        if len(self._queue) == 1:
            # Eager, since most stores finish without ever waiting.
            loop = asyncio.get_running_loop()
            self._worker = asyncio.Task(self._work(), loop=loop, eager_start=True)

    @property
    def behind(self) -> bool:
        return self._weight >= _MOST_PENDING_BYTES

    def holds(self, url: str) -> bool:
        return url in self._urls

    async def next_finished(self) -> None:
        self._progress.clear()
        await self._progress.wait()

    async def all_finished(self) -> None:
        while self._queue:
            await self.next_finished()

    async def _work(self) -> None:
        while self._queue:
            url, weight, store = self._queue[0]
            await store()
            self._queue.popleft()
            self._weight -= weight
            self._urls[url] -= 1
            if not self._urls[url]:
                del self._urls[url]
            self._progress.set()
