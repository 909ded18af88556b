"""The locks by which processes share an archive. The kernel frees them when a process dies.

opening  held while a process migrates or recovers, and whenever it tries for `writer`. So a
         reader that recovers makes a writer wait, and is never taken for a second writer.
writer   held by the one process that may append, for as long as it runs.
turn     held by a reader with a small change to make, such as a label. The writer keeps a
         transaction open nearly all the time, and pauses after a commit when it sees this.
"""

import fcntl
import os
import time
from pathlib import Path
from types import TracebackType
from typing import Literal, Self

_POLL_SECONDS = 0.005

FOLDER = "locks"


class Lock:
    def __init__(self, archive: Path, name: Literal["opening", "writer", "turn"]) -> None:
        self._path = archive / FOLDER / name
        self._descriptor: int | None = None

    def acquire(self, patience: float = 0) -> bool:
        """Takes the lock if it comes free within `patience` seconds."""
        deadline = time.monotonic() + patience
        while not self._lock(fcntl.LOCK_EX | fcntl.LOCK_NB):
            if time.monotonic() >= deadline:
                return False
            time.sleep(_POLL_SECONDS)
        return True

    def release(self) -> None:
        if self._descriptor is not None:
            # Closing alone would leave it locked for as long as a forked child lives.
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)
            self._descriptor = None

    def _lock(self, operation: int) -> bool:
        try:
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        except FileNotFoundError:
            self._path.parent.mkdir(exist_ok=True)
            descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.flock(descriptor, operation)
        except BaseException as error:
            os.close(descriptor)
            if isinstance(error, BlockingIOError):
                return False
            raise
        self._descriptor = descriptor
        return True

    def __enter__(self) -> Self:
        self._lock(fcntl.LOCK_EX)
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.release()
