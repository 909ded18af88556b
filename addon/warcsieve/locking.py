"""Exclusive locks on open files and folders. Closing frees one, and so does the process's death.

They need no lock file, so none is left in a folder that gets published. filelock is imported late,
since most commands that only read take no lock.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

_POLL_SECONDS = 0.005


def lock(descriptor: int, patience: float = 0) -> bool:
    """Whether the lock came free within `patience` seconds, and is now held.

    Raises OSError on a file system without locks, as some network ones are.
    """
    from filelock import lock_descriptor

    deadline = time.monotonic() + patience
    while not lock_descriptor(descriptor, blocking=False):
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def lock_if_supported(descriptor: int, patience: float = 0) -> bool:
    """Like `lock`, for work that is better done unguarded than not at all."""
    try:
        return lock(descriptor, patience)
    except OSError:
        return True


def unlock(descriptor: int) -> None:
    from filelock import unlock_descriptor

    unlock_descriptor(descriptor)


@contextlib.contextmanager
def opened(path: str | Path) -> Iterator[int]:
    """A descriptor by which to lock an existing folder or file until the block ends."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
