"""Puts Chromium behind the proxy: a window for `browse` and `replay`, or tabs for a crawl."""

from __future__ import annotations

import asyncio
import contextlib
import importlib.util
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.browser.background import is_background, is_stray
from warcsieve.browser.chromium import find_chromium, proxy_flags
from warcsieve.browser.profile import Profile
from warcsieve.browser.window import Window
from warcsieve.errors import UsageError
from warcsieve.jobs.core import Watcher, open_session

if TYPE_CHECKING:
    from warcsieve.capture import Tally
    from warcsieve.crawl.context import ProxyContext
    from warcsieve.crawl.fetching.fetcher import Fetcher
    from warcsieve.crawl.fetching.robots import RobotsKeeper
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.http.addresses import AddressGuard
    from warcsieve.policy.job import Job
    from warcsieve.proxy.server import RunningProxy
    from warcsieve.settings import JobSource


def check_browser(job: Job) -> None:
    """Raises UsageError for what is missing. Only a crawl needs Playwright."""
    if job.browsing.browser and not importlib.util.find_spec("playwright"):
        raise UsageError(
            "--browser needs Playwright: in warcsieve's checkout, run pip install '.[browser]'"
        )
    find_chromium(job.browsing.chromium)


async def run_browse(
    source: JobSource,
    pages: Sequence[str],
    announce: Callable[[RunningProxy, Profile], None],
    watchers: Sequence[Watcher] = (),
) -> Tally:
    """Records until the person closes the window, or a signal comes."""
    job = source.load()
    find_chromium(job.browsing.chromium)

    from warcsieve.http.tls import TlsPolicy
    from warcsieve.jobs.proxying import running_proxy
    from warcsieve.jobs.traffic_log import log_outcome
    from warcsieve.proxy import access

    TlsPolicy(extra_ca=job.network.trust_ca).check_files()
    port = job.proxy.port if "port" in source.given else 0
    access.require_free_port(access.LOOPBACK, port)
    async with open_session(source, "browse", crawling=False, watchers=watchers) as session:
        session.recorder.observe(log_outcome)
        profile = Profile.of(job.archive)
        async with running_proxy(session, port, ignore=is_background) as proxy:
            announce(proxy, profile)
            await _window(job, proxy, profile).show(pages, session.stop)
    return session.recorder.tally


async def open_window(
    job: Job, proxy: RunningProxy, pages: Sequence[str], stop: asyncio.Event
) -> None:
    """Shows pages in a profile that is thrown away afterwards."""
    with tempfile.TemporaryDirectory(prefix="warcsieve-", ignore_cleanup_errors=True) as folder:
        await _window(job, proxy, Profile(Path(folder))).show(pages, stop)


@contextlib.asynccontextmanager
async def browser_fetcher(
    session: ProxyContext, agent: UserAgent, robots: RobotsKeeper, guard: AddressGuard | None = None
) -> AsyncIterator[Fetcher]:
    """`guard` takes the place of the job's own."""
    from playwright.async_api import async_playwright

    from warcsieve.browser.cache import RunCache
    from warcsieve.browser.fetcher import BrowserFetcher
    from warcsieve.browser.headless import Headless
    from warcsieve.jobs.proxying import running_proxy

    cache = RunCache(session.writer)
    session.on_reload(cache.forget_refusals)
    async with contextlib.AsyncExitStack() as stack:
        proxy = await stack.enter_async_context(
            running_proxy(
                session,
                crawling=True,
                ignore=lambda request: is_stray(request, session.job, cache),
                robots=robots.require,
                guard=guard,
            )
        )
        stack.enter_context(proxy.tickets.subscribe(cache.note))
        playwright = await stack.enter_async_context(async_playwright())
        browser = Headless(playwright, session.job, _flags(proxy), agent.requests.cookies)
        stack.push_async_callback(browser.close)
        await browser.start()
        yield BrowserFetcher(session, agent, robots, browser, cache)


def _window(job: Job, proxy: RunningProxy, profile: Profile) -> Window:
    return Window(find_chromium(job.browsing.chromium), _flags(proxy), profile)


def _flags(proxy: RunningProxy) -> list[str]:
    return proxy_flags(proxy.host, proxy.port, proxy.spki)
