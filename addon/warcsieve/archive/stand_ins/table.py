"""The captures that were judged to be stand-ins: what a server said in place of the real thing.

The judgement follows from the WARC files, so these tables can always be filled again.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from warcsieve.archive.model import CAPTURE_COLUMNS, Capture

# A condition on a row of `captures`.
GENUINE = "captures.id NOT IN (SELECT capture_id FROM stand_ins)"

_TABLES = {
    "stand_ins": "capture_id INTEGER PRIMARY KEY, kind TEXT NOT NULL, likeness TEXT",
    "judged_runs": "run_id INTEGER PRIMARY KEY, capture_id INTEGER NOT NULL",
}
_STANDING = """
    FROM stand_ins CROSS JOIN captures ON id = capture_id WHERE NOT EXISTS (
        SELECT 1 FROM captures AS later INDEXED BY captures_by_url
        WHERE later.url = captures.url AND later.method = 'GET' AND later.run_id <= :run
        AND (later.captured_at, later.id) > (captures.captured_at, captures.id)
    )
"""


class StandInKind(StrEnum):
    LOGIN = "login"
    SIGNED_OUT = "signed_out"
    NOTICE = "notice"
    NOT_THE_FILE = "not_the_file"
    SAME_BODY = "same_body"
    SAME_TARGET = "same_target"

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self]


_DESCRIPTIONS = {
    StandInKind.LOGIN: "a request to log in",
    StandInKind.SIGNED_OUT: "a page that is no longer logged in",
    StandInKind.NOTICE: "a maintenance, parking or challenge page",
    StandInKind.NOT_THE_FILE: "a web page in place of the file",
    StandInKind.SAME_BODY: "the same answer as for other URLs",
    StandInKind.SAME_TARGET: "the same redirect as for other URLs",
}


class StandIn(NamedTuple):
    capture: Capture
    kind: StandInKind


def create_tables(db: sqlite3.Connection) -> None:
    for name, columns in _TABLES.items():
        db.execute(f"CREATE TABLE {name} ({columns})")
    # Recovery drops rows whose records are lost, and their ids are then used again.
    db.execute(
        """CREATE TRIGGER judge_again AFTER DELETE ON captures BEGIN
            DELETE FROM stand_ins WHERE capture_id = old.id;
            DELETE FROM judged_runs WHERE run_id >= old.run_id;
        END"""
    )


def keep_in_memory(db: sqlite3.Connection) -> None:
    """Hides the tables behind copies that only this connection sees, and that it can write."""
    db.isolation_level = None
    db.execute("PRAGMA query_only = OFF")
    db.execute("PRAGMA temp_store = MEMORY")
    for name, columns in _TABLES.items():
        db.execute(f"CREATE TEMP TABLE {name} ({columns})")
        db.execute(f"INSERT INTO temp.{name} SELECT * FROM main.{name}")


def kind_of(db: sqlite3.Connection, capture: Capture) -> StandInKind | None:
    row = db.execute("SELECT kind FROM stand_ins WHERE capture_id = ?", (capture.id,)).fetchone()
    return StandInKind(row[0]) if row else None


def kinds(db: sqlite3.Connection) -> dict[int, StandInKind]:
    """Of all stand-ins, by the capture's id."""
    rows = db.execute("SELECT capture_id, kind FROM stand_ins")
    return {capture_id: StandInKind(kind) for capture_id, kind in rows}


def standing(db: sqlite3.Connection, run_id: int) -> Iterator[StandIn]:
    """A run's stand-ins, but for those whose URL it went on to get another answer for."""
    query = f"SELECT {CAPTURE_COLUMNS}, kind {_STANDING} AND run_id = :run ORDER BY url"
    for *row, kind in db.execute(query, {"run": run_id}).fetchall():
        yield StandIn(Capture(*row), StandInKind(kind))


def checksum(db: sqlite3.Connection, last_capture_id: int) -> str:
    """Changes when the judgement of a capture up to this one does."""
    query = "SELECT count(*), total(capture_id) FROM stand_ins WHERE capture_id <= ?"
    return str(db.execute(query, (last_capture_id,)).fetchone())


def mark(db: sqlite3.Connection, capture_id: int, kind: StandInKind, likeness: str | None) -> None:
    db.execute("REPLACE INTO stand_ins VALUES (?, ?, ?)", (capture_id, kind.value, likeness))


def unmark(db: sqlite3.Connection, capture_id: int) -> None:
    db.execute("DELETE FROM stand_ins WHERE capture_id = ?", (capture_id,))


def unmark_run(db: sqlite3.Connection, run_id: int) -> None:
    own = "SELECT 1 FROM captures WHERE id = capture_id AND run_id = ?"
    db.execute(f"DELETE FROM stand_ins WHERE EXISTS ({own})", (run_id,))


def accept(db: sqlite3.Connection, run_ids: Iterable[int], by_run: int) -> None:
    """Lets those stand-ins of these runs count that are still the last answer for their URL."""
    query = f"DELETE FROM stand_ins WHERE capture_id IN (SELECT id {_STANDING} AND run_id = :of)"
    db.executemany(query, ({"run": by_run, "of": run_id} for run_id in run_ids))


def likenesses_before(db: sqlite3.Connection, run_id: int) -> set[str]:
    query = """SELECT DISTINCT likeness FROM stand_ins CROSS JOIN captures ON id = capture_id
        WHERE run_id < ? AND likeness IS NOT NULL"""
    return {likeness for (likeness,) in db.execute(query, (run_id,))}


def note_judged(db: sqlite3.Connection, run_id: int) -> None:
    query = "REPLACE INTO judged_runs SELECT ?, coalesce(max(id), 0) FROM captures WHERE run_id = ?"
    db.execute(query, (run_id, run_id))


def note_also_judged(db: sqlite3.Connection, capture_id: int, run_id: int) -> None:
    """For the last further capture of a run that `note_judged` has noted."""
    query = "UPDATE judged_runs SET capture_id = max(capture_id, ?) WHERE run_id = ?"
    db.execute(query, (capture_id, run_id))


def unjudged_runs(db: sqlite3.Connection) -> list[int]:
    """The ended runs that were killed, imported, rebuilt or made by an earlier version."""
    query = """SELECT id FROM runs WHERE state != 'running'
        AND (SELECT max(id) FROM captures WHERE run_id = runs.id)
            > coalesce((SELECT capture_id FROM judged_runs WHERE run_id = runs.id), 0)
        ORDER BY id"""
    return [run_id for (run_id,) in db.execute(query)]
