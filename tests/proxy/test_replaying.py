"""The replaying proxy, on its own and under mitmdump."""

import itertools
import shlex
import shutil
from pathlib import Path

import pytest

from support.browsing import chromium_path
from support.commands import warcsieve
from support.foreign import imported, response
from support.origin import Origin, Reply
from support.proxy import start_mitmdump, start_proxy
from warcsieve.limits import MIB


@pytest.fixture(scope="module")
def recorded(tmp_path_factory, test_ca):
    """A plain and a secure origin, still up, and an archive with two versions of their pages."""
    folder = tmp_path_factory.mktemp("recorded")
    routes = {"/echo": lambda seen: seen.body[:9], "/digits": Reply("0123456789", "audio/ogg")}
    with Origin(routes) as plain, Origin(routes, authority=test_ca) as secure:
        places = {"archive": folder / "archive", "ca_dir": folder / "ca"}
        with start_proxy("--insecure", "--rules=-*.zip", **places) as proxy:
            for version, origin in itertools.product(("old", "new"), (plain, secure)):
                origin.routes["*"] = version
                for path in ("/", "/digits", "/a.zip"):
                    proxy.fetch(origin.url(path))
                proxy.fetch(origin.url("/echo"), "POST", version)
        yield proxy, {"http": plain, "https": secure}


@pytest.fixture(scope="module", params=["warcsieve", "mitmdump"])
def replay(request, recorded):
    places = {"archive": recorded[0].archive, "ca_dir": recorded[0].ca_file.parent}
    if request.param == "mitmdump":
        running = start_mitmdump(replay="true", **places)
    else:
        running = start_proxy(command="replay", **places)
    with running:
        yield running


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_every_answer_comes_from_the_archive_on_one_connection(recorded, replay, scheme):
    origin = recorded[1][scheme]
    connections, client = origin.connections, replay.connect(origin.url())

    def ask(path, *arguments, **options):
        answer = replay.fetch(origin.url(path), *arguments, client=client, **options)
        return answer.status, answer.text

    assert ask("/") == (200, "new")
    assert ask("/", "HEAD") == (200, "")
    assert ask("/digits", headers={"Range": "bytes=2-4"}) == (206, "234")
    assert ask("/echo", "POST", "old") == (200, "old")
    assert ask("/echo", "POST", b"x" * (3 * MIB))[0] == 404
    assert "-*.zip" in ask("/a.zip")[1]
    assert "never seen" in ask("/other")[1]
    assert origin.connections == connections


def test_a_date_picks_the_nearest_capture(recorded):
    with start_proxy("--at", "2001", command="replay", archive=recorded[0].archive) as replay:
        assert replay.fetch(recorded[1]["http"].url()).text == "old"
        assert "Replayed 1 request; 0 missing" in replay.stop()


def test_record_missing_fetches_only_what_is_lacking_and_allowed(recorded):
    shutil.copytree(recorded[0].archive, "archive")
    origin = recorded[1]["http"]
    origin.requests.clear()
    imported([response(origin.url("/b"), "n", Truncated="disconnect")])
    with start_proxy("--record-missing", "--rules=-*.exe", command="replay") as replay:
        paths = ("/", "/b", "/c", "/c.exe")
        assert [replay.fetch(origin.url(path)).status for path in paths] == [200, 200, 200, 403]
        replay.captured(origin.url("/b"), count=2)
        replay.captured(origin.url("/c"))
        assert [replay.fetch(origin.url(path)).text for path in ("/b", "/c")] == ["new", "new"]
    assert origin.targets == ["/b", "/c"]


def test_open_starts_a_browser_that_trusts_the_replay():
    page = response("https://a.test/", "<script>fetch('/by-' + 'script')</script>")
    imported([page, response("https://a.test/by-script", "data")])
    headless = Path("headless").absolute()
    headless.write_text(f'#!/bin/sh\nexec {shlex.quote(chromium_path())} --headless "$@"\n')
    headless.chmod(0o755)
    with start_proxy("--open", "--chromium", headless, "-v", command="replay") as replay:
        replay.wait_for_output(r"replayed +https://a.test/by-script")


def test_a_missing_archive_is_one_line():
    [line] = warcsieve("replay", "-p", 0, status=None).stderr.splitlines()
    assert "archive" in line
    assert not Path("archive").exists()
