"""Reads the records of a whole WARC or ARC file, and finds the way back after damage.

warcio stops at the first fault. So the records are found here, and it parses their headers.
"""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.http.messages import header_text
from warcsieve.http.parser import END_OF_HEAD
from warcsieve.warc import files
from warcsieve.warc.digests import Digest
from warcsieve.warc.http_blocks import read_range, response_in
from warcsieve.warc.record_reader import OwnRecord
from warcsieve.warc.records import RECORD_END, Damage, Damaged, Quirk, Record, parse_header, uris_in
from warcsieve.warc.streams import FileStream

_BEST_DEFLATE_RATIO = 1032
_WARC_START = re.compile(rb"WARC/[01]\.\d\d?\r?\n(?=[A-Za-z][\w-]{0,64}:)")
_ARC_START = re.compile(
    rb"^([A-Za-z][\w+.-]{1,15}:[^\n]{1,8192}?) (\S{1,64}) (\d{12,17}) (\S*)[^\n]{0,4096}? "
    rb"(\d{1,18})\r?\n",
    re.M,
)
_LENGTH_SLACK = 16  # How far a writer's length may be off.
_ARC_BLOCK_END = re.compile(rb"(?=\n([A-Za-z]{2,15}:\S+ \S+ \d{12}|\Z))")
_WARC_BLOCK_END = re.compile(rb"(?=\r\n\r\n(WARC/[01]\.\d\d?\r?\n|\Z))")
_LINE_END = re.compile(rb"\n")
_TYPE = re.compile(r"[\w.+-]+", re.A)
_SECTOR_BYTES = 512
_IN_MEMORY = 4 * limits.MIB

type _Fields = list[tuple[str, str]]


class SpooledRecord(Record):
    """A record with a copy of its block, which is open only until the next record is read."""

    def __init__(self, fields: _Fields, offset: int, block: IO[bytes]) -> None:
        super().__init__(fields, offset)
        self.block = block

    def chunks(self) -> Iterator[bytes]:
        return read_range(self.block, 0, self.size)


@dataclass(frozen=True, slots=True)
class Syntax:
    start: re.Pattern[bytes]
    trailer: bytes
    read_fields: Callable[[FileStream], _Fields]
    block_end: re.Pattern[bytes]
    block_end_bytes: int  # enough to see it


def _warc_fields(stream: FileStream) -> _Fields:
    if head := stream.read_through(END_OF_HEAD, limits.HEADER_BYTES):
        # warcio takes a line of spaces for the header's end, and a lone CR for no line's end.
        fields = parse_header(b"\n".join(line for line in head.splitlines() if line.strip()))
        if not _runs_into_next(head, fields):
            return fields
    raise Damaged("a record's header is cut short")


def _runs_into_next(head: bytes, fields: _Fields) -> bool:
    if not (found := _WARC_START.search(head, 1)):
        return False
    # A URL may end in "/WARC/1.0", but then no field comes twice.
    repeats = any(len(uris_in(fields, name)) > 1 for name in ("warc-type", "warc-target-uri"))
    return repeats or not head.endswith(b"/", 0, found.start())


def _arc_fields(stream: FileStream) -> _Fields:
    line = stream.read_through(_LINE_END, limits.HEADER_BYTES) or b""
    if not (found := _ARC_START.match(line)):
        raise Damaged("a record's header is cut short")
    url, address, date, content_type, length = map(header_text, found.groups())
    return [
        ("WARC-Type", "warcinfo" if url.startswith("filedesc:") else "response"),
        ("WARC-Target-URI", url),
        ("WARC-IP-Address", address),
        ("WARC-Date", date[:14]),
        ("Content-Type", content_type),
        ("Content-Length", length),
    ]


WARC = Syntax(_WARC_START, RECORD_END, _warc_fields, _WARC_BLOCK_END, 32)
ARC = Syntax(_ARC_START, b"\n", _arc_fields, _ARC_BLOCK_END, 200)


class SalvageReader:
    """Gives each sound record, and one `Damage` for each damaged stretch.

    Only the blocks of the `wanted` types are kept, in `scratch`, and checked; the others are left
    empty. It stops once the stream has given `limit` bytes.
    """

    def __init__(
        self,
        name: str,
        stream: FileStream,
        syntax: Syntax,
        file_size: int,
        limit: int,
        wanted: Collection[str] = (),
        scratch: Path | None = None,
    ) -> None:
        self._name = name
        self._stream = stream
        self._syntax = syntax
        self._wanted = wanted
        self._scratch = str(scratch) if scratch else None
        self._expansion_limit = limit
        self._file_size = file_size
        self._reread_budget = limits.PARSED_BYTES + 16 * file_size

    def __iter__(self) -> Iterator[SpooledRecord | Damage]:
        last: SpooledRecord | Damage | None = None
        try:
            for item in self._items():
                # One wound has several symptoms; damage that names a new URL is another wound.
                echo = isinstance(item, Damage) and type(last) is Damage and not item.url
                if not echo:
                    yield item
                last = item
        except LimitExceeded as error:
            yield Damage(
                self._name, self._stream.offset, f"{error}; the rest of the file is not read"
            )

    def _items(self) -> Iterator[SpooledRecord | Damage]:
        stream = self._stream
        while True:
            offset = stream.offset
            junk = self._skip_to_record()
            self._check_expansion()
            if junk and not stream.gap:
                yield Damage(self._name, offset, "data that is no record")
            if stream.peek(1):
                yield from self._record()
            elif gap := stream.gap:
                yield Damage(self._name, gap.offset, gap.problem)
                stream.cross_gap()
            else:
                return

    def _record(self) -> Iterator[SpooledRecord | Damage]:
        stream = self._stream
        offset, mark = stream.offset, stream.bookmark()
        url = None
        with SpooledTemporaryFile(_IN_MEMORY, dir=self._scratch) as block:
            try:
                fields = self._syntax.read_fields(stream)
                url = next(iter(uris_in(fields, "warc-target-uri")), None)
                record = SpooledRecord(fields, offset, block)
                self._check_header(record)
                damage = self._read_block(record, mark.position)
            except Damaged as error:
                gap = stream.gap
                yield Damage(self._name, offset, gap.problem if gap else str(error), url)
                # A cut record's length reaches into the good ones after it. Going back is
                # rationed, since a file of false headers would take quadratic time.
                if self._reread_budget > 0:
                    self._reread_budget -= stream.position - mark.position
                    stream.go_back(mark)
                    stream.read_through(_LINE_END, limits.HEADER_BYTES)
                return
            yield record
            if damage:
                yield damage

    def _skip_to_record(self) -> bool:
        return self._stream.skip_to(self._syntax.start, self._expansion_limit)

    def _check_header(self, record: Record) -> None:
        if not _TYPE.fullmatch(record.type):
            raise Damaged("a record has no valid type or length")
        if record.size > self._file_size * (_BEST_DEFLATE_RATIO if self._stream.gzipped else 1):
            raise Damaged("a record is longer than its file")
        self._check_expansion(record.size)

    def _check_expansion(self, more: int = 0) -> None:
        if self._stream.position + more > self._expansion_limit:
            raise LimitExceeded(f"it expands to more than {self._expansion_limit:,} bytes")

    def _read_block(self, record: SpooledRecord, start: int) -> Damage | None:
        """Reads up to the next record. Raises if this one is lost; returns any lesser damage."""
        stream = self._stream
        if self._syntax is ARC and record.type == "warcinfo":
            # Writers disagree on what the length of an ARC's version block counts.
            self._skip_to_record()
            return None
        wanted = record.type in self._wanted
        declared, block_start = record.size, stream.position
        self._copy(record, max(0, declared - _LENGTH_SLACK))
        record.size = self._true_size(record, stream.position - block_start)
        end = block_start + record.size
        self._copy(record, end - stream.position)
        if stream.position < end:
            raise Damaged("the file ends in the middle of a record")
        closed = stream.peek(len(self._syntax.trailer)) == self._syntax.trailer
        offset = stream.offset
        junk = self._skip_to_record()
        checks = _digest_checks(record) if wanted else []
        proven = checks == [True] and record.get("warc-block-digest")
        if (gap := stream.gap) and start <= gap.position < end:
            if not (gap.cut_short and proven):
                raise Damaged(gap.problem)
        elif junk and not (proven or (closed and all(checks))):
            raise Damaged("a record does not end where its length says")
        # Under a good gzip checksum, one odd digest is the writer's own mistake.
        faults = checks.count(False)
        if faults > 1 or (faults and not stream.is_checked(end)):
            if not any(checks):
                raise Damaged("a record does not match its digest")
            problem = "a record's HTTP headers do not match its digest; its body does, and is kept"
            return Damage(self._name, record.offset, problem, record.uri("warc-target-uri"))
        if junk and not stream.gap:
            return Damage(self._name, offset, "data that is no record")
        if record.size != declared:
            problem = f"a record says {declared:,} bytes and has {record.size:,}; it is read whole"
            return Quirk(self._name, record.offset, problem, record.uri("warc-target-uri"))
        return None

    def _copy(self, record: SpooledRecord, size: int) -> None:
        for chunk in self._stream.chunks(size):
            if record.type in self._wanted:
                record.block.write(chunk)

    def _true_size(self, record: SpooledRecord, copied: int) -> int:
        """The declared size, unless the next record starts a few bytes from where that says."""
        declared, rest = record.size, record.size - copied
        if rest > _LENGTH_SLACK:
            return declared
        ahead = self._stream.peek(rest + _LENGTH_SLACK + self._syntax.block_end_bytes)
        ends = [found.start() for found in self._syntax.block_end.finditer(ahead)]
        ends = [end for end in ends if end <= rest + _LENGTH_SLACK]
        if not ends or rest in ends:
            return declared
        end = min(ends, key=lambda each: abs(each - rest))
        if record.type not in self._wanted:
            return copied + end
        keeps, moves = (_evidence(record, copied, ahead[:each]) for each in (rest, end))
        if len(ahead) < rest:  # Without proof, this is a file that was cut short.
            return copied + end if moves > 0 else declared
        disputed = ahead[min(rest, end) : max(rest, end)]
        if self._syntax is ARC and moves == keeps and not disputed.strip():
            return declared  # Its writers differ in the line breaks between records.
        return copied + end if moves >= max(keeps, 0) else declared


def _evidence(record: SpooledRecord, copied: int, tail: bytes) -> int:
    """How well the block fits its headers with this tail. Below 0, a digest rules it out."""
    declared, record.size = record.size, copied + len(tail)
    try:
        record.block.write(tail)
        if checks := _digest_checks(record):
            return 2 if any(checks) else -1
        message = response_in(record.block) if record.type == "response" else None
        return int(bool(message and message[0].content_length == message[1].size))
    except LimitExceeded:
        return 0
    finally:
        record.size = declared
        record.block.seek(copied)
        record.block.truncate()


def _digest_checks(record: SpooledRecord) -> list[bool]:
    """Whether the block matches its digest and, failing that, whether the payload does."""
    if record.type == "revisit":
        # Wget and Webrecorder give a revisit the digest of a block that they did not write.
        return []
    checks = []
    if block_digest := record.digest("warc-block-digest"):
        if block_digest.matches(record.chunks()):
            return [True]
        checks.append(False)
    partial = record.get("warc-segment-number") or record.get("warc-truncated")
    if (digest := record.digest()) and not partial and record.type != "request":
        checks.append(_payload_matches(record, digest))
    return checks


def _payload_matches(record: SpooledRecord, digest: Digest) -> bool:
    try:
        message = response_in(record.block) if record.type == "response" else None
    except LimitExceeded:
        return False
    if not message:
        return digest.matches(record.chunks())
    # Wget and old warcprox hash the chunk framing too.
    return digest.matches(message[1].chunks()) or digest.matches(message[1].stored())


def own_records(
    descriptor: int, name: str, start: int, stop: int, check: Callable[[OwnRecord], None]
) -> Iterator[OwnRecord | Damage]:
    """Reads one of our files from record to record, and salvages where that fails.

    `check` may read a record's payload, and raises Damaged to reject it. Nothing is written.
    """
    offset = start
    while offset < stop:
        try:
            record = OwnRecord(descriptor, offset)
            check(record)
            end = record.skip()
        except Damaged as damage:
            end = _next_own_record(descriptor, name, offset + 1, stop)
            yield Damage(name, offset, f"a damaged record, {end - offset:,} bytes: {damage}")
        else:
            yield record
        offset = end


def _next_own_record(descriptor: int, name: str, start: int, stop: int) -> int:
    """The file's mark tells its own records from those inside a payload."""
    own_id = f"urn:uuid:{files.mark_of(name)}-"
    stream = FileStream(partial(_read_past_errors, descriptor, stop), gzipped=True, offset=start)
    for item in SalvageReader(name, stream, WARC, stop, limit=sys.maxsize):
        if isinstance(item, Record) and (item.uri("warc-record-id") or "").startswith(own_id):
            return item.offset
    return stop


def _read_past_errors(descriptor: int, stop: int, offset: int, size: int) -> bytes:
    """What the disk cannot read counts as zeros, so that the records after it are found."""
    size = max(0, min(size, stop - offset))
    try:
        return os.pread(descriptor, size, offset)
    except OSError:
        return bytes(min(size, _SECTOR_BYTES))
