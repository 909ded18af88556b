"""Tells the person and the index about a URL that went wrong."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from warcsieve.crawl.claims import candidate_of

if TYPE_CHECKING:
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.context import Context
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)


def status_text(response: Response) -> str:
    return f"HTTP {response.status} {response.reason[:60].decode('latin-1')}".strip()


def is_only_seed(context: Context, entry: Entry) -> bool:
    return entry.seed and len(context.job.seeds) == 1


def warn_of(context: Context, entry: Entry, reason: str) -> None:
    # The job fails with its only seed, and then says why in its last line.
    if not is_only_seed(context, entry):
        log.warning("%s: %s%s", entry.url, reason, f" (from {entry.via})" if entry.via else "")


def report_failure(context: Context, entry: Entry, reason: str, status: int | None = None) -> None:
    warn_of(context, entry, reason)
    context.recorder.record_failure(candidate_of(entry), reason, status=status)
