"""A URL over time, and what changed between two runs."""

from typing import Annotated

from msgspec import Struct

from warcsieve.dashboard import history
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import Json, Number, Text, one_of, route

_ROWS = 50


class UrlQuery(Struct, frozen=True):
    url: Text


class CaptureQuery(Struct, frozen=True):
    id: Number


class ChangesQuery(Struct, frozen=True):
    old: Number | None = None
    new: Number | None = None
    skip: Number = 0
    kind: Annotated[str, one_of(history.CHANGE_KINDS)] | None = None


class DiffQuery(Struct, frozen=True):
    before: Number
    after: Number
    source: bool = False


class HistoryRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._changes = history.Changes(mirror.thread("changes").report)

    @route("GET", "url")
    async def url(self, asked: UrlQuery) -> Json:
        job = self.mirror.editor.job_in_use
        return await self.mirror.thread("timeline").read(
            lambda held: history.of_url(held, job(), asked.url)
        )

    @route("GET", "capture")
    async def capture(self, asked: CaptureQuery) -> Json:
        return await self.mirror.thread("quick").read(
            lambda held: history.of_capture(held, asked.id)
        )

    @route("GET", "changes")
    async def changes(self, asked: ChangesQuery) -> Json:
        runs, skip = (asked.old, asked.new), max(asked.skip, 0)
        job = self.mirror.editor.job_for_export
        return await self.mirror.thread("changes").read(
            lambda held: self._changes.page(held, job(), runs, asked.kind, skip, _ROWS)
        )

    @route("GET", "diff")
    async def diff(self, asked: DiffQuery) -> Json:
        job = self.mirror.editor.job_for_export
        return await self.mirror.thread("timeline").read(
            lambda held: history.difference(held, job(), asked.before, asked.after, asked.source)
        )
