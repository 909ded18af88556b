from functools import partial

import click

from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource


@job_command(
    "replay",
    groups=("replay", "policy", "proxy", "timeout"),
    examples=[
        "warcsieve replay --open",
        "warcsieve replay -p 8080 --at 2026-03-01",
        "warcsieve replay --record-missing --preset no-video",
    ],
)
@click.argument("urls", nargs=-1, metavar="[URL]...")
def command(source: JobSource, urls: tuple[str, ...]) -> None:
    """Answer HTTP and HTTPS from the archive, as a proxy.

    No origin is contacted, unless --record-missing is given. With --open, the browser starts on
    the URLs, or else on the archive's last seed.
    """
    from warcsieve import dashboard
    from warcsieve.cli.proxy_reports import announce, report_replay
    from warcsieve.errors import UsageError
    from warcsieve.jobs import loop
    from warcsieve.settings import load_job

    job = source.load()
    if urls and not job.display.open:
        raise UsageError("a URL says where the browser starts, so it needs --open")
    if job.display.open and "port" not in source.given:
        source.overrides["port"] = 0  # Only our own browser needs to know it.
    pages = load_job({"seeds": urls}).seeds

    from warcsieve.jobs.replaying import run_replay  # Slow to import, so after bad input.

    started = partial(announce, job, "replaying", steps=not job.display.open)
    with dashboard.watchers(job) as watchers:
        tally = loop.run(run_replay(source, pages, started, watchers))
    report_replay(job, tally)
