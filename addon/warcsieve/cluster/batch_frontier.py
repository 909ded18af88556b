"""The shared frontier as one turn sees it: any URL can be looked up, but one queue gives work."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState
from warcsieve.cluster.database import Database, host_name, key_range
from warcsieve.cluster.frontier import PostgresFrontier
from warcsieve.cluster.turns import Turn

_SWEPT_AT_ONCE = 5000
_MORE_THAN_A_BATCH = 1 << 20


class BatchFrontier(PostgresFrontier):
    """Once `is_closed`, it gives no more. `swept_until` is where the next sweep goes on."""

    def __init__(self, db: Database, turn: Turn, lanes: int) -> None:
        super().__init__(db, turn.job, turn.host, turn.lane, lanes)
        self.is_closed = False
        self.swept_until: bytes | None = None
        self.taken = 0
        self.has_guessed = False
        self.on_take: Callable[[list[FrontierEntry]], None] = lambda entries: None
        self._turn = turn

    def queue_lengths(self) -> dict[str, int]:
        """Counting a long queue would cost more than the batch."""
        first = self._turn.host and self._first(self._turn.host)
        return {first.entry.host: _MORE_THAN_A_BATCH} if first else {}

    def take(self, host: str, count: int) -> list[FrontierEntry]:
        if self.is_closed or host_name(host) != self._turn.host:
            return []
        taken = super().take(host, count)
        self.taken += len(taken)
        self.has_guessed |= any(entry.kind is UrlKind.GUESS for entry in taken)
        self.on_take(taken)
        return taken

    def in_state(self, state: UrlState) -> Iterator[FrontierEntry]:
        """Those of the turn's host, or the next for a sweep."""
        if self._turn.host:
            where = "key BETWEEN %s AND %s AND state = %s"
            values = (*key_range(self._job, self._turn.host), state.value)
            return self._all(where, values, lambda entry: entry.state is state)
        first, last = key_range(self._job)
        where = "key > %s AND key <= %s AND state = %s ORDER BY key LIMIT %s"
        page = self._load(
            where, (self._turn.swept_until or first, last, state.value, _SWEPT_AT_ONCE)
        )
        if len(page) == _SWEPT_AT_ONCE:
            self.swept_until = self._key(page[-1].entry.url, page[-1].entry.kind)
        return (known.entry for known in page)
