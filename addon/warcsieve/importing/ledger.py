"""What imports remember for later ones: foreign names of captures, and revisits that wait.

It is a file beside the index, so that rebuilding the index does not lose it. It commits after
the archive does and may lag behind it; importing the same files again makes it whole.
"""

from __future__ import annotations

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from warcsieve.http.messages import Request, Response
from warcsieve.importing.blocks import parse_fields
from warcsieve.importing.digests import Digest
from warcsieve.importing.model import Clues, Revisit, Visit, headers_to_bytes

_log = logging.getLogger(__name__)

_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (
    fingerprint BLOB NOT NULL,
    record_id TEXT NOT NULL,
    url TEXT NOT NULL,
    captured_at TEXT NOT NULL,
    digest TEXT NOT NULL,
    UNIQUE (fingerprint, record_id)
);
CREATE INDEX IF NOT EXISTS records_by_id ON records(record_id);
CREATE TABLE IF NOT EXISTS digests (theirs TEXT PRIMARY KEY, ours TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS waiting (
    fingerprint BLOB PRIMARY KEY,
    current INTEGER NOT NULL,
    captured_at TEXT NOT NULL,
    ip TEXT,
    record_id TEXT,
    by_warcsieve INTEGER NOT NULL,
    method TEXT NOT NULL,
    url TEXT NOT NULL,
    request_headers BLOB NOT NULL,
    request_body BLOB NOT NULL,
    status INTEGER,
    reason BLOB,
    headers BLOB,
    original_url TEXT NOT NULL,
    original_date TEXT,
    original_digest TEXT,
    original_id TEXT
);
CREATE INDEX IF NOT EXISTS waiting_by_date ON waiting(captured_at, fingerprint);
UPDATE waiting SET current = 0 WHERE current;
"""


def fingerprint(*facts: object) -> bytes:
    return hashlib.sha256(json.dumps(facts, default=str).encode()).digest()[:16]


class Ledger:
    def __init__(self, archive: Path) -> None:
        path = archive / "imports.sqlite"
        self.db = sqlite3.connect(path)
        try:
            self.db.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self.db.close()
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            _log.warning("%s is damaged and starts anew; import earlier files again", path)
            path.unlink()
            self.db = sqlite3.connect(path)
            self.db.executescript(_SCHEMA)

    def close(self) -> None:
        self.db.close()

    def rank(self, mark: bytes, record_id: str) -> int:
        """How many other records with this fingerprint came before this one."""
        query = "SELECT record_id FROM records WHERE fingerprint = ? ORDER BY rowid"
        known = [row[0] for row in self.db.execute(query, (mark,))]
        return known.index(record_id) if record_id in known else len(known)

    def note_record(self, mark: bytes, record_id: str, url: str, date: str, digest: str) -> None:
        row = (mark, record_id, url, date, digest)
        self.db.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)", row)

    def note_digest(self, theirs: Digest, ours: str) -> None:
        if str(theirs) != ours:
            self.db.execute("INSERT OR IGNORE INTO digests VALUES (?, ?)", (str(theirs), ours))

    def record(self, record_id: str) -> tuple[str, str, str] | None:
        """The URL, date and digest of the capture that a foreign record became."""
        query = "SELECT url, captured_at, digest FROM records WHERE record_id = ?"
        row: tuple[str, str, str] | None = self.db.execute(query, (record_id,)).fetchone()
        return row

    def our_digest(self, theirs: Digest) -> str:
        row = self.db.execute(
            "SELECT ours FROM digests WHERE theirs = ?", (str(theirs),)
        ).fetchone()
        return str(row[0] if row else theirs)

    def hold(self, revisit: Revisit) -> None:
        visit, response, clues = revisit.visit, revisit.response, revisit.clues
        request = visit.request
        head: tuple[object, ...] = (None, None, None)
        if response:
            head = (response.status, response.reason, headers_to_bytes(response.headers))
        row = (
            fingerprint(request.url, visit.date, visit.record_id, clues.keys),
            *(True, visit.date, visit.ip, visit.record_id, visit.by_warcsieve),
            *(request.method, request.url, headers_to_bytes(request.headers), request.body),
            *head,
            *(clues.url, clues.date, clues.digest and str(clues.digest), clues.record_id),
        )
        self.db.execute(f"INSERT OR REPLACE INTO waiting VALUES ({','.join('?' * len(row))})", row)

    def waiting(self) -> Iterator[tuple[bytes, bool, Revisit]]:
        """Oldest first, each with its handle and whether this import brought it."""
        query = """SELECT * FROM waiting WHERE (captured_at, fingerprint) > (?, ?)
            ORDER BY captured_at, fingerprint LIMIT 1"""
        date, handle = "", b""
        while row := self.db.execute(query, (date, handle)).fetchone():
            handle, current, date, ip, record_id, by_warcsieve = row[:6]
            method, url, request_headers, body, status, reason, headers = row[6:13]
            original_url, original_date, digest, original_id = row[13:]
            request = Request(method, url, parse_fields(request_headers), body)
            response = Response(status, reason, parse_fields(headers)) if status else None
            clues = Clues(original_url, original_date, Digest.parse(digest), original_id)
            visit = Visit(request, date, ip, record_id, None, bool(by_warcsieve))
            yield handle, current, Revisit(visit, response, clues)

    def release(self, handle: bytes) -> None:
        self.db.execute("DELETE FROM waiting WHERE fingerprint = ?", (handle,))

    def count_current(self) -> int:
        return int(self.db.execute("SELECT count(*) FROM waiting WHERE current").fetchone()[0])
