"""Reads one reply from a connection: its final head, then its body in bounded pieces."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator

from warcsieve import limits
from warcsieve.crawl.fetcher import FetchError
from warcsieve.http import heads
from warcsieve.http.connection import Connection
from warcsieve.http.messages import Response
from warcsieve.media import is_page, media_type
from warcsieve.text import human_size

_PIECE = limits.MIB
_END_OF_LINE = re.compile(rb"\n")
_CHUNK_SIZE = re.compile(rb"[ \t]*([0-9a-fA-F]{1,16})[ \t]*(?:;.*)?\r?\n")
_LIVE_TYPES = ("text/event-stream", "multipart/x-mixed-replace")
# What tells an endless body from a long one, when no length is declared.
_LIVE_SECONDS = 5
_UNSIZED_TIMEOUTS = 10
_UNSIZED_PAGE_BYTES = 4 * limits.PARSED_BYTES


async def read_head(connection: Connection) -> Response:
    """Passes over interim replies, such as 103 Early Hints."""
    room = limits.HEADER_BYTES
    while True:
        head = await connection.read_through(heads.END_OF_HEAD, room, "the reply's headers are")
        if head is None:
            if not b"HTTP".startswith(connection.buffer.lstrip()[:4].upper()):
                raise FetchError("the reply is not HTTP", transient=False)
            raise FetchError("the connection was closed without a complete reply")
        room -= len(head)
        if head.isspace():
            continue
        response = heads.parse_response(head)
        if response.status == 101:
            raise FetchError("the server switched to another protocol", transient=False)
        if response.status >= 200:
            return response


class OpenReply:
    """A reply whose head has arrived. `whole` turns true once all of its body has been read."""

    def __init__(
        self, connection: Connection, method: str, response: Response, timeout: float
    ) -> None:
        self.connection = connection
        self.response = response
        self._timeout = timeout
        empty = method == "HEAD" or response.status in (204, 304)
        self._chunked = not empty and "chunked" in heads.listed(response, "transfer-encoding")
        self._length = 0 if empty else None if self._chunked else heads.declared_length(response)
        self.whole = self._length == 0

    async def body(self) -> AsyncIterator[bytes]:
        """The body without its chunk framing. Raises FetchError unless it comes to a proper end."""
        if self._length is None:
            pieces = self._bounded(self._chunks() if self._chunked else self._until_close())
        else:
            pieces = self._exactly(self._length)
        async for piece in pieces:
            yield piece
        self.whole = True

    async def _exactly(self, length: int) -> AsyncIterator[bytes]:
        left = length
        while left:
            if not (piece := await self.connection.read(min(left, _PIECE))):
                raise FetchError(f"the body was cut short, {left:,} bytes before its end")
            left -= len(piece)
            yield piece

    async def _until_close(self) -> AsyncIterator[bytes]:
        while piece := await self.connection.read(_PIECE):
            yield piece

    async def _chunks(self) -> AsyncIterator[bytes]:
        while size := await self._chunk_size():
            async for piece in self._exactly(size):
                yield piece
            if (await self._line()).strip():
                raise FetchError("a chunk of the body is longer than declared", transient=False)
        room = limits.HEADER_BYTES
        while line := await self.connection.read_through(_END_OF_LINE, room, "the trailers are"):
            if line.isspace():
                break
            room -= len(line)

    async def _chunk_size(self) -> int:
        if not (found := _CHUNK_SIZE.fullmatch(await self._line())):
            raise FetchError("the body's chunk framing is broken", transient=False)
        return int(found[1], 16)

    async def _line(self) -> bytes:
        line = await self.connection.read_through(_END_OF_LINE, 16 * limits.KIB, "a chunk line is")
        if line is None:
            raise FetchError("the body was cut short, before its last chunk")
        return line

    async def _bounded(self, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        mime = media_type(self.response.headers.get("content-type")) or ""
        seconds = _LIVE_SECONDS if mime in _LIVE_TYPES else _UNSIZED_TIMEOUTS * self._timeout
        most = limits.UNSIZED_BODY_BYTES
        if is_page(mime) or mime in _LIVE_TYPES:
            most = _UNSIZED_PAGE_BYTES
        size = 0
        try:
            async for piece in pieces:
                size += len(piece)
                if size > most or self.connection.waited > seconds:
                    passed = human_size(most) if size > most else f"{seconds:g} s"
                    if size <= most and mime not in _LIVE_TYPES:
                        passed += "; a longer --timeout waits longer"
                    raise FetchError(f"the body had not ended after {passed}", transient=False)
                yield piece
        except FetchError as error:
            error.transient &= mime not in _LIVE_TYPES
            raise
