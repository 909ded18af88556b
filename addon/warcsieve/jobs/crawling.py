"""Runs a crawl in a session, with the fetcher that the job calls for."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Iterator, Sequence
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import SqliteFrontier
from warcsieve.archive.reopening import reopen_last_crawl
from warcsieve.cluster import require_extra
from warcsieve.crawl.crawler import Crawler, Repair
from warcsieve.crawl.fetching.direct import DirectFetcher
from warcsieve.crawl.fetching.requests import kept_off_http
from warcsieve.crawl.fetching.robots import RobotsKeeper
from warcsieve.crawl.fetching.user_agent import UserAgent
from warcsieve.errors import UsageError
from warcsieve.http.addresses import AddressGuard
from warcsieve.http.cookie_file import parse_cookie_file
from warcsieve.http.cookies import Cookie, CookieJar
from warcsieve.http.dialer import HttpProxy, basic_authorization
from warcsieve.http.tls import TlsPolicy
from warcsieve.jobs import loop, sites
from warcsieve.jobs.core import Session, Watcher, open_session
from warcsieve.jobs.kept_cookies import kept_cookies
from warcsieve.scanning import Scanner
from warcsieve.settings.files import read_text

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.capture import Tickets
    from warcsieve.crawl.fetching.fetcher import Fetcher, PlainFetcher
    from warcsieve.crawl.summary import CrawlSummary
    from warcsieve.policy.job import Job
    from warcsieve.settings import JobSource


def crawl_sites(
    sources: list[JobSource], watchers: Sequence[Watcher] = ()
) -> Iterator[CrawlSummary]:
    """One run for each. What would stop any of them is raised before the first begins."""
    for source in sources[1:]:
        prepare_crawl(source)
    for source in sources:
        yield (summary := loop.run(run_crawl(source, watchers)))
        if summary.stopped_by == "signal":
            return


async def run_crawl(source: JobSource, watchers: Sequence[Watcher] = ()) -> CrawlSummary:
    """Crawls, resumes or updates."""
    cookies = prepare_crawl(source)
    if source.load().network.cluster:
        from warcsieve.jobs.sharing import run_shared_crawl

        return await run_shared_crawl(source, cookies, watchers)
    async with (
        open_session(source, "crawl", crawling=True, resume=True, watchers=watchers) as session,
        kept_cookies(session, cookies),
        direct_fetcher(session) as fetcher,
    ):
        return await crawl_with(session, fetcher, cookies, browser=session.job.browsing.browser)


async def run_repair(
    source: JobSource, repair: Repair, watchers: Sequence[Watcher] = ()
) -> CrawlSummary:
    """Fetches what the copy lacks, and what that leads to, as part of the job's last crawl."""
    cookies, job = prepare_crawl(source), source.load()
    reopen_last_crawl(job.archive, job.seeds)
    async with (
        open_session(source, "crawl", crawling=True, resume=True, watchers=watchers) as session,
        kept_cookies(session, cookies),
        direct_fetcher(session) as fetcher,
    ):
        return await crawl_with(session, fetcher, cookies, repair=repair)


def prepare_crawl(source: JobSource) -> CookieJar:
    """Raises UsageError for what would stop the crawl, and gives its first cookies."""
    job = source.load()
    if job.sitemap and not job.seeds:
        raise UsageError("a sitemap needs a seed to set the scope: give the site's URL as well")
    if not job.seeds:
        raise UsageError("nothing to crawl: give a URL, --seeds-file, or seeds in the job file")
    sites.require_login(source, job)
    TlsPolicy(extra_ca=job.network.trust_ca).check_files()
    _check_sharing(job)
    if job.browsing.browser and not job.network.cluster:
        from warcsieve.jobs.browsing import check_browser

        check_browser(job)
    cookies: list[Cookie] = []
    if job.requests.profile:
        from warcsieve.browser import profile

        cookies += profile.cookies(job.archive)
    if job.requests.cookies:
        cookies += parse_cookie_file(read_text(job.requests.cookies), str(job.requests.cookies))
    return CookieJar(kept_off_http(job, cookies))


def _check_sharing(job: Job) -> None:
    cluster, store = job.network.cluster, job.network.store
    if store and not cluster:
        raise UsageError("--store is where a cluster's workers write; give --cluster as well")
    if not cluster:
        return
    require_extra()
    if not store:
        raise UsageError("--cluster needs --store: a folder that all reach, or s3://BUCKET/PATH")
    if job.requests.keep_secrets:
        raise UsageError("--keep-secrets cannot go with --cluster: logins never reach the store")


async def crawl_with(
    session: Session,
    plain: PlainFetcher,
    cookies: CookieJar | None = None,
    *,
    browser: bool = False,
    repair: Repair | None = None,
) -> CrawlSummary:
    """A job that fails does not raise: the summary's `problem` says why."""
    if not repair:
        sites.report_reuse(session.source, session.job)
    frontier = SqliteFrontier(session.writer.db, session.writer.run_id)
    if cookies is None:
        cookies = prepare_crawl(session.source)
    agent = UserAgent(session, plain, cookies)
    robots = RobotsKeeper(session, agent)
    async with contextlib.AsyncExitStack() as stack:
        fetcher: Fetcher = agent
        if browser:
            from warcsieve.jobs.browsing import browser_fetcher

            fetcher = await stack.enter_async_context(browser_fetcher(session, agent, robots))
        scanner = stack.enter_context(Scanner(session.job.archive))
        crawler = Crawler(session, frontier, agent, robots, fetcher, scanner, repair)
        session.progress, session.outcome = crawler.progress, "interrupted"
        summary = await crawler.run()
    session.outcome = summary.state
    if not summary.stopped_by and not session.job.requests.keep_secrets:
        frontier.forget_secrets()
    return summary


@contextlib.asynccontextmanager
async def direct_fetcher(session: Session) -> AsyncIterator[PlainFetcher]:
    guard = AddressGuard(session.job)
    with contextlib.closing(DirectFetcher(session.job, session.recorder, guard)) as fetcher:
        yield fetcher


@contextlib.asynccontextmanager
async def proxied_fetcher(
    session: Session,
    host: str,
    port: int,
    ca_file: Path,
    tickets: Tickets,
    login: str | None = None,
) -> AsyncIterator[PlainFetcher]:
    """Fetches through the recording proxy at `host:port`, which runs on this event loop."""
    from warcsieve.crawl.fetching.proxied import ProxiedFetcher

    authorization = basic_authorization(*login.split(":", 1)) if login else None
    proxy = HttpProxy(host, port, authorization=authorization)
    fetcher = ProxiedFetcher(session.job, proxy, ca_file, tickets, session.recorder)
    with contextlib.closing(fetcher):
        yield fetcher
