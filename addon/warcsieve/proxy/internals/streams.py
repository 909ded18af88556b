"""One request and its response, with the `Controls` that mitmproxy's own stream lacks."""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import override

from mitmproxy import http
from mitmproxy.connection import Connection
from mitmproxy.net.http.http1 import expected_http_body_size
from mitmproxy.proxy import events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import tcp
from mitmproxy.proxy.layers.http import DropStream, HttpStream, SendHttp
from mitmproxy.proxy.layers.http._events import (
    ErrorCode,
    RequestData,
    RequestEndOfMessage,
    RequestHeaders,
    RequestProtocolError,
    ResponseData,
    ResponseEndOfMessage,
    ResponseHeaders,
    ResponseProtocolError,
    ResponseTrailers,
)

from warcsieve.errors import WarcsieveError
from warcsieve.http import parser
from warcsieve.limits import MIB
from warcsieve.proxy.internals.controls import LargeUploadHook, Pause, controls_of
from warcsieve.proxy.internals.http2 import is_backlog
from warcsieve.proxy.internals.wires import Wire, wire_of
from warcsieve.proxy.translation import problem_with, response_of, with_one_framing

log = logging.getLogger(__name__)

HELD_UPLOAD_BYTES = 2 * MIB
# mitmproxy's reasons quote all that an origin sent.
_REASON_LENGTH = 200


@dataclass(slots=True)
class Pacing:
    """What the streams of one client connection share with their layer."""

    # Senders whose data may be piling up in a stream. The layer looks after each event.
    unpaced: set[tuple[Stream, Connection]] = field(default_factory=set)
    progress: asyncio.Event = field(default_factory=asyncio.Event)


class Stream(HttpStream):
    def __init__(self, context: Context, stream_id: int, pacing: Pacing) -> None:
        super().__init__(context, stream_id)
        self._pacing = pacing
        self._origin: Wire | None = None
        self._owed_since = 0.0
        self._reused_connection = self._asked_again = False

    @override
    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        # What a tunnel carries is paced by the layer inside it.
        if type(event) in (ResponseData, RequestData) and self.child_layer is None:
            client, server = self.context.client, self.context.server
            if self._paused or client.alpn == b"h2" or server.alpn == b"h2":
                self._pacing.unpaced.add((self, client if type(event) is RequestData else server))
        return super().handle_event(event)

    def has_backlog_from(self, sender: Connection) -> bool:
        client = self.context.client
        receiver = wire_of(self.context.server if sender is client else client)
        return is_backlog(self._paused_event_queue) or receiver.is_congested(self.stream_id)

    def waiting_since(self, heard_at: float) -> float | None:
        asked_at = self.flow.request.timestamp_end
        if not self.flow.live or asked_at is None or controls_of(self.flow).patient:
            return None
        if (self, self.context.server) in self._pacing.unpaced:
            self._owed_since = time.time()
        # Headers that drip in count as silence, unless other streams share the connection.
        drips_count = self.flow.response or self.context.server.alpn == b"h2"
        return max(asked_at, self._owed_since, heard_at if drips_count else 0)

    # The request

    @override
    def state_consume_request_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(event) is not RequestData:
            yield from super().state_consume_request_body(event)
        elif controls_of(self.flow).large_upload:
            return  # It has been answered without the origin.
        elif len(self.request_body_buf) + len(event.data) <= HELD_UPLOAD_BYTES:
            yield from super().state_consume_request_body(event)
        else:
            so_far = RequestData(self.stream_id, bytes(self.request_body_buf) + event.data)
            self.request_body_buf.clear()
            yield from self.start_request_stream()
            yield from self.client_state(so_far)

    @override
    def start_request_stream(self) -> CommandGenerator[None]:
        controls_of(self.flow).large_upload = True
        yield LargeUploadHook(self.flow)
        if self.flow.response or self.flow.error:
            self.client_state = self.state_consume_request_body
        else:
            yield from super().start_request_stream()

    @override
    def make_server_connection(self) -> CommandGenerator[bool]:
        connected = yield from super().make_server_connection()
        if connected:
            # Should mitmproxy ever open a connection past our layer, no secret goes out in clear.
            assert self.context.server.tls_established == (self.flow.request.scheme == "https")
            self._origin = wire_of(self.context.server)
            self._origin.waiters.add(self)
            self._owed_since = time.time()
            self._origin.requests += 1
            self._reused_connection = self._origin.requests > 1
        return connected

    # The response

    @override
    def check_invalid(self, request: bool) -> CommandGenerator[bool]:
        """Sloppy responses are worth keeping. `_for_client` makes them safe to pass on."""
        return request and (yield from super().check_invalid(request))

    @override
    def state_wait_for_response_headers(self, event: ResponseHeaders) -> CommandGenerator[None]:
        if problem := problem_with(self.flow.request, event.response):
            error = ResponseProtocolError(self.stream_id, problem, ErrorCode.GENERIC_SERVER_ERROR)
            yield from self.handle_protocol_error(error)
            yield from self._stop_origin()
            return
        controls = controls_of(self.flow)
        controls.from_origin = True
        yield from super().state_wait_for_response_headers(event)
        if controls.replacement and self.flow.live:
            yield from self._abort(controls.replacement)

    @override
    def start_response_stream(self) -> CommandGenerator[None]:
        assert self.flow.response
        head = self._for_client()
        yield SendHttp(ResponseHeaders(self.stream_id, head), self.context.client)
        self.server_state = self.state_stream_response_body

    @override
    def state_stream_response_body(self, event: events.Event) -> CommandGenerator[None]:
        if type(event) is ResponseTrailers and not self.flow.request.is_http2:
            return
        if type(event) is ResponseEndOfMessage and self._was_cut():
            error = ResponseProtocolError(self.stream_id, "connection lost", ErrorCode.CANCEL)
            yield from self.handle_protocol_error(error)
            return
        yield from super().state_stream_response_body(event)
        if controls_of(self.flow).cut and self.flow.live:
            yield from self._abort(None)

    @override
    def send_response(self, already_streamed: bool = False) -> CommandGenerator[None]:
        assert self.flow.response
        controls = controls_of(self.flow)
        if controls.body is not None:
            if not (yield from self._send_made_body(controls.body)):
                return
            already_streamed = True
        elif controls.from_origin and not already_streamed:
            self.flow.response = self._for_client()
        yield from super().send_response(already_streamed)

    @override
    def flow_done(self) -> CommandGenerator[None]:
        assert self.flow.response
        if self._origin:
            self._origin.waiters.discard(self)
        if self.flow.response.status_code != 101:
            yield from super().flow_done()
            return
        # A WebSocket is relayed as bytes: mitmproxy's own layer keeps every message.
        self.flow.live = False
        self.child_layer = tcp.TCPLayer(self.context, ignore=True)
        self._handle_event = self.passthrough
        yield from self.child_layer.handle_event(events.Start())
        yield SendHttp(ResponseEndOfMessage(self.stream_id), self.context.client)

    @override
    def handle_protocol_error(
        self, event: RequestProtocolError | ResponseProtocolError
    ) -> CommandGenerator[None]:
        if isinstance(event, ResponseProtocolError):
            if self._met_stale_connection():
                return self._ask_again()
            # mitmproxy blames the client for any reset of an HTTP/2 stream.
            message = event.message[:_REASON_LENGTH].replace("by client", "by the server")
            message = message.removeprefix("HTTP/1 protocol error: ")
            event.message = (self._origin and self._origin.problem) or message
            self._mark_as_cut()
        else:
            controls_of(self.flow).client_left = True
        return super().handle_protocol_error(event)

    def _for_client(self) -> http.Response:
        assert self.flow.response
        request = self.flow.request
        return with_one_framing(self.flow.response, request.method, request.is_http11)

    def _met_stale_connection(self) -> bool:
        """An origin may close an idle connection just as we use it. Browsers then try again."""
        origin, request = self._origin, self.flow.request
        if not origin or origin.timed_out or not self._reused_connection or self._asked_again:
            return False
        repeatable = request.method in ("GET", "HEAD") and request.raw_content == b""
        unanswered = self.flow.live and not self.flow.response
        return repeatable and unanswered and not self.context.server.connected

    def _ask_again(self) -> CommandGenerator[None]:
        self._origin, self._asked_again = None, True
        if (yield from self.make_server_connection()):
            server = self.context.server
            yield SendHttp(RequestHeaders(self.stream_id, self.flow.request, True), server)
            yield SendHttp(RequestEndOfMessage(self.stream_id), server)

    def _was_cut(self) -> bool:
        """mitmproxy takes any close, even a reset, for the end of a body that has no length."""
        origin = self._origin
        if origin is None or not origin.ended or origin.ended_cleanly:
            return False
        if self.context.server.alpn == b"h2":
            return False
        assert self.flow.response
        head = response_of(self.flow.response)
        return parser.body_length(self.flow.request.method, head) is None and not head.is_chunked

    def _mark_as_cut(self) -> None:
        if self.flow.request.is_http10 and self.flow.response:
            wire_of(self.context.client).reset_on_close()

    def _send_made_body(self, chunks: Iterator[bytes]) -> CommandGenerator[bool]:
        """Gives False if the client left or the body broke off."""
        response, client = self.flow.response, self.context.client
        assert response
        wire, sent = wire_of(client), 0
        yield SendHttp(ResponseHeaders(self.stream_id, response), client)
        try:
            for chunk in chunks:
                if sent or not chunk:  # An empty one only gives other clients a turn.
                    yield Pause(wire.drained())
                while wire.is_congested(self.stream_id) and not self._client_left():
                    self._pacing.progress.clear()
                    yield Pause(self._pacing.progress.wait())
                if self._client_left():
                    break
                if chunk:
                    sent += len(chunk)
                    yield SendHttp(ResponseData(self.stream_id, chunk), client)
            else:
                if sent >= (expected_http_body_size(self.flow.request, response) or 0):
                    return True
        except (WarcsieveError, OSError) as error:
            log.error("cannot send %s: %s", self.flow.request.url, error)
        yield from self._abort(None)
        return False

    def _client_left(self) -> bool:
        return wire_of(self.context.client).ended or any(
            isinstance(event, RequestProtocolError) for event in self._paused_event_queue
        )

    def _stop_origin(self) -> CommandGenerator[None]:
        if origin := self._origin:
            server = self.context.server
            yield SendHttp(
                RequestProtocolError(self.stream_id, "aborted", ErrorCode.CANCEL), server
            )
            if server.alpn != b"h2":
                origin.abort("aborted")

    def _abort(self, reply: http.Response | None) -> CommandGenerator[None]:
        """Stops the origin, then gives the client `reply`, or else a broken transfer."""
        stream_id, client = self.stream_id, self.context.client
        self.client_state = self.server_state = self.state_errored
        self._handle_event = self.state_errored
        self.flow.live = False
        yield from self._stop_origin()
        yield DropStream(stream_id)
        if reply is None:
            self._mark_as_cut()
            yield SendHttp(ResponseProtocolError(stream_id, "aborted", ErrorCode.CANCEL), client)
            return
        yield SendHttp(ResponseHeaders(stream_id, reply), client)
        if reply.raw_content:
            yield SendHttp(ResponseData(stream_id, reply.raw_content), client)
        yield SendHttp(ResponseEndOfMessage(stream_id), client)
