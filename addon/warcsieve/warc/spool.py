"""A body on its way to the archive."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from warcsieve.limits import MIB
from warcsieve.warc.digests import labelled

MEMORY_BYTES = MIB


class Spool:
    """Holds a small body in memory, and a large one in a file that has no name.

    The file is on the archive's disk, since /tmp may be memory; no crash can leave it behind.
    """

    __slots__ = ("_digest", "_directory", "_file", "_parts", "_sha1", "size")

    def __init__(self, directory: Path) -> None:
        self.size = 0
        self._directory = directory
        self._parts: list[bytes] = []
        self._file: BinaryIO | None = None
        self._sha1 = hashlib.sha1(usedforsecurity=False)
        self._digest: str | None = None

    def write(self, chunk: bytes) -> None:
        """Raises OSError when the disk refuses."""
        if self._file is None and self.size + len(chunk) > MEMORY_BYTES:
            import tempfile

            self._file = tempfile.TemporaryFile(dir=self._directory)  # noqa: SIM115
            self._file.writelines(self._parts)
            self._parts = []
        if self._file is None:
            self._parts.append(bytes(chunk))
        else:
            self._file.write(chunk)
        self._sha1.update(chunk)
        self._digest = None
        self.size += len(chunk)

    @property
    def digest(self) -> str:
        if self._digest is None:
            self._digest = labelled(self._sha1.digest())
        return self._digest

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def chunks(self) -> Iterator[bytes]:
        """The body from its start, in pieces of at most 1 MiB. Can be called again."""
        if file := self._file:
            file.flush()
            return (os.pread(file.fileno(), MIB, offset) for offset in range(0, self.size, MIB))
        if len(self._parts) > 1:
            self._parts = [b"".join(self._parts)]
        return iter(self._parts if self.size else ())

    def discard(self) -> None:
        """Frees the memory or the file. Safe to repeat."""
        self._parts = []
        if self._file is not None:
            # Closing flushes, which fails again on a full disk.
            with contextlib.suppress(OSError):
                self._file.close()
