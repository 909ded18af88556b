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


def addresses(count: int) -> list[str]:
    return [f"127.0.{1 + number // 250}.{1 + number % 250}" for number in range(count)]


@contextmanager
def relaying(hosts: Sequence[str], to_port: int, round_trip: float) -> Iterator[list[str]]:
    """Yields each host with its port."""
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server((host, 0))) for host in hosts]
        relay = multiprocessing.get_context("fork").Process(
            target=lambda: uvloop.run(_serve(listeners, to_port, round_trip))
        )
        relay.start()
        try:
            yield ["{}:{}".format(*listener.getsockname()) for listener in listeners]
        finally:
            relay.kill()
            relay.join()


async def _serve(listeners: list[socket.socket], to_port: int, round_trip: float) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await asyncio.sleep(round_trip)
        origin_reader, origin_writer = await asyncio.open_connection(HOST, to_port)
        ways = ((reader, origin_writer), (origin_reader, writer))
        await asyncio.gather(*(_carry(*way, round_trip / 2) for way in ways))

    servers = [await asyncio.start_server(connect, sock=listener) for listener in listeners]
    await asyncio.gather(*(server.serve_forever() for server in servers))


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, delay: float) -> None:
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
            under_way.put_nowait((loop.time() + delay, data))
    under_way.put_nowait((loop.time() + delay, b""))
    await delivery
