"""The entries that one crawler has in its hands, so that it meets the frontier only in batches.

What is held here is newer than what the frontier has, until `flush`.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import UrlState

if TYPE_CHECKING:
    from warcsieve.archive.frontier import EntryKey, FrontierEntry, Renewal
    from warcsieve.crawl.context import Frontier

_FIRST_BATCH, _LARGEST_BATCH = 4, 128


@dataclass(slots=True)
class _Batch:
    """A host's next entries, the last first. It grows while the host's queue keeps its order."""

    entries: list[FrontierEntry] = field(default_factory=list)
    size: int = _FIRST_BATCH


class Worklist:
    """An entry that waits in a batch is `queued` here, though the frontier has given it out."""

    def __init__(self, frontier: Frontier, renew: Renewal) -> None:
        self._frontier = frontier
        self._renew = renew
        self._batches: defaultdict[str, _Batch] = defaultdict(_Batch)
        self._waiting: dict[EntryKey, FrontierEntry] = {}
        self._active: dict[EntryKey, FrontierEntry] = {}
        self._changed: dict[EntryKey, FrontierEntry] = {}

    @property
    def unsettled(self) -> int:
        return len(self._active)

    def get(self, key: EntryKey) -> FrontierEntry | None:
        return self._active.get(key) or self._changed.get(key) or self._waiting.get(key)

    def has_batch(self, host: str) -> bool:
        return bool(self._batches[host].entries)

    def fill(self, host: str) -> list[FrontierEntry]:
        """Takes the host's next batch, and gives it."""
        self.flush()
        batch = self._batches[host]
        taken = self._frontier.take(host, batch.size)
        batch.entries, batch.size = taken[::-1], min(2 * batch.size, _LARGEST_BATCH)
        for entry in taken:
            entry.state = UrlState.QUEUED
            self._waiting[entry.url, entry.kind] = entry
        return taken

    def start(self, host: str) -> FrontierEntry:
        """The next entry of the host's batch. It is `active` until it is released."""
        entry = self._batches[host].entries.pop()
        entry.state = UrlState.ACTIVE
        key = entry.url, entry.kind
        self._active[key] = self._waiting.pop(key)
        return entry

    def save(self, entry: FrontierEntry) -> None:
        key = entry.url, entry.kind
        if key in self._waiting:
            self._hand_back(self._batches[entry.host])
        self._changed[key] = entry

    def release(self, entry: FrontierEntry) -> None:
        self._active.pop((entry.url, entry.kind), None)
        self.save(entry)

    def make_way_for(self, queued: FrontierEntry) -> None:
        """Gives a batch back if this entry belongs before its end."""
        if (batch := self._batches.get(queued.host)) and batch.entries:
            last = batch.entries[0]
            if (queued.rank, queued.depth) < (last.rank, last.depth):
                self._hand_back(batch)

    def hand_all_back(self) -> None:
        for batch in self._batches.values():
            self._hand_back(batch)

    def flush(self) -> None:
        if self._changed:
            changed, self._changed = self._changed, {}
            self._frontier.settle(list(changed.values()), self._renew)

    def _hand_back(self, batch: _Batch) -> None:
        for entry in batch.entries:
            key = entry.url, entry.kind
            self._changed[key] = self._waiting.pop(key)
        batch.entries, batch.size = [], max(1, batch.size // 8)
