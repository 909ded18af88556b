"""What imports remember for later ones: foreign names of captures, and revisits that wait.

It is a file beside the index, so that rebuilding the index does not lose it. It commits after
the archive does and may lag behind it; importing the same files again makes it whole.
"""

from __future__ import annotations

import hashlib
import heapq
import json
import logging
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlite_utils import Database

from warcsieve.archive import index, schema
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import redact_url, request_digest
from warcsieve.archive.secrets.spellings import spellings
from warcsieve.http.messages import Request, Response
from warcsieve.http.parser import parse_fields
from warcsieve.warc.digests import Digest
from warcsieve.warc.records import Record

_log = logging.getLogger(__name__)

FILE = "imports.sqlite"
_WAITING_COLUMNS = {
    "fingerprint": bytes,
    "current": int,
    "captured_at": str,
    "ip": str,
    "record_id": str,
    "by_warcsieve": int,
    "method": str,
    "url": str,
    "request_headers": bytes,
    "request_body": bytes,
    "status": int,
    "reason": bytes,
    "headers": bytes,
    "original_url": str,
    "original_date": str,
    "original_digest": str,
    "original_id": str,
}


@dataclass(frozen=True, slots=True)
class Provenance:
    """What another tool asked for, and how it named the answer."""

    request: Request
    date: str
    ip: str | None
    record_id: str | None
    digest: Digest | None  # as its writer gave it, which is how that writer's revisits name it
    by_warcsieve: bool = False


@dataclass(frozen=True, slots=True)
class Clues:
    """How a revisit names its original."""

    url: str
    date: str | None = None
    digest: Digest | None = None
    record_id: str | None = None

    @classmethod
    def of(cls, record: Record, url: str, status: int | None) -> Clues:
        digest = record.digest()
        not_modified = status == 304 or "not-modified" in (record.uri("warc-profile") or "")
        if digest and not_modified and digest.of_nothing:
            digest = None
        original_url = record.url("warc-refers-to-target-uri") or url
        date = record.date("warc-refers-to-date")
        if (original_url, date) == (url, record.date()):
            date = None  # A revisit that names itself says only "as it was before".
        return cls(original_url, date, digest, record.uri("warc-refers-to"))

    @property
    def keys(self) -> list[str]:
        """Record IDs, URLs and digests cannot be mistaken for one another."""
        return [str(key) for key in (self.digest or self.url, self.record_id) if key]


@dataclass(frozen=True, slots=True)
class Revisit:
    provenance: Provenance
    response: Response | None
    clues: Clues


def _fingerprint(*facts: object) -> bytes:
    return hashlib.sha256(json.dumps(facts, default=str).encode()).digest()[:16]


def _opened(path: Path) -> sqlite3.Connection:
    connection = index.connect(path)
    try:
        with (db := schema.database(connection)).atomic():
            if not db.table("waiting").exists():
                _create_tables(db)
            db.execute("UPDATE waiting SET current = 0 WHERE current")
    except BaseException:
        connection.close()
        raise
    return connection


def _create_tables(db: Database) -> None:
    columns = {
        "fingerprint": bytes,
        "record_id": str,
        "url": str,
        "captured_at": str,
        "digest": str,
    }
    records = db.table("records").create(
        columns, pk=("fingerprint", "record_id"), if_not_exists=True
    )
    records.create_index(["record_id"], "records_by_id", if_not_exists=True)
    db.table("digests").create({"theirs": str, "ours": str}, pk="theirs", if_not_exists=True)
    waiting = db.table("waiting").create(_WAITING_COLUMNS, pk="fingerprint")
    waiting.create_index(["captured_at", "fingerprint"], "waiting_by_date")


class ImportHistory:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        path = archive.path / FILE
        try:
            self._db = _opened(path)
        except sqlite3.DatabaseError as error:
            if not index.is_corruption(error):
                raise
            _log.warning("%s is damaged and starts anew; import earlier files again", path)
            path.unlink()
            self._db = _opened(path)

    def close(self) -> None:
        self._db.close()

    def commit(self) -> None:
        self._db.commit()

    def is_duplicate(self, provenance: Provenance, response: Response, digest: str) -> bool:
        """Asks the archive itself, so that the answer holds after a crash and after a reindex."""
        request, date, record_id = provenance.request, provenance.date, provenance.record_id
        url, is_ours = redact_url(request.url), provenance.by_warcsieve
        facts = (date, digest, request.method, response.status)
        part = response.headers.get("content-range")
        # Foreign POSTs go by their record IDs, since a form imported later changes their redaction.
        where = """captured_at = ? AND +digest = ? AND method = ? AND status = ?
            AND (status != 206 OR content_range IS ?) AND (NOT ? OR request_digest IS ?)"""
        values = (*facts, part, is_ours, request_digest(request))
        twins = sum(1 for _ in self._captures_of(request.url, where, values))
        if not record_id:
            return twins > 0
        # Dates in whole seconds can make two real fetches alike in all but their record IDs.
        # Our own files are another matter: they hold the same captures under new IDs.
        likeness = _fingerprint(url, *facts, part, is_ours and record_id)
        row = (likeness, record_id, url, date, digest)
        self._db.execute("INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?)", row)
        query = "SELECT record_id FROM records WHERE fingerprint = ? ORDER BY rowid"
        return twins > [known for (known,) in self._db.execute(query, (likeness,))].index(record_id)

    def note_digest(self, theirs: Digest, ours: str) -> None:
        if str(theirs) != ours:
            self._db.execute("INSERT OR IGNORE INTO digests VALUES (?, ?)", (str(theirs), ours))

    def capture_of_record(self, record_id: str) -> Capture | None:
        """The capture that a foreign record became."""
        query = "SELECT url, captured_at, digest FROM records WHERE record_id = ?"
        if not (facts := self._db.execute(query, (record_id,)).fetchone()):
            return None
        return next(self._captures_of(facts[0], "captured_at = ? AND +digest = ?", facts[1:]), None)

    def capture_with_digest(self, theirs: Digest, url: str) -> Capture | None:
        """Any copy has the body, but a revisit without headers takes those of its own URL."""
        query = "SELECT ours FROM digests WHERE theirs = ?"
        (ours,) = self._db.execute(query, (str(theirs),)).fetchone() or (str(theirs),)
        same_url = next(self._captures_of(url, "+digest = ?", (ours,), latest_first=False), None)
        return same_url or self._archive.with_digest(ours)

    def versions(self, url: str, until: str) -> Iterator[Capture]:
        """The captures of a URL that have its body, latest first."""
        where = "captured_at <= ? AND method != 'HEAD' AND status != 304"
        return self._captures_of(url, where, (until,))

    def _captures_of(
        self, url: str, where: str, values: Sequence[object], *, latest_first: bool = True
    ) -> Iterator[Capture]:
        # One URL to a query, or SQLite would sort all of its versions for each revisit.
        order = "captured_at DESC" if latest_first else "captured_at"
        found = [
            self._archive.select(f"url = ? AND {where}", (spelling, *values), order)
            for spelling in spellings(self._archive.db, url)
        ]
        return heapq.merge(*found, key=lambda capture: capture.captured_at, reverse=latest_first)

    def hold(self, revisit: Revisit) -> None:
        provenance, response, clues = revisit.provenance, revisit.response, revisit.clues
        request = provenance.request
        head: tuple[object, ...] = (None, None, None)
        if response:
            head = (response.status, response.reason, response.headers.to_bytes())
        row = (
            _fingerprint(request.url, provenance.date, provenance.record_id, clues.keys),
            *(True, provenance.date, provenance.ip, provenance.record_id, provenance.by_warcsieve),
            *(request.method, request.url, request.headers.to_bytes(), request.body),
            *head,
            *(clues.url, clues.date, clues.digest and str(clues.digest), clues.record_id),
        )
        self._db.execute(f"INSERT OR REPLACE INTO waiting VALUES ({','.join('?' * len(row))})", row)

    def waiting(self) -> Iterator[tuple[bytes, bool, Revisit]]:
        """Oldest first, each with its handle and whether this import brought it."""
        query = """SELECT * FROM waiting WHERE (captured_at, fingerprint) > (?, ?)
            ORDER BY captured_at, fingerprint LIMIT 1"""
        date, handle = "", b""
        while row := self._db.execute(query, (date, handle)).fetchone():
            handle, current, date, ip, record_id, by_warcsieve = row[:6]
            method, url, request_headers, body, status, reason, headers = row[6:13]
            original_url, original_date, digest, original_id = row[13:]
            request = Request(method, url, parse_fields(request_headers), body)
            response = Response(status, reason, parse_fields(headers)) if status else None
            clues = Clues(original_url, original_date, Digest.parse(digest), original_id)
            provenance = Provenance(request, date, ip, record_id, None, bool(by_warcsieve))
            yield handle, current, Revisit(provenance, response, clues)

    def release(self, handle: bytes) -> None:
        self._db.execute("DELETE FROM waiting WHERE fingerprint = ?", (handle,))

    def count_current(self) -> int:
        return index.table(self._db, "waiting").count_where("current")
