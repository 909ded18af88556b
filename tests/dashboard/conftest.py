import contextlib
import os
import re
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.commands import warcsieve
from support.dashboard import HOSTILE, JOB, dashboard_in_thread
from support.harbour import write_harbour
from support.origin import Origin, Raw, Reply
from support.proxy import PATIENCE
from warcsieve.jobs import board

HOME = """<title>Home</title><img src="/img/logo.png">
<a href="/docs/tides.html">.</a> <a href="/docs/hostile.html">.</a> <a href="/missing.html">.</a>
<a href="/broken">.</a> <a href="/files/charts.zip">.</a> <a href="/media/clip">.</a>
<a href="/private/log.html">.</a> <a href="http://other.test/a/b.html">.</a>
"""


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """A site that was crawled twice under JOB into `site.archive`, and changed in between."""
    folder = tmp_path_factory.mktemp("dashboard")
    (folder / "warcsieve.yaml").write_text(JOB)
    routes = {
        "/": HOME + '<a href="/old.html">.</a>',
        "/robots.txt": Reply("User-agent: *\nDisallow: /private/", "text/plain"),
        "/docs/tides.html": "<title>Tides</title>High water is at noon.",
        "/docs/hostile.html": Reply(
            f"<title>{HOSTILE}</title>kraken {HOSTILE.replace('<', '&lt;')} {HOSTILE}",
            headers={"X-Note": HOSTILE},
        ),
        "/img/logo.png": Reply(b"\x89PNG" + bytes(2996), "image/png"),
        "/media/clip": Reply(bytes(5000), "video/mp4"),
        "/broken": Raw(b""),
        "/old.html": "Soon gone.",
    }
    with Origin(routes) as origin:
        crawl = ("crawl", origin.url(), "--delay", 0, "--retries", 0)
        warcsieve(*crawl, cwd=folder)
        origin.routes |= {
            "/": HOME + '<a href="/old.html">.</a> <a href="/new.html">.</a>',
            "/docs/tides.html": "<title>Tides</title>High water is at midnight.",
            "/old.html": Reply(status=410),
            "/new.html": "Just added.",
        }
        warcsieve(*crawl, cwd=folder)
    origin.archive = folder / "archive"
    return origin


@pytest.fixture
def start_dashboard(site):
    """Keywords are settings, as on the command line."""
    with contextlib.ExitStack() as stack:

        def start(**settings):
            return stack.enter_context(dashboard_in_thread(**{"archive": site.archive} | settings))

        yield start


@pytest.fixture
def job_file():
    path = Path("warcsieve.yaml")
    path.write_text(JOB)
    return path


@pytest.fixture
def dashboard(job_file, start_dashboard):
    return start_dashboard()


def _new_context(chromium, **options):
    # An endless animation keeps a core busy where there is no graphics card.
    context = chromium.new_context(reduced_motion="reduce", **options)
    context.set_default_timeout(1000 * PATIENCE)
    return contextlib.closing(context)


@pytest.fixture(scope="module")
def shared_window(chromium):
    """A window costs more than most tests do. Its first tab keeps it open."""
    with _new_context(chromium) as context:
        context.new_page()
        yield context


@pytest.fixture
def open_tab(chromium, shared_window):
    """Opens a dashboard. In the end it must have had no script error, nor asked anyone else."""
    expect.set_options(timeout=1000 * PATIENCE)
    errors, strays = [], []
    with contextlib.ExitStack() as stack:

        def open_(dashboard, at="#traffic", viewport=None, **options):
            """`at` is what follows the origin, such as `#search?words=tide`.

            With None it opens the address that was printed.
            """
            context = shared_window
            if options:
                context = stack.enter_context(_new_context(chromium, **options))
            own = (f"{dashboard.origin}/", "blob:", f"http://probe.localhost:{dashboard.port}/")
            tab = context.new_page()
            if viewport:
                tab.set_viewport_size(viewport)
            tab.on("pageerror", lambda error: errors.append(error))

            def note(asked):
                is_download = asked.url.endswith(f".localhost:{dashboard.port}/.archived/download")
                if asked.frame is tab.main_frame and not (asked.url.startswith(own) or is_download):
                    strays.append(asked.url)

            tab.on("request", note)
            tab.goto(f"{dashboard.origin}/icon.svg")
            tab.evaluate("localStorage.clear()")
            if at:
                tab.evaluate("(token) => localStorage.setItem('token', token)", dashboard.token)
            tab.goto(f"{dashboard.origin}/{at}" if at else dashboard.url)
            tab.wait_for_selector(".view, #alerts .notice")
            return tab

        yield open_
    for tab in shared_window.pages[1:]:
        tab.close()
    shared_window.clear_cookies()
    assert (errors, strays) == ([], [])


@pytest.fixture(scope="module")
def shared(site):
    """One dashboard on `site`, for the tests that change nothing."""
    with dashboard_in_thread(archive=site.archive) as dashboard:
        yield dashboard


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    archive = tmp_path_factory.mktemp("harbour") / "archive"
    write_harbour(archive)
    with dashboard_in_thread(archive=archive) as dashboard:
        dashboard.archive = archive
        yield dashboard


@pytest.fixture(params=["named", "plain"])
def open_reader(request, open_tab):
    """The second kind of browser resolves no name under localhost."""

    def open_(dashboard, at):
        tab = open_tab(dashboard)
        if request.param == "plain":
            tab.route("http://probe.localhost:*/", lambda route: route.abort())
        tab.goto(f"{dashboard.origin}/{at}")
        expect(tab.locator("iframe.archived").first).to_have_attribute(
            "src", re.compile(r"\.localhost:" if request.param == "named" else r"127\.0\.0\.1")
        )
        return tab, tab.frame_locator("iframe.archived")

    return open_


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """A user without mirrors. The jobs that the test leaves behind are killed."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    yield tmp_path
    for notice in filter(None, (hole.notice() for hole in board.pigeonholes())):
        if notice.pid and notice.stage is not board.JobStage.ENDED:
            with contextlib.suppress(ProcessLookupError):
                os.kill(notice.pid, signal.SIGKILL)


@pytest.fixture
def home(own_home):
    """`warcsieve ui` without an archive."""
    with dashboard_in_thread() as dashboard:
        yield dashboard
