"""Reads one reply from a connection: its final head, then its body in bounded pieces."""

from __future__ import annotations

from collections.abc import AsyncIterator

from warcsieve import limits
from warcsieve.http import parser
from warcsieve.http.connection import Connection
from warcsieve.http.errors import BadMessage, FetchError
from warcsieve.http.messages import Headers, Response, has_body
from warcsieve.media import is_page
from warcsieve.text import human_size

_PIECE = limits.MIB
_LIVE_TYPES = ("text/event-stream", "multipart/x-mixed-replace")
# What tells an endless body from a long one, when no length is declared.
_LIVE_SECONDS = 5
_UNSIZED_TIMEOUTS = 10
_UNSIZED_PAGE_BYTES = 4 * limits.PARSED_BYTES


def request_head(method: str, target: str, headers: Headers) -> bytes:
    return b"%b %b HTTP/1.1\r\n%b\r\n" % (method.encode(), target.encode(), headers.to_bytes())


async def read_head(connection: Connection) -> Response:
    while not (found := parser.find_response(connection.buffer)):
        if not await connection.fill():
            raise FetchError("the connection was closed without a complete reply")
    response, end = found
    del connection.buffer[:end]
    if response.status == 101:
        raise BadMessage("the server switched protocols unasked")
    parser.check_response(response)
    return response


class OpenReply:
    """A reply whose head has arrived. `whole` turns true once all of its body has been read."""

    def __init__(
        self, connection: Connection, method: str, response: Response, timeout: float
    ) -> None:
        self.connection = connection
        self.response = response
        self._timeout = timeout
        self._chunked = response.is_chunked and has_body(method, response.status)
        self._length = parser.body_length(method, response)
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
        chunks = parser.Dechunker()
        while not chunks.ended and (data := await self.connection.read(_PIECE)):
            if content := chunks.feed(data):
                yield content
        if not chunks.whole:
            raise FetchError("the body was cut short, before its last chunk")
        self.connection.buffer[:0] = chunks.surplus

    async def _bounded(self, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        mime = self.response.media_type or ""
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
