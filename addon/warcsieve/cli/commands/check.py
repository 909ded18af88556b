"""`warcsieve check`"""

from pathlib import Path

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource

_REPAIR_SETTINGS = (
    *("delay", "concurrency", "timeout", "max_time", "max_bytes", "max_urls"),
    *("cookies", "auth", "header", "profile", "network"),
)


@job_command(
    "check",
    groups=("chromium", *_REPAIR_SETTINGS),
    examples=["warcsieve check site", "warcsieve check site --repair --all"],
)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--repair", is_flag=True, help="Fetch what the copy lacks, and look again.")
@click.option("--all", "every_page", is_flag=True, help="Look at every page, not at a sample.")
def command(source: JobSource, folder: Path, repair: bool, every_page: bool) -> None:
    """Open a copy in Chromium without a network, as a reader would, and say what is broken.

    The exit status is 1 if something is. Only --repair uses the network.
    """
    from warcsieve.browser.chromium import find_chromium
    from warcsieve.jobs.checking import check_folder

    job = source.load()
    if job.browsing.chromium:
        find_chromium(job.browsing.chromium)
    with output.progress_bar("Checking") as progress:
        report = check_folder(source, folder, progress, repair=repair, every_page=every_page)
    if job.display.json:
        output.emit_json(report.as_json(folder))
    else:
        for line in report.lines(folder):
            (output.show if report.broken or report.unchecked else output.say)(line)
    if report.broken:
        raise click.exceptions.Exit(1)
