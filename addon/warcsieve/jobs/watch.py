"""Notices when the job file or a rules file is saved."""

import asyncio
from collections.abc import Callable

from warcsieve.settings import JobSource
from warcsieve.settings.files import stamp_of

_POLL_SECONDS = 0.2


class FileWatch:
    """Make it, and call `note_loaded`, right after loading the job that is in use."""

    def __init__(self, source: JobSource) -> None:
        self._source = source
        self.note_loaded()

    def note_loaded(self) -> None:
        self._loaded = dict(self._source.stamps)

    async def run(self, reload: Callable[[], None]) -> None:
        previous = self._loaded
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            current = {path: stamp_of(path) for path in self._loaded}
            # Editors empty or rename a file before they write it, so wait until it is at rest.
            if current == previous and current != self._loaded:
                reload()
            previous = current
