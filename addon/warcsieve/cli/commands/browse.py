from __future__ import annotations

from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource

if TYPE_CHECKING:
    from warcsieve.browser.profile import Profile
    from warcsieve.proxy.server import RunningProxy


@job_command(
    "browse",
    groups=(
        *("policy", "chromium", "network", "secrets", "timeout", "ui"),
        *("refused", "http2", "ca_dir", "port", "accept_stand_ins"),
    ),
    examples=[
        "warcsieve browse https://www.example.com --preset no-trackers",
        "warcsieve browse https://www.example.com/login  # then: crawl --profile",
    ],
)
@click.argument("pages", nargs=-1, metavar="[URL]...")
def command(source: JobSource, pages: tuple[str, ...]) -> None:
    """Record what you browse, in a Chromium window that is set up for it.

    The window has a profile of its own, which keeps its logins for the next browse and for
    crawl --profile. Close the window to finish.
    """
    from warcsieve import dashboard, urls
    from warcsieve.cli import proxy_reports
    from warcsieve.jobs import loop
    from warcsieve.jobs.browsing import run_browse

    job = source.load()
    try:
        addresses = [urls.parse_seed(page)[0] + "".join(page.partition("#")[1:]) for page in pages]
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None

    def announce(proxy: RunningProxy, profile: Profile) -> None:
        proxy_reports.announce(job, "recording to", proxy, steps=False)
        if not job.display.json:
            output.say(f"Logins stay in {profile.folder}. Close the window to finish.")

    with dashboard.watchers(job) as watchers:
        tally = loop.run(run_browse(source, addresses or job.seeds[:1], announce, watchers))
    proxy_reports.report_recording(job, tally)
