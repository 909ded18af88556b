"""warcsieve mirror"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.errors import UsageError

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.config import JobSource
    from warcsieve.export.report import ExportReport
    from warcsieve.policy.job import Job


@job_command(
    "mirror",
    groups=("policy", "crawl", "output", "format", "ui"),
    examples=[
        "warcsieve mirror https://www.example.com/docs/ -o site",
        "warcsieve mirror www.example.com -o site --preset no-video --rules '-*.zip'",
        "warcsieve mirror https://app.example.com/ -o site --browser",
    ],
)
@click.argument("seeds", nargs=-1, metavar="[URL]...")
def command(source: JobSource) -> None:
    """Crawl the sites at these URLs, and write a folder that opens offline.

    The archive goes to _archive inside that folder, unless --archive says otherwise. Run again, it
    resumes an unfinished mirror, or updates a finished one.
    """
    from warcsieve.cli.progress import watch_crawl
    from warcsieve.session import loop
    from warcsieve.session.crawling import run_crawl

    job = source.load()
    target = _target(job)
    if job.format == "folder" and "archive" not in source.given:
        source.overrides["archive"] = target / "_archive"
    summary = loop.run(run_crawl(source, watch_crawl))
    if not job.json:
        say_summary(summary)
    usable = not summary.problem and summary.stopped_by != "signal"
    report = _export(replace(summary.job, run=None, at=None, url=None), target) if usable else None
    if job.json:
        output.emit_json(summary.as_json() | {"export": report and report.as_json()})
    elif report:
        for line in report.lines():
            output.say(line)
    exit_unless_usable(summary)


def _target(job: Job) -> Path:
    """Checked before the crawl, which may take hours."""
    from warcsieve.export import check_output

    if job.output is None:
        raise UsageError("say where the mirror goes, as in: warcsieve mirror URL -o site")
    check_output(job.output, job.format)
    return job.output


def _export(job: Job, target: Path) -> ExportReport:
    from warcsieve.archive import Archive
    from warcsieve.export import export_archive

    with Archive.open(job.archive) as archive, output.progress_bar("Exporting") as progress:
        return export_archive(archive, target, job, progress)
