"""Reads one reply from a connection: its final head, then its body in bounded pieces."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from warcsieve import limits
from warcsieve.http import parser
from warcsieve.http.connection import Connection
from warcsieve.http.errors import BadMessage, FetchError
from warcsieve.http.messages import Headers, Reply, Response
from warcsieve.media import is_page
from warcsieve.text import human_size

REDIRECT_BODY_BYTES = 2 * limits.MIB
_REDIRECT_BODY_SECONDS = 2
_PIECE = limits.MIB
LIVE_TYPES = ("text/event-stream", "multipart/x-mixed-replace")
# What tells an endless body from a long one, when no length is declared.
_LIVE_SECONDS = 5
_UNSIZED_TIMEOUTS = 10
_UNSIZED_PAGE_BYTES = 4 * limits.PARSED_BYTES


def request_head(method: str, target: str, headers: Headers) -> bytes:
    return b"%b %b HTTP/1.1\r\n%b\r\n" % (method.encode(), target.encode(), headers.to_bytes())


async def read_head(connection: Connection) -> Response:
    while not (found := connection.buffer and parser.find_response(connection.buffer)):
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
        self._length = parser.body_length(method, response)
        self.whole = self._length == 0

    def body(self) -> AsyncIterator[bytes]:
        """The body without its chunk framing. Raises FetchError unless it comes to a proper end.

        A redirect counts from its head: a body of its that is broken, slow or huge is left out.
        """
        return self._all_or_nothing() if self.response.is_redirect else self._pieces()

    def body_if_here(self) -> bytes | None:
        """The whole body, if it has a declared length and need not be waited for."""
        if self._length is None or self._length > len(self.connection.buffer):
            return None
        self.whole = True
        return self.connection.take(self._length)

    async def read(self, limit: int) -> Reply:
        """With at most `limit` bytes of the body, in memory."""
        body = bytearray()
        try:
            async for piece in self.body():
                body += piece
                if len(body) > limit:
                    return Reply(self.response, bytes(body[:limit]), cut=True)
        except FetchError:
            if self.response.status < 300:  # Any other status is the whole answer.
                raise
        return Reply(self.response, bytes(body))

    async def _pieces(self) -> AsyncIterator[bytes]:
        if self._length is None:
            pieces = self._bounded(
                self._chunks() if self.response.is_chunked else self._until_close()
            )
        else:
            pieces = self._exactly(self._length)
        async for piece in pieces:
            yield piece
        self.whole = True

    async def _all_or_nothing(self) -> AsyncIterator[bytes]:
        body = bytearray()
        with suppress(FetchError, TimeoutError):
            async with asyncio.timeout(_REDIRECT_BODY_SECONDS):
                async for piece in self._pieces():
                    body += piece
                    if len(body) > REDIRECT_BODY_BYTES:
                        break
        if body and self.whole:
            yield bytes(body)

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
        seconds = _LIVE_SECONDS if mime in LIVE_TYPES else _UNSIZED_TIMEOUTS * self._timeout
        most = limits.UNSIZED_BODY_BYTES
        if is_page(mime) or mime in LIVE_TYPES:
            most = _UNSIZED_PAGE_BYTES
        size = 0
        try:
            async for piece in pieces:
                size += len(piece)
                if size > most or self.connection.waited > seconds:
                    passed = human_size(most) if size > most else f"{seconds:g} s"
                    if size <= most and mime not in LIVE_TYPES:
                        passed += "; a longer --timeout waits longer"
                    raise FetchError(f"the body had not ended after {passed}", transient=False)
                yield piece
        except FetchError as error:
            error.transient &= mime not in LIVE_TYPES
            raise
