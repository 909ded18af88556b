"""An export that is one file appears whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from warcsieve.errors import JobFailed, UsageError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The draft's name is fixed, so the next export clears away what a killed one left."""
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is not a regular file; name the file to write")
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name[:60]}.warcsieve-draft")
    with open(os.open(draft, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise JobFailed(f"another export is writing {path}") from None
        except OSError:
            pass  # Some network file systems have no locks.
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
