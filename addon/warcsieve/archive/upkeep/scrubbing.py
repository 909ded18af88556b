"""Clears the databases of what belongs to removed URLs and pruned runs, free pages included.

It goes by what the columns hold and are called, so that a new table cannot be overlooked.
"""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from warcsieve.archive import index, runs
from warcsieve.archive.removals import Removals
from warcsieve.errors import ArchiveError

# A rewrite has seen to these.
_REWRITTEN = ("captures", "warcs", "runs", "_sqlite_migrations")
# These name the page that led to a row's URL, and the row is about that URL.
_LEADING_HERE = ("via", "referer")
_IN_WORDS = ("reason", "note")
_URL = re.compile(r"https?://[^\s/]+/\S*")
_READER_MILLISECONDS = 20_000


def scrub_index(db: sqlite3.Connection, removals: Removals) -> None:
    """Joins the open transaction."""
    _teach(db, removals)
    # A link that was never followed is part of the page's content.
    for name in ("verdicts", "frontier"):
        db.execute(
            f"DELETE FROM {name} WHERE is_removed(via) AND url NOT IN (SELECT url FROM captures)"
        )
    db.execute("DELETE FROM robots WHERE is_removed(origin || '/robots.txt')")
    _scrub_lessons(db, removals)
    _scrub_tables(db)
    for run in runs.all_runs(db):
        seeds = [seed for seed in run.seeds if not removals.covering(seed)]
        if len(seeds) < len(run.seeds):
            db.execute("UPDATE runs SET seeds = ? WHERE id = ?", (json.dumps(seeds), run.id))


def scrub_imports(archive: Path, removals: Removals) -> None:
    from warcsieve.archive.queries.import_history import FILE  # Slow to import.

    if not (archive / FILE).exists():
        return
    try:
        with contextlib.closing(index.connect(archive / FILE)) as db:
            _teach(db, removals)
            with db:
                _scrub_tables(db)
            db.execute("VACUUM")
    except sqlite3.DatabaseError as error:
        if not index.is_corruption(error):
            raise
        (archive / FILE).unlink()  # As the next import would.


def compact(db: sqlite3.Connection, archive: Path) -> None:
    """Writes the index anew and empties its log, so that no free page or old version is left."""
    db.execute("VACUUM")
    db.execute(f"PRAGMA busy_timeout = {_READER_MILLISECONDS}")
    is_busy, _, _ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if is_busy:
        raise ArchiveError(f"another program is in the middle of reading {archive / index.FILE}")


def drop_runs(db: sqlite3.Connection, run_ids: Iterable[int]) -> None:
    """With all that was noted in them, and all that was noted about captures that are gone."""
    gone = [(each,) for each in run_ids]
    db.executemany("DELETE FROM runs WHERE id = ?", gone)
    for name, columns in _tables(db):
        if "run_id" in columns:
            db.executemany(f'DELETE FROM "{name}" WHERE run_id = ?', gone)
        elif "capture_id" in columns:
            db.execute(f'DELETE FROM "{name}" WHERE capture_id NOT IN (SELECT id FROM captures)')
    db.execute(
        "UPDATE verdicts SET first_run_id = (SELECT min(id) FROM runs WHERE id > first_run_id) "
        "WHERE first_run_id NOT IN (SELECT id FROM runs)"
    )


def _teach(db: sqlite3.Connection, removals: Removals) -> None:
    def is_removed(value: object) -> bool:
        return isinstance(value, str) and bool(_URL.fullmatch(value) and removals.covering(value))

    def unnamed(found: re.Match[str]) -> str:
        url = found[0].rstrip(".,;:)'\"")
        return "a removed URL" if is_removed(found[0]) or is_removed(url) else found[0]

    db.create_function("is_removed", 1, is_removed)
    db.create_function("without_removed", 1, lambda text: _URL.sub(unnamed, str(text)))


def _scrub_lessons(db: sqlite3.Connection, removals: Removals) -> None:
    """What was learnt about traps is filed under patterns, which may spell a removed URL."""
    held = "SELECT 1 FROM captures WHERE instr(url, ?)"
    for name, column in (("shapes", "pattern"), ("idle_parameters", "place")):
        for (pattern,) in db.execute(f"SELECT DISTINCT {column} FROM {name}").fetchall():
            start = pattern.partition("*")[0]
            forms = (pattern, start, start.partition("?")[0])
            is_named = any(removals.are_named_in(f"http://{each}") for each in forms if "/" in each)
            if is_named and not db.execute(held, (f"://{start}",)).fetchone():
                db.execute(f"DELETE FROM {name} WHERE {column} = ?", (pattern,))


def _scrub_tables(db: sqlite3.Connection) -> None:
    for name, columns in _tables(db):
        for column in columns:
            cell, changing = f'"{column}"', f'UPDATE "{name}" SET "{column}"'
            is_removed = f"{cell} GLOB 'http*' AND is_removed({cell})"
            if column in _LEADING_HERE:
                db.execute(f"{changing} = NULL WHERE {is_removed}")
            elif column in _IN_WORDS:
                db.execute(f"{changing} = without_removed({cell}) WHERE instr({cell}, '://')")
            else:
                db.execute(f'DELETE FROM "{name}" WHERE {is_removed}')


def _tables(db: sqlite3.Connection) -> Iterator[tuple[str, list[str]]]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
    for (name,) in db.execute(query).fetchall():
        if name not in _REWRITTEN:
            columns = db.execute("SELECT name FROM pragma_table_info(?)", (name,))
            yield name, [column for (column,) in columns]
