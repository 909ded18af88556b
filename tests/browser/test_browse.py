"""A person logs in through `browse`, in a real window, and a crawl goes on from there."""

import gzip
import os
import secrets
import shutil
import signal
import stat
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.browsing import chromium_path
from support.commands import WARCSIEVE, json_lines, wait_until, warcsieve
from support.origin import Origin, Reply
from support.script_pages import data, exported, html

PASSWORD, SESSION = secrets.token_hex(12), secrets.token_hex(12)
# Should any of the browser's own traffic be taken for a page's, this keeps it on the machine.
LOOPBACK_ONLY = "--rules=-* +127.0.0.1*"
LOGIN = """<form method=post action=/session><input name=user value=ann>
<input type=password name=password></form>
<script>fetch('/typed').then(r => r.json()).then(text => {
  document.forms[0].password.value = [...text].reverse().join('');
  document.forms[0].submit();
})</script>"""
WELCOME = """<a href=/area/notes>notes</a><a href=/area/logout>out</a><p></p><script>
fetch('/area/' + 'me', {method: 'POST', body: 'at=' + Date.now()}).then(r => r.json())
  .then(name => document.querySelector('p').textContent = name);
</script>"""


def private(reply):
    def answer(seen):
        allowed = f"sid={SESSION}" in seen.headers.get("Cookie", "")
        return reply if allowed else Reply("log in first", status=403)

    return answer


def log_in(seen):
    assert PASSWORD.encode() in seen.body
    cookie = f"sid={SESSION}; Path=/; HttpOnly; Secure"
    return Reply(status=303, headers={"Location": "/area/", "Set-Cookie": cookie})


@pytest.fixture(scope="module")
def display():
    chromium_path()
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1024x768x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        yield {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}
        server.terminate()


@pytest.fixture(scope="module")
def visit(display, test_ca, test_ca_file, tmp_path_factory):
    """Logs in, and ends the run with Ctrl-C. The archive is where `mirror` will look for it."""
    site = tmp_path_factory.mktemp("visit") / "site"
    archive = site / "_archive"
    routes = {
        "/login": html(LOGIN),
        "/typed": data(PASSWORD[::-1]),
        "/session": log_in,
        "/area/": private(html(WELCOME)),
        "/area/me": private(data("Ann")),
        "/area/notes": private(html("<script>fetch('/area/' + 'more')</script>private notes")),
        "/area/more": private(data("more notes")),
        "/closing": private(html("<script>close()</script>")),
    }
    with Origin(routes, authority=test_ca) as origin:
        options = ("-a", archive, "--trust-ca", test_ca_file, LOOPBACK_ONLY)
        command = [WARCSIEVE, "browse", origin.url("/login"), *map(str, options)]
        with subprocess.Popen(command, env=display, cwd=site.parent) as browse:
            try:
                wait_until(lambda: origin.seen("/area/me") or browse.poll() is not None)
                wait_until(lambda: "/area/me" in warcsieve("ls", "-a", archive).stdout)
            finally:
                browse.send_signal(signal.SIGINT)
        assert browse.returncode == 0
        warcsieve("export", "-a", archive, "-o", site.parent / "by-hand")
        yield SimpleNamespace(origin=origin, site=site, archive=archive, options=options)


def test_the_login_lasts_and_closing_the_window_ends_the_run(visit, display):
    warcsieve("browse", visit.origin.url("/closing"), *visit.options, env=display)
    assert f"sid={SESSION}" in visit.origin.seen("/closing")[0].headers["Cookie"]


def test_the_browsers_own_traffic_leaves_no_trace(visit):
    from warcsieve.archive import Archive

    with Archive.open(visit.archive) as archive:
        judged = {verdict.url for verdict in archive.verdicts()}
    assert [url for url in judged if not url.startswith(visit.origin.url())] == []


def test_the_profile_is_private_and_outside_the_archive(visit):
    name = (visit.archive / "profile-name").read_text().strip()
    profile = Path(os.environ["XDG_DATA_HOME"], "warcsieve/profiles", name)
    assert stat.S_IMODE(profile.stat().st_mode) == 0o700
    assert stat.S_IMODE((profile / "cookies.json").stat().st_mode) == 0o600


def test_a_crawl_reuses_the_login_and_keeps_no_secret(visit):
    origin, seed = visit.origin, visit.origin.url("/area/")
    options = (*visit.options[:4], "--profile", "--delay", 0)
    warcsieve("crawl", seed, *options)
    assert "private notes" in warcsieve("cat", f"{seed}notes", "-a", visit.archive).stdout
    warcsieve(
        "mirror", seed, "-o", visit.site, *options, "--browser", "--settle", 120, "--no-check"
    )
    statuses = {row["url"]: row["status"] for row in json_lines("ls", "-a", visit.archive)}
    assert statuses[f"{seed}more"] == 200
    assert not origin.seen("/area/logout")
    files = [path for path in visit.site.rglob("*") if path.is_file()]
    assert {".gz", ".sqlite", ".html", ".js"} <= {path.suffix for path in files}
    for path in files:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert PASSWORD.encode() not in content, path
        assert SESSION.encode() not in content, path


def test_a_page_captured_by_hand_works_from_disk(visit, page):
    page.goto(exported(visit.site.parent / "by-hand", visit.origin, "area/index.html"))
    page.locator("p", has_text="Ann").wait_for()
    assert page.escapes == []


def test_a_crawl_without_an_earlier_browse_says_so(tmp_path):
    done = warcsieve("crawl", "http://127.0.0.1:1/", "--profile", status=2)
    assert "warcsieve browse" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_browser_that_cannot_open_a_window_fails_the_run():
    done = warcsieve("browse", "--chromium", "false", status=1)
    assert "Chromium" in done.stderr
