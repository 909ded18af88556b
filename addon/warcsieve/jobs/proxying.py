"""Runs the recording proxy: for a person's own browser, or for one that we start."""

import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from warcsieve.capture import Tally
from warcsieve.crawl.context import ProxyContext
from warcsieve.http.addresses import AddressGuard
from warcsieve.http.messages import Request
from warcsieve.http.tls import TlsPolicy
from warcsieve.jobs.core import Watcher, open_session
from warcsieve.jobs.own_ports import is_dashboard_port
from warcsieve.jobs.traffic_log import log_outcome
from warcsieve.policy.job import Job
from warcsieve.proxy import access, certificates
from warcsieve.proxy.admission import RobotsFetcher
from warcsieve.proxy.origins import Origins
from warcsieve.proxy.recording import RecordingSide
from warcsieve.proxy.server import RunningProxy, serving
from warcsieve.proxy.sieve import Sieve
from warcsieve.settings import JobSource


def recording_sieve(
    session: ProxyContext,
    *,
    crawling: bool = False,
    robots: RobotsFetcher | None = None,
    guard: AddressGuard | None = None,
) -> Sieve:
    job = session.job
    recording = RecordingSide(
        session.recorder,
        crawling=crawling,
        passes_refused=job.proxy.refused == "pass",
        robots=robots,
    )
    origins = Origins(job, guard or (AddressGuard(job) if crawling else None))

    def is_dashboard(port: int) -> bool:
        return session.ui_authority == f"{access.LOOPBACK}:{port}" or is_dashboard_port(port)

    return Sieve(origins, recording, is_dashboard=is_dashboard)


def running_proxy(
    session: ProxyContext,
    port: int = 0,
    *,
    crawling: bool = False,
    ignore: Callable[[Request], bool] | None = None,
    robots: RobotsFetcher | None = None,
    guard: AddressGuard | None = None,
) -> contextlib.AbstractAsyncContextManager[RunningProxy]:
    """A recording proxy on loopback, for a browser that we start ourselves.

    With `crawling`, requests without a ticket are judged as embedded files, the address guard
    applies, and `robots` is asked for any robots.txt that is missing. A request for which `ignore`
    is true is refused unsent and unrecorded. Unless the job names a CA, one is made for the run.
    `guard` takes the place of the job's own.
    """
    sieve = recording_sieve(session, crawling=crawling, robots=robots, guard=guard)
    sieve.ignored = ignore
    return serving(sieve, session.job, access.LOOPBACK, port, session.job.proxy.ca_dir)


def check_address(job: Job) -> None:
    """Refuses what would keep the job's proxy from starting, before anything is written."""
    protected = bool(job.proxy.proxy_auth or job.proxy.open_proxy)
    remedy = "add --proxy-auth USER:PASSWORD, or --open-proxy to let anyone use it"
    access.require_safe_address(job.proxy.listen_host, protected, remedy)
    access.require_free_port(job.proxy.listen_host, job.proxy.port)
    TlsPolicy(extra_ca=job.network.trust_ca).check_files()
    certificates.authority_in(_ca_dir(job))


@contextlib.asynccontextmanager
async def at_job_address(sieve: Sieve, job: Job) -> AsyncIterator[RunningProxy]:
    """Serves where the job says, with a CA that lasts, since people install it."""
    if job.proxy.proxy_auth:
        sieve.login = access.Login(job.proxy.proxy_auth)
    async with serving(sieve, job, job.proxy.listen_host, job.proxy.port, _ca_dir(job)) as proxy:
        yield proxy


async def run_proxy(
    source: JobSource, announce: Callable[[RunningProxy], None], watchers: Sequence[Watcher] = ()
) -> Tally:
    """Records until a signal comes. Raises ArchiveError if a failing write stopped it."""
    check_address(source.load())
    async with open_session(source, "proxy", crawling=False, watchers=watchers) as session:
        session.recorder.observe(log_outcome)
        async with at_job_address(recording_sieve(session), session.job) as proxy:
            announce(proxy)
            await session.stop.wait()
    return session.recorder.tally


def _ca_dir(job: Job) -> Path:
    return job.proxy.ca_dir or certificates.default_folder()
