"""One socket, read with a bounded buffer and a bounded patience."""

from __future__ import annotations

import asyncio
import errno
import socket
import time
from contextlib import suppress
from typing import cast, override

from warcsieve.http.errors import FetchError
from warcsieve.limits import KIB

_BUFFERED_BYTES = 512 * KIB
# Waiting uses patience up and each byte earns some back, so any rate above this can go on.
_SLOWEST_BYTES_PER_SECOND = 500
_PATIENCE_IN_TIMEOUTS = 2


class Connection(asyncio.Protocol):
    transport: asyncio.Transport
    # Beneath any TLS. Reading is paused here, since a TLS layer that is paused drops what it has
    # not yet decrypted when the origin closes.
    _socket: asyncio.Transport

    def __init__(self, timeout: float, ip: str | None) -> None:
        self.ip = ip
        self.buffer = bytearray()
        self.ended = False
        # Since the last request was sent:
        self.received = 0
        self.waited = 0.0
        self._timeout = timeout
        self._patience = self._full_patience = _PATIENCE_IN_TIMEOUTS * timeout
        self._broken = False
        self._waiter: asyncio.Future[None] | None = None
        self._waiting_since = 0.0
        self._timer: asyncio.TimerHandle | None = None
        self._paused = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = self._socket = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self.buffer += data
        self.received += len(data)
        if len(self.buffer) > _BUFFERED_BYTES and not self._paused:
            self._paused = True
            self._socket.pause_reading()
        self._wake()

    def eof_received(self) -> None:
        # libuv reports a reset that arrives along with data as an orderly close.
        raw = self.transport.get_extra_info("socket")
        with suppress(OSError):
            self._broken = bool(raw and raw.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))
        self.ended = True
        self._wake()

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended:
            self.ended, self._broken = True, exc is not None
        if self._timer:
            self._timer.cancel()
        self._wake()

    @property
    def reusable(self) -> bool:
        return not self.ended and not self.buffer

    def send(self, request: bytes) -> None:
        self.received, self.waited, self._patience = 0, 0.0, self._full_patience
        if not self.transport.is_closing():
            self.transport.write(request)

    def close(self) -> None:
        self.transport.abort()

    def into_streams(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Hands the socket over, to a reader that has a patience of its own."""
        reader = _Reader(self._socket)
        protocol = asyncio.StreamReaderProtocol(reader)
        reader.feed_data(bytes(self.buffer))
        if self._broken:
            reader.set_exception(ConnectionResetError(errno.ECONNRESET, "reset"))
        elif self.ended:
            reader.feed_eof()
        else:
            self.transport.set_protocol(protocol)
            protocol.connection_made(self.transport)
            if self._paused:
                self._socket.resume_reading()
        loop = asyncio.get_running_loop()
        return reader, asyncio.StreamWriter(self.transport, protocol, reader, loop)

    async def read(self, most: int) -> bytes:
        """Some bytes, or none after an orderly close. A reset raises FetchError."""
        if not self.buffer and not await self.fill():
            return b""
        return self.take(most)

    def take(self, count: int) -> bytes:
        if count >= len(self.buffer):
            data = bytes(self.buffer)
            self.buffer.clear()
        else:
            data = bytes(memoryview(self.buffer)[:count])
            del self.buffer[:count]
        return data

    async def fill(self) -> bool:
        """Waits for more bytes, and says whether any came."""
        before = self.received
        if not self.ended:
            await self._wait()
        if self.received > before:
            earned = (self.received - before) / _SLOWEST_BYTES_PER_SECOND
            self._patience = min(self._full_patience, self._patience + earned)
            return True
        if self._broken:
            raise FetchError("the connection was reset")
        if self.ended:
            return False
        raise FetchError(f"timed out: no data for {self._timeout:g} s")

    async def _wait(self) -> None:
        if self._patience <= 0:
            raise FetchError("timed out: the reply came too slowly", transient=False)
        loop = asyncio.get_running_loop()
        self._waiter = loop.create_future()
        if self._paused:
            self._paused = False
            self._socket.resume_reading()
        self._waiting_since = time.monotonic()
        self._timer = self._timer or loop.call_later(self._timeout, self._check_silence)
        await self._waiter
        waited = time.monotonic() - self._waiting_since
        self.waited += waited
        self._patience -= waited

    def _check_silence(self) -> None:
        """One timer serves many waits, since nearly all of them are short."""
        self._timer = None
        left = self._waiting_since + self._timeout - time.monotonic()
        if left > 0:
            self._timer = asyncio.get_running_loop().call_later(left, self._check_silence)
        else:
            self._wake()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class _Reader(asyncio.StreamReader):
    """Gives every byte that came before the connection ended, however it ended."""

    def __init__(self, socket: asyncio.Transport) -> None:
        super().__init__(_BUFFERED_BYTES // 2)
        self._socket = socket
        self._fault: BaseException | None = None

    @override
    def set_transport(self, transport: asyncio.BaseTransport) -> None:
        super().set_transport(self._socket)

    @override
    def set_exception(self, exc: BaseException) -> None:
        self._fault = exc
        self.feed_eof()

    @override
    async def read(self, n: int = -1) -> bytes:
        if not (data := await super().read(n)) and self._fault:
            raise self._fault
        return data
