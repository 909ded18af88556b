"""The HTTP layer of one client connection: paces its streams and looks after its connections."""

from __future__ import annotations

import copy
from typing import override

from mitmproxy.connection import Connection, Server
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers.http import GetHttpConnection, HttpLayer, HTTPMode

from warcsieve.proxy.internals.http2 import Credit
from warcsieve.proxy.internals.streams import Pacing, Stream
from warcsieve.proxy.internals.wires import wire_of

# A client can reach any number of plain HTTP origins over one connection.
_IDLE_CONNECTIONS = 8


class PacedLayer(HttpLayer):
    def __init__(self, context: Context, mode: HTTPMode) -> None:
        super().__init__(context, mode)
        self._pacing = Pacing()

    @override
    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        if self._pacing.unpaced:
            yield from self._pace()
        if isinstance(event, events.ConnectionEvent):
            self._pacing.progress.set()

    @override
    def make_stream(self, stream_id: int) -> CommandGenerator[None]:
        stream = self.streams[stream_id] = Stream(self.context.fork(), stream_id, self._pacing)
        return self.event_to_child(stream, events.Start())

    @override
    def get_connection(
        self, event: GetHttpConnection, *, reuse: bool = True
    ) -> CommandGenerator[None]:
        """TLS and tunnels are the dialer's, so mitmproxy is asked to build a plain connection."""
        self._tidy_connections(event)
        if not (event.tls or event.via):
            wanted = event
        else:
            wanted = copy.copy(event)
            vars(event)["connection_spec_matches"] = wanted.connection_spec_matches
            event.tls, event.via = False, None
        for command in super().get_connection(event, reuse=reuse):
            if isinstance(command, commands.OpenConnection) and event in (
                self.waiting_for_establishment.get(command.connection, ())
            ):
                self._describe(command.connection, wanted)
            yield command
        event.tls, event.via = wanted.tls, wanted.via

    def _describe(self, server: Server, wanted: GetHttpConnection) -> None:
        server.tls, server.via = wanted.tls, wanted.via
        if wanted.tls and wanted.address == self.context.server.address:
            # A client may ask for a tunnel to an IP address, and name the host only inside it.
            server.sni = self.context.server.sni or self.context.client.sni
        wire = wire_of(server)
        wire.for_request, wire.in_tunnel = True, self.mode is not HTTPMode.upstream

    def _pace(self) -> CommandGenerator[None]:
        """Lets each sender go on, or holds it until a later event has cleared its backlog."""
        for stream, sender in list(self._pacing.unpaced):
            alive = stream.stream_id in self.streams
            held = alive and stream.has_backlog_from(sender)
            if not held:
                self._pacing.unpaced.discard((stream, sender))
            if sender.alpn == b"h2":
                if alive and not held:
                    credit = Credit(stream.stream_id)
                    yield from self.event_to_child(self.connections[sender], credit)
            elif held:
                wire_of(sender).flowing.clear()
            else:
                wire_of(sender).flowing.set()

    def _tidy_connections(self, wanted: GetHttpConnection) -> None:
        """mitmproxy keeps every one, and answers all later requests with a failed one's error."""
        if len(self.connections) <= _IDLE_CONNECTIONS and not any(
            wire_of(each).released for each in self.connections
        ):
            return
        busy: set[Connection] = {stream.context.server for stream in self.streams.values()}
        busy.update(self.waiting_for_establishment, [self.context.client])
        idle = []
        for server in [server for server in self.connections if server not in busy]:
            if wire_of(server).released:
                del self.connections[server]
            elif not wanted.connection_spec_matches(server):
                idle.append(server)
        for server in idle[:-_IDLE_CONNECTIONS]:
            wire_of(server).abort("idle")
