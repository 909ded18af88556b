"""Threads for the dashboard's work, so that a capture's event loop never waits for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from warcsieve.archive import Archive
from warcsieve.errors import JobFailed


class WorkThread:
    """Does one thing at a time. Each kind of slow work has its own, and holds up no other."""

    def __init__(self, archive: Path) -> None:
        self.progress: tuple[int, int] | None = None
        self._archive = archive
        self._thread = ThreadPoolExecutor(1, "dashboard")
        self._closed = False

    async def run[T](self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    async def read[T](self, work: Callable[[Archive], T]) -> T:
        """Opens the archive anew, and so notices a writer that died or an index that is rebuilt."""

        def with_archive() -> T:
            try:
                with Archive.open(self._archive) as archive:
                    return work(archive)
            finally:
                self.progress = None

        return await self.run(with_archive)

    def report(self, done: int, total: int) -> None:
        """The progress callback for long work, and the place where that work is called off."""
        if self._closed:
            raise JobFailed("the dashboard stopped")
        self.progress = done, total

    def close(self) -> None:
        self._closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
