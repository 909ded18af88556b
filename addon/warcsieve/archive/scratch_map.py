"""A sorted map in a temporary file, for work that must not grow in memory with the archive."""

import sqlite3
from collections.abc import Iterator


class ScratchMap:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.execute("CREATE TABLE map (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID")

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
