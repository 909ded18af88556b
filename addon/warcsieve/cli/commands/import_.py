import logging
from pathlib import Path

import click

from warcsieve.cli import output
from warcsieve.cli.importing import describe, describe_damage, describe_notes, import_with_progress
from warcsieve.cli.options import job_command
from warcsieve.errors import JobFailed
from warcsieve.settings import JobSource
from warcsieve.text import counted

_log = logging.getLogger(__name__)


@job_command(
    "import",
    groups=("policy", "secrets", "about"),
    examples=[
        "warcsieve import crawl-00000.warc.gz crawl-00001.warc.gz",
        "warcsieve import collection.wacz -a archive --rules '-mime:video/*'",
        "warcsieve import their-mirror -a archive",
    ],
)
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE...", type=click.Path(path_type=Path)
)
def command(source: JobSource, files: tuple[Path, ...]) -> None:
    """Add WARC, ARC and WACZ files, folders of them, or another archive, to the archive.

    Another warcsieve archive keeps its runs, labels and dates. Importing anything again adds
    nothing. A damaged file gives up its good records; the rest is reported, and the exit status
    is 1.
    """
    job = source.load()
    report = import_with_progress(job, job.archive, files)
    if job.display.json:
        output.emit_json(report.as_json())
    else:
        for line in describe(report) + describe_notes(report, in_full=job.display.verbose):
            output.say(line)
        for line in describe_damage(report, in_full=job.display.verbose):
            _log.warning("%s", line)
    if report.damaged:
        first = f"; the first is {report.damage[0]}" if job.display.quiet else ""
        raise JobFailed(f"found {counted(report.damaged, 'damaged place')} in the input{first}")
