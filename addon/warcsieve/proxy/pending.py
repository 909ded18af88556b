"""Exchanges that the client already has and the archive is still to write."""

import asyncio
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from warcsieve.archive import ArchiveWriter, Exchange
from warcsieve.limits import KIB, MIB

_MOST_PENDING_BYTES = 16 * MIB
_OVERHEAD_BYTES = 32 * KIB
# Fewer are built sooner than they are sent to a worker.
_CROWD = 4


class _Pending(NamedTuple):
    url: str
    weight: int
    store: Callable[[], Awaitable[None]]
    unhurried: Exchange | None


class PendingStores:
    """One task stores them all, in order.

    While they come thick and fast, a worker process builds, hashes and compresses their records.
    """

    def __init__(self, writer: ArchiveWriter) -> None:
        self._writer = writer
        self._queue: deque[_Pending] = deque()
        self._urls: Counter[str] = Counter()
        self._weight = 0
        self._progress = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None

    def add(
        self, url: str, size: int, store: Callable[[], Awaitable[None]], unhurried: Exchange | None
    ) -> None:
        """`store` must not raise. `unhurried` is what it stores, if no crawl waits for that."""
        weight = min(size, MIB) + _OVERHEAD_BYTES  # The rest is on disk.
        self._queue.append(_Pending(url, weight, store, unhurried))
        self._urls[url] += 1
        self._weight += weight
        if len(self._queue) == 1:
            self._worker = asyncio.create_task(self._work())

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
        await asyncio.sleep(0)  # Replies go first, also where tasks start eagerly.
        while batch := list(self._queue):
            exchanges = [pending.unhurried for pending in batch if pending.unhurried]
            if len(exchanges) == len(batch) >= _CROWD:
                with suppress(Exception):  # Storing meets the same fault, and reports it.
                    await self._writer.build_ahead(exchanges)
            for pending in batch:
                await pending.store()
                self._finished(pending)

    def _finished(self, pending: _Pending) -> None:
        self._queue.popleft()
        self._weight -= pending.weight
        self._urls[pending.url] -= 1
        if not self._urls[pending.url]:
            del self._urls[pending.url]
        self._progress.set()
