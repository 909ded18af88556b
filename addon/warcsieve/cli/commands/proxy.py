from functools import partial

from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource


@job_command(
    "proxy",
    groups=("policy", "proxy", "timeout", "ui", "accept_stand_ins"),
    examples=[
        "warcsieve proxy -p 8080 --preset no-trackers",
        "warcsieve proxy --rules '-* +*.example.com/*' --refused pass",
    ],
)
def command(source: JobSource) -> None:
    """Record what you browse, through a proxy.

    Prints how to set up a browser, and records until Ctrl-C. Saving the job or rules file changes
    the policy at once.
    """
    from warcsieve import dashboard
    from warcsieve.cli.proxy_reports import announce, report_recording
    from warcsieve.jobs import loop

    job = source.load()

    from warcsieve.jobs.proxying import run_proxy  # Slow to import, so after bad input.

    with dashboard.watchers(job) as watchers:
        tally = loop.run(run_proxy(source, partial(announce, job, "recording to"), watchers))
    report_recording(job, tally)
