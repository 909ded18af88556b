"""The Overview in Chromium, with jobs that are real processes."""

import base64
import os
import shlex
import signal
import threading
from itertools import pairwise
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browsing import chromium_path
from support.commands import wait_until
from support.dashboard import (
    button,
    dashboard_in_thread,
    dashboard_of_command,
    go_to,
    headline,
    start_mirror,
)
from support.origin import Reply, redirect
from support.proxy import PATIENCE
from warcsieve.jobs import board

LOOPBACK_ONLY = "-* +127.0.0.1*"


def links(*paths):
    return "".join(f'<a href="{path}">{path}</a> ' for path in paths)


@pytest.fixture
def held(serve):
    """Of its six pages, the two under /late/ wait for `release`."""
    released = threading.Event()
    origin = serve(
        {
            "/": links("/a.html", "/b.html", "/c.html"),
            "/robots.txt": Reply("", "text/plain"),
            "/c.html": links("/late/d.html", "/late/e.html"),
            "/late/d.html": lambda _: released.wait(PATIENCE) and "Dolphins",
            "/late/e.html": lambda _: released.wait(PATIENCE) and "Eels",
            "/a.html": "Anchors",
            "/b.html": "Buoys",
        }
    )
    origin.release = released.set
    yield origin
    released.set()


def copied():
    return sorted(path.stem for path in Path().glob("Websites/*/127*/**/*.html"))


def test_a_job_is_paused_resumed_stopped_and_updated(home, held, open_tab):
    tab = open_tab(home, None)
    start_mirror(tab, held.url())
    reached = tab.locator(".reached strong")
    expect(reached).to_have_text("4 of 6 URLs")
    wait_until(lambda: held.seen("/late/d.html"), "a download to call off")

    button(tab, "Pause").dblclick()
    expect(headline(tab)).to_have_text("Paused")
    expect(reached).to_have_text("4 of 6 URLs")
    assert home.get("mirrors")["mirrors"][0]["job"]["progress"]["total"] == 6
    button(tab, "Resume").dblclick()
    expect(headline(tab)).to_have_text("Crawling")
    wait_until(lambda: len(held.seen("/late/d.html")) > 1, "the resumed crawl")
    expect(tab.locator(".job .tile.queue")).to_contain_text("/s")
    expect(reached).to_have_text("4 of 6 URLs")
    expect(tab.locator(".notice:visible")).to_have_count(0)

    button(tab, "Stop").click()
    expect(headline(tab)).to_have_text("Stopped")
    expect(tab.get_by_role("link", name="Open the copy")).to_be_visible()
    assert copied() == ["a", "b", "c", "index"]

    held.release()
    button(tab, "Resume").click()
    expect(headline(tab)).to_have_text("Finished")
    expect(tab.locator(".job .tile.accept strong")).to_have_text("6")
    assert (copied(), len(held.seen("/a.html"))) == (["a", "b", "c", "d", "e", "index"], 1)

    held.routes |= {"/a.html": links("/new.html"), "/new.html": "Nets"}
    button(tab, "Update").click()
    expect(tab.locator(".job .tile.accept strong")).to_have_text("7")
    expect(headline(tab)).to_have_text("Finished")
    assert "new" in copied()


def test_a_job_outlives_its_dashboard_and_the_next_one_finds_it(own_home, held, open_tab):
    with dashboard_of_command("ui", start_new_session=True) as first:
        mirror = first.post("mirrors/new", address=held.url())["id"]
        wait_until(lambda: held.seen("/late/d.html"), "the crawl")
        os.killpg(first.process.pid, signal.SIGINT)  # As Ctrl-C does.
        assert first.process.wait(PATIENCE) == 0

    with dashboard_in_thread() as second:
        tab = open_tab(second, None)
        expect(tab.locator(".mirrors .standing")).to_have_text("4 of 6 URLsCrawling")
        assert "stop it first" in second.post("mirrors/forget", 400, id=mirror)["error"]
        assert "already" in second.post("mirrors/new", 400, address=held.url())["error"]
        tab.locator(".mirrors a").click()
        expect(headline(tab)).to_have_text("Crawling")

        os.kill(board.Pigeonhole(mirror).notice().pid, signal.SIGKILL)
        expect(headline(tab)).to_have_text("Interrupted")
        held.release()
        button(tab, "Resume").click()
        expect(headline(tab)).to_have_text("Finished")
    assert len(copied()) == 6


def test_a_rested_trap_shows_during_the_crawl_and_its_remedy_fetches_it(home, serve, open_tab):
    released = threading.Event()
    months = [f"/cal?year={2020 + n // 12}&month={n % 12 + 1}" for n in range(60)]
    origin = serve(
        {
            "/": links(months[0], "/slow.html"),
            "/slow.html": lambda _: released.wait(PATIENCE) and "At last.",
            months[-1]: "No events",
            **{now: f'No events <a href="{then}">Next</a>' for now, then in pairwise(months)},
        }
    )
    tab = open_tab(home, None)
    start_mirror(tab, origin.url())
    traps = tab.get_by_role("region", name="Rested traps")
    expect(traps).to_contain_text("/cal?year=*&month=*")
    expect(headline(tab)).to_have_text("Crawling")
    released.set()
    expect(headline(tab)).to_have_text("Finished")
    assert not origin.seen(months[-1])

    button(traps, "Fetch these too").click()
    button(tab, "Save and fetch").click()
    wait_until(lambda: origin.seen(months[-1]), "the rested URLs")
    expect(traps).to_have_count(0)
    expect(headline(tab)).to_have_text("Finished")


@pytest.fixture
def window(monkeypatch, tmp_path):
    """The browse window, without a screen."""
    program = tmp_path / "bin/chromium"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(chromium_path())} --headless "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")


@pytest.fixture
def club(serve):
    """Its login page logs a browser in at once, and `session` is the cookie that is valid."""

    def private(page):
        return lambda seen: (
            f'<a href="/logout">Log out</a> {page}'
            if origin.session in seen.headers.get("Cookie", "")
            else redirect("/login")
        )

    form = "<form method=post action=/session><input name=u><input type=password name=p></form>"
    origin = serve(
        {
            "/": private(links("/minutes.html")),
            "/minutes.html": private("The minutes"),
            "/login": f"{form}<script>document.forms[0].submit()</script>",
            "/session": lambda _: Reply(
                status=303,
                headers={"Location": "/", "Set-Cookie": f"{origin.session}; Max-Age=999"},
            ),
        }
    )
    origin.session = "sid=first"
    return origin


def log_in(tab, club):
    expect(headline(tab)).to_have_text("Waiting for your login")
    wait_until(
        lambda: any(club.session in seen.headers.get("Cookie", "") for seen in club.seen("/")),
        "the window's login",
    )
    button(tab, "Continue").click()
    expect(headline(tab)).to_have_text("Finished")


def test_a_mirror_logs_in_first_and_again_when_the_login_lapses(home, window, club, open_tab):
    tab = open_tab(home, "#new")
    tab.get_by_label("Address", exact=True).fill(club.url())
    tab.get_by_text("Rules of your own").click()
    tab.get_by_role("textbox", name="Rules").fill(LOOPBACK_ONLY)
    tab.get_by_label("Log in first").check()
    expect(tab.locator(".command pre")).to_contain_text("warcsieve browse")
    button(tab, "Start").click()
    log_in(tab, club)
    assert "minutes" in copied()

    club.session = "sid=second"
    button(tab, "Update").click()
    expect(headline(tab)).to_have_text("Login needed")
    advice = tab.get_by_role("region", name="The site wants a new login")
    expect(advice).to_contain_text("has lapsed")
    expect(advice).not_to_contain_text("command")
    button(tab, "Log in again").click()
    log_in(tab, club)
    assert club.session in club.seen("/minutes.html")[-1].headers["Cookie"]


def test_a_changed_password_is_asked_for(home, serve, open_tab):
    def page(seen):
        login = base64.b64encode(origin.login).decode()
        if seen.headers.get("Authorization") == f"Basic {login}":
            return "The minutes"
        return Reply(status=401, headers={"WWW-Authenticate": 'Basic realm="club"'})

    origin = serve({"/": page})
    origin.login = b"ann:sesame"
    mirror = home.post("mirrors/new", address=origin.url(), user="ann", password="sesame")["id"]
    tab = open_tab(home, f"?mirror={mirror}")
    expect(headline(tab)).to_have_text("Finished")

    origin.login = b"ann:barley"
    button(tab, "Update").click()
    expect(headline(tab)).to_have_text("Login needed")
    expect(tab.locator("main")).not_to_contain_text("--")
    tab.get_by_text("The site has no login page").click()
    tab.get_by_label("User name").fill("ann")
    tab.get_by_label("Password").fill("barley")
    button(tab, "Go on").click()
    expect(headline(tab)).to_have_text("Finished")


def test_browse_shows_what_its_window_records(own_home, window, serve, open_tab):
    origin = serve({"/": "A page."})
    with dashboard_of_command(
        "browse", origin.url(), "--ui", "--rules", LOOPBACK_ONLY
    ) as dashboard:
        tab = open_tab(dashboard, None)
        expect(headline(tab)).to_have_text("Recording")
        wait_until(lambda: origin.url() in dashboard.rows(), "the page")
        go_to(tab, "Traffic")
        expect(tab.locator("tbody:visible")).to_contain_text(origin.authority)
        dashboard.process.send_signal(signal.SIGINT)
        assert dashboard.process.wait(PATIENCE) == 0
    go_to(tab, "Overview")
    expect(headline(tab)).to_have_text("Finished")
