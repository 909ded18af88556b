"""Verdicts on their way to the index, which takes them in batches."""

import json
import sqlite3
from typing import Any

_FINDING = "at, url, via, depth, embedded, seed"
_RULING = "verdict, stage, rule, source, reason, status, size, mime"
_LAST_OF_EACH = f"""
    SELECT url, verdicts.id, first_run_id, times, {_RULING}
    FROM json_each(?) AS wanted CROSS JOIN verdicts
    ON verdicts.id = (SELECT max(id) FROM verdicts WHERE url = wanted.value)
"""
_ADD = f"""INSERT INTO verdicts (id, first_run_id, times, run_id, {_FINDING}, {_RULING})
    VALUES (?{", ?" * 17})"""
_BATCH = 2000

type _Columns = tuple[Any, ...]


class VerdictLog:
    """A verdict that repeats its URL's last one takes over that row, so updates stay small.

    The row also takes the next id, by which readers follow what is new.
    """

    def __init__(self, db: sqlite3.Connection, run_id: int) -> None:
        self._db = db
        self._run_id = run_id
        self._waiting: list[tuple[str, _Columns, _Columns]] = []

    def add(self, url: str, finding: _Columns, ruling: _Columns) -> None:
        self._waiting.append((url, finding, ruling))
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        if not self._db.in_transaction:
            self._db.execute("BEGIN IMMEDIATE")
        found = self._db.execute(_LAST_OF_EACH, (json.dumps([url for url, _, _ in waiting]),))
        last = {row[0]: (row[1], row[2], row[3], row[4:]) for row in found}
        (next_id,) = self._db.execute("SELECT coalesce(max(id), 0) + 1 FROM verdicts").fetchone()
        rows, taken_over = [], []
        for row_id, (url, finding, ruling) in enumerate(waiting, next_id):
            first_run_id, times = self._run_id, 1
            if (earlier := last.get(url)) and earlier[3] == ruling:
                taken_over.append(earlier[:1])
                first_run_id, times = earlier[1], earlier[2] + 1
            last[url] = (row_id, first_run_id, times, ruling)
            rows.append((row_id, first_run_id, times, self._run_id, *finding, *ruling))
        self._db.executemany(_ADD, rows)
        self._db.executemany("DELETE FROM verdicts WHERE id = ?", taken_over)
