"""`cache.sqlite`: the scans of stored bodies. It is disposable, so no failure here is an error."""

import logging
import sqlite3
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from warcsieve import limits

log = logging.getLogger(__name__)

FILE_NAME = "cache.sqlite"
_BATCH_BYTES = 2 * limits.MIB
_BATCH_SECONDS = 0.25
_ROWS_AHEAD = 128
_BYTES_AHEAD = 512 * limits.KIB
_BYTES_HELD = 4 * limits.MIB
_BUSY_SECONDS = 0.2
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class CacheTable(StrEnum):
    SCANS = "scans"  # by body
    FINDINGS = "findings"  # by URL


@dataclass(slots=True)
class _Rows:
    """What is in memory of one table."""

    unsaved: dict[str, bytes] = field(default_factory=dict)
    ahead: dict[str, bytes] = field(default_factory=dict)
    ahead_bytes: int = 0
    hits: int = 0  # Among the rows ahead, since the last reading.


class ScanCache:
    """Bytes by key, read and written in batches. Any thread may use it.

    A cache that was filled under another `version` is emptied.
    """

    def __init__(self, archive_dir: Path, version: str) -> None:
        self._path = archive_dir / FILE_NAME
        self._stamp = zlib.crc32(version.encode()) >> 1
        self._lock = threading.Lock()
        self._rows = {table: _Rows() for table in CacheTable}
        self._unsaved_bytes = 0
        self._save_at = time.monotonic() + _BATCH_SECONDS
        self._db = self._open() or self._open()  # The first try removes a damaged file.

    def is_empty(self, table: CacheTable) -> bool:
        with self._lock:
            return not (self._rows[table].unsaved or self._read(table, "1 LIMIT 1", ()))

    def get(self, table: CacheTable, key: str) -> bytes | None:
        """An update or an export asks in about the order of storing, so the next rows come along.

        Their number grows for as long as they are used.
        """
        with self._lock:
            rows = self._rows[table]
            if value := rows.unsaved.get(key):
                return value
            if value := rows.ahead.pop(key, None):
                rows.hits += 1
                rows.ahead_bytes -= len(value)
                return value
            onward = f"rowid >= (SELECT rowid FROM {table} WHERE key = ?) ORDER BY rowid LIMIT ?"
            count = min(2 * rows.hits + 4, _ROWS_AHEAD)
            found = self._read(table, onward, (key, count), _BYTES_AHEAD)
            if value := found.pop(key, None):
                if rows.ahead_bytes > _BYTES_HELD:
                    rows.ahead, rows.ahead_bytes = {}, 0
                rows.ahead |= found
                rows.ahead_bytes += sum(map(len, found.values()))
                rows.hits = 0
            return value

    def get_all(self, table: CacheTable, keys: Sequence[str]) -> list[bytes | None]:
        with self._lock:
            found = self._read(table, f"key IN ({','.join('?' * len(keys))})", keys)
            unsaved = self._rows[table].unsaved
            return [unsaved.get(key) or found.get(key) for key in keys]

    def put(self, table: CacheTable, key: str, value: bytes) -> None:
        with self._lock:
            rows = self._rows[table]
            rows.unsaved[key] = value
            rows.ahead.pop(key, None)
            self._unsaved_bytes += len(value)
            if self._unsaved_bytes >= _BATCH_BYTES or time.monotonic() > self._save_at:
                self._save()

    def flush(self) -> None:
        with self._lock:
            self._save()

    def close(self) -> None:
        with self._lock:
            self._save()
            if self._db:
                self._db.close()
                self._db = None

    def _open(self) -> sqlite3.Connection | None:
        self._db = None
        try:
            self._db = db = sqlite3.connect(
                self._path, timeout=_BUSY_SECONDS, check_same_thread=False
            )
            db.execute("PRAGMA synchronous = OFF")
            if not self._is_current(db):
                db.execute("PRAGMA journal_mode = WAL")  # A slow reader holds up no crawl.
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    for table in () if self._is_current(db) else CacheTable:  # Another came first.
                        db.execute(f"DROP TABLE IF EXISTS {table}")
                        db.execute(f"CREATE TABLE {table} (key TEXT UNIQUE, crc INT, scan BLOB)")
                    db.execute(f"PRAGMA user_version = {self._stamp}")
        except sqlite3.Error as error:
            self._failed(error)
        return self._db

    def _is_current(self, db: sqlite3.Connection) -> bool:
        return bool(db.execute("PRAGMA user_version").fetchone()[0] == self._stamp)

    def _read(
        self, table: CacheTable, where: str, values: Sequence[Any], room: float = float("inf")
    ) -> dict[str, bytes]:
        """Stops once it has `room` bytes."""
        found: dict[str, bytes] = {}
        if self._db is None:
            return found
        query = f"SELECT key, crc, scan FROM {table} WHERE {where}"
        try:
            with closing(self._db.execute(query, values)) as rows:
                for key, crc, value in rows:
                    # Nothing here is synced, and a wrong offset would spoil an exported page.
                    if isinstance(value, bytes) and zlib.crc32(value, self._stamp) == crc:
                        found[key] = value
                        if (room := room - len(value)) < 0:
                            break
        except sqlite3.Error as error:
            self._failed(error)
        return found

    def _save(self) -> None:
        batches = {table: rows.unsaved for table, rows in self._rows.items() if rows.unsaved}
        for rows in self._rows.values():
            rows.unsaved = {}
        if self._db and batches:
            try:
                with self._db:
                    for table, batch in batches.items():
                        self._db.executemany(
                            f"INSERT OR REPLACE INTO {table} VALUES (?, ?, ?)",
                            [(key, zlib.crc32(it, self._stamp), it) for key, it in batch.items()],
                        )
            except sqlite3.Error as error:
                self._failed(error)
        self._unsaved_bytes, self._save_at = 0, time.monotonic() + _BATCH_SECONDS

    def _failed(self, error: sqlite3.Error) -> None:
        log.debug("%s: %s", self._path, error)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            if self._db:
                self._db.close()
                self._db = None
            for ending in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{self._path}{ending}").unlink()
