"""Reads the records of our own WARC files: one by its offset, or all of them, past any damage."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from warcsieve.archive.model import Problem
from warcsieve.errors import ArchiveError
from warcsieve.limits import MIB
from warcsieve.warc import files
from warcsieve.warc.digests import digest_of
from warcsieve.warc.gzip_members import MAGIC, Damaged, MemberReader
from warcsieve.warc.http_heads import HEAD_END

_HEADER_LIMIT = 64 * MIB
_SEARCH_BYTES = MIB


def parse_fields(text: bytes) -> dict[str, str]:
    pairs = (line.partition(": ") for line in text.decode(errors="replace").split("\r\n"))
    return {name: value for name, colon, value in pairs if colon}


class Record:
    """A record whose WARC header and HTTP head are read, and whose payload comes next."""

    def __init__(self, descriptor: int, offset: int) -> None:
        self.offset = offset
        self._member = MemberReader(descriptor, offset)
        self.header = header = self._member.read_through(HEAD_END, _HEADER_LIMIT)
        self.fields = parse_fields(header)
        length = self.fields.get("Content-Length", "")
        if not header.startswith(b"WARC/1.") or not length.isdecimal() or len(length) > 18:
            raise Damaged("it is not a WARC record")
        self.type = self.fields.get("WARC-Type")
        self.head = b""
        if int(length) and self.fields.get("Content-Type", "").startswith("application/http"):
            self.head = self._member.read_through(HEAD_END, _HEADER_LIMIT)
        self.payload_size = self._unread = int(length) - len(self.head)

    def payload(self) -> Iterator[bytes]:
        """The last piece comes only once the checksum holds, so damage never passes as whole."""
        while self._unread > 0:
            if not (chunk := self._member.read(self._unread)):
                raise Damaged("it is shorter than its Content-Length")
            self._unread -= len(chunk)
            if not self._unread:
                self._read_end()
            yield chunk
        self._read_end()

    def skip(self) -> int:
        """Reads to the end, and gives the offset of the next record."""
        for _ in self.payload():
            pass
        return self._member.end

    def check_block_digest(self) -> None:
        declared = self.fields.get("WARC-Block-Digest")
        if declared and declared != digest_of(chain([self.head], self.payload())):
            raise Damaged("its content does not match its block digest")

    def _read_end(self) -> None:
        rest = b""
        while len(rest) <= len(HEAD_END) and (more := self._member.read()):
            rest += more
        if self._unread or rest not in (HEAD_END, b""):
            raise Damaged("its Content-Length is wrong")


@contextmanager
def open_record(path: Path, offset: int) -> Iterator[Record]:
    """Raises ArchiveError for a missing file or damage, also while the payload is read."""
    with files.reading(path) as descriptor:
        try:
            yield Record(descriptor, offset)
        except Damaged as damage:
            raise ArchiveError(
                f"the record at byte {offset} of {path} is damaged: {damage}; "
                "`warcsieve verify` lists all damage"
            ) from None


def read_payload(path: Path, offset: int, start: int = 0) -> Iterator[bytes]:
    """A payload as stored, from its byte `start`. It needs no index, so any thread may read it.

    The way to `start` can be long, so it gives empty pieces, at which a caller may pause or stop.
    """
    with open_record(path, offset) as record:
        for chunk in record.payload():
            yield chunk[start:]
            start = max(0, start - len(chunk))


def read_head_and_payload(path: Path, offset: int) -> Iterator[bytes]:
    """The HTTP head, and then the pieces of the payload."""
    with open_record(path, offset) as record:
        yield record.head
        yield from record.payload()


def is_sound(path: Path, offset: int) -> bool:
    """Whether a record can be read to its end, and has the right checksum."""
    try:
        with open_record(path, offset) as record:
            record.skip()
    except ArchiveError:
        return False
    return True


@dataclass(frozen=True, slots=True)
class Gap:
    """Bytes of a file that hold no sound record."""

    offset: int
    end: int
    reason: str

    def as_problem(self, file: str) -> Problem:
        size = self.end - self.offset
        return Problem(file, f"a damaged record, {size:,} bytes: {self.reason}", self.offset)


def walk(
    descriptor: int, name: str, start: int, stop: int, inspect: Callable[[Record], None]
) -> Iterator[tuple[Record, int] | Gap]:
    """Each sound record with its end, and each gap. `inspect` may read a record's payload."""
    offset = start
    while offset < stop:
        try:
            record = Record(descriptor, offset)
            inspect(record)
            end = record.skip()
        except Damaged as damage:
            end = _next_record(descriptor, files.mark_of(name), offset + 1, stop)
            yield Gap(offset, end, str(damage))
        else:
            yield record, end
        offset = end


def _next_record(descriptor: int, mark: str, start: int, stop: int) -> int:
    own_id = f"<urn:uuid:{mark}-"
    for base in range(start, stop, _SEARCH_BYTES):
        try:
            window = os.pread(descriptor, _SEARCH_BYTES + len(MAGIC) - 1, base)
        except OSError:
            continue
        found = window.find(MAGIC)
        while found >= 0 and base + found < stop:
            try:
                record = Record(descriptor, base + found)
                if record.fields.get("WARC-Record-ID", "").startswith(own_id):
                    return record.offset
            except Damaged:
                pass
            found = window.find(MAGIC, found + 1)
    return stop
