"""Origins that misbehave: no client hangs, no memory grows, and no cut body passes as whole."""

import contextlib
import http.client
import itertools
import os
import re
import socket
import struct
import threading
from pathlib import Path

import pytest
import trustme

from support.commands import peak_memory, wait_until
from support.origin import Origin, Raw, Reply, bound_to_new_port
from support.proxy import PATIENCE, start_mitmdump, start_proxy
from warcsieve.archive import Archive
from warcsieve.limits import KIB, MIB

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
BROKEN = (http.client.IncompleteRead, ConnectionError)


def reset_after(data, go=None):
    def send(connection):
        connection.sendall(data)
        if go:
            go.wait(PATIENCE)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(connection.detach())

    return Raw(send)


def endless(start, piece):
    def send(connection):
        for data in itertools.chain([start], itertools.repeat(piece)):
            connection.sendall(data)

    return Raw(send)


def silent_after(data):
    return Raw(lambda connection: (connection.sendall(data), connection.recv(1)))


def assert_broken(proxy, url):
    with contextlib.suppress(*BROKEN):
        assert proxy.fetch(url).status == 502
    reason = proxy.judged(url, "fail").reason
    assert proxy.captures(url) == []
    return reason


WHOLE = {
    "closed": OK + b"\r\nhello",
    "http/1.0": b"HTTP/1.0 200 OK\r\n\r\nhello",
    "early hints": b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" * 2 + OK + b"\r\nhello",
    "continue": b"HTTP/1.1 100 Continue\r\n\r\n" + OK + b"Content-Length: 5\r\n\r\nhello",
    "trailers": CHUNKED + b"5\r\nhello\r\n0\r\nX-Sum: 1\r\n\r\n",
    "small chunks": CHUNKED + b"".join(b"1;x\r\n%c\r\n" % byte for byte in b"hello") + b"0\r\n\r\n",
    "length too small": OK + b"Content-Length: 5\r\n\r\nhello, and more",
    "two framings": OK + b"Content-Length: 2\r\n" + CHUNKED[len(OK) :] + b"5\r\nhello\r\n0\r\n\r\n",
    "length twice": OK + b"Content-Length: 5\r\nX: y\r\n" * 2 + b"\r\nhello",
    "length list": OK + b"Content-Length: 5, 005\r\n\r\nhello, and more",
    "length in words": OK + b"Content-Length: five\r\n\r\nhello",
    "chunked twice": OK + b"Transfer-Encoding: chunked\r\n" * 2 + b"\r\n5\r\nhello\r\n0\r\n\r\n",
    "unknown coding": OK + b"Transfer-Encoding: 8bit\r\nContent-Length: 5\r\n\r\nhello!",
    "stray lines": OK + b" a\r\nno colon\r\n: b\r\nContent-Length: 5\r\n\r\nhello!",
    "folded header": OK + b"X: a\r\n b\r\nContent-Length: 5\r\n\r\nhello",
    "bad header name": OK + b"Odd Name: 1\r\nContent-Length: 5\r\n\r\nhello",
    "bare line feeds": b"HTTP/1.1 200\nContent-Length: 5\n\nhello",
    "large header": OK + b"X-Large: " + b"a" * (60 * KIB) + b"\r\n\r\nhello",
}
CUT = {
    "length too large": Raw(OK + b"Content-Length: 50\r\n\r\nhello"),
    "no last chunk": Raw(CHUNKED + b"5\r\nhello\r\n"),
    "bad chunk": Raw(CHUNKED + b"5\r\nhello\r\nzz\r\n"),
    "reset without a length": reset_after(OK + b"\r\nhello"),
    "nothing": Raw(b""),
    "not http": Raw(b"\x1b[2J<script>\r\n\r\n"),
    "two lengths": Raw(OK + b"Content-Length: 5\r\nContent-Length: 4\r\n\r\nhello"),
    "no head": Raw(b"x" * (100 * KIB)),
    "endless hints": endless(b"", b"HTTP/1.1 103 Early Hints\r\n\r\n" * 1000),
    "huge status": Raw(b"HTTP/1.1 " + b"9" * 30 + b" No\r\n\r\nhello"),
    "unasked switch": endless(b"HTTP/1.1 101 Switching\r\n\r\n", b"a" * 4096),
    "endless header": endless(OK + b"X-Large: ", b"a" * 4096),
    "endless chunk header": endless(CHUNKED + b"5;", b"a" * 4096),
    "endless trailers": endless(CHUNKED + b"0\r\n", b"X: y\r\n" * 1000),
}


@pytest.mark.parametrize("case", WHOLE)
def test_an_odd_but_whole_response_is_delivered_and_stored(proxy, serve, case):
    url = serve({"*": Raw(WHOLE[case])}).url()
    answer = proxy.fetch(url)
    assert (answer.status, answer.body, proxy.body(url)) == (200, b"hello", b"hello")


@pytest.mark.parametrize("case", CUT)
def test_a_cut_response_breaks_for_the_client_and_is_not_stored(proxy, serve, case):
    reason = assert_broken(proxy, serve({"*": CUT[case]}).url())
    assert len(reason) < 300
    assert "internal error" not in reason
    assert peak_memory(proxy.pid) < 150 * MIB


@pytest.mark.parametrize("version", ["1.1", "1.0"])
def test_a_late_reset_shows_even_where_only_a_close_ends_the_body(proxy, serve, version):
    go = threading.Event()
    url = serve({"*": reset_after(OK + b"\r\nhello", go)}).url()
    client = proxy.connect(url)
    client._http_vsn, client._http_vsn_str = int(version.replace(".", "")), f"HTTP/{version}"
    response = proxy.open(url, client=client)
    assert response.read(5) == b"hello"
    go.set()
    with pytest.raises(BROKEN):
        response.read()
    assert "reset" in proxy.judged(url, "fail").reason


def test_a_tls_body_with_no_length_is_whole_after_a_close_but_not_a_reset(proxy, serve):
    origin = serve(
        {"/whole": Raw(WHOLE["closed"]), "/cut": CUT["reset without a length"]}, tls=True
    )
    assert proxy.fetch(origin.url("/whole")).body == proxy.body(origin.url("/whole")) == b"hello"
    assert_broken(proxy, origin.url("/cut"))


def test_header_bytes_that_are_not_utf8_are_kept(proxy, serve):
    url = serve({"*": Raw(b"HTTP/1.1 200 Tr\xe8s bien\r\nX-Name: caf\xe9\xff\r\n\r\n")}).url()
    assert proxy.fetch(url).headers["X-Name"] == "caf\xe9\xff"
    capture = proxy.captured(url)
    with Archive.open(proxy.archive) as archive:
        assert (b"X-Name", b"caf\xe9\xff") in archive.response(capture).headers


def test_a_request_target_that_is_not_utf8_is_percent_encoded(proxy, serve):
    origin = serve({"*": "hello"})
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as client:
        target = origin.url("/café?q=").encode() + b"\xe9"
        client.sendall(b"GET %b HTTP/1.1\r\nHost: x\r\n\r\n" % target)
        response = http.client.HTTPResponse(client)
        response.begin()
        assert (response.status, response.read()) == (200, b"hello")
    proxy.captured(origin.url("/caf%C3%A9?q=%E9"))


def test_requests_that_are_sent_ahead_are_answered_in_turn(proxy, serve):
    origin = serve({"*": lambda seen: f"<{seen.target}>"})
    paths = ["/1", "/2", *["/a.zip"] * 300, "/3"]
    heads = [f"\r\nGET {origin.url(path)} HTTP/1.1\r\nHost: x\r\n" for path in paths]
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as client:
        client.sendall(("\r\n".join(heads) + "Connection: close\r\n\r\n").encode())
        answers = client.makefile("rb").read()
    assert re.findall(rb"</\d>| 403 ", answers) == [b"</1>", b"</2>", *[b" 403 "] * 300, b"</3>"]
    assert proxy.body(origin.url("/2")) == b"</2>"


def test_an_endless_body_stops_when_its_client_leaves(proxy, serve):
    origin = serve({"*": endless(OK + b"\r\n", b"a" * 4096)})
    response = proxy.open(origin.url())
    response.read(5 * MIB)
    response.close()
    response.client.close()
    assert origin.requests[0].finished.wait(PATIENCE)
    proxy.judged(origin.url(), "fail")
    assert proxy.captures(origin.url()) == []


def test_each_event_of_a_stream_arrives_at_once(proxy, serve):
    received = threading.Event()

    def events():
        yield b"data: 1\n\n"
        received.wait(PATIENCE)
        yield b"data: 2\n\n"

    url = serve({"*": lambda _: Reply(events(), "text/event-stream")}).url()
    response = proxy.open(url)
    assert response.read(9) == b"data: 1\n\n"
    received.set()
    assert response.read() == b"data: 2\n\n"
    assert proxy.body(url) == b"data: 1\n\ndata: 2\n\n"


def test_a_websocket_is_relayed_and_none_of_it_is_kept(proxy, serve, tls):
    frames = (b"\x82\x7d" + b"m" * 125) * 8192

    def talk(connection):
        connection.sendall(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n")
        connection.sendall(connection.recv(6))
        for _ in range(100):
            connection.sendall(frames)

    url = serve({"*": Raw(talk)}, tls=tls).url()
    upgrade = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec-WebSocket-Version": "13"}
    response = proxy.open(url, headers=upgrade)
    assert response.status == 101
    ping = b"\x89\x80mask"
    response.client.sock.sendall(ping)
    assert response.fp.read(6) == ping
    assert all(response.fp.read(len(frames)) == frames for _ in range(100))
    assert response.fp.read() == b""
    assert peak_memory(proxy.pid) < 150 * MIB
    assert proxy.captures(url) == []


LARGE = 8 * MIB
LARGE_HEADS = {
    "sized": OK + b"Content-Length: %d\r\n\r\n" % LARGE,
    "unsized": OK + b"\r\n",
    "tunnel": b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\n\r\n",
}


@pytest.mark.parametrize("case", LARGE_HEADS)
def test_a_slow_client_gets_the_last_bytes_of_a_tls_origin_that_has_closed(proxy, serve, case):
    """The client falls behind, so every buffer on the way is full when the origin closes."""
    url = serve({"*": Raw(LARGE_HEADS[case] + bytes(LARGE))}, tls=True).url()
    response = proxy.open(url, headers={"Upgrade": "websocket", "Connection": "Upgrade"})
    body = response.fp if case == "tunnel" else response
    assert sum(map(len, iter(lambda: body.read(64), b""))) == LARGE
    if case != "tunnel":
        assert proxy.captured(url).size == LARGE


def test_a_tunnel_carries_nothing_but_http(proxy, serve):
    origin = serve({})
    with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as client:
        client.sendall(f"CONNECT {origin.authority} HTTP/1.1\r\n\r\n".encode())
        assert b" 200 " in client.recv(1024)
        client.sendall(b"SSH-2.0-client\r\n\r\n")
        assert b" 400 " in client.recv(1024)
    assert origin.connections == 0


def test_no_connection_is_opened_for_what_is_not_a_judged_request(serve):
    """Another addon may pick a layer that relays bytes."""
    origin = serve({})
    Path("relay.py").write_text(
        "from mitmproxy.proxy import layers\n"
        "def next_layer(choice):\n"
        "    if choice.context.server.address:\n"
        "        choice.layer = layers.TCPLayer(choice.context, ignore=True)\n"
    )
    with (
        start_mitmdump("-s", "relay.py") as proxy,
        socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as client,
    ):
        client.sendall(f"CONNECT {origin.authority} HTTP/1.1\r\n\r\n".encode())
        assert b" 200 " in client.recv(1024)
        client.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert client.recv(1024) == b""
    assert origin.connections == 0


def test_a_connection_that_dies_as_it_is_reused_costs_the_client_nothing(proxy, serve, tls):
    replies = iter(["first", Raw(b""), "second"])
    url = serve({"*": lambda _: next(replies)}, tls=tls).url()
    client = proxy.connect(url)
    assert [proxy.fetch(url, client=client).text for _ in range(2)] == ["first", "second"]


def test_one_client_connection_does_not_hold_a_socket_for_every_origin(proxy, serve):
    origin = serve({"*": "hello"})
    client, before = proxy.connect(origin.url()), len(os.listdir(f"/proc/{proxy.pid}/fd"))
    for number in range(40):
        url = f"http://host{number}.localhost:{origin.port}/"
        assert proxy.fetch(url, client=client).text == "hello"
    wait_until(lambda: len(os.listdir(f"/proc/{proxy.pid}/fd")) < before + 20)


def test_a_closed_port_is_a_failure_with_its_reason(proxy):
    with bound_to_new_port() as unlistening:
        port = unlistening.getsockname()[1]
        reason = assert_broken(proxy, f"http://127.0.0.1:{port}/")
    assert reason == f"cannot connect to 127.0.0.1 port {port}: connection refused"


def test_a_silent_origin_times_out(serve):
    origin = serve(
        {
            "/headers": silent_after(b""),
            "/hints": silent_after(b"HTTP/1.1 103 Early Hints\r\n\r\n"),
            "/body": silent_after(OK + b"\r\nhello"),
        }
    )
    with start_proxy("--timeout", "0.4s") as proxy, socket.create_server(("127.0.0.1", 0)) as mute:
        handshake = f"https://127.0.0.1:{mute.getsockname()[1]}/"
        for url in [*map(origin.url, origin.routes), handshake]:
            assert "timed out" in assert_broken(proxy, url)


def test_a_certificate_from_an_unknown_authority_is_refused(proxy):
    with Origin({"*": "hello"}, authority=trustme.CA()) as origin:
        assert "certificate" in assert_broken(proxy, origin.url()).lower()
    assert origin.requests == []


def test_a_certificate_for_another_name_is_refused(proxy, serve):
    origin = serve({"*": "hello"}, tls=True)
    assert "mismatch" in assert_broken(proxy, f"https://other.localhost:{origin.port}/")
    assert origin.requests == []
