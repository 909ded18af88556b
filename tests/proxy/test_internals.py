"""Our use of mitmproxy's private API: the start-up check."""

import subprocess
import sys

import pytest
from mitmproxy import version
from mitmproxy.net.http import url
from mitmproxy.proxy import server
from mitmproxy.proxy.layers import http

from warcsieve.errors import JobFailed
from warcsieve.proxy.internals import install
from warcsieve.proxy.internals.streams import Stream

[THEIR_STREAM] = Stream.__bases__


def test_installing_twice_is_harmless():
    install()
    install()
    assert http.HttpStream is Stream


@pytest.mark.parametrize(
    ("owner", "name", "value", "words"),
    [
        (THEIR_STREAM, "__annotations__", {}, "HttpStream.request_body_buf is gone"),
        (http, "Http1Client", None, "Http1Client is gone"),
        (THEIR_STREAM, "state_stream_response_body", None, "state_stream_response_body"),
        (THEIR_STREAM, "send_response", lambda self, other: None, "send_response has changed"),
        (server.ConnectionHandler, "open_connection", None, "open_connection has changed"),
        (url, "parse_authority", lambda other: None, "parse_authority has changed"),
    ],
    ids=["attribute", "class", "method", "parameters", "inherited", "function"],
)
def test_a_mitmproxy_that_has_changed_is_refused(monkeypatch, owner, name, value, words):
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(JobFailed, match=words):
        install()


def test_a_new_release_that_still_fits_runs(monkeypatch):
    monkeypatch.setattr(version, "VERSION", "12.9.0")
    monkeypatch.setattr(http, "HttpStream", THEIR_STREAM)
    install()
    assert http.HttpStream is Stream


def test_a_private_name_that_is_gone_gives_one_line():
    program = (
        "from mitmproxy.proxy.layers.http import _http1; del _http1.make_body_reader\n"
        "from warcsieve.cli.main import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, "proxy", "-p", "0"],
        capture_output=True,
        text=True,
        timeout=120,
    )
    [line] = done.stderr.splitlines()
    assert (done.returncode, "does not fit" in line) == (1, True)
