"""The locks by which processes share an archive. The kernel frees them when a process dies.

opening  held while a process migrates or recovers, and whenever it tries for `writer`. So a
         reader that recovers makes a writer wait, and is never taken for a second writer.
writer   held by the one process that may append, for as long as it runs.
turn     held by a reader with a small change to make, such as a label. The writer keeps a
         transaction open nearly all the time, and pauses after a commit when it sees this.
checksums  held while the list of SHA-256 sums is replaced.
"""

import math
import os
from pathlib import Path
from typing import Literal, Self

from warcsieve import locking

FOLDER = "locks"


class Lock:
    def __init__(
        self, archive: Path, name: Literal["opening", "writer", "turn", "checksums"]
    ) -> None:
        self._path = archive / FOLDER / name
        self._descriptor: int | None = None

    def acquire(self, patience: float = 0) -> bool:
        """Takes the lock if it comes free within `patience` seconds."""
        self._path.parent.mkdir(exist_ok=True)
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        taken = False
        try:
            taken = locking.lock(descriptor, patience)
        finally:
            if taken:
                self._descriptor = descriptor
            else:
                os.close(descriptor)
        return taken

    def release(self) -> None:
        if self._descriptor is not None:
            # Closing alone would leave it locked for as long as a forked child lives.
            locking.unlock(self._descriptor)
            os.close(self._descriptor)
            self._descriptor = None

    def __enter__(self) -> Self:
        self.acquire(math.inf)
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
