"""A Chromium window for a person, from its opening until the last one is closed."""

import asyncio
import contextlib
import json
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from typing import IO, Any

from warcsieve.browser import devtools
from warcsieve.browser.chromium import can_sandbox
from warcsieve.browser.profile import Profile
from warcsieve.errors import JobFailed

_FLAGS = (
    # The browser outlives its last window, so that the final cookies can still be read.
    "--keep-alive-for-test",
    # The pipe would mark the browser as a robot's, and some sites refuse logins from those.
    "--disable-blink-features=AutomationControlled",
    # No warning bar about the flags, and no prompt to unlock a keyring.
    "--test-type",
    "--password-store=basic",
    "--use-mock-keychain",
    "--hide-crash-restore-bubble",
    "--disable-features=AutofillServerCommunication,MediaRouter,OptimizationHints,Translate",
)
# What is typed, or merely hovered over, is no visit.
_PREFERENCES = {
    "search": {"suggest_enabled": False},
    "net": {"network_prediction_options": 2},
    "credentials_enable_service": False,
    "safebrowsing": {"enabled": False},
    "signin": {"allowed": False},
}
_COOKIE_FIELDS = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite")
_WATCH_SECONDS = 0.25
_BLANK = "about:blank"


class Window:
    def __init__(self, program: str, flags: Sequence[str], profile: Profile) -> None:
        self._profile = profile
        self._cookies = profile.saved_cookies()
        self._data = profile.folder / "chromium"
        sandbox = () if can_sandbox() else ("--no-sandbox",)
        self._command = [program, f"--user-data-dir={self._data}", *flags, *_FLAGS, *sandbox]

    async def show(self, urls: Sequence[str], stop: asyncio.Event) -> None:
        """Returns when the person closes the last window, or when `stop` is set."""
        self._write_preferences()
        # Chromium forgets session cookies, and they must be back before the first request.
        restored = [cookie for cookie in self._cookies or () if cookie.get("session")]
        first_urls = urls if urls and not restored else [_BLANK]
        with tempfile.TemporaryFile() as log:
            async with devtools.started([*self._command, *first_urls], log) as browser:
                watching = asyncio.create_task(self._watch(browser, restored, urls, stop))
                stopping = asyncio.create_task(stop.wait())
                try:
                    await asyncio.wait([watching, stopping], return_when=asyncio.FIRST_COMPLETED)
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(watching, 10)
                finally:
                    watching.cancel()
                    stopping.cancel()
            if (status := browser.process.returncode) and not stop.is_set():
                raise JobFailed(_failure(status, log))

    async def _watch(
        self,
        browser: devtools.DevTools,
        restored: list[dict[str, Any]],
        urls: Sequence[str],
        stop: asyncio.Event,
    ) -> None:
        try:
            while not (blank := await _tabs(browser)) and not stop.is_set():
                await asyncio.sleep(_WATCH_SECONDS)
            if restored:
                await _restore(browser, restored, urls, blank)
            is_open = True
            while is_open:
                await asyncio.sleep(_WATCH_SECONDS)
                is_open = bool(await _tabs(browser)) and not stop.is_set()
                await self._save_cookies(browser, is_open)
        except devtools.Closed:
            await browser.process.wait()

    async def _save_cookies(self, browser: devtools.DevTools, is_open: bool) -> None:
        cookies = (await browser.call("Storage.getCookies")).get("cookies")
        if cookies is None or cookies == self._cookies:
            return
        # With its last window Chromium may drop the session cookies, which is no logout.
        if not (is_open and await _tabs(browser)) and not any(each["session"] for each in cookies):
            cookies += [cookie for cookie in self._cookies or () if cookie.get("session")]
        self._cookies = cookies
        self._profile.save_cookies(cookies)

    def _write_preferences(self) -> None:
        """Only into a new profile: later changes are the person's."""
        preferences = self._data / "Default/Preferences"
        if not preferences.exists():
            self._data.mkdir(mode=0o700, exist_ok=True)
            preferences.parent.mkdir(mode=0o700, exist_ok=True)
            preferences.write_text(json.dumps(_PREFERENCES))


async def _tabs(browser: devtools.DevTools) -> list[str]:
    targets = (await browser.call("Target.getTargets")).get("targetInfos", ())
    return [target["targetId"] for target in targets if target["type"] == "page"]


async def _restore(
    browser: devtools.DevTools,
    cookies: list[dict[str, Any]],
    urls: Sequence[str],
    blank_tabs: list[str],
) -> None:
    for cookie in cookies:  # One at a time, since a single bad one fails the whole call.
        fields = {key: cookie[key] for key in (*_COOKIE_FIELDS, "partitionKey") if key in cookie}
        await browser.call("Storage.setCookies", cookies=[fields])
    for url in urls:
        await browser.call("Target.createTarget", url=url)
    for tab in blank_tabs if urls else ():
        await browser.call("Target.closeTarget", targetId=tab)


def _failure(status: int, log: IO[bytes]) -> str:
    has_display = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not has_display:
        return "Chromium cannot open a window: there is no display (DISPLAY is not set)"
    log.seek(max(0, log.seek(0, os.SEEK_END) - 4096))
    lines = log.read().decode(errors="replace").strip().splitlines()
    fatal = [line for line in lines if "FATAL" in line]
    last = re.sub(r"^\[.*?\] ", "", (fatal or lines or ["it gave no reason"])[-1])
    return f"Chromium ended with status {status}: {last}"
