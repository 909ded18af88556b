"""Origins that break the rules, met by a whole crawl."""

import socket
import ssl
import struct
import time
from itertools import repeat

import pytest

from support.crawling import body_of, crawl, held, links, verdict_on
from support.origin import Raw, Reply
from warcsieve import limits
from warcsieve.archive import Archive
from warcsieve.http import replies

OK = b"HTTP/1.1 200 OK\r\n"
FIVE = b"Content-Length: 5\r\n\r\nhello"
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"


def reset_after(data):
    def send(connection):
        connection.sendall(data)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.close(connection.detach())

    return send


def endless(start, piece, pause=0):
    def send(connection):
        connection.sendall(start)
        while True:
            connection.sendall(piece)
            time.sleep(pause)

    return send


def silent_after(data):
    return lambda connection: (connection.sendall(data), connection.recv(1))


def meet(serve, data, **settings):
    site = serve({"/": Raw(data)})
    crawl(site.url(), robots=False, **{"retries": 0, **settings})
    return site


READABLE = {
    "bare line feeds": b"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello",
    "no reason": b"HTTP/1.1 200\r\n" + FIVE,
    "blank lines first": b"\r\n\r\n\r\nhttp/1.0  200  fine\r\n" + FIVE,
    "a line with no colon": OK + b"Warning in line 3\r\n" + FIVE,
    "odd names": OK + b"X Y: 1\r\n: 2\r\n\xff: 3\r\nContent-Length : 5\r\n\r\nhello",
    "a folded line": OK + b"X-Long: a\r\n\tb\r\n" + FIVE,
    "a length given twice": OK + b"Content-Length: 5, 5\r\n" + FIVE,
    "a length that is no number": OK + b"Content-Length: -1\r\n\r\nhello",
    "more than declared": OK + FIVE + b"\r\nand more",
    "chunks and a length": OK
    + b"Content-Length: 2\r\n"
    + CHUNKED[17:]
    + b"5\r\nhello\r\n0\r\n\r\n",
    "sloppy chunks": CHUNKED + b"02 ;a=b\nhe\n3 \r\nllo\r\n0\r\n",
    "trailers": CHUNKED + b"5\r\nhello\r\n0\r\nX-Sum: 1\r\n\r\n",
    "ended by closing": OK + b"\r\nhello",
    "early hints": b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\nLink: </a>\r\n\r\n" + OK + FIVE,
    "large headers": OK + b"X-Big: " + b"x" * 200_000 + b"\r\n" + b"X-Many: 1\r\n" * 2000 + FIVE,
    "a finite event stream": OK + b"Content-Type: text/event-stream\r\n\r\nhello",
}


@pytest.mark.parametrize("name", READABLE)
def test_what_a_browser_reads_is_kept(serve, name):
    assert body_of(meet(serve, READABLE[name]).url()) == b"hello"


BROKEN = {
    "less than declared": (OK + b"Content-Length: 9\r\n\r\nhello", "cut short, 4 bytes"),
    "no last chunk": (CHUNKED + b"5\r\nhello\r\n", "cut short"),
    "half a chunk": (CHUNKED + b"9\r\nhello", "cut short"),
    "an overlong chunk": (CHUNKED + b"2\r\nhello\r\n0\r\n\r\n", "longer than declared"),
    "no chunks": (CHUNKED + b"<p>hello\r\n", "framing"),
    "two lengths": (OK + b"Content-Length: 4\r\n" + FIVE, "two different lengths"),
    "a reset": (reset_after(OK + b"\r\nhello"), "reset"),
    "nothing": (b"", "closed"),
    "half a head": (OK + b"Content-", "closed"),
    "another protocol": (b"SSH-2.0-x\r\n", "not HTTP"),
    "an upgrade": (silent_after(b"HTTP/1.1 101 Up\r\nUpgrade: websocket\r\n\r\n"), "switched"),
    "endless headers": (endless(OK, b"X: y\r\n" * 1000), "headers are too long"),
    "endless hints": (endless(b"", b"HTTP/1.1 103 Hints\r\n\r\n" * 1000), "headers are too long"),
    "endless trailers": (endless(CHUNKED + b"0\r\n", b"X: y\r\n" * 1000), "trailers are too long"),
    "an endless chunk line": (endless(CHUNKED, b"0" * 1000), "too long"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_what_is_broken_fails_and_is_not_stored(serve, name):
    data, reason = BROKEN[name]
    site = meet(serve, data)
    assert held(site) == {}
    assert reason in verdict_on(site.url()).reason


SLOW = {
    "silence": silent_after(b""),
    "silence in the body": silent_after(OK + b"Content-Length: 9\r\n\r\nhello"),
    "dripping headers": endless(OK + b"X: ", b"x", 0.05),
    "a dripping body": endless(OK + b"Content-Length: 999999\r\n\r\n", b"x", 0.05),
}


@pytest.mark.parametrize("name", SLOW)
def test_what_is_too_slow_times_out(serve, name):
    site = meet(serve, SLOW[name], timeout=0.2)
    assert held(site) == {}
    assert "timed out" in verdict_on(site.url()).reason


@pytest.mark.parametrize(
    ("type", "pause", "limit", "value"),
    [
        ("text/html", 0, "_UNSIZED_PAGE_BYTES", limits.MIB),
        ("text/event-stream", 0.02, "_LIVE_SECONDS", 0.1),
        ("audio/mpeg", 0.02, "_UNSIZED_TIMEOUTS", 0.005),
    ],
)
def test_an_endless_body_is_given_up_once(serve, monkeypatch, type, pause, limit, value):
    monkeypatch.setattr(replies, limit, value)
    head = OK + f"Content-Type: {type}\r\n\r\n".encode()
    site = meet(serve, endless(head, b"x" * 4096, pause), retries=2)
    assert (held(site), len(site.requests)) == ({}, 1)
    assert "had not ended" in verdict_on(site.url()).reason


@pytest.mark.parametrize("headers", [{}, {"Content-Length": str(500 * limits.MIB)}])
def test_a_size_rule_stops_the_transfer(serve, headers):
    site = serve({"/": Reply(repeat(bytes(limits.MIB), 500), "video/mp4", headers=headers)})
    crawl(site.url(), rules=["-*[>100]"])
    assert site.seen("/")[0].finished.wait(120)
    assert site.seen("/")[0].sent < 40 * limits.MIB


def test_header_bytes_are_stored_as_they_came(serve):
    site = meet(serve, OK + b"x-NAME: caf\xe9 \xff\r\n" + FIVE)
    with Archive.open("archive") as archive:
        assert (b"x-NAME", b"caf\xe9 \xff") in archive.response(archive.latest(site.url())).headers


def test_a_location_that_is_not_utf8_is_followed_byte_for_byte(serve):
    site = meet(serve, b"HTTP/1.1 302 Found\r\nLocation: /caf\xe9\r\nContent-Length: 0\r\n\r\n")
    assert site.targets == ["/", "/caf%E9"]


def test_a_connection_that_the_server_gave_up_costs_no_attempt(serve):
    page = links("/a", "/b").encode()
    site = serve({"*": Raw(OK + b"Content-Length: %d\r\n\r\n%b" % (len(page), page))})
    crawl(site.url(), retries=0, concurrency=1)
    assert held(site) == {"/": 200, "/a": 200, "/b": 200}


def test_a_cut_body_is_asked_for_again(serve):
    answers = [Raw(OK + b"Content-Length: 9\r\n\r\nhel"), "hello"]
    site = serve({"/": lambda _: answers.pop(0)})
    assert crawl(site.url()).tally.failed == 0
    assert body_of(site.url()) == b"hello"


def test_certificates(serve, test_ca, test_ca_file):
    site = serve({"/": "hello"}, tls=True)
    assert "bad certificate" in crawl(site.url()).problem
    assert (site.connections, site.requests) == (1, [])
    assert crawl(site.url(), trust_ca=test_ca_file).problem is None
    site.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    test_ca.issue_cert("other.example").configure_cert(site.tls)
    assert "mismatch" in crawl(site.url(), trust_ca=test_ca_file).problem
    assert crawl(site.url(), insecure=True).problem is None
