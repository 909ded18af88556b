"""An export that is one file appears whole or not at all, and replaces only its like."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from warcsieve import limits, locking
from warcsieve.errors import JobFailed, UsageError
from warcsieve.export_formats import ExportFormat


def holds_other_work(path: Path, form: ExportFormat) -> bool:
    """Whether writing there would destroy something other than an earlier export."""
    try:
        if not path.is_file() or not path.stat().st_size:
            return False
        return not re.search(form.signature, _start_of(path, form.member))
    except OSError:
        return True


def _start_of(path: Path, member: str | None) -> bytes:
    if not member:
        with open(path, "rb") as file:
            start = file.read(limits.MIB)
        with suppress(zlib.error):
            return zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, limits.MIB)
        return start
    import zipfile

    try:
        with zipfile.ZipFile(path) as package, package.open(member) as packed:
            return packed.read(limits.MIB)
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError):
        return b""


def draft_of(path: Path) -> Path:
    """The name is fixed, so the next export clears away what a killed one left."""
    return path.with_name(f".{path.name[:60]}.warcsieve-draft")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file; name the file to write")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_of(path)
    with open(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b") as file:
        if not locking.lock_if_supported(file.fileno()):
            raise JobFailed(f"another export is writing {path}")
        try:
            file.truncate()
            yield file
            file.flush()
            os.fsync(file.fileno())
            draft.replace(path)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise
