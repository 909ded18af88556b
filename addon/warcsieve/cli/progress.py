"""The live line that a crawl shows on a terminal."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Mapping
from typing import TYPE_CHECKING, Any

from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.cli import output
from warcsieve.cli.summary import human_duration
from warcsieve.logs import NOTICE
from warcsieve.text import human_size, printable

if TYPE_CHECKING:
    from warcsieve.jobs.core import Session
    from warcsieve.policy import Candidate

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.2


@contextlib.asynccontextmanager
async def watch_crawl(session: Session) -> AsyncIterator[None]:
    if session.writer.resumed:
        log.log(NOTICE, "Resuming run %d in %s", session.writer.run_id, session.job.archive)
    if not output.shows_progress():
        yield
        return
    drawing = asyncio.create_task(_draw(session))
    try:
        yield
    finally:
        drawing.cancel()
        await asyncio.wait([drawing])


async def _draw(session: Session) -> None:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    latest = ""

    def note(candidate: Candidate, _: object) -> None:
        nonlocal latest
        latest = candidate.url

    session.recorder.observe(note)
    console = Console(stderr=True, soft_wrap=True)  # So that a URL in a warning can be copied.
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        while True:
            if figures := session.figures():
                workers = "".join(map(_worker_line, figures.get("workers", ())))
                lines = (_counts(figures), workers, "\n", (printable(redact_text(latest)), "dim"))
                live.update(Text.assemble(*lines, no_wrap=True, overflow="ellipsis"), refresh=True)
            await asyncio.sleep(_REFRESH_SECONDS)


def _worker_line(worker: Mapping[str, Any]) -> str:
    facts = (worker["name"], worker["state"], f"{worker['kept']:,} kept", *worker["hosts"])
    return "\n  " + printable("  ".join(facts))


def _counts(progress: Mapping[str, Any]) -> str:
    counts = f"{progress['done']:,} of {progress['total']:,}  " + "  ".join(
        f"{progress[key]:,} {key}" for key in ("kept", "queued", "refused", "failed")
    )
    size, seconds = progress["bytes"], progress["seconds"]
    rate = human_size(size / max(seconds, _REFRESH_SECONDS))
    return f"{counts}  {human_size(size)} at {rate}/s  {human_duration(seconds)}"
