"""Exports, removals and prunings: one at a time, in the background, each after its preview."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable
from itertools import count

from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import Json
from warcsieve.dashboard.wording import in_page_words
from warcsieve.errors import JobFailed, UsageError, WarcsieveError
from warcsieve.logs import NOTICE

log = logging.getLogger(__name__)

type ChoreProgress = Callable[[int, int], None]

_CHORES = ("export", "removal", "pruning")


class CalledOff(JobFailed):
    pass


class Chores(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self.is_cancelled = threading.Event()
        self._thread = mirror.thread("chore")
        self._task: asyncio.Task[None] | None = None
        self._states: dict[str, Json | None] = dict.fromkeys(_CHORES)
        self._numbers = count(1)
        self._last_previews: dict[str, int] = {}

    def status(self) -> Json:
        progress = {"progress": self._thread.progress}
        return {name: state and state | progress for name, state in self._states.items()}

    async def preview[T](self, chore: str, work: Callable[[ChoreProgress], T]) -> tuple[int, T]:
        """With a number of its own. A later preview of the same chore calls it off."""
        thread = self.mirror.thread(f"{chore} preview")
        own = self._last_previews[chore] = next(self._numbers)

        def report(done: int, total: int) -> None:
            if self._last_previews[chore] != own:
                raise CalledOff("a later preview has taken this one's place")
            thread.report(done, total)

        def run() -> T:
            try:
                report(0, 0)
                return work(report)
            finally:
                thread.progress = None

        try:
            return own, await thread.run(run)
        except WarcsieveError as error:
            raise UsageError(in_page_words(str(error))) from None

    def start(self, chore: str, work: Callable[[ChoreProgress], Json], **facts: object) -> Json:
        """`work` runs in a thread, and gives the facts of its result."""
        if self._task and not self._task.done():
            running = next(k for k, v in self._states.items() if v and v["state"] == "running")
            raise UsageError(f"the {running} is still running; wait until it ends")
        self.is_cancelled.clear()
        self._states[chore] = {"number": next(self._numbers), "state": "running", **facts}
        self._task = asyncio.create_task(self._run(chore, work))
        return self.status()

    async def finish(self, unless: asyncio.Event) -> None:
        if self._task and not self._task.done() and not unless.is_set():
            log.log(NOTICE, "Waiting for the dashboard's export")
            stopped = asyncio.create_task(unless.wait())
            await asyncio.wait([self._task, stopped], return_when=asyncio.FIRST_COMPLETED)
            stopped.cancel()

    async def close(self) -> None:
        if self._task and not self._task.done():
            log.log(NOTICE, "Stopping the dashboard's work")
            self.is_cancelled.set()
            await asyncio.wait([self._task])

    def _report(self, done: int, total: int) -> None:
        if self.is_cancelled.is_set():
            raise CalledOff("it was cancelled")
        self._thread.report(done, total)

    async def _run(self, chore: str, work: Callable[[ChoreProgress], Json]) -> None:
        try:
            result = {"state": "done", **await self._thread.run(lambda: work(self._report))}
        except CalledOff:
            result = {"state": "cancelled"}
        except Exception as error:
            if not isinstance(error, WarcsieveError):
                log.exception("the %s failed: %r", chore, error)
            result = {"state": "failed", "error": in_page_words(str(error))}
        self._thread.progress = None
        self._states[chore] = (self._states[chore] or {}) | result
