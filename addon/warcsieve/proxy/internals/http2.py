"""HTTP/2 with real flow control. mitmproxy grants every sender 2 GB, and buffers what it sends."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import override

import h2.config
from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Connection, Http2Server
from mitmproxy.proxy.layers.http._http_h2 import BufferedH2Connection

from warcsieve.limits import KIB, MIB
from warcsieve.proxy.internals.wires import wire_of

_STREAM_WINDOW = MIB
_BACKLOG_BYTES = 256 * KIB
_BACKLOG_PIECES = 256


def is_backlog(pieces: Collection[object]) -> bool:
    """Whether queued events or frames are enough to stop reading more."""
    if len(pieces) > _BACKLOG_PIECES:
        return True
    return sum(len(getattr(piece, "data", b"")) for piece in pieces) > _BACKLOG_BYTES


@dataclass
class Credit(HttpEvent):
    """What this stream has sent is passed on, so it may send more."""


class _WithholdingConnection(BufferedH2Connection):
    """Reopens a stream's window only when told, so that a stalled stream stalls no other."""

    def __init__(self, config: h2.config.H2Configuration) -> None:
        super().__init__(config)
        self.local_settings.initial_window_size = _STREAM_WINDOW
        self.local_settings.acknowledge()
        self._owed_to_streams: Counter[int] = Counter()
        self._owed_to_connection = 0

    @override
    def acknowledge_received_data(self, acknowledged_size: int, stream_id: int) -> None:
        self._owed_to_streams[stream_id] += acknowledged_size
        self._owed_to_connection += acknowledged_size
        if self._owed_to_connection > 16 * _STREAM_WINDOW:
            self.increment_flow_control_window(self._owed_to_connection)
            self._owed_to_connection = 0
        if len(self._owed_to_streams) > len(self.streams) + _BACKLOG_PIECES:
            for closed in self._owed_to_streams.keys() - self.streams.keys():
                del self._owed_to_streams[closed]

    def credit(self, stream_id: int) -> None:
        if self._owed_to_streams[stream_id] >= _STREAM_WINDOW // 4:
            self.increment_flow_control_window(self._owed_to_streams.pop(stream_id), stream_id)


class _Paced(Http2Connection):
    h2_conn: _WithholdingConnection

    def __init__(self, context: Context, conn: Connection) -> None:
        super().__init__(context, conn)
        self.h2_conn = _WithholdingConnection(self.h2_conf)
        wire_of(conn).is_congested = self._is_congested

    def _is_congested(self, stream_id: int) -> bool:
        return is_backlog(self.h2_conn.stream_buffers.get(stream_id, ()))

    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if not isinstance(event, Credit):
            yield from super()._handle_event(event)
        elif not self.is_closed(event.stream_id):
            self.h2_conn.credit(event.stream_id)
            if frames := self.h2_conn.data_to_send():
                yield commands.SendData(self.conn, frames)


class Http2FromClient(Http2Server, _Paced):
    pass


class Http2ToOrigin(Http2Client, _Paced):
    def _is_congested(self, stream_id: int) -> bool:
        if stream_id in self.our_stream_id:
            return super()._is_congested(self.our_stream_id[stream_id])
        return is_backlog(self.stream_queue.get(stream_id, ()))
