"""What crawls have learnt about traps, as plain rows in the writer's transaction.

Shapes and marks belong to a run, so that an update judges a site afresh. Idle parameters last.
"""

from __future__ import annotations

import sqlite3
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import batched
from operator import attrgetter
from typing import TYPE_CHECKING, NamedTuple

from warcsieve.shapes import IdleParameter, IdleParameters, Values

if TYPE_CHECKING:
    from sqlite_utils import Database


@dataclass(slots=True)
class ShapeRecord:
    """How the pages of a shape, or of a family of shapes, have fared."""

    pattern: str
    fruitful: int = 0  # pages that brought content, or led to it
    streak: int = 0  # of those, in a row
    drought: int = 0  # pages without news since, weighted by the site's own advice
    repeats: int = 0  # of those, the ones that repeat a text to the letter
    faint: int = 0
    disowned: int = 0


class RestedShape(NamedTuple):
    pattern: str
    urls: int

    @property
    def rule(self) -> str:
        """The scan rule that lifts the rest."""
        return f"+{self.pattern}"


_MARK_ROWS, _MARKS_IN_A_ROW = 10_000, 128
_NAMES = [field.name for field in fields(ShapeRecord)]
_values = attrgetter(*_NAMES)


def create_tables(db: Database) -> None:
    counts = dict.fromkeys(("fruitful", "streak", "drought", "repeats", "faint", "disowned"), int)
    db.table("shapes").create({"run_id": int, "pattern": str, **counts}, pk=("run_id", "pattern"))
    db.table("seen_marks").create({"id": int, "run_id": int, "marks": bytes}, pk="id")
    idle = {"place": str, "name": str, "kind": str}
    db.table("idle_parameters").create(idle, pk=tuple(idle))
    db.table("frontier").add_column("rank", int, not_null_default=0)
    db.execute("DROP INDEX frontier_queues")
    db.execute(
        "CREATE INDEX frontier_queues ON frontier(run_id, host, rank, depth) WHERE state = 'queued'"
    )


class SqliteLessons:
    """Those of the run `run_id`. It drops those of runs that cannot resume."""

    def __init__(self, db: sqlite3.Connection, run_id: int) -> None:
        self._db = db
        self._run_id = run_id
        resumable = "SELECT id FROM runs WHERE state = 'interrupted'"
        for table in ("shapes", "seen_marks"):
            sql = f"DELETE FROM {table} WHERE run_id != ? AND run_id NOT IN ({resumable})"
            db.execute(sql, (run_id,))

    def records(self) -> list[ShapeRecord]:
        sql = f"SELECT {', '.join(_NAMES)} FROM shapes WHERE run_id = ?"
        return [ShapeRecord(*row) for row in self._db.execute(sql, (self._run_id,))]

    def marks(self) -> Iterator[int]:
        """The newest first."""
        sql = "SELECT marks FROM seen_marks WHERE run_id = ? ORDER BY id DESC"
        for (packed,) in self._db.execute(sql, (self._run_id,)):
            yield from array("q", packed)

    def save(self, records: Iterable[ShapeRecord], marks: list[int]) -> None:
        sql = f"REPLACE INTO shapes (run_id, {', '.join(_NAMES)}) VALUES (?{', ?' * len(_NAMES)})"
        self._db.executemany(sql, ((self._run_id, *_values(record)) for record in records))
        sql = "INSERT INTO seen_marks (run_id, marks) VALUES (?, ?)"
        for some in batched(marks, _MARKS_IN_A_ROW):
            row = self._db.execute(sql, (self._run_id, array("q", some).tobytes())).lastrowid or 0
            if row % _MARK_ROWS == 0:
                self._db.execute("DELETE FROM seen_marks WHERE id < ?", (row - _MARK_ROWS,))

    def idle_parameters(self) -> IdleParameters:
        return idle_parameters(self._db)

    def save_idle_parameters(self, parameters: IdleParameters) -> None:
        self._db.execute("DELETE FROM idle_parameters")
        self._db.executemany("INSERT INTO idle_parameters VALUES (?, ?, ?)", parameters.rows)


def idle_parameters(db: sqlite3.Connection) -> IdleParameters:
    rows = db.execute("SELECT place, name, kind FROM idle_parameters")
    return IdleParameters(IdleParameter(place, name, Values(kind)) for place, name, kind in rows)


def rested_shapes(db: sqlite3.Connection, run_id: int | None = None) -> list[RestedShape]:
    """The largest first. Without a run, of all URLs whose last verdict is a rest."""
    sql = """
        SELECT rule, count(*) FROM verdicts AS rest
        WHERE stage = 'rested' AND run_id = coalesce(?, run_id)
            AND id = (SELECT max(id) FROM verdicts WHERE url = rest.url)
        GROUP BY rule ORDER BY count(*) DESC, rule
    """
    return [RestedShape(*row) for row in db.execute(sql, (run_id,))]
