"""The export button's work: one export at a time, in the background."""

from __future__ import annotations

import asyncio
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warcsieve import export, values
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.logs import NOTICE
from warcsieve.policy.topics import File

if TYPE_CHECKING:
    from warcsieve.dashboard.threads import WorkThread
    from warcsieve.policy.job import Job

log = logging.getLogger(__name__)


class Exporter:
    def __init__(self, thread: WorkThread) -> None:
        self._thread = thread
        self._task: asyncio.Task[None] | None = None
        self._state: dict[str, Any] | None = None

    def as_json(self) -> dict[str, Any] | None:
        return self._state and self._state | {"progress": self._thread.progress}

    def start(
        self, job: Job, format_name: str, typed: str, run: int | None, *, with_rules: bool
    ) -> None:
        if self._task and not self._task.done():
            raise UsageError("an export is already running")
        output = _output(typed, format_name, job.archive)
        job = job.changed(format=format_name, run=run, url=None, at=None)
        if not with_rules:
            job = replace(job, rules=(), sites={})
        self._state = {"state": "running", "output": str(output)}
        self._task = asyncio.create_task(self._export(job, output))

    async def finish(self, unless: asyncio.Event) -> None:
        """A crawl that comes to its end does not cut an export short."""
        if self._task and not self._task.done() and not unless.is_set():
            log.log(NOTICE, "Waiting for the dashboard's export")
            stopped = asyncio.create_task(unless.wait())
            await asyncio.wait([self._task, stopped], return_when=asyncio.FIRST_COMPLETED)
            stopped.cancel()

    async def ended(self) -> None:
        if self._task and not self._task.done():
            log.log(NOTICE, "Stopping the dashboard's export")
            await asyncio.wait([self._task])

    async def _export(self, job: Job, output: Path) -> None:
        try:
            report = await self._thread.read(
                lambda archive: export.export_archive(archive, output, job, self._thread.report)
            )
        except Exception as error:
            if not isinstance(error, WarcsieveError):
                log.exception("the export failed: %r", error)
            self._state = {"state": "failed", "error": str(error)}
        else:
            lines = [line for line in report.lines() if line != f"Open {report.entry}"]
            self._state = {"state": "done", "lines": lines, "entry": str(report.entry.absolute())}


def usual_output(job: Job) -> Path:
    """A mirror keeps its archive inside its folder."""
    if job.export.output and EXPORT_FORMATS[job.export.format].is_folder:
        return job.export.output
    return job.archive.parent if job.archive.name == "_archive" else Path("site")


def _output(typed: str, format_name: str, archive: Path) -> Path:
    try:
        output: Path = values.read(typed, File)
        export.check_output(output, format_name, archive)
    except (ValueError, OSError):
        raise UsageError("expected the name of a folder or file to write") from None
    return output
