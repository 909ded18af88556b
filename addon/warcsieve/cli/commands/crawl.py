"""warcsieve crawl"""

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.settings import JobSource


@job_command(
    "crawl",
    groups=("policy", "crawl", "ui"),
    examples=[
        "warcsieve crawl https://www.example.com/docs/",
        "warcsieve crawl www.example.com --depth 2 --rules '-*.zip -mime:video/*'",
        "warcsieve crawl --seeds-file urls.txt --max-time 1h -a nightly",
    ],
)
@click.argument("seeds", nargs=-1, metavar="[URL]...")
def command(source: JobSource) -> None:
    """Capture the sites at these URLs into the archive.

    Run again, it resumes an unfinished crawl, or updates a finished one.
    """
    from warcsieve.cli.progress import watch_crawl
    from warcsieve.jobs import loop
    from warcsieve.jobs.crawling import run_crawl

    as_json = source.load().json
    summary = loop.run(run_crawl(source, watch_crawl))
    if as_json:
        output.emit_json(summary.as_json())
    else:
        say_summary(summary)
    exit_unless_usable(summary)
