"""One gzip member per record, so that a record can be read from its offset."""

import os
import struct
from collections.abc import Callable

from isal import igzip_lib, isal_zlib

from warcsieve.limits import KIB, MIB
from warcsieve.warc.records import Damaged

MAGIC = b"\x1f\x8b\x08"
_HEADER = MAGIC + b"\x00\x00\x00\x00\x00\x00\xff"
_LEVEL = 2
_SAMPLE_BYTES = 4 * KIB
_STORED_BYTES = 0xFFFF
_LAST_BLOCK = b"\x01\x00\x00\xff\xff"
_CHUNK = 256 * KIB


def member(data: bytes) -> bytes:
    return igzip_lib.compress(data, _LEVEL, igzip_lib.COMP_GZIP)


class MemberWriter:
    """A file to write members to. It holds a small one whole, and passes a large one on in pieces.

    Each piece is deflated only if a sample of it shrinks, since most large files are compressed.
    """

    def __init__(self, append: Callable[[bytes], object]) -> None:
        self.position = 0  # in compressed bytes
        self._append = append
        self._compressed: list[bytes] = []
        self._plain: list[bytes] = []
        self._plain_size = 0
        self._checksum = self._passed_on = 0

    def write(self, data: bytes) -> None:
        self._plain.append(data)
        self._plain_size += len(data)
        if self._plain_size >= MIB:
            self._compress_piece()
            self.hand_over()

    def flush(self) -> None:
        """warcio calls this after each record. A request waits for its answer, to save a write."""

    def end_member(self) -> None:
        if not self._passed_on:
            self.add(member(self._take_plain()))
            return
        self._compress_piece()
        self.add(_LAST_BLOCK + struct.pack("<II", self._checksum, self._passed_on & 0xFFFFFFFF))
        self._checksum = self._passed_on = 0

    def hand_over(self) -> None:
        compressed, self._compressed = self._compressed, []
        self._append(b"".join(compressed))

    def _compress_piece(self) -> None:
        if not self._passed_on:
            self.add(_HEADER)
        piece = self._take_plain()
        self._checksum = isal_zlib.crc32(piece, self._checksum)
        self._passed_on += len(piece)
        self.add(_deflated(piece) if _shrinks(piece) else _stored(piece))

    def _take_plain(self) -> bytes:
        plain, self._plain, self._plain_size = self._plain, [], 0
        return b"".join(plain)

    def add(self, compressed: bytes) -> None:
        self._compressed.append(compressed)
        self.position += len(compressed)


def _shrinks(chunk: bytes) -> bool:
    middle = len(chunk) * 3 // 5
    sample = chunk[:_SAMPLE_BYTES] + chunk[middle : middle + _SAMPLE_BYTES]
    return len(igzip_lib.compress(sample, 1)) < len(sample) * 0.95


def _deflated(chunk: bytes) -> bytes:
    # A full flush ends on a byte boundary, where a block of either kind can follow.
    deflater = isal_zlib.compressobj(_LEVEL, isal_zlib.DEFLATED, -15)
    return deflater.compress(chunk) + deflater.flush(isal_zlib.Z_FULL_FLUSH)


def _stored(chunk: bytes) -> bytes:
    view = memoryview(chunk)
    blocks: list[bytes | memoryview] = []
    for start in range(0, len(chunk), _STORED_BYTES):
        block = view[start : start + _STORED_BYTES]
        blocks += struct.pack("<BHH", 0, len(block), len(block) ^ 0xFFFF), block
    return b"".join(blocks)


class MemberReader:
    """Inflates the member at an offset in bounded pieces. Its checksum is tested at the end."""

    def __init__(self, descriptor: int, offset: int) -> None:
        self._descriptor = descriptor
        self._position = offset
        self._read_size = 8 * KIB
        self._inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        self._pending = b""

    def read(self, size: int = _CHUNK) -> bytes:
        """Up to `size` bytes, and b"" only at the end of the member."""
        data = self._pending or self._inflate()
        self._pending = data[size:]
        return data[:size]

    def read_through(self, mark: bytes, limit: int) -> bytes:
        """Everything up to the next `mark`, with the mark."""
        data = self.read()
        while (found := data.find(mark)) < 0:
            if len(data) > limit or not (more := self.read()):
                raise Damaged("its header has no end")
            data += more
        self._pending = data[found + len(mark) :] + self._pending
        return data[: found + len(mark)]

    @property
    def end(self) -> int:
        """The offset after the member, once it has all been read."""
        return self._position - len(self._inflater.unused_data)

    def _inflate(self) -> bytes:
        while not self._inflater.eof:
            hungry = self._inflater.needs_input
            compressed = self._read_more() if hungry else b""
            try:
                data = self._inflater.decompress(compressed, _CHUNK)
            except igzip_lib.IsalError:  # type: ignore[misc]
                raise Damaged("its compressed data is corrupt") from None
            if data:
                return data
            if hungry and not compressed and not self._inflater.eof:
                raise Damaged("the file ends before the record does")
        return b""

    def _read_more(self) -> bytes:
        try:
            compressed = os.pread(self._descriptor, self._read_size, self._position)
        except OSError as error:
            raise Damaged(f"it cannot be read: {error.strerror}") from None
        self._position += len(compressed)
        self._read_size = min(self._read_size * 4, _CHUNK)
        return compressed
