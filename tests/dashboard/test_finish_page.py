"""The end of a job in Chromium: its findings, Repair, and what becomes of `mirror --ui`."""

import contextlib
import os
import pty
import re
import subprocess
import sys
import threading
from pathlib import Path

from playwright.sync_api import expect

from support.commands import WARCSIEVE, warcsieve
from support.dashboard import (
    ADDRESS,
    Dashboard,
    button,
    dashboard_in_thread,
    dashboard_of_command,
    go_to,
    headline,
)
from support.origin import Raw, Reply
from support.proxy import PATIENCE

# Only a look at the page can tell what it asks for.
APP = "<h1>Tides</h1><script>fetch('/ti' + 'des').then((r) => r.text()).catch(() => {})</script>"


def test_in_a_script_it_exits_once_the_page_has_the_findings(own_home, serve, open_tab):
    released = threading.Event()
    origin = serve(
        {
            "/": f'{APP}<a href="/slow.html">.</a> <a href="/a.zip">.</a>',
            "/robots.txt": Reply("", "text/plain"),
            "/slow.html": lambda _: released.wait(PATIENCE) and "At last.",
            "/tides": Raw(b""),
        }
    )
    options = ("-o", "site", "--ui", "--rules=-*.zip", "--retries", 0, "--timeout", PATIENCE)
    with dashboard_of_command("mirror", origin.url(), *options) as dashboard:
        tab = open_tab(dashboard)
        released.set()
        assert dashboard.process.wait(PATIENCE) == 0
    expect(tab.locator("#alerts")).to_contain_text("warcsieve has stopped")
    expect(tab.locator(".run-state")).to_contain_text("Finished")
    go_to(tab, "Overview")
    expect(headline(tab)).to_have_text("Finished")
    expect(tab.locator(".job .tile strong")).to_contain_text(["2", "1", "1"])
    expect(tab.locator(".findings h2")).to_have_text("The check found 1 fault")
    expect(tab.locator(".findings")).to_contain_text(f"{origin.authority}/tides")
    expect(tab.locator(".findings")).not_to_contain_text("warcsieve")
    expect(button(tab, "Repair")).to_be_hidden()
    tab.locator(".thumbnail").click()
    expect(tab.get_by_role("dialog").get_by_role("img")).not_to_have_js_property("naturalWidth", 0)


def test_repair_mends_what_the_check_found(own_home, serve, open_tab):
    origin = serve({"/": '<a href="/a.html">.</a>', "/a.html": "Anchors"})
    warcsieve("mirror", origin.url(), "-o", "site")
    (page := next(Path("site").glob("*/a.html"))).unlink()
    warcsieve("check", "site", status=1)

    with dashboard_in_thread(archive=Path("site/_archive")) as dashboard:
        tab = open_tab(dashboard, None)
        expect(tab.locator(".findings summary")).to_contain_text("Deleted from the folder")
        button(tab, "Repair").dblclick()
        expect(tab.locator(".findings h2")).to_have_text("The check found nothing broken")
        expect(headline(tab)).to_have_text("Finished")
        expect(tab.locator(".notice:visible")).to_have_count(0)
        for path in ("index.html", "../data/x.jpg", "_warcsieve/check/report.json"):
            dashboard.get("screenshot", 400, path=path)
    assert "Anchors" in page.read_text()


def test_on_a_terminal_it_serves_until_ctrl_c(own_home, serve, open_tab):
    released = threading.Event()
    origin = serve(
        {"/": '<a href="/slow">.</a>', "/slow": lambda _: released.wait(PATIENCE) and "At last."}
    )
    screen, terminal = pty.openpty()
    as_typed = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = [WARCSIEVE, "mirror", origin.url(), "-o", "site", "--ui", "--quiet"]
    process = subprocess.Popen([sys.executable, "-c", as_typed, *command], stdin=terminal)
    os.close(terminal)
    with contextlib.ExitStack() as stack:
        stack.callback(process.wait)
        stack.callback(process.kill)
        lines = stack.enter_context(open(screen))
        address = next(filter(None, (re.search(ADDRESS, line) for line in lines)))[0]
        tab = open_tab(Dashboard(address), None)
        button(tab, "Pause").click()
        expect(headline(tab)).to_have_text("Paused")
        released.set()
        button(tab, "Resume").click()
        assert any("stays until Ctrl-C" in line for line in lines)

        tab.reload()
        expect(headline(tab)).to_have_text("Finished")
        expect(button(tab, "Update")).to_be_visible()
        os.write(screen, b"\x03")
        assert process.wait(PATIENCE) == 0
