"""`cache.sqlite`: the scans of stored bodies. It is disposable, so no failure here is an error."""

import logging
import sqlite3
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from warcsieve import limits

log = logging.getLogger(__name__)

FILE_NAME = "cache.sqlite"
_BATCH_BYTES = 2 * limits.MIB
_BUSY_SECONDS = 0.2
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class ScanCache:
    """Bytes by key, written in batches. Any thread may use it."""

    def __init__(self, archive_dir: Path) -> None:
        self._path = archive_dir / FILE_NAME
        self._lock = threading.Lock()
        self._unsaved: dict[str, bytes] = {}
        self._unsaved_bytes = 0
        self._db = self._open() or self._open()  # The first try removes a damaged file.

    def get(self, key: str) -> bytes | None:
        with self._lock:
            if key in self._unsaved or self._db is None:
                return self._unsaved.get(key)
            try:
                row = self._db.execute(
                    "SELECT crc, scan FROM scans WHERE key = ?", (key,)
                ).fetchone()
            except sqlite3.Error as error:
                self._failed(error)
                return None
        # Nothing here is synced, and a wrong offset would spoil an exported page.
        return (
            row[1] if row and isinstance(row[1], bytes) and zlib.crc32(row[1]) == row[0] else None
        )

    def put(self, key: str, scan: bytes) -> None:
        with self._lock:
            self._unsaved[key] = scan
            self._unsaved_bytes += len(scan)
            if self._unsaved_bytes >= _BATCH_BYTES:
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
            db.execute(
                "CREATE TABLE IF NOT EXISTS scans (key TEXT PRIMARY KEY, crc INT, scan BLOB)"
            )
        except sqlite3.Error as error:
            self._failed(error)
        return self._db

    def _save(self) -> None:
        rows = [(key, zlib.crc32(scan), scan) for key, scan in self._unsaved.items()]
        self._unsaved, self._unsaved_bytes = {}, 0
        if self._db and rows:
            try:
                with self._db:
                    self._db.executemany("INSERT OR REPLACE INTO scans VALUES (?, ?, ?)", rows)
            except sqlite3.Error as error:
                self._failed(error)

    def _failed(self, error: sqlite3.Error) -> None:
        log.debug("%s: %s", self._path, error)
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGED:
            if self._db:
                self._db.close()
                self._db = None
            with suppress(OSError):
                self._path.unlink()
