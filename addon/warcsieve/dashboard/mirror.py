"""One archive as the dashboard shows it: its job, its threads, and the topics that serve it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, cast

from warcsieve.dashboard.editor import Editor
from warcsieve.dashboard.threads import WorkThread
from warcsieve.errors import UsageError
from warcsieve.jobs.board import Pigeonhole
from warcsieve.settings import JobSource

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.dashboard.reading.origin import ArchivedOrigin
    from warcsieve.dashboard.routing import Json
    from warcsieve.jobs.core import Session


class Mirror:
    """`editor` and `session` change when a capture of this process begins or ends."""

    def __init__(self, source: JobSource, authority: str, archived: ArchivedOrigin) -> None:
        self.archived = archived
        self.authority = authority
        self.source = source
        self.session: Session | None = None
        self.editor = Editor(source, None)
        self.archive = self.editor.job_in_use().archive
        self.pigeonhole = Pigeonhole.of(self.archive)
        self._capture_loop = asyncio.get_running_loop()
        self._threads: dict[str, WorkThread] = {}
        self._topics: dict[type[Topic], Topic] = {}

    def attach(self, session: Session, loop: asyncio.AbstractEventLoop) -> None:
        self.source, self.session, self._capture_loop = session.source, session, loop
        self.editor = Editor(session.source, session)

    def detach(self) -> None:
        self.session = None
        try:
            self.editor = Editor(self.lasting_source(), None)
        except UsageError:  # A file is broken just now.
            self.editor = Editor(JobSource({"archive": self.archive}, default_job_file=False), None)

    def lasting_source(self) -> JobSource:
        """The job's files, which may be edited yet. The archive remembers all else.

        They keep their names, by which a page knows the text that it is editing.
        """
        config, given = self.source.config, self.source.overrides.get("rules_file") or ()
        named = given if isinstance(given, list | tuple) else [given]
        files = [file for file in map(str, named) if os.path.isfile(file)]
        return JobSource(
            {"archive": self.archive} | ({"rules_file": files} if files else {}),
            config if config and config.is_file() else None,
            default_job_file=self.source.finds_job_file,
        )

    def thread(self, name: str) -> WorkThread:
        """Each kind of slow work has its own. The status shows its progress under this name."""
        if name not in self._threads:
            self._threads[name] = WorkThread(self.archive)
        return self._threads[name]

    def topic[T: Topic](self, kind: type[T]) -> T:
        if kind not in self._topics:
            self._topics[kind] = kind(self)
        return cast("T", self._topics[kind])

    def work(self) -> dict[str, tuple[int, int]]:
        return {name: found for name, each in self._threads.items() if (found := each.progress)}

    async def in_capture(self, act: Callable[[], None]) -> None:
        """Calls `act` on the event loop of the session, which may be another thread's."""

        async def call() -> None:
            act()

        loop = self._capture_loop if self.session else asyncio.get_running_loop()
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call(), loop))

    async def finish(self, unless: asyncio.Event) -> None:
        for topic in list(self._topics.values()):
            await topic.finish(unless)

    async def close(self) -> None:
        for thread in self._threads.values():
            thread.close()
        for topic in self._topics.values():
            await topic.close()


class Topic:
    """Some routes about one mirror, with their state. Each mirror has one of each kind."""

    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror

    def status(self) -> Json:
        """Its keys in the status. Called on the event loop."""
        return {}

    def stored_status(self, archive: Archive) -> Json:
        """Those of its keys that need the archive or a file. Called in a thread, at each poll."""
        return {}

    async def finish(self, unless: asyncio.Event) -> None:
        """Waits for work that the end of a capture must not cut short."""

    async def close(self) -> None:
        """The dashboard stops, and the mirror's threads have been told to."""
