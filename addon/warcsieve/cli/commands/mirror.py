"""warcsieve mirror"""

import click

from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource


@job_command(
    "mirror",
    groups=("policy", "crawl", "output", "format", "check", "ui"),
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
    resumes an unfinished mirror, or updates a finished one, with the settings that were last used.
    Without URLs, it does so for every site in the archive. At the end it looks at the copy in
    Chromium and fetches what the pages lack, as `check --repair` does.
    """
    from warcsieve.cli.crawling import run_mirror

    run_mirror(source)
