"""Has a first mirror's files drafted while they are crawled, so that its export is short."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.children import Child, start_child
from warcsieve.export import destinations
from warcsieve.export.folder import drafter
from warcsieve.export.folder.drafts import discard_drafts
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.jobs.core import in_background
from warcsieve.workers import shared_pool

if TYPE_CHECKING:
    from warcsieve.jobs.core import Session, Watcher

# Fewer files are exported sooner than a process starts.
_WORTH_STARTING = 100
_POLL_SECONDS = 0.1


@contextlib.contextmanager
def drafting(root: Path) -> Iterator[Watcher]:
    """For the crawls of a mirror. An `export_mirror` inside the block takes the drafts up."""
    has_drafts = False

    @contextlib.asynccontextmanager
    async def watch(session: Session) -> AsyncIterator[None]:
        nonlocal has_drafts
        drafters: list[Child] = []
        try:
            async with in_background(_start_in_time(session, root, drafters)):
                yield
        finally:
            for child in drafters:
                has_drafts = True
                child.kill()

    try:
        yield watch
    finally:
        if has_drafts:
            discard_drafts(root)


async def _start_in_time(session: Session, root: Path, drafters: list[Child]) -> None:
    export, tally = session.job.export, session.recorder.tally
    if not (shared_pool().size and EXPORT_FORMATS[export.format].is_folder):
        return
    while tally.kept < _WORTH_STARTING:
        await asyncio.sleep(_POLL_SECONDS)
    is_update = tally.unchanged * 2 > tally.kept  # It leaves most files as they are.
    if not is_update and (child := start_child(drafter.serve)):
        drafters.append(child)
        destinations.note(session.job.archive, root)  # A power cut would leave drafts there.
        with contextlib.suppress(OSError):
            child.send((session.job.archive, session.writer.run_id, root, export.runtime))
