"""Reads the records of a WARC or ARC file, and finds its way back after damage.

warcio stops at the first fault and re-encodes header bytes, so the framing is read here.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from warcsieve import dates, limits, urls
from warcsieve.errors import LimitExceeded
from warcsieve.http.messages import Headers
from warcsieve.importing.blocks import BLANK_LINE, parse_fields, parse_response, read_range
from warcsieve.importing.digests import Digest
from warcsieve.importing.streams import Stream

_BEST_DEFLATE_RATIO = 1032
_WARC_START = re.compile(rb"WARC/[01]\.\d\d?\r?\n(?=[A-Za-z][\w-]{0,64}:)")
_ARC_START = re.compile(
    rb"^([A-Za-z][\w+.-]{1,15}:[^\n]{1,8192}?) (\S{1,64}) (\d{12,17}) (\S*)[^\n]{0,4096}? "
    rb"(\d{1,18})\r?\n",
    re.M,
)
_LINE_END = re.compile(rb"\n")
_LENGTH = re.compile(r"[0-9]{1,18}")
_TYPE = re.compile(r"[\w.+-]+", re.A)
_IN_MEMORY = 4 * limits.MIB


class _Unreadable(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Record:
    """A record in WARC's terms. Its block is open only until the next record is read."""

    fields: Headers
    block: IO[bytes]
    size: int
    offset: int

    @property
    def type(self) -> str:
        return (self.fields.get("warc-type") or "").lower()

    def uri(self, name: str) -> str | None:
        # Wget 1.19 brackets target URIs as if they were record IDs.
        return (self.fields.get(name) or "").removeprefix("<").removesuffix(">").strip() or None

    def url(self, name: str = "warc-target-uri") -> str | None:
        try:
            return urls.normalize(self.uri(name) or "")
        except urls.BadUrl:
            return None

    def date(self, name: str = "warc-date") -> str | None:
        try:
            return dates.parse_date(self.fields.get(name) or "")
        except ValueError:
            return None

    @property
    def concurrent_to(self) -> list[str]:
        return [value.strip("<> ") for value in self.fields.get_all("warc-concurrent-to")]

    @property
    def payload_digest(self) -> Digest | None:
        return Digest.parse(self.fields.get("warc-payload-digest"))


@dataclass(frozen=True, slots=True)
class Fault:
    offset: int
    problem: str
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Syntax:
    start: re.Pattern[bytes]
    trailer: bytes
    read_fields: Callable[[Stream], Headers]


def _warc_fields(stream: Stream) -> Headers:
    head = stream.read_through(BLANK_LINE, limits.HEADER_BYTES)
    fields = parse_fields(head or b"")
    if head is None or _runs_into_next(head, fields):
        raise _Unreadable("a record's header is cut short")
    return fields


def _runs_into_next(head: bytes, fields: Headers) -> bool:
    if not (found := _WARC_START.search(head, 1)):
        return False
    # A URL may end in "/WARC/1.0", but then no field comes twice.
    repeats = any(len(fields.get_all(name)) > 1 for name in ("warc-type", "warc-target-uri"))
    return repeats or not head.endswith(b"/", 0, found.start())


def _arc_fields(stream: Stream) -> Headers:
    line = stream.read_through(_LINE_END, limits.HEADER_BYTES) or b""
    if not (found := _ARC_START.match(line)):
        raise _Unreadable("a record's header is cut short")
    url, address, date, content_type, length = found.groups()
    names = (b"WARC-Target-URI", b"WARC-IP-Address", b"WARC-Date", b"Content-Type")
    kind = b"warcinfo" if url.startswith(b"filedesc:") else b"response"
    values = (url, address, date[:14], content_type)
    named = zip(names, values, strict=True)
    return Headers(((b"WARC-Type", kind), (b"Content-Length", length), *named))


WARC = Syntax(_WARC_START, b"\r\n\r\n", _warc_fields)
ARC = Syntax(_ARC_START, b"\n", _arc_fields)


class RecordReader:
    """Gives each sound record, and one fault for each damaged stretch.

    Only the blocks of the `wanted` types are kept and checked; the others are left empty.
    It stops once the stream has given `limit` bytes.
    """

    def __init__(
        self,
        stream: Stream,
        syntax: Syntax,
        file_size: int,
        limit: int,
        wanted: Collection[str],
        scratch: Path,
    ) -> None:
        self._stream = stream
        self._syntax = syntax
        self._wanted = wanted
        self._scratch = str(scratch)
        self._expansion_limit = limit
        self._file_size = file_size
        self._reread_budget = limits.PARSED_BYTES + 16 * file_size

    def __iter__(self) -> Iterator[Record | Fault]:
        last: Record | Fault | None = None
        try:
            for item in self._items():
                # One wound has several symptoms; a fault that names a new URL is another wound.
                echo = isinstance(item, Fault) and isinstance(last, Fault) and not item.url
                if not echo:
                    yield item
                last = item
        except LimitExceeded as error:
            yield Fault(self._stream.offset, f"{error}; the rest of the file is not read")

    def _items(self) -> Iterator[Record | Fault]:
        stream = self._stream
        while True:
            offset = stream.offset
            junk = self._skip_to_record()
            self._check_expansion()
            if junk and not stream.gap:
                yield Fault(offset, "data that is no record")
            if stream.peek(1):
                yield from self._record()
            elif gap := stream.gap:
                yield Fault(gap.offset, gap.problem)
                stream.cross_gap()
            else:
                return

    def _record(self) -> Iterator[Record | Fault]:
        stream = self._stream
        offset, mark = stream.offset, stream.mark()
        url = None
        with SpooledTemporaryFile(_IN_MEMORY, dir=self._scratch) as block:
            try:
                fields = self._syntax.read_fields(stream)
                url = fields.get("warc-target-uri")
                record = Record(fields, block, self._length(fields), offset)
                fault = self._read_block(record, mark.position)
            except _Unreadable as error:
                gap = stream.gap
                yield Fault(offset, gap.problem if gap else str(error), url and url.strip("<>"))
                # A cut record's length reaches into the good ones after it. Going back is
                # rationed, since a file of false headers would take quadratic time.
                if self._reread_budget > 0:
                    self._reread_budget -= stream.position - mark.position
                    stream.go_back(mark)
                    stream.read_through(_LINE_END, limits.HEADER_BYTES)
                return
            yield record
            if fault:
                yield fault

    def _skip_to_record(self) -> bool:
        return self._stream.skip_to(self._syntax.start, self._expansion_limit)

    def _length(self, fields: Headers) -> int:
        length = fields.get("content-length") or ""
        if not _LENGTH.fullmatch(length) or not _TYPE.fullmatch(fields.get("warc-type") or ""):
            raise _Unreadable("a record has no valid type or length")
        if int(length) > self._file_size * (_BEST_DEFLATE_RATIO if self._stream.gzipped else 1):
            raise _Unreadable("a record is longer than its file")
        self._check_expansion(int(length))
        return int(length)

    def _check_expansion(self, more: int = 0) -> None:
        if self._stream.position + more > self._expansion_limit:
            raise LimitExceeded(f"it expands to more than {self._expansion_limit:,} bytes")

    def _read_block(self, record: Record, start: int) -> Fault | None:
        """Reads up to the next record. Raises if this one is lost; returns any lesser fault."""
        stream = self._stream
        if self._syntax is ARC and record.type == "warcinfo":
            # Writers disagree on what the length of an ARC's version block counts.
            self._skip_to_record()
            return None
        wanted = record.type in self._wanted
        end = stream.position + record.size
        for chunk in stream.chunks(record.size):
            if wanted:
                record.block.write(chunk)
        if stream.position < end:
            raise _Unreadable("the file ends in the middle of a record")
        closed = stream.peek(len(self._syntax.trailer)) == self._syntax.trailer
        offset = stream.offset
        junk = self._skip_to_record()
        checks = _digest_checks(record) if wanted else []
        proven = checks == [True] and record.fields.get("warc-block-digest")
        if (gap := stream.gap) and start <= gap.position < end:
            if not (gap.cut_short and proven):
                raise _Unreadable(gap.problem)
        elif junk and not (proven or (closed and all(checks))):
            raise _Unreadable("a record does not end where its length says")
        # Under a good gzip checksum, one odd digest is the writer's own mistake.
        if checks.count(False) > (stream.checked >= end):
            if not any(checks):
                raise _Unreadable("a record does not match its digest")
            problem = "a record's HTTP headers do not match its digest; its body does, and is kept"
            return Fault(record.offset, problem, record.uri("warc-target-uri"))
        return Fault(offset, "data that is no record") if junk and not stream.gap else None


def _digest_checks(record: Record) -> list[bool]:
    """Whether the block matches its digest and, failing that, whether the payload does."""
    if record.type == "revisit":
        # Wget and Webrecorder give a revisit the digest of a block that they did not write.
        return []
    checks = []
    if block_digest := Digest.parse(record.fields.get("warc-block-digest")):
        if block_digest.matches(read_range(record.block, 0, record.size)):
            return [True]
        checks.append(False)
    partial = record.fields.get("warc-segment-number") or record.fields.get("warc-truncated")
    if (digest := record.payload_digest) and not partial and record.type != "request":
        checks.append(_payload_matches(record, digest))
    return checks


def _payload_matches(record: Record, digest: Digest) -> bool:
    try:
        message = parse_response(record.block) if record.type == "response" else None
    except LimitExceeded:
        return False
    if not message:
        return digest.matches(read_range(record.block, 0, record.size))
    # Wget and old warcprox hash the chunk framing too.
    return digest.matches(message[1].chunks()) or digest.matches(message[1].stored())
