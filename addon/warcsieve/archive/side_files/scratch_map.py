"""A sorted map in a temporary file, for work that must not grow in memory with the archive."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from warcsieve.archive import index

_CREATE = "CREATE TABLE map (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID"


def save_map(file: Path, items: Iterable[tuple[str, str]]) -> None:
    """Writes a map for other processes to read. It takes no locks, and need not survive a crash."""
    try:
        with closing(index.connect(file, "mode=rwc&nolock=1")) as db, db:
            db.execute("PRAGMA journal_mode = OFF")
            db.execute("PRAGMA synchronous = OFF")
            db.execute(_CREATE)
            db.executemany("INSERT INTO map VALUES (?, ?)", items)
    except sqlite3.OperationalError as error:
        is_full = error.sqlite_errorcode == sqlite3.SQLITE_FULL
        raise OSError(errno.ENOSPC if is_full else errno.EIO, str(error)) from None


class ScratchMap:
    """An empty map, or a read-only view of what `save_map` wrote."""

    def __init__(self, saved: Path | None = None) -> None:
        self._db = index.connect(saved, index.UNTOUCHED)
        if not saved:
            self._db.execute(_CREATE)

    def close(self) -> None:
        self._db.close()

    def add(self, key: str, value: str = "") -> bool:
        """Keeps the first value of a key. Says whether the key is new."""
        added = self._db.execute("INSERT OR IGNORE INTO map VALUES (?, ?)", (key, value))
        return added.rowcount > 0

    def get(self, key: str) -> str | None:
        row = self._db.execute("SELECT value FROM map WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def items(self) -> Iterator[tuple[str, str]]:
        """In the order of the keys' UTF-8 bytes."""
        return self._db.execute("SELECT key, value FROM map ORDER BY key")
