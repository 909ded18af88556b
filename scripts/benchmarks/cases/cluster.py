"""Share a crawl among 1, 2, 4 and 8 workers, and see what a URL costs PostgreSQL."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import checks, latency, nginx
from benchmarks.measuring import cpu_so_far, measure
from benchmarks.programs import WARCSIEVE, Missing
from benchmarks.report import Target, at_least, print_table
from benchmarks.sites import write_sites
from support.cluster import Cluster
from support.cluster_servers import NotInstalled, Postgres

RUNS = 1


class Work(NamedTuple):
    name: str
    hosts: int
    pages: int
    round_trip: float
    concurrency: int
    workers: Sequence[int]


# So slow that 8 workers wait for the hosts, and not for two cores.
_SLOW = Work("128 slow hosts", 128, 15, 1, 1, (1, 2, 4, 8))
_FAST = Work("16 fast hosts", 16, 1000, 0, 4, (1,))


class Result(NamedTuple):
    """All but the rate are for one URL."""

    rate: float
    workers_cpu: float
    submitter_cpu: float
    database_cpu: float
    transactions: float
    log_bytes: float
    table_bytes: float

    def cells(self) -> list[str]:
        cpu = (self.workers_cpu, self.submitter_cpu, self.database_cpu)
        sizes = (self.log_bytes, self.table_bytes)
        return [
            f"{self.rate:,.0f}",
            *(f"{seconds * 1000:.2f} ms" for seconds in cpu),
            f"{self.transactions:.1f}",
            *(f"{size / 1000:.1f} KB" for size in sizes),
        ]


def run(work: Path, runs: int) -> list[Target]:
    try:
        postgres = Postgres(durable=True)
    except NotInstalled as error:
        raise Missing(str(error)) from None
    with postgres:
        slow, fast = (_medians(each, postgres, work, runs) for each in (_SLOW, _FAST))
    heads = ["Workers' CPU", "Submitter's CPU", "PostgreSQL's CPU", "Transactions", "Log", "Tables"]
    print_table(
        ["Work", "Workers", "URLs a second", *heads],
        (
            [each.name, str(workers), *result.cells()]
            for each, results in ((_SLOW, slow), (_FAST, fast))
            for workers, result in results.items()
        ),
    )
    return [at_least("the rate of 8 workers against one", slow[8].rate / slow[1].rate, 5, "x")]


def _medians(work: Work, postgres: Postgres, folder: Path, runs: int) -> dict[int, Result]:
    root = folder / f"sites-{work.hosts}"
    fronts, hosts = write_sites(root, work.hosts, work.pages), latency.addresses(work.hosts)
    pages = {str(page.relative_to(root)) for page in root.rglob("*.html")}
    medians = {}
    with (
        nginx.serve(root, folder) as origin,
        latency.relaying(hosts, origin.port, work.round_trip) as authorities,
    ):
        seeds = [f"http://{at}/{front}" for at, front in zip(authorities, fronts, strict=True)]
        for workers in work.workers:
            results = []
            for _ in range(runs):
                (scratch := folder / "cluster").mkdir()
                results.append(_crawl(work, seeds, workers, postgres, scratch))
                fetched = checks.served(origin.take_hits())
                checks.require_all(pages, checks.files_of(fetched), "the workers did not fetch")
                checks.require_recorded("the archive", fetched, scratch / "archive")
                shutil.rmtree(scratch)
            medians[workers] = Result(*map(median, zip(*results, strict=True)))
    return medians


def _crawl(work: Work, seeds: list[str], count: int, postgres: Postgres, folder: Path) -> Result:
    """Times the submitting command from start to exit, with the workers already there."""
    with Cluster(postgres.new_database(), folder / "store", folder) as cluster:
        workers = [cluster.worker().says("has joined") for _ in range(count)]

        def counters() -> list[float]:
            ((transactions, log_bytes),) = cluster.rows(
                "SELECT xact_commit + xact_rollback, pg_current_wal_lsn() - '0/0' "
                "FROM pg_stat_database WHERE datname = current_database()"
            )
            return [cpu_so_far(postgres.process.pid), transactions, float(log_bytes)]

        def workers_cpu() -> float:
            return sum(cpu_so_far(worker.process.pid) for worker in workers)

        options = ["--delay=0", f"--concurrency={work.concurrency}", "-a", "archive"]
        options += ["--cluster", cluster.url, "--store", str(cluster.store)]
        before, workers_before = counters(), workers_cpu()
        with _database_sizes(cluster) as sizes:
            usage = measure([WARCSIEVE, "crawl", *seeds, *options], folder)
        spent = [workers_cpu() - workers_before, usage.cpu]
        for worker in workers:
            worker.stop()  # A connection reports its last transactions as it closes.
        spent += [now - then for now, then in zip(counters(), before, strict=True)]
        cluster.started.clear()
    urls = work.hosts * (work.pages + 1)  # with the style sheet
    return Result(urls / usage.seconds, *(each / urls for each in [*spent, max(sizes) - sizes[0]]))


@contextmanager
def _database_sizes(cluster: Cluster) -> Iterator[list[int]]:
    """Sampled as it goes, since a job's rows are deleted at its end."""

    def size() -> int:
        return int(cluster.rows("SELECT pg_database_size(current_database())")[0][0])

    def sample() -> None:
        while not ended.wait(10):
            sizes.append(size())

    sizes, ended = [size()], threading.Event()
    threading.Thread(target=sample).start()
    try:
        yield sizes
    finally:
        ended.set()
    sizes.append(size())
