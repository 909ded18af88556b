"""HTTP/1 as servers really speak it: interim responses, trailers, and heads with no end."""

from __future__ import annotations

import re
from typing import override

import h11
from h11._readers import ChunkedReader
from h11._receivebuffer import ReceiveBuffer
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent, ReceiveHttp
from mitmproxy.proxy.layers.http._events import RequestHeaders, RequestTrailers
from mitmproxy.proxy.layers.http._http1 import Http1Client, Http1Connection, Http1Server

from warcsieve import limits
from warcsieve.text import human_size

# Any 1xx but 101, and the blank lines that some servers leave after a body.
_INTERIM = re.compile(rb"HTTP/1\.[01] +1(?!01)\d\d\b|\r?\n")
_LENGTH = re.compile(rb"^content-length:[ \t]*(\d+)[ \t]*\r?\n", re.I | re.M)
_END_OF_HEAD = re.compile(rb"\n\r?\n")


class _TrailerDroppingReader(ChunkedReader):
    """mitmproxy raises on trailers, and its client then hangs. Browsers ignore them too."""

    @override
    def __call__(self, buf: ReceiveBuffer) -> h11.Data | h11.EndOfMessage | None:
        event = super().__call__(buf)
        return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


class _Bounded(Http1Connection):
    @override
    def read_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(self.body_reader) is ChunkedReader:
            self.body_reader = _TrailerDroppingReader()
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
        if self._head_is_too_long():
            return self._give_up("the request's headers")
        return super().read_headers(event)


class Http1ToOrigin(Http1Client, _Bounded):
    @override
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while _INTERIM.match(self.buf._data) and self.buf.maybe_extract_lines() is not None:
            pass
        if self._head_is_too_long():
            return self._give_up("the response's headers")
        self._drop_repeated_lengths()
        return super().read_headers(event)

    def _drop_repeated_lengths(self) -> None:
        """Browsers accept the same Content-Length twice, and mitmproxy does not."""
        data = self.buf._data
        end = _END_OF_HEAD.search(data)
        lengths = list(_LENGTH.finditer(data, 0, end.end())) if end else []
        if len(lengths) > 1 and len({bytes(found[1]) for found in lengths}) == 1:
            for start, stop in [found.span() for found in lengths[:0:-1]]:
                del data[start:stop]
            self.buf._multiple_lines_search = 0

    @override
    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        if type(event) is RequestHeaders and not event.end_stream:
            # An HTTP/2 body needs no declared length; an HTTP/1 one needs some framing.
            request = event.request
            if request.is_http2 and "content-length" not in request.headers:
                request.headers["transfer-encoding"] = "chunked"
        if type(event) is not RequestTrailers:
            yield from super().send(event)
