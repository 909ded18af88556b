"""The record of which files in a folder an export wrote, and from what.

It is a file of JSON lines. An entry is appended before its file is renamed into place, so after a
kill every file of ours matches some entry. A finished export adds a `LedgerClosing`.
"""

import hashlib
import os
import stat
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from warcsieve.archive.secrets.redaction import has_secret, redact_url
from warcsieve.archive.side_files.spilling_map import SpillingMap

if TYPE_CHECKING:
    from warcsieve.archive import Capture

_NO_NAMES = frozenset({"", ".", ".."})


class Naming(NamedTuple):
    """What a file's name was decided from."""

    wanted: int
    is_error: bool
    assumed: str | None


class LedgerLine(NamedTuple):
    path: str
    size: int
    modified: int
    content: int
    key: int = 0  # Stands for all that went into the file: while it holds, the file is up to date.
    url: str | None = None  # Redacted, whatever the archive holds.
    source: int = 0
    type: str = ""
    naming: Naming | None = None
    wants: tuple[str, ...] = ()
    captured: str = ""
    looked_up: str = ""  # See `folder.dependencies`.


@dataclass(frozen=True, slots=True)
class LedgerClosing:
    key: int = 0
    unreadable: list[str] = field(default_factory=list)
    is_mirror: bool = False


_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(LedgerLine | LedgerClosing).decode


def source_of(capture: "Capture", digests: list[str]) -> int:
    """Stands for all that a capture gives its file. Folders hold it, so it must not change."""
    is_error = not 200 <= capture.status < 300 or capture.status in (204, 205)
    headers = (capture.content_encoding, capture.refresh, capture.disposition)
    return key_of(digests, is_error, capture.mime, capture.charset, *headers)


def key_of(*facts: object) -> int:
    return number_of(hashlib.sha1(ascii(facts).encode(), usedforsecurity=False).digest())


def number_of(digest: bytes) -> int:
    return int.from_bytes(digest[:7])


class FolderLedger:
    def __init__(self, root: Path, path: Path) -> None:
        self.entries = SpillingMap[str, LedgerLine](LedgerLine)
        self.closing = LedgerClosing()
        self._root = str(root)
        self._path = path
        self._journal: int | None = None
        self._changed = False
        self._load()

    def record(self, entry: LedgerLine) -> None:
        if self._journal is None:
            flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
            self._journal = os.open(self._path, flags, 0o666)
        # The line break comes first, since a kill may have torn the last line.
        line = b"\n" + _encode(entry)
        while line:
            line = line[os.write(self._journal, line) :]
        self.entries[entry.path] = entry
        self._changed = True

    def forget(self, path: str) -> None:
        del self.entries[path]
        self._changed = True

    def is_intact(self, entry: LedgerLine) -> bool:
        """Whether the file is there just as it was written."""
        path = f"{self._root}/{entry.path}"
        try:
            found = os.lstat(path)
            if not stat.S_ISREG(found.st_mode) or found.st_size != entry.size:
                return False
            if found.st_mtime_ns == entry.modified:
                return True
            # Copying a folder changes its dates.
            with open(path, "rb") as file:
                return number_of(hashlib.file_digest(file, "sha1").digest()) == entry.content
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return False

    def finish(self, closing: LedgerClosing, scratch: Path) -> None:
        if not self._changed and closing == self.closing:
            return
        with open(scratch, "xb") as file:
            file.writelines(_encode(entry) + b"\n" for entry in self.entries.values())
            file.write(_encode(closing))
            file.flush()
            os.fsync(file.fileno())
        os.replace(scratch, self._path)

    def close(self) -> None:
        if self._journal is not None:
            os.close(self._journal)

    def _load(self) -> None:
        try:
            with open(self._path, "rb") as file:
                for line in file:
                    try:
                        self._take(_decode(line))
                    except (ValueError, msgspec.DecodeError):
                        self._changed = True
        except FileNotFoundError:
            pass

    def _take(self, row: LedgerLine | LedgerClosing) -> None:
        if isinstance(row, LedgerClosing):
            self.closing = row
            return
        if "\0" in row.path or not _NO_NAMES.isdisjoint(row.path.split("/")):
            raise ValueError("not a path inside the folder")
        if self.closing.key:
            self.closing = replace(self.closing, key=0)
        if row.url and has_secret(row.url):
            row, self._changed = row._replace(url=redact_url(row.url)), True
        if row.path not in self.entries or self.is_intact(row):
            self.entries[row.path] = row
