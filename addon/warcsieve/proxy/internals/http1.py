"""HTTP/1 as servers really speak it: interim responses, trailers, and heads with no end."""

from __future__ import annotations

import asyncio
import re
from typing import override

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent, ReceiveHttp
from mitmproxy.proxy.layers.http._events import RequestHeaders, RequestTrailers
from mitmproxy.proxy.layers.http._http1 import (
    Http1Client,
    Http1Connection,
    Http1Server,
    should_make_pipe,
)

from warcsieve import limits
from warcsieve.proxy.framing import repaired
from warcsieve.proxy.internals.controls import Pause
from warcsieve.text import human_size

# Any 1xx but 101, and the blank lines that some servers leave after a body.
_INTERIM = re.compile(rb"HTTP/1\.[01] +1(?!01)\d\d\b|\r?\n")
_END_OF_HEAD = re.compile(rb"\n\r?\n")


class _JoiningReader(ChunkedReader):
    """Gives all chunks that are there as one, since each pays for a trip through the layers.

    It drops trailers, as browsers do. mitmproxy raises on them, and its client then hangs.
    """

    _ended = False

    @override
    def __call__(self, buf: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        data = bytearray()
        while not self._ended and (event := super().__call__(buf)):
            if isinstance(event, h11.Data):
                data += event.data
            else:
                self._ended = True
        if data:
            return h11.Data(bytes(data))
        return h11.EndOfMessage() if self._ended else None


class _Bounded(Http1Connection):
    @override
    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(self.body_reader) is ChunkedReader:
            self.body_reader = _JoiningReader()
        yield from super().read_body(event)
        if len(self.buf) > limits.HEADER_BYTES and self.state == self.read_body:
            yield from self._give_up("a chunk header or trailer")

    def _head_is_too_long(self) -> bool:
        return len(self.buf) > limits.HEADER_BYTES and not _END_OF_HEAD.search(
            self.buf._data, 0, limits.HEADER_BYTES
        )

    def _give_up(self, what: str) -> CommandGenerator[None]:
        self.state = self.done
        yield commands.CloseConnection(self.conn)
        if self.stream_id is not None:
            error = self.ReceiveProtocolError
            reason = f"{what} passed the limit of {human_size(limits.HEADER_BYTES)}"
            yield ReceiveHttp(error(self.stream_id, reason, error.code))


class Http1FromClient(Http1Server, _Bounded):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while self.buf._data.startswith((b"\r\n", b"\n")):
            self.buf.maybe_extract_lines()
        if self._head_is_too_long():
            return self._give_up("the request's headers")
        return super().read_headers(event)

    @override
    def mark_done(self, *, request: bool = False, response: bool = False) -> CommandGenerator[None]:
        """A request sent ahead waits a turn, since the origin's side is still ending this one."""
        over = (request or self.request_done) and (response or self.response_done)
        if not (over and self.buf) or self._becomes_tunnel():
            yield from super().mark_done(request=request, response=response)
            return
        yield Pause(asyncio.sleep(0))
        ahead, self.buf = self.buf, ReceiveBuffer()
        yield from super().mark_done(request=request, response=response)
        self.buf = ahead
        self._paused_event_queue.appendleft(events.DataReceived(self.conn, b""))

    def _becomes_tunnel(self) -> bool:
        assert self.request
        assert self.response
        return should_make_pipe(self.request, self.response)


class Http1ToOrigin(Http1Client, _Bounded):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while _INTERIM.match(self.buf._data) and self.buf.maybe_extract_lines() is not None:
            pass
        if self._head_is_too_long():
            return self._give_up("the response's headers")
        if end := _END_OF_HEAD.search(self.buf._data):
            head = bytes(self.buf._data[: end.start() + 1])
            if (sound := repaired(head)) != head:
                self.buf._data[: len(head)] = sound
                self.buf._multiple_lines_search = 0
        return super().read_headers(event)

    @override
    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if type(event) is RequestHeaders and not event.end_stream:
            # An HTTP/2 body needs no declared length; an HTTP/1 one needs some framing.
            request = event.request
            if request.is_http2 and "content-length" not in request.headers:
                request.headers["transfer-encoding"] = "chunked"
        if type(event) is not RequestTrailers:
            yield from super().send(event)
