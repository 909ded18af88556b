"""mitmproxy's listening sockets and start-up, which have no public API."""

import asyncio

from mitmproxy import ctx, optmanager
from mitmproxy.addons.proxyserver import Proxyserver

from warcsieve.errors import JobFailed
from warcsieve.proxy.internals.wires import describe, wire_of

_CLOSING_SECONDS = 2


def _proxyserver() -> Proxyserver:
    found: Proxyserver = ctx.master.addons.get("proxyserver")
    return found


def cancel_pending_bind() -> None:
    """Keeps mitmdump from ever listening on all interfaces, its default. Call while loading.

    By then mitmdump has read its address but not bound it: for all interfaces it first waits for
    a look-up on another thread. For any other address it may be too late, so do not call then.
    """
    servers = _proxyserver().servers
    for task in asyncio.all_tasks():
        if task.get_name().startswith("setup_servers") and not listening_at():
            task.cancel()
            servers._instances.clear()


async def listen() -> None:
    """Opens the sockets that the options name, unless they are open."""
    if not await _proxyserver().setup_servers() or (ctx.options.server and not listening_at()):
        errors = [server.last_exception for server in _proxyserver().servers]
        error = next(filter(None, errors), None)
        raise JobFailed(
            f"cannot listen: {describe(error) if isinstance(error, OSError) else error}"
        )


def listening_at() -> list[tuple[str, int]]:
    return [(address[0], address[1]) for address in _proxyserver().listen_addrs()]


async def stop_listening() -> None:
    servers = _proxyserver().servers
    for server in list(servers):
        if not server.is_running:
            del servers._instances[server.mode]
    await servers.update([])


async def drop_connections() -> None:
    """Closes every client's connection, and lets mitmproxy's tasks see that and end."""
    connections = _proxyserver().connections
    for handler in list(connections.values()):
        for connection, io in list(handler.transports.items()):
            wire_of(connection).abort("the proxy stopped")
            if io.handler:
                io.handler.cancel()
    for _ in range(_CLOSING_SECONDS * 100):
        if not connections:
            return
        await asyncio.sleep(0.01)


def unknown_options() -> list[str]:
    """The names given to --set that no addon has taken. mitmdump ignores them in silence."""
    return [
        name
        for name, value in ctx.options.deferred.items()
        if isinstance(value, optmanager._UnconvertedStrings)
    ]
