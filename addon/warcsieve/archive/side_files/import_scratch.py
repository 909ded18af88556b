"""What one import keeps aside while it runs, on disk: records may come in any order and file."""

from __future__ import annotations

import io
import sqlite3
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from warcsieve.http.messages import Request, Response
from warcsieve.http.parser import parse_fields
from warcsieve.warc.http_blocks import read_range, request_in
from warcsieve.warc.salvage import SpooledRecord

_SCHEMA = """
CREATE TABLE requests (source, url, date, record_id, response_id, used, start, stop);
CREATE INDEX requests_by_id ON requests(record_id);
CREATE INDEX requests_by_response ON requests(response_id);
CREATE INDEX requests_unclaimed ON requests(url, date) WHERE NOT used;
CREATE TABLE segments (origin_id, number, last, start, stop, PRIMARY KEY (origin_id, number));
CREATE TABLE wanted (key PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE refused (key, date, status, reason, headers, truncated, start, stop);
CREATE INDEX refused_by_key ON refused(key, date);
"""
_FREE = "NOT used AND +response_id IS NULL"


@dataclass(frozen=True, slots=True)
class Content:
    """A response with a way to its body, wherever that is."""

    response: Response
    size: int
    truncated: str | None
    chunks: Callable[[], Iterator[bytes]]


class ImportScratch:
    def __init__(self, scratch: Path) -> None:
        # A temporary database, which spills to a nameless file.
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._blocks = tempfile.TemporaryFile(dir=scratch)  # noqa: SIM115

    def close(self) -> None:
        self._db.close()
        self._blocks.close()

    def add_request(self, source: str, record: SpooledRecord, url: str) -> None:
        span = self._keep(record.chunks())
        facts = (source, url, record.date(), record.uri("warc-record-id"))
        self._db.executemany(
            "INSERT INTO requests VALUES (?, ?, ?, ?, ?, 0, ?, ?)",
            [(*facts, other, *span) for other in record.concurrent_to or (None,)],
        )

    def take_request(self, source: str, record: SpooledRecord, url: str) -> Request:
        """The request that either record links to; else a like one that is still free; else GET."""
        searches: list[tuple[str, tuple[object, ...]]] = [
            ("response_id = ? AND +url = ?", (record.uri("warc-record-id"), url)),
            *(("record_id = ? AND +url = ?", (other, url)) for other in record.concurrent_to),
            (f"url = ? AND date = ? AND {_FREE}", (url, record.date())),
        ]
        if not record.concurrent_to:
            searches.append((f"url = ? AND source = ? AND {_FREE}", (url, source)))
        for where, values in searches:
            query = f"SELECT rowid, start, stop FROM requests WHERE {where} LIMIT 1"
            if row := self._db.execute(query, values).fetchone():
                self._db.execute("UPDATE requests SET used = 1 WHERE rowid = ?", row[:1])
                return request_in(self._blocks, row[1], row[2], url) or Request("GET", url)
        return Request("GET", url)

    def add_segment(self, record: SpooledRecord) -> None:
        number = record.get("warc-segment-number") or ""
        last = record.get("warc-segment-total-length") is not None
        span = self._keep(record.chunks())
        row = (record.uri("warc-segment-origin-id"), number.lstrip("0"), last, *span)
        self._db.execute("INSERT OR IGNORE INTO segments VALUES (?, ?, ?, ?, ?)", row)

    def join_segments(self, first: SpooledRecord) -> bool:
        """Appends the continuations to a first segment's block. False if one is missing."""
        query = "SELECT last, start, stop FROM segments WHERE origin_id = ? AND number = ?"
        origin = first.uri("warc-record-id")
        number, last = 2, first.get("warc-segment-total-length") is not None
        first.block.seek(0, io.SEEK_END)
        while not last:
            if not (row := self._db.execute(query, (origin, str(number))).fetchone()):
                return False
            for chunk in read_range(self._blocks, row[1], row[2]):
                first.block.write(chunk)
            number, last = number + 1, row[0]
        return True

    def want(self, keys: Iterable[str]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO wanted VALUES (?)", [(key,) for key in keys])

    def wanted(self, keys: Iterable[str]) -> list[str]:
        query = "SELECT 1 FROM wanted WHERE key = ?"
        return [key for key in keys if self._db.execute(query, (key,)).fetchone()]

    def wants_any(self) -> bool:
        return bool(self._db.execute("SELECT 1 FROM wanted LIMIT 1").fetchone())

    def keep_refused(self, keys: list[str], date: str, content: Content) -> None:
        """Keeps a capture that was not selected, for the selected revisits that need its body."""
        response = content.response
        head = (response.status, response.reason, response.headers.to_bytes())
        facts = (date, *head, content.truncated, *self._keep(content.chunks()))
        self._db.executemany(
            "INSERT INTO refused VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [(key, *facts) for key in keys]
        )

    def refused(self, key: str, until: str = "~") -> Iterator[tuple[str, Content]]:
        """Each with its date, latest first."""
        query = "SELECT * FROM refused WHERE key = ? AND date <= ? ORDER BY date DESC"
        for row in self._db.execute(query, (key, until)):
            _, date, status, reason, headers, truncated, start, stop = row
            response = Response(status, reason, parse_fields(headers))
            chunks = partial(read_range, self._blocks, start, stop)
            yield date, Content(response, stop - start, truncated, chunks)

    def _keep(self, chunks: Iterable[bytes]) -> tuple[int, int]:
        start = self._blocks.seek(0, io.SEEK_END)
        self._blocks.writelines(chunks)
        return start, self._blocks.tell()
