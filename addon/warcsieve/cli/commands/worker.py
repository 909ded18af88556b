"""warcsieve worker"""

import click

from warcsieve.cli import output
from warcsieve.cli.options import examples_text

_SECONDS = click.FloatRange(0.1, 3600)


@click.command(
    "worker",
    epilog=examples_text(
        [
            "warcsieve worker --cluster postgresql://db/crawls",
            "PGHOST=db PGDATABASE=crawls warcsieve worker --cluster postgresql://",
        ]
    ),
)
@click.option("--cluster", required=True, metavar="URL", help="The PostgreSQL database.")
@click.option(
    "--allow-private", is_flag=True, help="Let jobs reach private and loopback addresses."
)
@click.option("--upstream-proxy", metavar="URL", help="Reach origins through this HTTP proxy.")
@click.option("--chromium", metavar="PROGRAM", help="The browser, if it is not on PATH.")
@click.option(
    "--batches",
    type=click.IntRange(1, 256),
    default=16,
    metavar="N",
    help="Batches at a time, each of one host.  [default: 16]",
)
@click.option(
    "--batch-time",
    type=_SECONDS,
    default=15,
    metavar="SECONDS",
    help="How long a batch takes on new URLs.  [default: 15]",
)
@click.option(
    "--patience",
    type=click.FloatRange(3, 3600),
    default=30,
    metavar="SECONDS",
    help="Take over from a worker that is silent for this long.  [default: 30]",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
@click.option("-v", "--verbose", is_flag=True, help="Print every request and decision.")
def command(
    cluster: str,
    allow_private: bool,
    upstream_proxy: str | None,
    chromium: str | None,
    batches: int,
    batch_time: float,
    patience: float,
    quiet: bool,
    verbose: bool,
) -> None:
    """Work on the crawls that `crawl --cluster` and `mirror --cluster` submit, until stopped.

    Start one for each core, on as many machines as you like.
    """
    from warcsieve.cluster import require_extra
    from warcsieve.jobs import loop
    from warcsieve.settings.source import load_job

    output.set_up(quiet=quiet, verbose=verbose)
    require_extra()
    from warcsieve.cluster.terms import Machine
    from warcsieve.jobs.working import run_worker

    proxy = load_job({"upstream_proxy": upstream_proxy}).network.upstream_proxy
    machine = Machine(allow_private, chromium, proxy, batches, batch_time, patience)
    loop.run(run_worker(cluster, machine))
