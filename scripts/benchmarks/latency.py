"""Many distant hosts, made of one origin: a relay on many loopback addresses that holds bytes back.

Connecting takes a round trip too, and TLS passes through, so a handshake costs what it would.
"""

import asyncio
import multiprocessing
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import uvloop

from benchmarks.servers import HOST

ROUND_TRIP = 0.05


def addresses(count: int) -> list[str]:
    return [f"127.0.{1 + number // 250}.{1 + number % 250}" for number in range(count)]


@contextmanager
def relaying(hosts: Sequence[str], to_port: int) -> Iterator[list[str]]:
    """Yields each host with its port."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((host, 0))) for host in hosts]
        relay = multiprocessing.get_context("fork").Process(
            target=lambda: uvloop.run(_serve(listeners, to_port))
        )
        relay.start()
        try:
            yield ["{}:{}".format(*listener.getsockname()) for listener in listeners]
        finally:
            relay.kill()
            relay.join()


async def _serve(listeners: list[socket.socket], to_port: int) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(ROUND_TRIP)
        origin_reader, origin_writer = await asyncio.open_connection(HOST, to_port)
        await asyncio.gather(_carry(reader, origin_writer), _carry(origin_reader, writer))

    servers = [await asyncio.start_server(connect, sock=listener) for listener in listeners]
    await asyncio.gather(*(server.serve_forever() for server in servers))


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    loop = asyncio.get_running_loop()
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def deliver() -> None:
        while True:
            due, data = await under_way.get()
            await asyncio.sleep(due - loop.time())
            if not data or writer.is_closing():
                return writer.close()
            writer.write(data)

    delivery = asyncio.create_task(deliver())
    with suppress(ConnectionError):
        while data := await reader.read(1 << 16):
            under_way.put_nowait((loop.time() + ROUND_TRIP / 2, data))
    under_way.put_nowait((loop.time() + ROUND_TRIP / 2, b""))
    await delivery
