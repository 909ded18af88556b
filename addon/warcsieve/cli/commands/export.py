"""`warcsieve export`: an archive, or other tools' WARC files, as a folder or as one file."""

from __future__ import annotations

import contextlib
import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.export_formats import EXPORT_FORMATS, format_for_name
from warcsieve.logs import NOTICE
from warcsieve.settings import JobSource
from warcsieve.text import counted

if TYPE_CHECKING:
    from warcsieve.importing import ImportReport

_log = logging.getLogger(__name__)


@job_command(
    "export",
    groups=("policy", "export", "forget"),
    examples=[
        "warcsieve export -o site",
        "warcsieve export crawl.warc.gz -o site",
        "warcsieve export -o docs --at 2026-03 --rules '-* +www.example.com/docs/*'",
        "warcsieve export -o page.mht --format mhtml --url https://www.example.com/",
        "warcsieve export -o site.wacz --title 'Example, March 2026'",
        "warcsieve export -o site.warc.gz --run 2",
        "warcsieve export -o deposit --format bagit",
    ],
)
@click.argument("files", nargs=-1, metavar="[WARC]...", type=click.Path(path_type=Path))
def command(source: JobSource, files: tuple[Path, ...]) -> None:
    """Write the archive as a folder that opens in any browser, as one file, or as a bag.

    Given WARC, ARC or WACZ files, it exports those instead. It never uses the network.
    """
    from warcsieve.archive import Archive
    from warcsieve.export import check_output, export_archive
    from warcsieve.jobs.sites import judging

    job = source.load()
    target = job.export.output
    if target is None:
        raise UsageError("expected -o PATH: the folder or file to write")
    if "format" not in source.given and not target.is_dir():
        job = job.changed(format=format_for_name(target.name) or job.export.format)
    path = job.archive
    if "archive" not in source.given and not path.exists():
        path = next(filter(Path.is_dir, (target / "_archive", Path("_archive"))), path)
    if not files:
        source.overrides["archive"] = path
        job = judging(source).load().changed(format=job.export.format)
    check_output(target, job.export.format, None if files else path)
    form = EXPORT_FORMATS[job.export.format]
    if not form.is_folder and target.resolve() in {file.resolve() for file in files}:
        raise UsageError(f"{target} is also an input; export to another place")
    if files and form.points_into_archive:
        advice = "`warcsieve import` the files first"
        raise UsageError(f"a {form.label} index points into an archive: {advice}")
    imported = None
    with contextlib.ExitStack() as stack:
        if files:
            from warcsieve.cli.importing import import_with_progress
            from warcsieve.export.temporary import temporary_archive

            place = target.resolve().parent if form.is_bag else target
            path = stack.enter_context(temporary_archive(place, removals_of=path))
            imported = import_with_progress(replace(job, rules=(), filters=()), path, files)
        archive = stack.enter_context(Archive.open(path))
        progress = stack.enter_context(output.progress_bar("Exporting"))
        report = export_archive(archive, target, job, progress)
    if job.display.json:
        output.emit_json(report.as_json() | ({"import": imported.as_json()} if imported else {}))
    else:
        for line in report.lines():
            output.say(line)
    if imported:
        _report_import(imported)


def _report_import(report: ImportReport) -> None:
    from warcsieve.cli.importing import describe_damage, describe_notes

    for line in describe_notes(report):
        _log.log(NOTICE, "%s", line)
    if report.waiting:
        revisits = counted(report.waiting, "revisit")
        _log.warning("left out %s whose original is in a file that was not given", revisits)
    for line in describe_damage(report):
        output.complain(line)
    if report.damaged:
        raise click.exceptions.Exit(1)
