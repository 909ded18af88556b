"""The reader of replies, against h11 and against noise, however the bytes are cut up."""

import asyncio
import contextlib
from unittest.mock import Mock

import h11
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.origin import Raw
from warcsieve.http.client import Client
from warcsieve.http.connection import Connection
from warcsieve.http.dialer import Dialer
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Request
from warcsieve.http.replies import OpenReply, read_head
from warcsieve.http.tls import TlsPolicy
from warcsieve.jobs import loop
from warcsieve.limits import KIB

NAMES = st.from_regex(r"X-[A-Za-z0-9_.!-]{1,8}", fullmatch=True).map(str.encode)
WORDS = st.lists(st.sampled_from([*range(0x21, 0x7F), *range(0x80, 0x100)]), min_size=1).map(bytes)
VALUES = st.lists(WORDS, max_size=3).map(b" ".join)
PIECE_SIZES = st.integers(1, 200)


def read(data, piece_size):
    async def feed(connection):
        for start in range(0, len(data), piece_size):
            connection.data_received(data[start : start + piece_size])
            await asyncio.sleep(0)
        connection.connection_lost(None)

    async def run():
        connection = Connection(120, None)
        connection.connection_made(Mock())
        feeding = asyncio.create_task(feed(connection))
        try:
            reply = OpenReply(connection, "GET", await read_head(connection), 120)
            return reply.response, b"".join([piece async for piece in reply.body()])
        finally:
            await feeding

    return asyncio.run(run())


@st.composite
def replies(draw):
    """What h11 sends for a reply, and the status, headers and body that it was given."""
    status = draw(st.sampled_from([200, 206, 301, 404, 500]))
    headers = draw(st.lists(st.tuples(NAMES, VALUES), max_size=4))
    chunks = draw(st.lists(st.binary(min_size=1, max_size=80), max_size=4))
    body, sized = b"".join(chunks), draw(st.booleans())
    framing = (
        (b"Content-Length", b"%d" % len(body)) if sized else (b"Transfer-Encoding", b"chunked")
    )
    server = h11.Connection(h11.SERVER)
    server.receive_data(b"GET / HTTP/1.1\r\nHost: h\r\n\r\n")
    server.next_event()
    events = [
        *[h11.InformationalResponse(status_code=103, headers=headers)] * draw(st.integers(0, 2)),
        h11.Response(status_code=status, headers=[*headers, framing]),
        *[h11.Data(chunk) for chunk in chunks],
        h11.EndOfMessage(headers=[] if sized else headers),
    ]
    return b"".join(map(server.send, events)), status, [*headers, framing], body


@given(replies(), PIECE_SIZES)
def test_reads_what_h11_writes(reply, piece_size):
    data, *expected = reply
    response, body = read(data, piece_size)
    assert [response.status, list(response.headers), body] == expected


@given(replies(), PIECE_SIZES, st.data())
def test_a_reply_cut_anywhere_is_whole_or_an_error(reply, piece_size, choice):
    data, _, _, body = reply
    with contextlib.suppress(FetchError):
        assert read(data[: choice.draw(st.integers(0, len(data)))], piece_size)[1] == body


@given(replies(), st.binary(max_size=8), st.data())
def test_damage_raises_nothing_but_a_fetch_error(reply, noise, choice):
    place = choice.draw(st.integers(0, len(reply[0])))
    with contextlib.suppress(FetchError):
        read(reply[0][:place] + noise + reply[0][place + 1 :], 64)


@pytest.mark.parametrize("size", range(520 * KIB, 1000 * KIB, 120 * KIB))
def test_a_slow_reader_gets_the_last_bytes_of_a_tls_origin_that_has_closed(serve, size):
    """The origin's last bytes and its close both arrive while the reader's buffer is full."""
    origin = serve({"*": Raw(b"HTTP/1.1 200 OK\r\n\r\n" + bytes(size))}, tls=True)

    async def read_late():
        client = Client(Dialer(None, TlsPolicy(insecure=True), 120))
        async with client.open(Request("GET", origin.url())) as reply:
            await asyncio.to_thread(origin.requests[0].finished.wait, 1)
            for _ in range(2000):
                await asyncio.sleep(0)
            return sum([len(piece) async for piece in reply.body()])

    assert loop.run(read_late()) == size
