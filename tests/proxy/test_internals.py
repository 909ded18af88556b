"""Our use of mitmproxy's private API: the start-up check, and the short cuts."""

from collections.abc import Mapping

import pytest
from mitmproxy import version
from mitmproxy.http import Headers
from mitmproxy.options import Options
from mitmproxy.proxy import server
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layers import http

from warcsieve.errors import JobFailed
from warcsieve.proxy.internals import install, shortcuts
from warcsieve.proxy.internals.streams import Stream

[THEIR_STREAM] = Stream.__bases__


def test_installing_twice_is_harmless():
    install()
    install()
    assert http.HttpStream is Stream


@pytest.mark.parametrize(
    ("owner", "name", "value", "words"),
    [
        (version, "VERSION", "13.0.0", "install mitmproxy 12.3.x"),
        (http, "Http1Client", None, "Http1Client is gone"),
        (THEIR_STREAM, "state_stream_response_body", None, "state_stream_response_body"),
        (THEIR_STREAM, "send_response", lambda self, other: None, "send_response has changed"),
        (server.ConnectionHandler, "open_connection", None, "open_connection has changed"),
        (Context, "fork", lambda self, other: None, "Context.fork has changed"),
    ],
    ids=["version", "class", "method", "parameters", "inherited", "short cut"],
)
def test_a_mitmproxy_that_has_changed_is_refused(monkeypatch, owner, name, value, words):
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(JobFailed, match=words):
        install()


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ValueError as error:
        return str(error)


@pytest.mark.parametrize(
    "line",
    [
        b"GET http://a.test/b?c=d//e#f HTTP/1.1",
        b"POST http://A.test:81// HTTP/1.0",
        b"GET http://[::1]:81/a HTTP/1.1",
        b"GET http://xn--bcher-kva.test/a HTTP/1.1",
        b"GET http://a.test HTTP/1.1",
        b"GET /a HTTP/1.1",
        b"CONNECT http://a.test/a HTTP/1.1",
        b"GET http://a.test:99999/a HTTP/1.1",
        b"GET http://me@a.test/a HTTP/1.1",
        b"GET http://a.test/a b HTTP/1.1",
    ],
)
def test_a_request_line_is_read_as_mitmproxy_reads_it(line):
    theirs = outcome(shortcuts._their_request_line, line)
    assert outcome(shortcuts._read_request_line, line) == theirs


@pytest.mark.parametrize("name", ["a", "A", b"a", "empty", "absent", "\udce9"])
def test_a_header_is_found_as_mitmproxy_finds_it(name):
    install()
    headers = Headers([(b"A", b"1"), (b"\xe9", b"2"), [b"a", b"\xff"]], empty="")
    assert headers.get(name, "default") == Mapping.get(headers, name, "default")
    assert (name in headers) == Mapping.__contains__(headers, name)


def test_header_fields_must_still_be_bytes():
    install()
    with pytest.raises(TypeError):
        Headers([(b"name", "text")])


def test_an_option_that_could_be_changed_is_still_copied():
    install()
    options = Options(listen_port=1)
    options.mode.append("socks5")
    assert (options.mode, options.listen_port, options.server) == (["regular"], 1, True)
