"""Reading an archive, also while another process writes to it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from warcsieve.archive import catalog, index, opening, ranges, runs
from warcsieve.archive.locks import Lock
from warcsieve.archive.model import CAPTURE_COLUMNS, Capture, RecordedVerdict, Run, StoredRobots
from warcsieve.archive.redaction import redact_url
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import Request, Response
from warcsieve.media import decode_chunks
from warcsieve.warc import files, http_heads
from warcsieve.warc.record_reader import open_record, read_head_and_payload, read_payload

_END_OF_TIME = "~"


class Archive:
    """The captures, runs, verdicts and labels of one archive."""

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        self.path = path
        self.db = db
        self._warc_paths: dict[int, Path] = {}

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Archive:
        """Recovers first, if the last writer died. Raises ArchiveError."""
        return Archive(Path(path), opening.for_reading(Path(path)))

    def close(self) -> None:
        self.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self.close()
        if isinstance(error, sqlite3.Error):
            raise index.explain(error, self.path, "read") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A short transaction on the index, which a running capture makes room for."""
        try:
            with Lock(self.path, "turn"), self.db:
                self.db.execute("BEGIN IMMEDIATE")
                yield self.db
        except index.FAULTS as error:
            raise index.explain(error, self.path, "write to") from None

    def runs(self) -> list[Run]:
        return runs.all_runs(self.db)

    def select(
        self, where: str, params: Sequence[Any] = (), order: str = "id"
    ) -> Iterator[Capture]:
        """Captures by an SQL condition, for the other modules of this package."""
        query = f"SELECT {CAPTURE_COLUMNS} FROM captures WHERE {where} ORDER BY {order}"
        return (Capture(*row) for row in self.db.execute(query, params))

    def captures(self, url: str | None = None, run: int | None = None) -> Iterator[Capture]:
        """In the order of storing; those of one URL in the order of their dates."""
        if url is None:
            return self.select("1") if run is None else self.select("run_id = ?", (run,))
        where = "url IN (?, ?) AND coalesce(?, run_id) = run_id"
        return self.select(where, (url, redact_url(url), run), "captured_at, id")

    def capture(self, capture_id: int) -> Capture | None:
        return self._first("id = ?", (capture_id,), "id")

    def with_digest(self, digest: str) -> Capture | None:
        """The capture whose record holds the payload with this digest."""
        return catalog.original_of(self.db, digest)

    def latest(self, url: str, method: str = "GET", at: str | None = None) -> Capture | None:
        """The last capture of a URL, up to and including the timestamp `at`."""
        # A row with status 304 confirms a copy that only the client had: it has nothing to show.
        where = "url = ? AND captured_at <= ? AND method = ? AND status != 304"
        until, order = at or _END_OF_TIME, "captured_at DESC, id DESC"
        found = self._first(where, (url, until, method), order)
        if found is None and (redacted := redact_url(url)) != url:
            return self._first(where, (redacted, until, method), order)
        return found

    def _first(self, where: str, params: Sequence[Any], order: str) -> Capture | None:
        return next(self.select(where, params, f"{order} LIMIT 1"), None)

    def warc_path(self, warc_id: int) -> Path:
        """The file's final name. While it is being written, it has `.open` after that."""
        if warc_id not in self._warc_paths:
            folder = self.path / files.FOLDER
            for known_id, name in self.db.execute("SELECT id, name FROM warcs"):
                self._warc_paths[known_id] = folder / Path(name).name
        if warc_id not in self._warc_paths:
            raise ArchiveError(f"the index of {self.path} is damaged; run `warcsieve reindex`")
        return self._warc_paths[warc_id]

    def response(self, capture: Capture) -> Response:
        """The status and headers as stored. For a 304, those of the copy that it confirmed."""
        capture = self._with_head(capture)
        with open_record(self.warc_path(capture.warc_id), capture.offset) as record:
            return _response_in(record.head, capture)

    def response_and_body(self, capture: Capture) -> tuple[Response, Iterator[bytes]]:
        """`response` and `body`, from one reading where one record holds both."""
        source = self._with_head(capture)
        if source.record_type != "response":
            return self.response(capture), self.body(capture)
        pieces = read_head_and_payload(self.warc_path(source.warc_id), source.offset)
        return _response_in(next(pieces), capture), decode_chunks(pieces, capture.content_encoding)

    def request(self, capture: Capture) -> Request:
        capture = self._with_head(capture)
        if capture.request_offset is None:
            return Request(capture.method, capture.url)
        with open_record(self.warc_path(capture.warc_id), capture.request_offset) as record:
            return http_heads.parse_request(record.head, capture.url, b"".join(record.payload()))

    def _with_head(self, capture: Capture) -> Capture:
        return (capture.held_id is not None and self.capture(capture.held_id)) or capture

    def raw_body(self, capture: Capture, start: int = 0) -> Iterator[bytes]:
        """The payload as stored, still in its Content-Encoding. Any thread may read it."""
        return read_payload(self.warc_path(capture.payload_warc_id), capture.payload_offset, start)

    def body(self, capture: Capture) -> Iterator[bytes]:
        """The payload with its Content-Encoding undone."""
        return decode_chunks(self.raw_body(capture), capture.content_encoding)

    def whole(self, capture: Capture, at: str | None = None) -> ranges.Whole:
        """The resource that a 206 is a part of, from the captures up to `at`; or any other body."""
        others = [capture]
        if capture.status == 206:
            where = "url = ? AND status IN (200, 206) AND captured_at <= ?"
            others += self.select(where, (capture.url, at or _END_OF_TIME), "captured_at DESC")
        paths = {part.payload_warc_id: self.warc_path(part.payload_warc_id) for part in others}

        def read(part: Capture, start: int) -> Iterator[bytes]:
            return read_payload(paths[part.payload_warc_id], part.payload_offset, start)

        return ranges.join(capture, others, read)

    def verdicts(self, url: str | None = None) -> Iterator[RecordedVerdict]:
        """Oldest first."""
        where, params = ("1", ()) if url is None else ("url IN (?, ?)", (url, redact_url(url)))
        rows = self.db.execute(f"SELECT * FROM verdicts WHERE {where} ORDER BY id", params)
        return map(RecordedVerdict.of_row, rows)

    def url_labels(self, url: str) -> dict[str, str]:
        return self._labels("url", redact_url(url))

    def host_labels(self, host: str) -> dict[str, str]:
        return self._labels("host", host)

    def _labels(self, scope: str, subject: str) -> dict[str, str]:
        query = "SELECT key, value FROM labels WHERE scope = ? AND subject = ?"
        return dict(self.db.execute(query, (scope, subject)))

    def robots(self, origin: str) -> StoredRobots | None:
        query = "SELECT status, body, fetched_at FROM robots WHERE origin = ?"
        row = self.db.execute(query, (origin,)).fetchone()
        return StoredRobots(*row) if row else None


def _response_in(head: bytes, capture: Capture) -> Response:
    try:
        return http_heads.parse_response(head)
    except ValueError:
        raise ArchiveError(f"the record of {capture.url} has no HTTP head") from None
