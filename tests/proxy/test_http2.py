"""HTTP/2 on both sides, and on the client's side alone."""

import hashlib
import itertools
import os
import ssl

import pytest

from support.commands import peak_memory, wait_until
from support.http2 import RESET, STALL, Http2Client, Http2Origin
from support.origin import Reply
from warcsieve.archive import Archive
from warcsieve.limits import MIB

FRAME = b"x" * 16384
TEXT = {"content-type": "text/plain"}


@pytest.fixture
def origin(test_ca):
    routes = {
        "/page": (TEXT, [b"hel", b"lo"], {"x-sum": "5"}),
        "/long": (TEXT, [FRAME] * 1280),
        "/endless": (TEXT, itertools.repeat(FRAME)),
        "/sized/endless": (TEXT, itertools.repeat(FRAME)),
        "/film": ({"content-type": "video/mp4"}, itertools.repeat(FRAME)),
        "/reset": (TEXT, [b"hello", RESET]),
        "/short": ({"content-length": "50"}, [b"hello"]),
        "/unended/hello": ({"content-length": "5"}, [b"hello", STALL]),
        "/unended/": ({"content-length": "0"}, [STALL]),
    }
    with Http2Origin(routes, test_ca) as running:
        yield running


@pytest.fixture
def client(proxy, origin):
    with Http2Client(proxy, origin.port) as connected:
        yield connected


def test_a_response_with_hints_and_trailers_is_delivered_and_stored(proxy, origin, client):
    page = client.fetch("/page")
    assert (client.protocol, page.status, page.body) == ("h2", 200, b"hello")
    assert page.trailers == {"x-sum": "5"}
    assert proxy.body(origin.url("/page")) == b"hello"
    with Archive.open(proxy.archive) as archive:
        request = archive.request(archive.latest(origin.url("/page")))
    assert request.headers.get("host") == f"127.0.0.1:{origin.port}"


def test_refusals_stop_their_stream_and_no_other(proxy, origin, client):
    refused = [client.start(path) for path in ("/a.zip", "/film", "/sized/endless")]
    ends = [(client.finish(stream).status, stream.end) for stream in refused]
    assert ends == [(403, "whole"), (403, "whole"), (200, "reset")]
    wait_until(lambda: {"/film", "/sized/endless"} <= origin.ended)
    assert max(origin.sent.values()) < 20 * MIB
    assert client.fetch("/page").body == b"hello"


@pytest.mark.parametrize("path", ["/reset", "/short"])
def test_a_cut_body_is_reset_and_not_stored(proxy, origin, client, path):
    stream = client.fetch(path)
    assert stream.end == "reset" or stream.status == 502
    proxy.judged(origin.url(path), "fail")
    assert proxy.captures(origin.url(path)) == []


@pytest.mark.parametrize("body", ["hello", ""])
def test_a_client_may_leave_once_it_has_every_declared_byte(proxy, origin, client, body):
    stream = client.start(f"/unended/{body}")
    client.read_until(lambda: stream.headers and stream.body == body.encode())
    client.cancel(stream)
    assert proxy.body(origin.url(f"/unended/{body}")) == body.encode()


def test_a_stalled_stream_holds_its_origin_back_and_no_other_stream(proxy, origin, client):
    stalled = client.start("/endless", stalled=True)
    assert len(client.fetch("/long").body) == 20 * MIB
    assert origin.sent["/endless"] < 2 * MIB
    client.cancel(stalled)
    wait_until(lambda: "/endless" in origin.ended)
    assert peak_memory(proxy.pid) < 150 * MIB


def test_a_stalled_stream_goes_on_when_it_is_read_again(proxy, origin, client):
    stalled = client.start("/long", stalled=True)
    wait_until(lambda: origin.sent.get("/long", 0) > MIB // 2)
    assert len(client.finish(stalled).body) == proxy.captured(origin.url("/long")).size == 20 * MIB


def test_a_stalled_stream_holds_an_http1_origin_back(proxy, serve):
    origin = serve({"/big": lambda _: Reply([FRAME] * 3840), "/small": "small"}, tls=True)
    with Http2Client(proxy, origin.port) as client:
        stalled = client.start("/big", stalled=True)
        wait_until(lambda: origin.seen("/big"))
        for _ in range(30):
            assert client.fetch("/small").body == b"small"
        assert origin.seen("/big")[0].sent < 45 * MIB  # The kernel may buffer up to 36 MB.
        assert len(client.finish(stalled).body) == 60 * MIB


def test_a_large_upload_streams_to_either_kind_of_origin(proxy, origin, client, serve):
    upload = os.urandom(6 * MIB)
    assert client.fetch("/page", method="POST", upload=upload).body == b"hello"
    assert origin.uploads["/page"] == upload
    older = serve({"*": lambda seen: hashlib.sha1(seen.body).digest()}, tls=True)
    with Http2Client(proxy, older.port) as other:
        for body in (upload, b"small"):
            assert other.fetch("/", method="POST", upload=body).body == hashlib.sha1(body).digest()


def test_one_failure_to_connect_does_not_fail_later_requests(proxy, serve):
    origin = serve({"*": "hello"}, tls=True)
    working, origin.tls = origin.tls, ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    with Http2Client(proxy, origin.port) as client:
        assert client.fetch("/").status == 502
        origin.tls = working
        assert client.fetch("/").body == b"hello"
