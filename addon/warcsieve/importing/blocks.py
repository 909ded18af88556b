"""The HTTP message inside a foreign record: read leniently, with headers mended to fit the body."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.http.messages import REDIRECT_STATUSES, Field, Headers, Request, Response
from warcsieve.media import DecodeError, decode_chunks

BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_CHUNK = 256 * limits.KIB
_STATUS_LINE = re.compile(rb"\s*(?:HTTP|ICY)\S*[ \t]+([1-9]\d\d)(?!\d)[ \t]*([^\r\n]*)", re.I)
_REQUEST_LINE = re.compile(rb"\s*([A-Za-z-]{1,32})[ \t]")
_FIELD_NAME = re.compile(rb"[!#-'*+.0-9A-Z^-z|~-]+")
_CHUNK_SIZE = re.compile(rb"([0-9A-Fa-f]{1,15})[ \t]*(?:;[^\r\n]*)?\r?\n")
_TRAILERS = re.compile(rb"(?:[\w-]+:[^\n]*\n)*\s*")
_CODING_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_ORIGINAL = b"X-Archive-Orig-"


def parse_fields(lines: bytes) -> Headers:
    """Unfolds lines, and drops HTTP/2 pseudo-headers and whatever else is no field."""
    fields: list[Field] = []
    for line in lines.splitlines():
        name, colon, value = line.partition(b":")
        if line.startswith((b" ", b"\t")) and fields:
            fields[-1] = (fields[-1][0], (fields[-1][1] + b" " + line.strip()).strip())
        elif colon and _FIELD_NAME.fullmatch(name := name.rstrip()):
            fields.append((name, value.strip(b" \t")))
    return Headers(tuple(fields))


def read_range(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    while start < end:
        file.seek(start)
        if not (chunk := file.read(min(_CHUNK, end - start))):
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
    def find(cls, block: IO[bytes], start: int, headers: Headers) -> Payload:
        """Writers leave `Transfer-Encoding: chunked` over plain bodies, so the bytes decide."""
        end = block.seek(0, io.SEEK_END)
        if "chunked" in ",".join(headers.get_all("transfer-encoding")).lower():
            size = 0
            try:
                for first, last in _chunk_spans(block, start, end):
                    size += last - first
                return cls(block, start, end, size, chunked=True)
            except EOFError:
                if size:
                    return cls(block, start, end, size, chunked=True, cut_short=True)
            except ValueError:
                pass
        return cls(block, start, end, end - start)

    def stored(self) -> Iterator[bytes]:
        return read_range(self.block, self.start, self.end)

    def chunks(self) -> Iterator[bytes]:
        if not self.chunked:
            yield from self.stored()
            return
        try:
            for first, last in _chunk_spans(self.block, self.start, self.end):
                yield from read_range(self.block, first, last)
        except EOFError:
            return


def _chunk_spans(block: IO[bytes], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Raises ValueError where the framing is not chunked, and EOFError where it stops early."""
    while True:
        block.seek(start)
        line = block.readline(limits.KIB)
        start += len(line)
        if not (found := _CHUNK_SIZE.fullmatch(line)):
            raise EOFError if start == end and not line.endswith(b"\n") else ValueError
        if not (size := int(found[1], 16)):
            if _TRAILERS.fullmatch(block.read(limits.HEADER_BYTES)):
                return
            raise ValueError
        yield start, min(start + size, end)
        block.seek(min(start + size, end))
        line = block.readline(2)
        start += size + len(line)
        if start >= end:
            raise EOFError
        if line not in (b"\r\n", b"\n"):
            raise ValueError


def _head_at(block: IO[bytes], start: int) -> tuple[bytes, int]:
    for size in (4 * limits.KIB, limits.HEADER_BYTES):
        block.seek(start)
        data = block.read(size)
        if blank := BLANK_LINE.search(data):
            return data[: blank.start()], start + blank.end()
        if len(data) < size:
            return data, start + len(data)
    return data, -1


def parse_response(block: IO[bytes]) -> tuple[Response, Payload] | None:
    """The final response of a block, past any 1xx ones. None if it has no status line."""
    start = 0
    parsed = None
    for _ in range(limits.NESTING):
        head, start = _head_at(block, start)
        if not (found := _STATUS_LINE.match(head)):
            break
        if start < 0:
            raise LimitExceeded(f"HTTP headers longer than {limits.HEADER_BYTES:,} bytes")
        response = Response(int(found[1]), found[2].strip(), parse_fields(head[found.end() :]))
        parsed = response, Payload.find(block, start, response.headers)
        if response.status >= 200 or response.status == 101:
            break
    return parsed


def parse_request(file: IO[bytes], start: int, end: int, url: str) -> Request | None:
    """A body past the limit is left out."""
    whole = end - start <= limits.PARSED_BYTES
    block = io.BytesIO(b"".join(read_range(file, start, end if whole else start + _CHUNK)))
    head, start = _head_at(block, 0)
    if start < 0 or not (found := _REQUEST_LINE.match(head)):
        return None
    headers = parse_fields(head[found.end() :].partition(b"\n")[2])
    body = b"".join(Payload.find(block, start, headers).chunks()) if whole else b""
    return Request(found[1].decode().upper(), url, headers, body)


def bare_response(block: IO[bytes], content_type: str | None) -> tuple[Response, Payload]:
    """For a block that is all body: a resource record, or an HTTP/0.9 reply."""
    headers = Headers.of([("Content-Type", content_type)] if content_type else [])
    return Response(200, b"OK", headers), Payload.find(block, 0, headers)


def expects_body(method: str, status: int) -> bool:
    return method != "HEAD" and status >= 200 and status not in (204, 304)


def lacks_bytes(response: Response, payload: Payload) -> bool:
    """Whether the body stops before its own framing says; wget does not mark such records."""
    is_short = is_short_of_its_length(response, payload.size)
    return payload.cut_short or (is_short and not _falsely_encoded(response, payload))


def is_short_of_its_length(response: Response, size: int) -> bool:
    # Browsers do not read the body of a redirect, and nobody misses it.
    return size < (response.content_length or 0) and response.status not in REDIRECT_STATUSES


def without_false_coding(response: Response, payload: Payload) -> Response:
    """Tools that record inside a browser get decoded bodies, and some keep Content-Encoding."""
    if not _falsely_encoded(response, payload):
        return response
    return replace(response, headers=_set_aside(response.headers, "content-encoding"))


def with_true_length(response: Response, size: int) -> Response:
    declared = response.headers.get_all("content-length")
    if all(value == str(size) for value in declared):
        return response
    headers = _set_aside(response.headers, "content-length")
    return replace(response, headers=headers.replacing("Content-Length", str(size)))


def _falsely_encoded(response: Response, payload: Payload) -> bool:
    coding = (response.headers.get("content-encoding") or "").rpartition(",")[2].strip().lower()
    if not coding or response.status == 206 or not payload.size:
        return False
    if magic := _CODING_MAGIC.get(coding):
        return not magic.startswith(next(payload.chunks())[: len(magic)])
    if coding not in ("br", "deflate"):
        return False
    # These two have no signature. The decoder hands back unchanged what is not encoded.
    head = next(payload.chunks())
    try:
        return next(decode_chunks([head], coding), b"") == head
    except DecodeError:
        return False


def _set_aside(headers: Headers, name: str) -> Headers:
    unwanted = name.encode()
    return Headers(
        tuple(
            (_ORIGINAL + key if key.lower() == unwanted else key, value) for key, value in headers
        )
    )
