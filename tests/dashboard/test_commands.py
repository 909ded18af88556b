"""`warcsieve ui`, and `--ui` beside a capture, as real processes."""

import json
import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from support.commands import wait_until, warcsieve
from support.dashboard import Dashboard, dashboard_of_command
from support.proxy import PATIENCE
from warcsieve.archive import Archive


def queued_and_active(dashboard):
    progress = dashboard.get("status")["progress"]
    return progress["queued"], progress["active"]


def test_ui_announces_itself_opens_a_browser_and_stops_cleanly(site):
    browser, opened = Path("browser").absolute(), Path("opened")
    browser.write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    browser.chmod(0o700)
    arguments = ("ui", "-a", site.archive, "--open", "--quiet", "--json")

    with dashboard_of_command(*arguments, env=os.environ | {"BROWSER": str(browser)}) as dashboard:
        wait_until(opened.exists, "the browser")
        ticket = Dashboard(opened.read_text().strip())

        assert json.loads(dashboard.output().splitlines()[-1]) == {"url": dashboard.url}
        ticket.get("status", 401)
        assert ticket.post("login") == {"token": dashboard.token}
        ticket.post("login", 401)
        dashboard.process.send_signal(signal.SIGTERM)
        assert dashboard.process.wait(PATIENCE) == 0


def test_ui_names_a_missing_archive_and_creates_none():
    assert "nowhere" in warcsieve("ui", "-a", "nowhere", status=1).stderr
    assert os.listdir() == []


def test_a_port_in_use_stops_a_crawl_before_it_writes(serve):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = warcsieve("crawl", serve({}).url(), "--ui", "--ui-port", port, status=1)

    assert f"cannot listen on port {port}: it is in use" in done.stderr
    assert os.listdir() == []


@pytest.mark.parametrize("command", ["crawl", "mirror -o site -a archive"])
def test_a_rule_saved_during_a_crawl_refuses_what_is_queued(serve, command):
    released = threading.Event()
    origin = serve(
        {
            "/": "".join(f'<a href="{path}">.</a>' for path in ("/slow", "/ads/1", "/ads/2", "/z")),
            "/slow": lambda seen: released.wait(PATIENCE) and "At last.",
            "*": "A page.",
        }
    )
    pace = ("--concurrency", 1, "--delay", 0, "--timeout", PATIENCE, "--no-robots")

    with dashboard_of_command(*command.split(), origin.url(), "--ui", *pace) as dashboard:
        wait_until(lambda: origin.seen("/slow") and origin.url() in dashboard.rows(), "the seed")
        wait_until(lambda: queued_and_active(dashboard) == (3, 1), "three URLs behind /slow")
        status = dashboard.get("status")
        assert ([run["state"] for run in status["runs"]], status["queued"]) == (["running"], 3)
        dashboard.act("folder", origin.url("/ads/1"))
        released.set()
        assert dashboard.process.wait(PATIENCE) == 0

    assert origin.targets == ["/", "/slow", "/z"]
    with Archive.open("archive") as archive:
        assert [seen.rule for seen in archive.verdicts(origin.url("/ads/2"))] == [
            f"-{origin.authority}/ads/*"
        ]
