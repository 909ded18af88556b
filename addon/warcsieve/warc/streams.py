"""The bytes of a plain or gzipped file, as a stream that can go back and can cross damage.

It inflates with zlib, since the faster library that reads sound records cannot copy its state.
"""

from __future__ import annotations

import copy
import math
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO

from warcsieve.limits import KIB
from warcsieve.warc.gzip_members import MAGIC

_GZIP_WINDOW = 16 + zlib.MAX_WBITS
_CHUNK = 256 * KIB
_COMPRESSED_CHUNK = 32 * KIB
_LONGEST_MATCH = 16 * KIB
_LONGEST_END = 8

# Given an offset and a size.
type ReadAt = Callable[[int, int], bytes]


@dataclass(frozen=True, slots=True)
class Gap:
    """Compressed data that cannot be read. `position` is where its member's output began."""

    offset: int
    position: int
    problem: str
    cut_short: bool = False


def reader_of(file: IO[bytes]) -> ReadAt:
    def read_at(offset: int, size: int) -> bytes:
        file.seek(offset)
        return file.read(size)

    return read_at


def next_member(read_at: ReadAt, offset: int) -> int:
    """Where the next thing that looks like a gzip member starts, or else the end of the file."""
    while len(data := read_at(offset, _COMPRESSED_CHUNK)) >= len(MAGIC):
        if (found := data.find(MAGIC)) >= 0:
            return offset + found
        offset += len(data) - len(MAGIC) + 1
    return offset + len(data)


class _Feed:
    """Hands out a file piece by piece. An empty piece means the end of the file, or a gap."""

    def __init__(self, read_at: ReadAt, offset: int) -> None:
        self.read_at = read_at
        self.offset = offset
        self.gap: Gap | None = None

    def read(self) -> bytes:
        data = self.read_at(self.offset, _CHUNK)
        self.offset += len(data)
        return data

    def locate(self, unread: int) -> int:
        return self.offset - unread

    def vouches_for(self, position: int) -> bool:
        return False

    def clone(self) -> _Feed:
        return copy.copy(self)


class _GzipFeed(_Feed):
    def __init__(self, read_at: ReadAt, offset: int) -> None:
        super().__init__(read_at, offset)
        self._inflater = zlib.decompressobj(_GZIP_WINDOW)
        self._position = 0
        self._member_offset = offset
        self._member_position = 0
        self._in_member = False
        self._checked = 0  # The position at which the last member with a good checksum ended.
        # By a member's offset, for those that were read ahead. Clones share it.
        self._soundness: dict[int, bool] = {}

    def vouches_for(self, position: int) -> bool:
        """In a file that is gzipped as a whole, the checksum is far ahead."""
        if self._checked >= position or not self._in_member:
            return self._checked >= position
        if self._member_offset not in self._soundness:
            scout = copy.copy(self)
            scout._inflater = self._inflater.copy()
            while scout._in_member and scout._member_offset == self._member_offset:
                scout.read()
            self._soundness[self._member_offset] = scout._checked >= position
        return self._soundness[self._member_offset]

    def read(self) -> bytes:
        while not self.gap:
            data = self.read_at(self.offset, _COMPRESSED_CHUNK)
            if not self._in_member:
                if not data:
                    break
                self._inflater = zlib.decompressobj(_GZIP_WINDOW)
                self._member_offset, self._member_position = self.offset, self._position
                self._in_member = True
            if output := self._inflate(data):
                self._position += len(output)
                return output
        return b""

    def _inflate(self, data: bytes) -> bytes:
        before = self._inflater.copy()
        try:
            output = self._inflater.decompress(data, _CHUNK)
        except zlib.error as error:
            self._abandon_member(f"bad gzip data ({str(error).rpartition(': ')[2]})")
            return b"".join(_salvage(before, data))
        if self._inflater.eof:
            self.offset += len(data) - len(self._inflater.unused_data)
            self._checked = self._position + len(output)
            self._in_member = False
        elif data or output:
            self.offset += len(data) - len(self._inflater.unconsumed_tail)
        else:
            self._abandon_member("the file ends in the middle of gzip data", cut_short=True)
        return output

    def _abandon_member(self, problem: str, *, cut_short: bool = False) -> None:
        self.gap = Gap(self._member_offset, self._member_position, problem, cut_short)
        # A cut member swallows those after it, so the search starts from its own beginning.
        self.offset = next_member(self.read_at, self._member_offset + 1)
        self._in_member = False

    def locate(self, unread: int) -> int:
        return self._member_offset

    def clone(self) -> _Feed:
        twin = copy.copy(self)
        if self._in_member:
            twin._inflater = self._inflater.copy()
        return twin


def _salvage(inflater: zlib._Decompress, data: bytes) -> Iterator[bytes]:
    """The output before an error, which zlib withholds. It may hold many good records."""
    try:
        for index in range(len(data)):
            yield inflater.decompress(data[index : index + 1])
    except zlib.error:
        return


@dataclass(frozen=True, slots=True)
class Bookmark:
    feed: _Feed
    buffer: bytes
    index: int
    position: int


class FileStream:
    """Decompressed bytes. It seems to end at a gap, until `cross_gap` is called."""

    def __init__(self, read_at: ReadAt, *, gzipped: bool, offset: int = 0) -> None:
        self.gzipped = gzipped
        self._feed = (_GzipFeed if gzipped else _Feed)(read_at, offset)
        self._buffer = b""
        self._index = 0
        self.position = 0

    @property
    def offset(self) -> int:
        """The place in the file; in a gzipped one, that of the current member."""
        return self._feed.locate(len(self._buffer) - self._index)

    @property
    def consumed(self) -> int:
        return self._feed.offset

    def is_checked(self, position: int) -> bool:
        """Whether a good gzip checksum covers the bytes before a position that has been read."""
        return self._feed.vouches_for(position)

    @property
    def gap(self) -> Gap | None:
        return None if self._index < len(self._buffer) else self._feed.gap

    def cross_gap(self) -> None:
        self._feed.gap = None

    def bookmark(self) -> Bookmark:
        return Bookmark(self._feed.clone(), self._buffer, self._index, self.position)

    def go_back(self, mark: Bookmark) -> None:
        self._feed, self._buffer, self._index = mark.feed, mark.buffer, mark.index
        self.position = mark.position

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._index < size and self._fill():
            pass
        return self._buffer[self._index : self._index + size]

    def chunks(self, size: int) -> Iterator[bytes]:
        """The next `size` bytes, or as many as there are."""
        while size and self.peek(1):
            chunk = self._take(size)
            size -= len(chunk)
            yield chunk

    def read_through(self, end: re.Pattern[bytes], limit: int) -> bytes | None:
        """Everything up to and including a short `end`. None if `limit` bytes pass without one."""
        searched = 0
        while not (found := end.search(self._buffer, self._index + searched, self._index + limit)):
            waiting = len(self._buffer) - self._index
            searched = max(0, waiting - _LONGEST_END)
            if waiting >= limit or not self._fill():
                self._take(limit)
                return None
        return self._take(found.end() - self._index)

    def skip_to(self, start: re.Pattern[bytes], stop: float = math.inf) -> bool:
        """Moves to the next match, the end, or past the position `stop`.

        Says whether it passed more than line breaks.
        """
        junk = False
        while not (found := start.search(self._buffer, self._index)):
            surplus = len(self._buffer) - self._index - _LONGEST_MATCH
            junk |= bool(self._take(max(surplus, 0)).strip())
            if self.position > stop or not self._fill():
                return bool(self._take(_LONGEST_MATCH).strip()) or junk
        return bool(self._take(found.start() - self._index).strip()) or junk

    def _take(self, size: int) -> bytes:
        data = self._buffer[self._index : self._index + size]
        self._index += len(data)
        self.position += len(data)
        return data

    def _fill(self) -> bool:
        if data := self._feed.read():
            self._buffer = self._buffer[self._index :] + data
            self._index = 0
        return bool(data)
