"""Lets a crawl that has finished go on, as a repair does."""

import contextlib
from pathlib import Path

from warcsieve.archive import opening, runs
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.errors import UsageError


def reopen_last_crawl(path: Path, seeds: tuple[str, ...]) -> None:
    """Marks the last crawl of these seeds as interrupted, so that the next writer resumes it."""
    opening.require(path)
    spellings = (set(seeds), set(map(redact_url, seeds)))
    with (
        opening.as_only_writer(path) as lock,
        contextlib.closing(opening.recovered(path)) as db,
    ):
        own = [r for r in runs.all_runs(db) if r.kind == "crawl" and set(r.seeds) in spellings]
        if not own:
            raise UsageError(f"{path} holds no crawl of {', '.join(map(redact_url, seeds))}")
        with db:
            db.execute("UPDATE runs SET state = 'interrupted' WHERE id = ?", (own[-1].id,))
    lock.release()
