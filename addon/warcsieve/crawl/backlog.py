"""Stores the small replies of a busy crawl in batches, after their connections are given back.

So downloads go on while the disk syncs, a worker can build the records, and many pages go through
each later step together, which finds its code still in the processor's caches.
"""

from __future__ import annotations

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter, Capture
    from warcsieve.capture import Recording
    from warcsieve.policy import Verdict

BATCH = 64
_LINGER_SECONDS = 0.05
# Fewer are built sooner than they are sent to a worker.
_CROWD = 8

type _Outcome = asyncio.Future[Capture | Verdict]


class Backlog:
    def __init__(self, writer: ArchiveWriter) -> None:
        self._writer = writer
        self._waiting: list[tuple[Recording, _Outcome]] = []
        self._due = asyncio.Event()
        self._storing: asyncio.Task[None] | None = None

    def add(self, recording: Recording) -> _Outcome:
        """What `finish` gives. The reply is stored even if nobody waits for that any more."""
        outcome: _Outcome = asyncio.get_running_loop().create_future()
        self._waiting.append((recording, outcome))
        if len(self._waiting) >= BATCH:
            self._due.set()
        if not self._storing or self._storing.done():
            self._storing = asyncio.create_task(self._store_all())
        return outcome

    async def drain(self) -> None:
        self._due.set()
        if self._storing:
            await self._storing

    async def _store_all(self) -> None:
        while self._waiting:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    await self._due.wait()
            batch, self._waiting = self._waiting[:BATCH], self._waiting[BATCH:]
            if len(self._waiting) < BATCH:
                self._due.clear()
            await self._store(batch)

    async def _store(self, batch: list[tuple[Recording, _Outcome]]) -> None:
        new = [recording.exchange() for recording, _ in batch if recording.received]
        confirming = [
            (recording.exchange(), recording.held)
            for recording, _ in batch
            if recording.held and not recording.received
        ]
        if len(new) + len(confirming) >= _CROWD:
            with suppress(Exception):  # Storing meets the same fault, and reports it.
                await self._writer.build_ahead(new, confirming)
        for recording, outcome in batch:
            try:
                stored = await recording.finish()
            except Exception as error:
                if not outcome.cancelled():
                    outcome.set_exception(error)
            else:
                if not outcome.cancelled():
                    outcome.set_result(stored)
