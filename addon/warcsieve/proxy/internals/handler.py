"""One client's sockets: mitmproxy's handler, with a wire on each, and our dialer to open them."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import Coroutine
from typing import Any, cast, override

from mitmproxy.connection import Connection, ConnectionState, Server
from mitmproxy.proxy import commands, events, server_hooks
from mitmproxy.proxy.mode_servers import ProxyConnectionHandler
from mitmproxy.proxy.server import ConnectionIO

from warcsieve.http.errors import FetchError
from warcsieve.proxy.internals.controls import Pause
from warcsieve.proxy.internals.wires import Wire, wire_of

_LAST_BYTES_SECONDS = 60


class Handler(ProxyConnectionHandler):
    @override
    async def handle_hook(self, hook: commands.StartHook) -> None:
        if isinstance(hook, Pause):
            with self.timeout_watchdog.disarm():
                await hook.until
        else:
            await super().handle_hook(hook)

    @override
    def server_event(self, event: events.Event) -> Coroutine[Any, Any, None]:
        if type(event) is events.ConnectionClosed:
            wire_of(event.connection).ended = True
        return super().server_event(event)

    @override
    def log(self, message: str, level: int = logging.INFO, exc_info: Any = None) -> None:
        super().log(message, level, exc_info)
        if exc_info:
            # mitmproxy goes on after a crash in a layer, and its client would wait for ever.
            wire_of(self.client).reset_on_close()
            wire_of(self.client).abort(message)

    @override
    async def handle_connection(self, connection: Connection) -> None:
        io, wire = self.transports[connection], wire_of(connection)
        if io.handler is None:
            # mitmdump starts this task before it has noted it, which a closed socket needs.
            await asyncio.sleep(0)
        if isinstance(io.reader, asyncio.StreamReader):
            wire.attach(io.reader, cast(asyncio.StreamWriter, io.writer))
            io.reader = cast(asyncio.StreamReader, wire)
        watchdog = asyncio.create_task(_watch_silence(wire)) if wire.timeout else None
        try:
            await super().handle_connection(connection)
        except asyncio.CancelledError:
            # A cancellation can strike where mitmproxy would leave the socket open.
            if self.transports.pop(connection, None) and io.writer:
                io.writer.close()
            raise
        finally:
            if watchdog:
                watchdog.cancel()

    @override
    async def drain_writers(self) -> None:
        """An origin that takes no more is still read to its end, where mitmproxy would stop."""
        for connection, io in list(self.transports.items()):
            try:
                if io.writer:
                    await io.writer.drain()
            except OSError as error:
                if io.handler and (connection is self.client or wire_of(connection).ended):
                    io.handler.cancel(f"Error sending data: {error}")

    @override
    def close_connection(self, connection: Connection, half_close: bool = False) -> None:
        # TLS to an origin is the dialer's, and has no half-close.
        if not (half_close and isinstance(connection, Server) and connection.tls):
            super().close_connection(connection, half_close)

    @override
    async def open_connection(self, command: commands.OpenConnection) -> None:
        """In place of mitmproxy's, which has no hook for the connecting itself."""
        server, wire = command.connection, wire_of(command.connection)
        hook_data = server_hooks.ServerConnectionHookData(client=self.client, server=server)
        try:
            await self.handle_hook(server_hooks.ServerConnectHook(hook_data))
            # An HTTP/1 client asks one thing at a time, and must not wait on its idle connections.
            turn = self.max_conns[server.address] if server.address else None
            async with turn if turn and self.client.alpn == b"h2" else contextlib.nullcontext():
                server.error = server.error or await self._connect(server)
                if server.error:
                    await self.handle_hook(server_hooks.ServerConnectErrorHook(hook_data))
                    await self.server_event(events.OpenConnectionCompleted(command, server.error))
                    return
                writer = cast(asyncio.StreamWriter, self.transports[server].writer)
                try:
                    await self.handle_hook(server_hooks.ServerConnectedHook(hook_data))
                    await self.server_event(events.OpenConnectionCompleted(command, None))
                    await self.handle_connection(server)
                finally:
                    _let_go(writer.transport, server)
                    server.timestamp_end = time.time()
                    await self.handle_hook(server_hooks.ServerDisconnectedHook(hook_data))
        finally:
            wire.released = True
            self.transports.pop(server, None)

    async def _connect(self, server: Server) -> str | None:
        """Gives the problem, if there is one."""
        wire = wire_of(server)
        if not (wire.for_request and wire.dial):
            return "warcsieve passes nothing but HTTP requests that it has judged"
        server.timestamp_start = time.time()
        try:
            connection = await wire.dial()
        except FetchError as error:
            return error.reason
        info = connection.transport.get_extra_info
        if (peer := info("peername")) in (None, self.client.sockname):
            connection.close()
            return "that address is this proxy's own" if peer else "the connection was reset"
        server.timestamp_tcp_setup = time.time()
        server.peername, server.sockname = peer, info("sockname")
        if server.tls and (session := info("ssl_object")):
            server.alpn = (session.selected_alpn_protocol() or "").encode()
            server.tls_version, server.cipher = session.version(), session.cipher()[0]
            server.timestamp_tls_setup = server.timestamp_tcp_setup
        server.state = ConnectionState.OPEN
        self.transports[server] = ConnectionIO(asyncio.current_task(), *connection.into_streams())
        return None


def _let_go(transport: asyncio.WriteTransport, server: Server) -> None:
    """A polite close would wait for the origin. Only the last bytes of a tunnel are worth that."""
    if wire_of(server).ended_cleanly and not server.tls and transport.get_write_buffer_size():
        asyncio.get_running_loop().call_later(_LAST_BYTES_SECONDS, transport.abort)
    else:
        transport.abort()


async def _watch_silence(wire: Wire) -> None:
    while wire.timeout:
        await asyncio.sleep(wire.timeout / 4)
        wire.check_silence()
