"""Rebuilds the index from the WARC files, keeping what only the old index knows.

The new index is built aside and put in place in one step, so this may be killed at any moment.
"""

import contextlib
import sqlite3
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from warcsieve.archive import index, opening, schema
from warcsieve.archive.locks import Lock
from warcsieve.archive.model import Problem
from warcsieve.archive.upkeep import recovery, switching
from warcsieve.warc import files

DAMAGED_INDEX = f"{index.FILE}.damaged"
_REBUILT_TABLES = ("captures", "warcs", "stand_ins", "judged_runs", "_sqlite_migrations")
_COUNTED_TABLES = ("warcs", "captures", "labels", "verdicts")
_SIDE_FILES = ("-wal", "-shm", "-journal")


@dataclass
class Reindexing:
    files: int
    captures: int
    labels: int
    verdicts: int
    old_index: str  # sound, damaged or missing
    problems: list[Problem]

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def reindex(path: Path) -> Reindexing:
    opening.require(path)
    recovery.refuse_newer_files(path, files.listing(path))
    with opening.as_only_writer(path) as lock:
        pass
    draft = path / f"{index.FILE}.new"
    try:
        with Lock(path, "turn"):
            _settle_switch(path)
            _remove(draft)
            return _rebuild(path, draft)
    except index.FAULTS as error:
        raise index.explain(error, path, "write to") from None
    finally:
        with contextlib.suppress(OSError):
            _remove(draft)
        lock.release()


def _settle_switch(path: Path) -> None:
    """The old index says whether a rewrite had committed. Without it, the drafts count."""
    if not switching.drafts_folder(path).exists():
        return
    with (
        contextlib.suppress(sqlite3.DatabaseError),
        contextlib.closing(index.connect(path / index.FILE, "mode=rw")) as old,
    ):
        switching.settle(old, path)
    with contextlib.closing(index.connect(None)) as empty:
        schema.migrate(empty)
        switching.settle(empty, path)


def _rebuild(path: Path, draft: Path) -> Reindexing:
    file = path / index.FILE
    with contextlib.ExitStack() as connections:
        new = connections.enter_context(contextlib.closing(index.connect(draft)))
        new.execute("PRAGMA synchronous = OFF")
        schema.migrate(new)
        old, state = None, "missing"
        if file.exists():
            old = connections.enter_context(contextlib.closing(index.connect(file)))
            state = "sound" if _is_sound(old, path) else "damaged"
            _salvage(old, new)
        problems = recovery.recover(new, path)
        problems += [
            Problem(stranger.name, "warcsieve did not write this file; `warcsieve import` reads it")
            for stranger in files.strangers(path)
        ]
        if old and state == "sound":
            problems += _missing_files(old, path)
        if problems or state != "sound":
            recovery.forget_frontier(new)
            new.commit()
        counts = [index.table(new, name).count for name in _COUNTED_TABLES]
        if old and state == "sound":
            new.backup(old)  # One transaction, so readers go on undisturbed.
        else:
            new.execute("PRAGMA journal_mode = WAL")
            connections.close()
            _replace(file, draft)
    warcs, captures, labels, verdicts = counts
    return Reindexing(warcs, captures, labels, verdicts, state, problems)


def _is_sound(old: sqlite3.Connection, path: Path) -> bool:
    try:
        index.refuse_newer(old, path)
        old.execute("SELECT name FROM warcs").fetchall()
        if old.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            return False
        schema.migrate(old)
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        return False
    return True


def _salvage(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Copies every row that can be read. Reading from both ends gets past one damaged stretch."""
    with contextlib.suppress(sqlite3.DatabaseError):
        old.execute("PRAGMA writable_schema = ON")  # Or SQLite refuses a file that is cut short.
    for table in schema.database(new).table_names():
        if table in _REBUILT_TABLES:
            continue
        for order in ("", "ORDER BY rowid DESC"):
            try:
                # A damaged index is not migrated, so it may lack the newer columns.
                rows = old.execute(f"SELECT * FROM {table} {order}")
                names = [f'"{column[0]}"' for column in rows.description]
                places = ", ".join("?" * len(names))
                insert = f"INSERT OR IGNORE INTO {table} ({', '.join(names)}) VALUES ({places})"
                new.executemany(insert, rows)
                break
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorname", "") == "SQLITE_FULL":
                    raise
    new.execute("DELETE FROM runs WHERE NOT json_valid(seeds)")
    new.commit()


def _missing_files(old: sqlite3.Connection, path: Path) -> list[Problem]:
    present = files.listing(path)
    return [
        Problem(name, "the file is missing, so its captures are no longer in the index")
        for (name,) in old.execute("SELECT name FROM warcs")
        if name not in present
    ]


def _replace(file: Path, draft: Path) -> None:
    files.sync_path(draft)
    if file.exists():
        file.replace(file.with_name(DAMAGED_INDEX))
    _remove(file)  # A log of the old index would corrupt the new one.
    draft.replace(file)
    files.sync_path(file.parent)


def _remove(database: Path) -> None:
    for suffix in ("", *_SIDE_FILES):
        database.with_name(database.name + suffix).unlink(missing_ok=True)
