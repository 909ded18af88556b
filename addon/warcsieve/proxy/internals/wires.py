"""The socket under a mitmproxy connection: how it ended, how long it is silent, when it is read."""

from __future__ import annotations

import asyncio
import contextlib
import os
import socket
import struct
import time
from collections.abc import Awaitable, Callable
from typing import Protocol
from weakref import WeakSet

from mitmproxy.connection import Connection

from warcsieve.http.connection import Connection as DialledConnection
from warcsieve.limits import KIB

# Four times mitmproxy's own reads, since each read pays for a trip through all its layers.
_READ_BYTES = 256 * KIB


class Waiter(Protocol):
    def waiting_since(self, heard_at: float) -> float | None:
        """Since when the origin owes this stream something, given when it was last heard."""


class Wire:
    """Stands in for the connection's stream reader."""

    def __init__(self) -> None:
        # For an origin, these two may be set in `server_connect`.
        self.dial: Callable[[], Awaitable[DialledConnection]] | None = None
        self.timeout: float | None = None
        # It is for an HTTP request, which has been judged, and that came through a tunnel.
        self.for_request = False
        self.in_tunnel = False
        self.problem: str | None = None
        self.ended_cleanly = False
        self.ended = False
        self.released = False
        self.requests = 0
        self.timed_out = False
        self.waiters: WeakSet[Waiter] = WeakSet()
        self.flowing = asyncio.Event()
        self.flowing.set()
        # Whether HTTP/2 flow control holds back much of a stream's data.
        self.is_congested: Callable[[int], bool] = lambda stream_id: False
        self._reader: asyncio.StreamReader | None = None
        self._writer: asyncio.StreamWriter | None = None
        self._reading_since: float | None = None

    def attach(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def read(self, _size: int) -> bytes:
        assert self._reader
        if not self.flowing.is_set():
            await self.flowing.wait()
        self._reading_since = time.time()
        try:
            data = await self._reader.read(_READ_BYTES)
            if not data:
                self._raise_pending_error()
                self.ended_cleanly = self.problem is None
        except OSError as error:
            self.problem = self.problem or describe(error)
            raise
        finally:
            self._reading_since = None
        return data

    async def drained(self) -> None:
        await asyncio.sleep(0)  # Other connections get a turn, even if this one never fills up.
        if self._writer:
            with contextlib.suppress(OSError):
                await self._writer.drain()

    def abort(self, problem: str) -> None:
        """Closes at once. A polite close would wait for a peer that may never read."""
        self.problem = self.problem or problem
        self.flowing.set()
        if self._writer:
            self._writer.transport.abort()

    def reset_on_close(self) -> None:
        """Where a close marks the end of a body, only a reset can mark it as cut."""
        if self._writer and not self._writer.is_closing():
            linger = struct.pack("ii", 1, 0)
            self._socket().setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)

    def check_silence(self) -> None:
        """Aborts if the origin owes an answer. Time spent waiting for a slow client is not its."""
        heard_at = self._reading_since
        if heard_at is None or self.timeout is None:
            return
        starts = [waiter.waiting_since(heard_at) for waiter in self.waiters]
        if any(start is not None and time.time() - start > self.timeout for start in starts):
            self.timed_out = True
            self.abort(f"timed out: the server was silent for {self.timeout:g} s")

    def _raise_pending_error(self) -> None:
        # libuv reports a reset that arrives along with data as a clean end.
        if self._writer is None or self._writer.is_closing():
            return
        if number := self._socket().getsockopt(socket.SOL_SOCKET, socket.SO_ERROR):
            raise OSError(number, os.strerror(number))

    def _socket(self) -> socket.socket:
        assert self._writer
        found: socket.socket = self._writer.get_extra_info("socket")
        return found


def wire_of(connection: Connection) -> Wire:
    wire: Wire | None = connection.__dict__.get("warcsieve")
    if wire is None:
        wire = connection.__dict__["warcsieve"] = Wire()
    return wire


def describe(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return f"the host name was not found ({error.strerror})"
    if error.errno:
        return os.strerror(error.errno).lower()
    return "timed out" if isinstance(error, TimeoutError) else str(error)
