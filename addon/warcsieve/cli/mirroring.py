"""A mirror: a crawl, then an export of what the archive holds."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from warcsieve import export
from warcsieve.archive import Archive
from warcsieve.cli import output
from warcsieve.cli.progress import watch_crawl
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.errors import UsageError
from warcsieve.jobs import loop
from warcsieve.jobs.crawling import run_crawl

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.policy.job import Job
    from warcsieve.settings import JobSource


def run_mirror(source: JobSource) -> None:
    job = source.load()
    if (target := job.output) is None:
        raise UsageError("say where the mirror goes, as in: warcsieve mirror URL -o site")
    archive = job.archive
    if job.format == "folder" and "archive" not in source.given:
        archive = source.overrides["archive"] = target / "_archive"
    export.check_output(target, job.format, archive)  # Now, since the crawl may take hours.
    summary = loop.run(run_crawl(source, watch_crawl))
    if not job.json:
        say_summary(summary)
    usable = not summary.problem and summary.stopped_by != "signal"
    report = export_mirror(summary.job, target) if usable else None
    if job.json:
        output.emit_json(summary.as_json() | {"export": report and report.as_json()})
    elif report:
        for line in report.lines():
            output.say(line)
    exit_unless_usable(summary)


def export_mirror(job: Job, target: Path) -> export.ExportReport:
    """Exports the latest copy of everything, whatever run, date or page the job file picks."""
    whole = replace(job, run=None, at=None, url=None)
    with Archive.open(job.archive) as archive, output.progress_bar("Exporting") as progress:
        return export.export_archive(archive, target, whole, progress)
