"""Has a first mirror's files drafted while they are crawled, so that its export is short."""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import AsyncIterator
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.jobs.core import in_background
from warcsieve.workers import shared_pool

if TYPE_CHECKING:
    from warcsieve.jobs.core import Session, Watcher

# Fewer files are exported sooner than a process starts.
_WORTH_STARTING = 100
_POLL_SECONDS = 0.1
_BOOT = (
    "import os, sys; os.nice(19); sys.path[:] = sys.argv[1:]; "
    "from warcsieve.export.folder.drafter import serve; serve()"
)


def drafting(root: Path) -> Watcher:
    """For the crawls of a mirror. `export_mirror` takes the drafts up."""

    @contextlib.asynccontextmanager
    async def watch(session: Session) -> AsyncIterator[None]:
        drafters: list[subprocess.Popen[bytes]] = []
        is_export_next = False
        try:
            async with in_background(_start_in_time(session, root, drafters)):
                yield
            is_export_next = not session.stop.is_set()
        finally:
            for drafter in drafters:
                with contextlib.suppress(OSError), drafter:
                    drafter.kill()
            if drafters and not is_export_next:
                from warcsieve.export.folder.drafts import discard_drafts

                discard_drafts(root)

    return watch


async def _start_in_time(
    session: Session, root: Path, drafters: list[subprocess.Popen[bytes]]
) -> None:
    export, tally = session.job.export, session.recorder.tally
    if not (shared_pool().size and EXPORT_FORMATS[export.format].is_folder):
        return
    while tally.kept < _WORTH_STARTING:
        await asyncio.sleep(_POLL_SECONDS)
    # An update leaves most files as they are. A frozen program has no interpreter to start.
    if tally.unchanged * 2 > tally.kept or getattr(sys, "frozen", False):
        return
    order = (str(session.job.archive), session.writer.run_id, str(root), export.runtime)
    package = Path(__file__).absolute().parents[2]
    with contextlib.suppress(OSError):
        drafter = subprocess.Popen(
            [sys.executable, "-S", "-c", _BOOT, *sys.path, package],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,  # Ctrl-C is for the parent to handle.
        )
        drafters.append(drafter)
        assert drafter.stdin
        os.write(drafter.stdin.fileno(), f"{json.dumps(order)}\n".encode())
