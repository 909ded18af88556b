"""One client's sockets: mitmproxy's handler, with a wire on each and our own way to connect."""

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

from warcsieve.limits import KIB
from warcsieve.proxy.internals.controls import Pause
from warcsieve.proxy.internals.wires import Wire, describe, wire_of

_READ_BUFFER_BYTES = 256 * KIB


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
    async def open_connection(self, command: commands.OpenConnection) -> None:
        """Unlike mitmproxy's, connects only to the wire's addresses, and within its timeout."""
        server = command.connection
        if server.transport_protocol != "tcp" or not server.address:
            return await super().open_connection(command)
        hook_data = server_hooks.ServerConnectionHookData(client=self.client, server=server)
        try:
            await self.handle_hook(server_hooks.ServerConnectHook(hook_data))
            # An HTTP/1 client asks one thing at a time, and must not wait on its idle connections.
            multiplexed = self.client.alpn == b"h2"
            async with self.max_conns[server.address] if multiplexed else contextlib.nullcontext():
                server.error = server.error or await self._connect(server)
                if server.error:
                    await self.handle_hook(server_hooks.ServerConnectErrorHook(hook_data))
                    await self.server_event(events.OpenConnectionCompleted(command, server.error))
                    return None
                try:
                    await self.handle_hook(server_hooks.ServerConnectedHook(hook_data))
                    await self.server_event(events.OpenConnectionCompleted(command, None))
                    await self.handle_connection(server)
                finally:
                    server.timestamp_end = time.time()
                    await self.handle_hook(server_hooks.ServerDisconnectedHook(hook_data))
        finally:
            wire_of(server).released = True
            if (io := self.transports.pop(server, None)) and io.writer:
                io.writer.close()

    async def _connect(self, server: Server) -> str | None:
        """Tries each address in turn. Gives the last one's problem if none could be reached."""
        assert server.address
        (host, port), wire = server.address, wire_of(server)
        server.timestamp_start = time.time()
        problem = None
        for address in wire.addresses or [host]:
            try:
                async with asyncio.timeout(wire.timeout):
                    reader, writer = await asyncio.open_connection(
                        address, port, local_addr=server.sockname, limit=_READ_BUFFER_BYTES
                    )
            except OSError as error:
                problem = f"cannot connect: {describe(error)}"
                continue
            except UnicodeError:
                return "cannot connect: not a valid host name"
            peer = writer.get_extra_info("peername")
            if peer in (None, self.client.sockname):
                writer.close()
                return "that address is this proxy's own" if peer else "connection reset by peer"
            server.timestamp_tcp_setup = time.time()
            server.state = ConnectionState.OPEN
            server.peername, server.sockname = peer, writer.get_extra_info("sockname")
            self.transports[server] = ConnectionIO(asyncio.current_task(), reader, writer)
            return None
        return problem


async def _watch_silence(wire: Wire) -> None:
    while wire.timeout:
        await asyncio.sleep(wire.timeout / 4)
        wire.check_silence()
