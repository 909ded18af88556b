"""Headless Chromium: one browser for a crawl, a new tab for each page, and shared cookies."""

import asyncio
import contextlib
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import replace
from typing import Any

from playwright.async_api import Browser, BrowserContext, Error, Page, Playwright

from warcsieve import urls
from warcsieve.browser.chromium import can_sandbox, find_chromium, injected_script
from warcsieve.browser.cookies import for_browser, from_browser
from warcsieve.crawl.fetching.requests import private_headers
from warcsieve.errors import JobFailed
from warcsieve.http.cookies import Cookie, CookieJar
from warcsieve.policy.job import Job

_FLAGS = ("--block-new-web-contents", "--mute-audio", "--disable-gpu")
_CLOSE_SECONDS = 10

type _CookieKey = tuple[str, str, str, bool]


class Headless:
    def __init__(
        self, playwright: Playwright, job: Job, flags: Sequence[str], jar: CookieJar
    ) -> None:
        self._playwright = playwright
        self._job = job
        self._flags = [*flags, *_FLAGS]
        self._jar = jar
        self._tabs = asyncio.Semaphore(job.browsing.tabs)
        self._starting = asyncio.Lock()
        self._sharing = asyncio.Lock()
        self._browser: Browser | None = None
        # Each side's cookies when they were last brought in step.
        self._jar_had: dict[_CookieKey, Cookie] = {}
        self._browser_had: dict[_CookieKey, Cookie] = {}

    @contextlib.asynccontextmanager
    async def tab(self) -> AsyncIterator[Page]:
        async with self._tabs:
            context = await self.start()
            await self._give_cookies(context)
            page = await context.new_page()
            try:
                yield page
            finally:
                with contextlib.suppress(Error, TimeoutError):
                    await asyncio.wait_for(page.close(), _CLOSE_SECONDS)
            await self._take_cookies(context)

    async def start(self) -> BrowserContext:
        """Starts the browser, unless it is running. It may have crashed since the last call."""
        async with self._starting:
            if not (self._browser and self._browser.is_connected() and self._browser.contexts):
                try:
                    await self._launch()
                except Error as error:
                    raise JobFailed(f"Chromium did not start: {_cause(error)}") from None
            assert self._browser
            return self._browser.contexts[0]

    async def close(self) -> None:
        if self._browser:
            with contextlib.suppress(Error, TimeoutError):
                await asyncio.wait_for(self._browser.close(), _CLOSE_SECONDS)

    async def _launch(self) -> None:
        self._browser = await self._playwright.chromium.launch(
            executable_path=find_chromium(self._job.browsing.chromium),
            args=self._flags,
            chromium_sandbox=can_sandbox(),
            handle_sigint=False,
            handle_sigterm=False,
            handle_sighup=False,
        )
        context = await self._browser.new_context(
            user_agent=self._job.requests.user_agent,
            viewport={"width": 1280, "height": 900},
            accept_downloads=False,
            # A service worker would answer from its own cache what the archive never saw.
            service_workers="block",
        )
        await context.add_init_script(injected_script(__package__, "probe.js"))
        self._jar_had, self._browser_had = {}, {}
        await _set_cookies(context, list(_header_cookies(self._job)))

    async def _give_cookies(self, context: BrowserContext) -> None:
        async with self._sharing:
            held = {_key(cookie): cookie for cookie in self._jar}
            await _set_cookies(context, _changes(self._jar_had, held))
            self._jar_had = held

    async def _take_cookies(self, context: BrowserContext) -> None:
        if not self._job.requests.cookie_jar:
            return
        async with self._sharing:
            held = {_key(each): each for each in map(from_browser, await context.cookies())}
            given = {_key(cookie): cookie.value for cookie in _header_cookies(self._job)}
            given |= {key: cookie.value for key, cookie in self._jar_had.items()}
            for cookie in _changes(self._browser_had, held):
                # What only echoes the jar must not undo a change made there in the meantime.
                if cookie.expired or given.get(_key(cookie)) != cookie.value:
                    self._jar.add(cookie)
                    self._jar_had[_key(cookie)] = cookie
            self._browser_had = held


def _key(cookie: Cookie) -> _CookieKey:
    return cookie.domain, cookie.name, cookie.path, cookie.host_only


def _changes(before: dict[_CookieKey, Cookie], now: dict[_CookieKey, Cookie]) -> list[Cookie]:
    """The new and the changed, and an expired one for each that is gone."""
    gone = [replace(cookie, expires=1) for key, cookie in before.items() if key not in now]
    return gone + [cookie for key, cookie in now.items() if before.get(key) != cookie]


async def _set_cookies(context: BrowserContext, cookies: list[Cookie]) -> None:
    for cookie in cookies:  # One at a time, since a single bad one fails the whole call.
        fields: Any = for_browser(cookie)
        with contextlib.suppress(Error, UnicodeError):
            await context.add_cookies([fields])


def _header_cookies(job: Job) -> Iterator[Cookie]:
    """A browser writes the Cookie header itself, so one from --header becomes its cookies."""
    for origin in {urls.origin(seed) for seed in job.seeds} if job.requests.header else ():
        for name, value in private_headers(job, f"{origin}/"):
            for pair in value.split(";") if name.lower() == "cookie" else ():
                key, _, text = pair.strip().partition("=")
                host = urls.hostname(f"{origin}/")
                yield Cookie(key, text, host, secure=origin.startswith("https:"))


def _cause(error: Error) -> str:
    """Playwright's message is a long log, with the browser's last words somewhere inside."""
    fatal = re.search(r"(?:FATAL|No usable sandbox|error while loading).*", error.message)
    return fatal[0] if fatal else error.message.partition("\n")[0]
