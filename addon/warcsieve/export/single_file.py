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

MHTML_SENDER = "From: <Saved by warcsieve>"
_HEAD_BYTES = 16 * limits.KIB
# An index names no maker, so one that looks like ours has to count as ours.
_CDXJ_LINE = re.compile(rb'\S+ \d+ \{"url":')


def holds_other_work(path: Path, format_name: str) -> bool:
    """Whether writing there would destroy something other than an earlier export."""
    try:
        if not path.is_file() or not path.stat().st_size:
            return False
        if format_name == "wacz":
            return not _is_our_wacz(path)
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return True
    if format_name == "mhtml":
        return not head.startswith(MHTML_SENDER.encode())
    return not _CDXJ_LINE.match(head)


def _is_our_wacz(path: Path) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(path) as package, package.open("datapackage.json") as description:
            return bool(re.search(rb'"software":\s*"warcsieve ', description.read(limits.MIB)))
    except (zipfile.BadZipFile, zlib.error, KeyError, RuntimeError):
        return False


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The draft's name is fixed, so the next export clears away what a killed one left."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file; name the file to write")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:60]}.warcsieve-draft")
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
