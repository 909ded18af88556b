"""Reads a record of our own WARC files by its offset, and checks it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.errors import ArchiveError
from warcsieve.limits import MIB
from warcsieve.warc import files
from warcsieve.warc.digests import digest_of
from warcsieve.warc.gzip_members import MemberReader
from warcsieve.warc.http_heads import HEAD_END
from warcsieve.warc.records import RECORD_END, Damaged, Record, parse_header

if TYPE_CHECKING:
    from collections.abc import Buffer

HEADER_LIMIT = 64 * MIB


class OwnRecord(Record):
    """A record that fills one gzip member. Its HTTP head is read, and its payload comes next."""

    def __init__(self, descriptor: int, offset: int) -> None:
        self._member = MemberReader(descriptor, offset)
        self._header = self._member.read_through(HEAD_END, HEADER_LIMIT)
        if not self._header.startswith(b"WARC/1."):
            raise Damaged("it is not a WARC record")
        super().__init__(parse_header(self._header), offset)
        self.head = b""
        if self.size and (self.get("content-type") or "").startswith("application/http"):
            self.head = self._member.read_through(HEAD_END, HEADER_LIMIT)
        self.payload_size = self._unread = self.size - len(self.head)

    @property
    def end(self) -> int:
        """The offset of the next record, once this one has been read to its end."""
        return self._member.end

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
        return self.end

    def check_block_digest(self) -> None:
        declared = self.get("warc-block-digest")
        if declared and declared != digest_of(chain([self.head], self.payload())):
            raise Damaged("its content does not match its block digest")

    def check_digests(self) -> None:
        """Lets warcio read the whole record, so that a fault in `payload` cannot hide one."""
        from warcio.recordloader import ArcWarcRecordLoader

        if self.type == "revisit":  # warcio checks no digest of these.
            self.check_block_digest()
            return
        file = io.BufferedReader(_PiecesAsFile(chain([self._header, self.head], self.payload())))
        try:
            loader = ArcWarcRecordLoader(verify_http=False)
            loaded = loader.parse_record_stream(file, known_format="warc", check_digests=True)
            while loaded.raw_stream.read(MIB):
                pass
        except Damaged:
            raise
        except Exception as error:  # warcio lets all kinds out for a malformed record.
            raise Damaged(f"it cannot be parsed: {error}") from None
        if loaded.digest_checker.problems:
            raise Damaged(", ".join(loaded.digest_checker.problems))

    def _read_end(self) -> None:
        rest = b""
        while len(rest) <= len(RECORD_END) and (more := self._member.read()):
            rest += more
        if self._unread or rest not in (RECORD_END, b""):
            raise Damaged("its Content-Length is wrong")


@contextmanager
def open_record(path: Path, offset: int) -> Iterator[OwnRecord]:
    """Raises ArchiveError for a missing file or damage, also while the payload is read."""
    with files.reading(path) as descriptor:
        try:
            yield OwnRecord(descriptor, offset)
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


class _PiecesAsFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: "Buffer") -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        target = memoryview(buffer)
        size = min(len(target), len(self._rest))
        target[:size], self._rest = self._rest[:size], self._rest[size:]
        self._position += size
        return size
