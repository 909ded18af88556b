"""Chromium for tests that look at pages."""

import contextlib
import shutil

import pytest

QUIET_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.*, EXCLUDE *localhost",
    "--no-first-run",
]
# The address bar's pop-up takes most of a second of CPU for each window. This flag replaces
# Playwright's own, so the rest are those of its features that a test could notice.
_LEAN_FLAG = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "PreloadTopChromeWebUI,AimEnabled,AvoidCorsURLLoaderRestartOnRedirect,"
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,"
    "HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,LensOverlay,MediaRouter,"
    "NetworkTimeServiceQuerying,OptimizationHints,PaintHolding,PreconnectToSearch,"
    "ThirdPartyStoragePartitioning"
)


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("needs Chromium on PATH")
    return path


@contextlib.contextmanager
def launched_chromium(*flags):
    """While this is open, Playwright's event loop holds the thread: asyncio.run cannot start."""
    from playwright.sync_api import sync_playwright

    path = chromium_path()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=[*QUIET_FLAGS, _LEAN_FLAG, *flags]
        )
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def offline_page(browser):
    """A tab without a network. It collects `page.escapes` (URLs it tried) and `page.errors`."""
    with contextlib.closing(browser.new_context()) as context:
        context.set_default_timeout(90_000)
        page = context.new_page()
        page.escapes, page.errors = [], []

        def refuse(route):
            page.escapes.append(route.request.url)
            route.abort()

        context.route(lambda url: url.startswith("http"), refuse)
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        yield page
