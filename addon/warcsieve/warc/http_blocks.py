"""Finds the HTTP message in the block of a record that any tool may have written."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Self

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.http.errors import BadMessage
from warcsieve.http.messages import Headers, Request, Response
from warcsieve.http.parser import END_OF_HEAD, Dechunker, parse_request, parse_response

_PIECE = 256 * limits.KIB
_SHOUTCAST = re.compile(rb"\A\s*ICY", re.I)
# What tells a head from a file that merely starts with the word.
_CLEARLY_A_HEAD = re.compile(rb"\s*HTTP\S*[ \t]+\d{3}\b", re.I)


def read_range(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    while start < end:
        file.seek(start)
        if not (chunk := file.read(min(_PIECE, end - start))):
            return
        start += len(chunk)
        yield chunk


@dataclass(frozen=True, slots=True)
class Payload:
    """A body inside a block, between `start` and `end`. `size` counts no chunk framing."""

    block: IO[bytes]
    start: int
    end: int
    size: int
    chunked: bool = False
    cut_short: bool = False

    @classmethod
    def find(cls, block: IO[bytes], start: int, headers: Headers) -> Self:
        """Writers leave `Transfer-Encoding: chunked` over plain bodies, so the bytes decide."""
        end = block.seek(0, io.SEEK_END)
        plain = cls(block, start, end, end - start)
        if "chunked" not in headers.members("transfer-encoding"):
            return plain
        try:
            size, whole = _measure_chunks(plain.stored())
        except BadMessage:
            return plain
        return cls(block, start, end, size, True, not whole) if size or whole else plain

    def stored(self) -> Iterator[bytes]:
        return read_range(self.block, self.start, self.end)

    def chunks(self) -> Iterator[bytes]:
        return filter(None, map(Dechunker().feed, self.stored())) if self.chunked else self.stored()


def _measure_chunks(pieces: Iterator[bytes]) -> tuple[int, bool]:
    """The size of the content, and whether it is whole.

    Raises BadMessage if dropping the framing would drop anything else, which a browser would.
    """
    dechunker, size, tail = Dechunker(), 0, b"\n"
    for piece in pieces:
        size += len(dechunker.feed(piece))
        if dechunker.surplus.strip():
            raise BadMessage("bytes follow the last chunk")
        dechunker.surplus, tail = b"", tail[-limits.HEADER_BYTES :] + piece
    if not dechunker.whole:
        if not tail.endswith(b"\n"):
            dechunker.feed(b"\n")  # A line is judged only at its end.
        return size, False
    last_line = tail.rstrip().rpartition(b"\n")[2]
    if b":" not in last_line and last_line.partition(b";")[0].strip(b"0 \t"):
        raise BadMessage("what follows the last chunk is no trailer")
    return size, True


def _head_at(block: IO[bytes], start: int) -> tuple[bytes, int | None]:
    """The head and its end, which is None if it passes the limit."""
    for size in (4 * limits.KIB, limits.HEADER_BYTES):
        block.seek(start)
        data = block.read(size)
        if blank := END_OF_HEAD.search(data):
            return data[: blank.start()], start + blank.end()
        if len(data) < size:
            return data, start + len(data)
    return data, None


def response_in(block: IO[bytes], *, may_be_body: bool = False) -> tuple[Response, Payload] | None:
    """The final response of a block, or its last interim one. None if it has no status line."""
    start = 0
    found = None
    for _ in range(limits.NESTING):
        head, end = _head_at(block, start)
        head = _SHOUTCAST.sub(b"HTTP/1.0", head)
        if may_be_body and not _CLEARLY_A_HEAD.match(head):
            break
        try:
            response = parse_response(head)
        except BadMessage:
            break
        if end is None:
            raise LimitExceeded(f"HTTP headers longer than {limits.HEADER_BYTES:,} bytes")
        found, start = (response, Payload.find(block, end, response.headers)), end
        if response.status >= 200 or response.status == 101:
            break
    return found


def request_in(file: IO[bytes], start: int, end: int, url: str) -> Request | None:
    """A body past the limit is left out."""
    whole = end - start <= limits.PARSED_BYTES
    block = io.BytesIO(b"".join(read_range(file, start, end if whole else start + _PIECE)))
    head, body_start = _head_at(block, 0)
    if body_start is None:
        return None
    try:
        request = parse_request(head, url)
    except BadMessage:
        return None
    body = b"".join(Payload.find(block, body_start, request.headers).chunks()) if whole else b""
    return replace(request, method=request.method.upper(), body=body)
