"""Reads many small payloads quickly: from files that stay open, and without parsing headers.

Whatever is unusual or damaged gives None, and is for `record_reader` to read or to explain.
"""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path

from isal import igzip_lib

from warcsieve.errors import ArchiveError
from warcsieve.limits import KIB, MIB
from warcsieve.warc import files
from warcsieve.warc.http_heads import HEAD_END
from warcsieve.warc.records import RECORD_END

_OPEN_FILES = 32
_KEPT_BYTES = 12 * MIB
_SMALL_BYTES = 16 * KIB
_HEADS_BYTES = 4 * KIB
_LENGTH = re.compile(rb"\r\nContent-Length: (\d{1,18})\r\n")
_HOLDS_HTTP = b"\r\nContent-Type: application/http"


class PayloadReader:
    """Inflating starts slowly, so a small payload whose start was wanted waits for `whole`."""

    def __init__(self, path_of: Callable[[int], Path]) -> None:
        self._path_of = path_of
        self._descriptors: dict[int, int] = {}
        self._kept: dict[tuple[int, int], bytes] = {}
        self._room = _KEPT_BYTES
        self._opened = contextlib.ExitStack()

    def whole(self, warc_id: int, offset: int, size: int) -> bytes | None:
        """A payload of about `size` bytes, if its record's checksum holds."""
        if (kept := self._kept.pop((warc_id, offset), None)) is not None:
            self._room += len(kept)
            return kept
        room = size + size // 64 + _HEADS_BYTES
        record, has_ended = self._inflated(warc_id, offset, room)
        if not has_ended or not (span := _payload_span(record)):
            return None
        start, end = span
        return record[start:end] if record[end:] == RECORD_END else None

    def start(self, warc_id: int, offset: int, size: int, count: int) -> bytes | None:
        """The first `count` bytes of a payload. No checksum need vouch for them."""
        if size <= min(_SMALL_BYTES, self._room):
            if payload := self.whole(warc_id, offset, size):
                self._kept[warc_id, offset] = payload
                self._room -= len(payload)
            return payload and payload[:count]
        room = count + _HEADS_BYTES
        record, _ = self._inflated(warc_id, offset, room)
        if not (span := _payload_span(record)):
            return None
        end = min(span[1], span[0] + count)
        return record[span[0] : end] if end <= len(record) else None

    def head(self, warc_id: int, offset: int) -> bytes | None:
        """The HTTP head of a small record, if its checksum holds."""
        record, has_ended = self._inflated(warc_id, offset, _HEADS_BYTES)
        if not has_ended or not (span := _payload_span(record)):
            return None
        return record[record.index(HEAD_END) + len(HEAD_END) : span[0]]

    def close(self) -> None:
        self._descriptors.clear()
        self._opened.close()

    def _inflated(self, warc_id: int, offset: int, most: int) -> tuple[bytes, bool]:
        inflater = igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)
        try:
            compressed = os.pread(self._descriptor(warc_id), most, offset)
            return inflater.decompress(compressed, most), inflater.eof
        except (OSError, ArchiveError, igzip_lib.IsalError):  # type: ignore[misc]
            return b"", False

    def _descriptor(self, warc_id: int) -> int:
        if warc_id not in self._descriptors:
            if len(self._descriptors) == _OPEN_FILES:
                self.close()
            reading = files.reading(self._path_of(warc_id))
            self._descriptors[warc_id] = self._opened.enter_context(reading)
        return self._descriptors[warc_id]


def _payload_span(record: bytes) -> tuple[int, int] | None:
    block = record.find(HEAD_END) + len(HEAD_END)
    length = _LENGTH.search(record, 0, block)
    if not (length and record.startswith(b"WARC/1.") and _HOLDS_HTTP in record[:block]):
        return None
    end = block + int(length[1])
    head_end = record.find(HEAD_END, block, end)
    return None if head_end < 0 else (head_end + len(HEAD_END), end)
