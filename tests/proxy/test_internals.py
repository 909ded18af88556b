"""The start-up check of mitmproxy's private API."""

import pytest
from mitmproxy import version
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
        (version, "VERSION", "13.0.0", "install mitmproxy 12.3.x"),
        (http, "Http1Client", None, "Http1Client is gone"),
        (THEIR_STREAM, "state_stream_response_body", None, "state_stream_response_body"),
        (THEIR_STREAM, "send_response", lambda self, other: None, "send_response has changed"),
        (server.ConnectionHandler, "open_connection", None, "open_connection has changed"),
    ],
    ids=["version", "class", "method", "parameters", "inherited"],
)
def test_a_mitmproxy_that_has_changed_is_refused(monkeypatch, owner, name, value, words):
    monkeypatch.setattr(owner, name, value)
    with pytest.raises(JobFailed, match=words):
        install()
