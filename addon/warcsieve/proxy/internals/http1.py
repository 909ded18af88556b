"""HTTP/1 through our own parser: the heads and the chunks that either side sends."""

from __future__ import annotations

import asyncio
import re
from typing import cast, override

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from mitmproxy import http
from mitmproxy.net.http.http1 import expected_http_body_size
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent, ReceiveHttp
from mitmproxy.proxy.layers.http._events import RequestHeaders, RequestTrailers, ResponseHeaders
from mitmproxy.proxy.layers.http._http1 import (
    Http1Client,
    Http1Connection,
    Http1Server,
    make_body_reader,
    should_make_pipe,
)

from warcsieve import limits
from warcsieve.http import parser
from warcsieve.http.errors import BadMessage
from warcsieve.http.messages import has_body
from warcsieve.proxy.internals.controls import Pause
from warcsieve.proxy.translation import request_from, response_from, with_one_framing

_BLANK_LINES = re.compile(rb"[\r\n]+")
_FRAMING = frozenset({"content-length", "transfer-encoding"})


class _ChunkReader:
    """`Dechunker` in the form of mitmproxy's body readers."""

    def __init__(self) -> None:
        self._chunks = parser.Dechunker()

    def __call__(self, buf: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        if buf and not self._chunks.ended:
            try:
                content = self._chunks.feed(bytes(buf.maybe_extract_at_most(len(buf)) or b""))
            except BadMessage as error:
                raise h11.RemoteProtocolError(error.reason) from None
            buf += self._chunks.surplus
            if content:
                return h11.Data(content)
        return h11.EndOfMessage() if self._chunks.ended else None

    def read_eof(self) -> h11.EndOfMessage:
        if not self._chunks.whole:
            raise h11.RemoteProtocolError("the body was cut short, before its last chunk")
        return h11.EndOfMessage()


class _Lenient(Http1Connection):
    @override
    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(self.body_reader) is ChunkedReader:
            self.body_reader = cast(ChunkedReader, _ChunkReader())
        return super().read_body(event)

    def _give_up(self, reason: str) -> CommandGenerator[None]:
        self.state = self.done
        yield commands.CloseConnection(self.conn)
        if self.stream_id is not None:
            error = self.ReceiveProtocolError
            yield ReceiveHttp(error(self.stream_id, reason, error.code))


class Http1FromClient(Http1Server, _Lenient):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        if blank := _BLANK_LINES.match(self.buf._data):
            self.buf.maybe_extract_at_most(blank.end())
        end = parser.END_OF_HEAD.search(self.buf._data, 0, limits.HEADER_BYTES)
        if not end and len(self.buf) > limits.HEADER_BYTES:
            yield from self._give_up("the request's headers are too long")
        elif end and isinstance(event, events.DataReceived) and (found := self._peek(end.end())):
            self.buf.maybe_extract_at_most(end.end())
            self.request, length = found
            self.body_reader, self.state = make_body_reader(length), self.read_body
            yield ReceiveHttp(RequestHeaders(self.stream_id, self.request, length == 0))
            yield from self.state(event)
        else:
            yield from super().read_headers(event)  # It waits, or it answers 400 with the reason.

    def _peek(self, size: int) -> tuple[http.Request, int | None] | None:
        """A request and its body's length. Its framing is read strictly, as it is passed on."""
        try:
            words, headers = parser.split_request(bytes(self.buf._data[:size]))
            request = request_from(words, headers)
            is_framed = not _FRAMING.isdisjoint(headers.by_name)
            return request, expected_http_body_size(request) if is_framed else 0
        except ValueError:
            return None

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


class Http1ToOrigin(Http1Client, _Lenient):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        if not self.request or self.stream_id is None:
            yield from super().read_headers(event)
            return
        if isinstance(event, events.ConnectionClosed):
            yield from self._give_up("the connection was closed without a complete reply")
            return
        try:
            if not (found := parser.find_response(self.buf._data)):
                return
        except BadMessage as error:
            yield from self._give_up(error.reason)
            return
        head, end = found
        self.buf.maybe_extract_at_most(end)
        method, response = self.request.method, response_from(head)
        length = parser.body_length(method, head)
        chunked = head.is_chunked and has_body(method, head.status)
        # By this mitmproxy decides whether the connection can be used again.
        self.response = with_one_framing(response, method, chunked)
        self.body_reader = make_body_reader(-1 if length is None and not chunked else length)
        self.state = self.read_body
        yield ReceiveHttp(ResponseHeaders(self.stream_id, response, length == 0))
        yield from self.state(event)

    @override
    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if type(event) is RequestHeaders and not event.end_stream:
            # An HTTP/2 body needs no declared length; an HTTP/1 one needs some framing.
            request = event.request
            if request.is_http2 and "content-length" not in request.headers:
                request.headers["transfer-encoding"] = "chunked"
        if type(event) is not RequestTrailers:
            yield from super().send(event)
