"""The HTTP layer of one client connection: paces its streams and forgets dead connections."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import groupby
from typing import cast, override

from mitmproxy.connection import Connection
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import (
    GetHttpConnection,
    HttpLayer,
    HTTPMode,
    RegisterHttpConnection,
)

from warcsieve.proxy.internals.http2 import Credit
from warcsieve.proxy.internals.streams import Stream, Traffic
from warcsieve.proxy.internals.wires import Wire, wire_of

# A client can reach any number of plain HTTP origins over one connection.
_IDLE_CONNECTIONS = 8


class PacedLayer(HttpLayer):
    def __init__(self, context: Context, mode: HTTPMode) -> None:
        super().__init__(context, mode)
        self._traffic = Traffic(self._socket_of)

    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from _joining_sends(super()._handle_event(event))
        if self._traffic.unpaced:
            yield from self._pace()
        if isinstance(event, events.ConnectionEvent):
            self._traffic.progress.set()

    @override
    def make_stream(self, stream_id: int) -> CommandGenerator[None]:
        stream = self.streams[stream_id] = Stream(self.context.fork(), stream_id, self._traffic)
        return self.event_to_child(stream, events.Start())

    @override
    def get_connection(
        self, event: GetHttpConnection, *, reuse: bool = True
    ) -> CommandGenerator[None]:
        self._tidy_connections(event)
        return super().get_connection(event, reuse=reuse)

    @override
    def register_connection(self, command: RegisterHttpConnection) -> CommandGenerator[None]:
        wire = self._socket_of(command.connection)
        wire.established = True
        if command.err:
            command.err = wire.problem or command.err
        return super().register_connection(command)

    def _pace(self) -> CommandGenerator[None]:
        """Lets each sender go on, or holds it until a later event has cleared its backlog."""
        for stream, sender in list(self._traffic.unpaced):
            alive = stream.stream_id in self.streams
            held = alive and stream.has_backlog_from(sender)
            if not held:
                self._traffic.unpaced.discard((stream, sender))
            if sender.alpn == b"h2":
                if alive and not held:
                    credit = Credit(stream.stream_id)
                    yield from self.event_to_child(self.connections[sender], credit)
            elif held:
                self._socket_of(sender).flowing.clear()
            else:
                self._socket_of(sender).flowing.set()

    def _socket_of(self, connection: Connection) -> Wire:
        """Behind an upstream proxy, the socket is the one to that proxy."""
        return wire_of(getattr(self.connections.get(connection), "tunnel_connection", connection))

    def _tidy_connections(self, wanted: GetHttpConnection) -> None:
        """mitmproxy keeps every one, and answers all later requests with a failed one's error."""
        busy = {self._socket_of(stream.context.server) for stream in self.streams.values()}
        busy.update(map(self._socket_of, self.waiting_for_establishment))
        busy.add(wire_of(self.context.client))
        idle: dict[Wire, None] = {}
        for server in list(self.connections):
            wire = self._socket_of(server)
            if wanted.connection_spec_matches(server) and not wire.released:
                busy.add(wire)
            elif wire.released and wire not in busy:
                del self.connections[server]
            else:
                idle[wire] = None
        for wire in [wire for wire in idle if wire not in busy][:-_IDLE_CONNECTIONS]:
            wire.abort("idle")


def _joining_sends(given: CommandGenerator[None]) -> CommandGenerator[None]:
    """Sends a head and its body, or a run of frames, with one TLS write and one system call."""
    for receiver, run in groupby(given, _receiver):
        if receiver is None:
            yield from run
        else:
            sends = cast(Iterable[commands.SendData], run)
            yield commands.SendData(receiver, b"".join([send.data for send in sends]))


def _receiver(command: commands.Command) -> Connection | None:
    return command.connection if type(command) is commands.SendData else None
