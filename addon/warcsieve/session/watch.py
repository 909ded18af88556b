"""Notices when the job file or a rules file is saved."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from warcsieve.config import JobSource

_POLL_SECONDS = 0.2

type _Stamp = tuple[int, int, int] | None


class FileWatch:
    """Make it before the job is loaded, so that a save in between is not missed."""

    def __init__(self, source: JobSource) -> None:
        self._source = source
        self._loaded = self._stamps()

    async def run(self, reload: Callable[[], None]) -> None:
        # Files that only the first load revealed.
        self._loaded = self._stamps() | self._loaded
        previous = self._loaded
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            current = self._stamps()
            # Editors empty or rename a file before they write it, so wait until it is at rest.
            if current == previous and current != self._loaded:
                reload()
                self._loaded = {
                    path: current.get(path, stamp) for path, stamp in self._stamps().items()
                }
            previous = current

    def _stamps(self) -> dict[Path, _Stamp]:
        return {path: _stamp(path) for path in self._source.files}


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns
