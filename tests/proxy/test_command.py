"""`warcsieve proxy` as a whole: start-up, safety, filters, reloads, and how it ends."""

import contextlib
import http.client
import os
import resource
import signal
import socket
import stat
import threading
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.origin import Reply
from support.proxy import PATIENCE, start_proxy
from warcsieve.archive import Archive
from warcsieve.limits import MIB

FILTERS = """
rules: ["-*.zip"]
filters:
  - {kind: regex_patterns, params: {deny: [".*/private/.*"], default_allow: true}}
  - {kind: url_labels, params: {deny: {skip: true}}}
  - {kind: budget, params: {by: host, limit: 2}}
  - {kind: max_depth, params: {max_depth: 0}}
"""


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--listen-host", "0.0.0.0"], "--proxy-auth"),
        (["--listen-host", "::"], "--proxy-auth"),
        (["--trust-ca", "not-pem"], "not-pem"),
        (["--ca-dir", "not-pem/ca"], "not-pem/ca"),
    ],
)
def test_bad_input_is_one_line_before_anything_is_written(arguments, words):
    Path("not-pem").write_text("hello")
    [line] = warcsieve("proxy", "-p", 0, *arguments, status=2).stderr.splitlines()
    assert words in line
    assert not Path("archive").exists()


def test_a_port_in_use_is_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = warcsieve("proxy", "-p", taken.getsockname()[1], status=1)
    assert "address already in use" in done.stderr
    assert not Path("archive").exists()


def test_filters_and_saved_edits_govern_browsing(serve):
    origin, job_file = serve({"*": "page"}), Path("warcsieve.yaml")
    job_file.write_text(FILTERS)

    def statuses(*paths):
        return [proxy.fetch(origin.url(path)).status for path in paths]

    with start_proxy() as proxy:
        warcsieve("label", "set", origin.url("/skipped"), "skip=true")
        assert statuses("/a.zip", "/private/a", "/skipped") == [403, 403, 403]
        assert statuses("/1", "/1", "/2", "/3", "/1") == [200, 200, 200, 403, 200]
        job_file.write_text('rules: ["-*[bad"]')
        proxy.wait_for_output("the old policy stays")
        assert statuses("/a.zip") == [403]
        job_file.write_text('rules: ["-*/1"]')
        proxy.wait_for_output("Reloaded")
        assert statuses("/a.zip", "/3", "/1") == [200, 200, 403]


def test_it_tells_how_to_use_it_and_stores_all_before_ctrl_c_ends_it(serve):
    body, hold = os.urandom(20 * MIB), threading.Event()

    def unfinished():
        yield b"start"
        hold.wait(PATIENCE)

    origin = serve({"/whole": body, "/unfinished": lambda _: Reply(unfinished()), "*": "page"})
    with start_proxy("--verbose") as proxy:
        assert "this is a proxy" in proxy.fetch(f"{proxy.url}/").text
        proxy.fetch(origin.url("/%1b[2J"))
        response = proxy.open(origin.url("/unfinished"))
        assert response.read(5) == b"start"
        proxy.fetch(origin.url("/whole"))
        output = proxy.stop(how=signal.SIGINT)
    hold.set()
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        response.read()
    assert proxy.body(origin.url("/whole")) == body
    assert proxy.judged(origin.url("/unfinished"), "fail").reason == "the proxy stopped"
    assert str(proxy.ca_file) in output
    assert f"kept      {origin.url('/whole')}" in output
    assert "Kept 2 captures" in output
    with Archive.open("archive") as archive:
        assert [run.state for run in archive.runs()] == ["finished"]
    assert stat.S_IMODE(Path("ca").stat().st_mode) == 0o700
    assert stat.S_IMODE(Path("ca/mitmproxy-ca.pem").stat().st_mode) == 0o600


@pytest.mark.parametrize("size", [MIB // 2, 8 * MIB], ids=["archive", "spool"])
def test_a_failing_write_stops_the_proxy(serve, size):
    origin = serve({"*": lambda _: os.urandom(size)})
    with start_proxy() as proxy:
        resource.prlimit(proxy.pid, resource.RLIMIT_FSIZE, (2 * MIB, 2 * MIB))
        with contextlib.suppress(http.client.HTTPException, ConnectionError):
            for number in range(8):
                proxy.fetch(origin.url(f"/{number}"))
        output = proxy.wait(status=1)
    assert output.splitlines()[-1].startswith("warcsieve: error: cannot write to")
    warcsieve("verify")


def test_logins_and_an_upstream_proxy(serve):
    plain, secure = serve({"*": "plain"}), serve({"*": "secure"}, tls=True)
    with start_proxy("--proxy-auth", "up:p@ss", "--insecure", archive="upstream") as upstream:
        through = f"http://up:p%40ss@127.0.0.1:{upstream.port}"
        options = ["--upstream-proxy", through, "--trust-ca", upstream.ca_file]
        with start_proxy(*options, "--proxy-auth", "me:a:b", ca_dir="own") as proxy:
            for login in (None, "me:wrong"):
                assert proxy.fetch(plain.url(), login=login).status == 407
                with pytest.raises(OSError, match="407"):
                    proxy.fetch(secure.url(), login=login)
            assert plain.connections == secure.connections == 0
            for origin in (plain, secure):
                body = proxy.fetch(origin.url(), login="me:a:b").body
                assert body == proxy.body(origin.url()) == upstream.body(origin.url())
                assert origin.requests[0].headers["Proxy-Authorization"] is None
            client = proxy.connect(plain.url())
            for number in range(12):
                url = f"http://host{number}.localhost:{plain.port}/"
                assert proxy.fetch(url, login="me:a:b", client=client).text == "plain"
    with Archive.open("archive") as archive:
        for capture in archive.captures():
            assert archive.request(capture).headers.get("proxy-authorization") is None
