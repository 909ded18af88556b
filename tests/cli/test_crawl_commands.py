"""`crawl` and `mirror`, run as a person runs them."""

import contextlib
import os
import pty
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from support.commands import WARCSIEVE, json_lines, warcsieve
from support.crawling import PNG, images, links
from support.origin import Raw

QUICK = ("--delay", "0", "--retries", "0")


@pytest.fixture
def site(serve):
    home = "<title>Home</title>" + links("a.html", "b.zip", "cut") + images("i.png")
    cut = Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
    return serve({"/": home, "/a.html": "page a", "/i.png": PNG, "/cut": cut})


def test_an_empty_file_of_seeds_does_not_stand_for_every_site(serve):
    site = serve({"/": "Home."})
    warcsieve("crawl", site.url(), *QUICK)

    done = warcsieve("crawl", "--seeds-file", "-", input="# None yet\n", status=2)

    assert "the file of seeds holds no URL" in done.stderr
    assert site.targets.count("/") == 1


def test_mirror_writes_the_folder_and_says_what_happened(site):
    done = warcsieve("mirror", site.authority, "-o", "site", "--rules=-*.zip", *QUICK)
    lines = done.stdout.splitlines()
    assert lines[0].startswith("Kept 3 URLs")
    assert [line.split() for line in lines[1:3]] == [["Refused", "1", "URL:"], ["1", "-*.zip"]]
    assert lines[4].startswith(f"  {site.url('/cut')}: the body was cut short")
    assert lines[-1] == "Open site/index.html"
    assert "\x1b" not in done.stdout + done.stderr
    assert Path(f"site/127.0.0.1_{site.port}/a.html").read_text() == "page a"
    assert os.listdir() == ["site"]
    assert Path("site/_archive/index.sqlite").is_file()


def test_mirror_exports_what_it_has_at_a_limit(site):
    arguments = ("mirror", site.url(), "-o", "site", "-a", "kept", "--max-urls", "1", *QUICK)
    [report] = json_lines(*arguments)
    assert (report["stopped_by"], report["kept"], report["export"]["pages"]) == ("max_urls", 1, 1)
    assert sorted(os.listdir()) == ["kept", "site"]


def test_quiet_says_nothing_and_seeds_may_be_piped_in(site):
    done = warcsieve("crawl", "--seeds-file", "-", "--quiet", *QUICK, input=f"{site.url()}\n")
    assert (done.stdout, done.stderr) == ("", "")
    assert "/a.html" in site.targets


def test_a_seed_that_cannot_be_reached_is_one_line_and_status_1():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/"
        done = warcsieve("mirror", url, "-o", "site", *QUICK, status=1)
    [line] = done.stderr.splitlines()
    assert f"no seed was captured: {url}: cannot connect" in line
    assert not Path("site/index.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["crawl"], "nothing to crawl"),
        (["mirror", "URL"], "-o site"),
        (["mirror", "URL", "-o", "file"], "expected a folder"),
        (["mirror", "URL", "-o", "site", "--cookies", "file"], "file:1: expected 7 fields"),
        (["crawl", "URL", "--trust-ca", "file"], "file: expected certificates"),
    ],
)
def test_a_usage_error_comes_before_anything_is_written(site, arguments, message):
    Path("file").write_text("nonsense")
    done = warcsieve(*(site.url() if word == "URL" else word for word in arguments), status=2)
    [line] = done.stderr.splitlines()
    assert message in line
    assert (os.listdir(), site.connections) == (["file"], 0)


def test_a_terminal_shows_live_progress(site):
    shown = threading.Event()
    site.routes["/a.html"] = lambda _: str(shown.wait(120))
    screen, terminal = pty.openpty()
    command = [WARCSIEVE, "crawl", site.url(), "--timeout", "200", *QUICK]
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    text = b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as output:
            while data := output.read(4096):
                text += data
                if b"3 kept  0 queued" in text:
                    shown.set()
    assert shown.is_set()
    assert (process.returncode, b"Kept 4 URLs" in text) == (0, True)
