"""Finds the copies that the archive holds of a whole batch of URLs at once, ahead of their turn."""

from __future__ import annotations

from typing import TYPE_CHECKING

from warcsieve.archive import Capture
from warcsieve.archive.frontier import UrlKind
from warcsieve.archive.secrets.redaction import REDACTED, has_secret

if TYPE_CHECKING:
    from collections.abc import Iterable

    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.policy import Candidate


class HeldCopies:
    """Only what earlier runs hold is kept, since this run's captures may yet prove stand-ins."""

    def __init__(self, context: Context) -> None:
        self._writer = context.writer
        self._ahead: dict[str, Capture | None] = {}
        context.recorder.observe(self._outdate)

    def look_ahead(self, entries: Iterable[FrontierEntry]) -> None:
        wanted = [
            entry.url
            for entry in entries
            if entry.kind is UrlKind.FILE
            and not (entry.charged or REDACTED in entry.url or has_secret(entry.url))
        ]
        found = self._writer.latest_of(wanted) if wanted else {}
        for url in wanted:
            held = found.get(url)
            if not held or held.run_id != self._writer.run_id:
                self._ahead[url] = held

    def take(self, url: str) -> Capture | None:
        """The URL's last capture that is no stand-in, if that is whole."""
        held = self._ahead.pop(url) if url in self._ahead else self._writer.latest(url)
        return None if held and (held.status == 206 or held.truncated) else held

    def _outdate(self, _: Candidate, outcome: object) -> None:
        if isinstance(outcome, Capture):
            self._ahead.pop(outcome.url, None)
