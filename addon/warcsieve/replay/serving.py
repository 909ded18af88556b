"""Turns a capture into the answer to one request: its range, its coding and its framing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from email.utils import format_datetime
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.errors import LimitExceeded
from warcsieve.http.messages import Headers, Request, Response, set_aside_name
from warcsieve.media import DecodeError, decode_chunks
from warcsieve.replay.answers import Answer

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_RANGE = re.compile(r"\s*bytes\s*=\s*(\d{0,30})\s*-\s*(\d{0,30})\s*", re.I | re.A)
_ZERO_WEIGHT = re.compile(r"\s*q\s*=\s*0(\.0*)?\s*", re.I)
_CODINGS = frozenset({"gzip", "deflate", "br", "zstd"})
# A body is decoded twice, first for its length, and the proxy waits meanwhile.
_DECODED_AT_MOST = 128 * limits.MIB
_NOT_REPLAYED = (
    *("connection", "keep-alive", "proxy-connection", "trailer", "transfer-encoding", "upgrade"),
    set_aside_name(b"transfer-encoding").decode(),
    *("content-length", "content-range", "accept-ranges"),
    # These would outlive the replay, and send the browser around the proxy.
    *("alt-svc", "strict-transport-security", "public-key-pins", "expect-ct"),
)


@dataclass(frozen=True, slots=True)
class _Body:
    size: int | None
    missing: list[tuple[int, int | None]]
    read: Callable[[int], Iterator[bytes]]

    def held_from(self, first: int, last: int) -> int:
        """How many of these bytes can be read before the first missing one."""
        gaps = [start for start, end in self.missing if end is None or end >= first]
        return max(0, min([last + 1, *gaps]) - first)


def answer_from(archive: Archive, capture: Capture, request: Request) -> Answer | None:
    """None if the capture cannot answer this request, since bytes that it needs are missing."""
    stored = archive.response(capture)
    if stored.status < 200:
        return None
    head = Response(stored.status, stored.reason, _replayed_headers(stored.headers, capture))
    if capture.status == 204:
        return Answer(head, iter(()), capture)
    if capture.method == "HEAD":
        length = stored.content_length
        return Answer(head if length is None else _sized(head, length), iter(()), capture)
    if capture.truncated and capture.status != 206:
        # A length that is never reached tells every client that the transfer broke.
        declared = stored.headers.original("content-length") or ""
        known = int(declared) if re.fullmatch(r"[0-9]{1,18}", declared) else 0
        length = max(known, stored.content_length or 0, capture.size + 1)
        return _answer(_sized(head, length), archive.raw_body(capture), capture, request)
    whole = archive.whole(capture)
    body = _Body(whole.size, whole.missing, whole.chunks)
    coding = capture.content_encoding
    if coding and whole.complete and not _accepts(request, coding):
        head, body = _decoded(head, body, coding)
    if capture.status in (200, 206) and capture.method == "GET":
        head = replace(head, headers=head.headers.replacing("Accept-Ranges", "bytes"))
        if (wanted := _wanted_range(request, head)) and body.size != 0:
            return _part(head, body, wanted, capture, request)
    if body.size is None or (body.missing and request.method != "HEAD"):
        return None
    if capture.status == 206:
        head = replace(head, status=200, reason=b"OK")
    return _answer(_sized(head, body.size), body.read(0), capture, request)


def _answer(head: Response, chunks: Iterator[bytes], capture: Capture, request: Request) -> Answer:
    return Answer(head, iter(()) if request.method == "HEAD" else chunks, capture)


def _sized(head: Response, length: int) -> Response:
    return replace(head, headers=head.headers.replacing("Content-Length", str(length)))


def _replayed_headers(stored: Headers, capture: Capture) -> Headers:
    kept = [
        (name, value)
        for name, value in stored.without(*_NOT_REPLAYED)
        if not (name.lower().startswith(b"set-cookie") and _is_redacted(value))
    ]
    when = format_datetime(dates.moment_of(capture.captured_at), usegmt=True)
    return Headers(tuple(kept)).replacing("Memento-Datetime", when)


def _is_redacted(cookie: bytes) -> bool:
    return cookie.partition(b";")[0].strip().endswith(REDACTED.encode())


def _accepts(request: Request, content_encoding: str) -> bool:
    offered = {}
    for item in ",".join(request.headers.get_all("accept-encoding")).lower().split(","):
        name, _, weight = item.partition(";")
        offered[name.strip()] = not _ZERO_WEIGHT.fullmatch(weight)
    used = {name.strip().removeprefix("x-") for name in content_encoding.lower().split(",")}
    return all(offered.get(name, offered.get("*", False)) for name in used & _CODINGS)


def _decoded(head: Response, body: _Body, coding: str) -> tuple[Response, _Body]:
    """For a client that did not offer the stored coding. What will not decode goes as it is."""
    try:
        size = sum(map(len, decode_chunks(body.read(0), coding, _DECODED_AT_MOST)))
    except (DecodeError, LimitExceeded):
        return head, body

    def read(start: int) -> Iterator[bytes]:
        return _slice(decode_chunks(body.read(0), coding), start, size - start)

    return replace(head, headers=head.headers.without("content-encoding")), _Body(size, [], read)


def _wanted_range(request: Request, head: Response) -> tuple[int | None, int | None] | None:
    """One well-formed range. HTTP lets a server answer anything else with the whole body."""
    found = _RANGE.fullmatch(request.headers.get("range") or "")
    if request.method != "GET" or not found or not any(found.groups()):
        return None
    if (condition := request.headers.get("if-range")) is not None:
        validators = (head.headers.get("etag"), head.headers.get("last-modified"))
        if condition.startswith("W/") or condition not in validators:
            return None
    first, last = (int(number) if number else None for number in found.groups())
    return None if first is not None and last is not None and last < first else (first, last)


def _part(
    head: Response,
    body: _Body,
    wanted: tuple[int | None, int | None],
    capture: Capture,
    request: Request,
) -> Answer | None:
    first, last = wanted
    if first is None:
        if body.size is None:
            return None
        first, last = max(0, body.size - (last or 0)), None
    if body.size is not None and first >= body.size:
        headers = Headers.of([("Content-Range", f"bytes */{body.size}"), ("Content-Length", "0")])
        return Answer(Response(416, b"Range Not Satisfiable", headers), iter(()), capture)
    end_of_file = limits.UNSIZED_BODY_BYTES + first if body.size is None else body.size - 1
    if not (
        length := body.held_from(first, end_of_file if last is None else min(last, end_of_file))
    ):
        return None
    content_range = f"bytes {first}-{first + length - 1}/{body.size or '*'}"
    head = Response(206, b"Partial Content", head.headers.replacing("Content-Range", content_range))
    return _answer(_sized(head, length), _slice(body.read(first), 0, length), capture, request)


def _slice(chunks: Iterable[bytes], skip: int, length: int) -> Iterator[bytes]:
    for chunk in chunks:
        piece = chunk[skip : skip + length]
        yield piece
        skip, length = max(0, skip - len(chunk)), length - len(piece)
        if not length:
            return
