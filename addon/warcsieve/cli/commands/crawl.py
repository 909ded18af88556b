"""warcsieve crawl"""

import click

from warcsieve.cli.options import job_command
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

    Run again, it resumes an unfinished crawl, or updates a finished one, with the settings that
    were last used. Without URLs, it does so for every site in the archive.
    """
    from warcsieve.cli.crawling import run_crawls

    run_crawls(source)
