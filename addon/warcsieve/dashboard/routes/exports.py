"""Writes the archive in another form."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Struct

from warcsieve.archive import Archive
from warcsieve.archive.upkeep import cutting
from warcsieve.dashboard.chores import ChoreProgress, Chores
from warcsieve.dashboard.exporter import ExportForecast, checked_output, fresh_output, write_export
from warcsieve.dashboard.mirror import Mirror, Topic
from warcsieve.dashboard.routing import Json, NoQuery, Number, Text, one_of, route
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.policy.job import Job


class ExportOrder(Struct, frozen=True):
    format: Annotated[str, one_of(EXPORT_FORMATS)]
    output: Text | None = None
    run: Number | None = None
    with_rules: bool = False


class ExportRoutes(Topic):
    def __init__(self, mirror: Mirror) -> None:
        super().__init__(mirror)
        self._chores = mirror.topic(Chores)
        self._forecast: tuple[object, ExportForecast] | None = None

    def status(self) -> Json:
        return {"formats": [[f.name, f.label, f.summary] for f in EXPORT_FORMATS.values()]}

    @route("GET", "export/place")
    async def place(self, asked: ExportOrder) -> Json:
        job = await self._job(asked)
        return {"output": str(fresh_output(job))}

    @route("GET", "export/preview")
    async def preview(self, asked: ExportOrder) -> Json:
        job = await self._job(asked)
        output = fresh_output(job) if asked.output is None else checked_output(asked.output, job)
        rules = [(each.rules, each.scope) for each in job.site_jobs]
        choice = EXPORT_FORMATS[asked.format].contents, asked.run, asked.with_rules, rules

        def foresee(progress: ChoreProgress) -> Json:
            with Archive.open(job.archive) as archive:
                subject = choice, cutting.stamp_of(archive)
                if not (self._forecast and self._forecast[0] == subject):
                    self._forecast = subject, ExportForecast.of(archive, job, progress)
            return self._forecast[1].as_json(job, output)

        return (await self._chores.preview("export", foresee))[1]

    @route("POST", "export")
    async def export(self, asked: ExportOrder) -> Json:
        job = await self._job(asked)
        output = fresh_output(job) if asked.output is None else checked_output(asked.output, job)
        work = partial(write_export, job, output, self._chores.is_cancelled)
        return self._chores.start("export", work, output=str(output))

    @route("POST", "export/cancel")
    async def cancel(self, _asked: NoQuery) -> Json:
        if (state := self._chores.status()["export"]) and state["state"] == "running":
            self._chores.is_cancelled.set()
        return self._chores.status()

    async def _job(self, asked: ExportOrder) -> Job:
        job = await self.mirror.thread("files").run(self.mirror.editor.job_for_export)
        job = job.changed(format=asked.format, run=asked.run, url=None, at=None)
        return job if asked.with_rules else replace(job, rules=(), sites={})
