"""The mirrors that one dashboard has open. Each is opened when a request first names it."""

import asyncio
import contextlib
from pathlib import Path

from warcsieve.dashboard.mirror import Mirror
from warcsieve.dashboard.reading.origin import ArchivedOrigin
from warcsieve.errors import UsageError
from warcsieve.jobs.board import Pigeonhole
from warcsieve.settings import JobSource


class UnknownMirror(UsageError):
    pass


class Mirrors:
    """`own` is the one that the command named, which a request means unless it names another."""

    def __init__(self, source: JobSource | None, authority: str, archived: ArchivedOrigin) -> None:
        self._archived = archived
        self._authority = authority
        self._open: dict[str, Mirror] = {}
        self.own = source and self._opened(source)
        if self.own:
            with contextlib.suppress(OSError):
                self.own.pigeonhole.enter(self.own.archive)

    def named(self, mirror_id: str | None) -> Mirror:
        if mirror_id is None:
            if not self.own:
                raise UnknownMirror("this dashboard has no archive of its own; name a mirror")
            return self.own
        if mirror_id in self._open:
            return self._open[mirror_id]
        hole = Pigeonhole(mirror_id)
        if not (place := hole.place()):
            raise UnknownMirror("this mirror is not on your list")
        source = JobSource({"archive": Path(place.archive)}, default_job_file=False)
        self._open[mirror_id] = self._opened(source)
        return self._open[mirror_id]

    async def finish(self, unless: asyncio.Event) -> None:
        for mirror in set(self._open.values()):
            await mirror.finish(unless)

    async def close(self) -> None:
        for mirror in set(self._open.values()):
            await mirror.close()

    def _opened(self, source: JobSource) -> Mirror:
        mirror = Mirror(source, self._authority, self._archived)
        return self._open.setdefault(mirror.pigeonhole.id, mirror)
