"""Exchanges that the client already has and the archive is still writing."""

import asyncio
from collections.abc import Coroutine

# Each may hold a megabyte of memory, or a file.
_MOST_PENDING = 24


class PendingStores:
    def __init__(self) -> None:
        self._tasks: dict[asyncio.Task[None], str] = {}

    def start(self, url: str, store: Coroutine[object, object, None]) -> None:
        # Eager, since most stores finish without ever waiting.
        task = asyncio.Task(store, loop=asyncio.get_running_loop(), eager_start=True)
        if not task.done():
            self._tasks[task] = url
            task.add_done_callback(self._tasks.pop)

    @property
    def behind(self) -> bool:
        return len(self._tasks) >= _MOST_PENDING

    def holds(self, url: str) -> bool:
        return url in self._tasks.values()

    async def any_finished(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, return_when=asyncio.FIRST_COMPLETED)

    async def all_finished(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)
