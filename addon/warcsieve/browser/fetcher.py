"""The fetcher behind --browser.

Every URL is first downloaded as in a direct crawl, so redirects, retries, logins and updates
work as they do there, and a file that is no page never meets the browser. A page with scripts is
then handed to a tab from the archive, and all that the tab asks for goes through the proxy.
"""

import logging
from dataclasses import dataclass, field, replace

from playwright.async_api import Error

from warcsieve import links
from warcsieve.archive import Capture
from warcsieve.browser.cache import RunCache
from warcsieve.browser.headless import Headless
from warcsieve.browser.interception import Interceptor, StoredPage
from warcsieve.browser.tab import Tab, TabFailed
from warcsieve.crawl.context import Context
from warcsieve.crawl.fetching.fetcher import Download, FetchResult, Link
from warcsieve.crawl.fetching.robots import RobotsKeeper
from warcsieve.crawl.fetching.user_agent import UserAgent
from warcsieve.errors import LimitExceeded
from warcsieve.http.messages import Request
from warcsieve.media import SNIFF_BYTES, DecodeError, is_page, real_type
from warcsieve.policy import has_content
from warcsieve.scanning import read_body

log = logging.getLogger(__name__)

# A browser sends this with every page, and by it the export knows that one ran the scripts.
_NAVIGATION = "Upgrade-Insecure-Requests"


@dataclass(slots=True)
class _Found:
    links: dict[Link, None] = field(default_factory=dict)
    captures: list[Capture] = field(default_factory=list)


class BrowserFetcher:
    def __init__(
        self,
        context: Context,
        agent: UserAgent,
        robots: RobotsKeeper,
        browser: Headless,
        cache: RunCache,
    ) -> None:
        self._context = context
        self._agent = agent
        self._robots = robots
        self._requests = agent.requests
        self._browser = browser
        self._cache = cache

    async def fetch(self, download: Download) -> FetchResult:
        url = download.request.url
        wants_page = "text/html" in (download.request.headers.get("accept") or "")
        if not wants_page and download.candidate.embedded:
            held = await self._cache.take(url)
            return (
                FetchResult(capture=held)
                if held and held.status == 200
                else await self._get(download)
            )
        download = replace(download, request=self._as_navigation(download.request))
        found = _Found()
        for is_retry in (False, True):
            outcome = await self._get(download)
            if not (outcome.capture and (source := self._page_for_tab(outcome.capture, download))):
                break
            outcome = self._learn_cookies(url, outcome)
            cookies = self._requests.cookies.header(url)
            try:
                wants_reload = await self._show(source, found)
                # Some sites set a cookie by script, and show their content after a reload.
                if not wants_reload or self._requests.cookies.header(url) == cookies:
                    break
            except (TabFailed, Error) as error:
                reason = str(error).partition("\n")[0]
                if is_retry:
                    log.warning("%s: kept without what its scripts load: %s", url, reason)
                else:
                    log.info("%s: trying a new tab: %s", url, reason)
            again = self._requests.build(url, page=True, referer=source.referer)
            download = replace(download, request=self._as_navigation(again), held=None)
        return replace(outcome, links=tuple(found.links), companions=tuple(found.captures))

    async def _get(self, download: Download) -> FetchResult:
        with self._cache.expecting(download.request.url):
            return await self._agent.fetch(download)

    async def _show(self, source: StoredPage, found: _Found) -> bool:
        """Adds to `found`, even if the tab fails. Returns whether the page asked for a reload."""
        job = self._context.job
        interceptor = Interceptor(source, self._context, self._cache, self._agent, self._robots)
        async with self._browser.tab() as page:
            tab = Tab(page, interceptor, job)
            await interceptor.attach(await page.context.new_cdp_session(page))
            try:
                await tab.explore(source)
                await interceptor.stored(tab.answered)
            finally:
                found.links |= tab.links | interceptor.links
                found.captures += interceptor.captures
                await interceptor.close()
        return interceptor.wants_reload

    def _as_navigation(self, request: Request) -> Request:
        writer, headers = self._context.writer, request.headers.replacing(_NAVIGATION, "1")
        # A 304 would confirm a plain crawl's copy, and the export would take it for one.
        held = writer.latest(request.url)
        if held and not writer.request(held).headers.get(_NAVIGATION) and is_page(held.mime or ""):
            headers = headers.without("if-none-match", "if-modified-since")
        return replace(request, headers=headers)

    def _learn_cookies(self, url: str, outcome: FetchResult) -> FetchResult:
        """The tab needs them now, and the crawler must not later undo what scripts make of them."""
        if not (response := outcome.response):
            return outcome
        self._requests.learn(url, response)
        headers = response.headers.without("set-cookie")
        return replace(outcome, response=replace(response, headers=headers))

    def _page_for_tab(self, capture: Capture, download: Download) -> StoredPage | None:
        """The page for a tab. Without scripts there is nothing that the crawler cannot see."""
        writer = self._context.writer
        is_download = (capture.disposition or "").lower().startswith("attachment")
        if not has_content(capture.status) or is_download:
            return None
        try:
            head = b""
            for chunk in writer.body(capture):
                if len(head := head + chunk) >= SNIFF_BYTES:
                    break
            kind = real_type(capture.url, capture.mime, head, self._context.job.assume)
            if not is_page(kind):
                return None
            body = read_body(writer.body(capture))
            scan = links.scan(body, kind, capture.charset)
        except (DecodeError, LimitExceeded):
            return None
        if not scan.has_scripts:
            return None
        headers = writer.response(capture).headers
        headers = headers.replacing("Content-Type", f"{kind}; charset={scan.encoding}")
        referer = download.request.headers.get("referer")
        url = download.request.url
        actions = links.actions_of(scan, links.Resolver().resolve(scan, url))
        return StoredPage(url, capture.status, headers, body, referer, actions)
