"""Reading an archive, also while another process writes to it."""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Any, Self

from warcsieve.archive import catalog, index, opening, ranges, runs
from warcsieve.archive.locks import Lock
from warcsieve.archive.model import CAPTURE_COLUMNS, Capture, RecordedVerdict, Run, StoredRobots
from warcsieve.archive.secrets.spellings import spellings
from warcsieve.archive.stand_ins import table
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import Request, Response
from warcsieve.http.parser import parse_request, parse_response
from warcsieve.media import decode_chunks
from warcsieve.warc import files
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
        archive = Archive(Path(path), opening.for_reading(Path(path)))
        # Damage is for the command to meet and report.
        with suppress(sqlite3.DatabaseError):
            if table.unjudged_runs(archive.db):
                archive._judge_stand_ins()
        return archive

    def _judge_stand_ins(self) -> None:
        from warcsieve.archive.stand_ins.judge import judge_ended_runs  # Slow to import.

        try:
            with self.writing():
                judge_ended_runs(self)
        except ArchiveError:
            table.keep_in_memory(self.db)
            judge_ended_runs(self)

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
        forms = self.spellings(url)
        where = f"{_url_in(forms)} AND coalesce(?, run_id) = run_id"
        return self.select(where, (*forms, run), "captured_at, id")

    def spellings(self, url: str) -> list[str]:
        """The forms that a URL may be stored in, which are several if it holds a secret."""
        return spellings(self.db, url)

    def capture(self, capture_id: int) -> Capture | None:
        return self._first("id = ?", (capture_id,), "id")

    def with_digest(self, digest: str) -> Capture | None:
        """The capture whose record holds the payload with this digest."""
        return catalog.original_of(self.db, digest)

    def latest(self, url: str, method: str = "GET", at: str | None = None) -> Capture | None:
        """A URL's last capture that is no stand-in, up to and including the timestamp `at`."""
        return self._last(url, method, at, table.GENUINE)

    def last_answer(self, url: str, at: str | None = None) -> Capture | None:
        """What the server last said to a GET, stand-in or not."""
        return self._last(url, "GET", at, "1")

    def before(self, capture: Capture) -> Capture | None:
        """The good copy that a capture replaces, or would if it were no stand-in."""
        condition = f"id != {capture.id:d} AND status < 400 AND {table.GENUINE}"
        return self._last(capture.url, "GET", capture.captured_at, condition)

    def newest(self, run_id: int, count: int) -> list[Capture]:
        return list(
            self.select("run_id = ? AND method = 'GET'", (run_id,), f"id DESC LIMIT {count}")
        )

    def newest_pages(self, origin: str, count: int) -> list[Capture]:
        """The good copies of the pages of an origin that were captured last."""
        # The pluses keep SQLite on the order of ids, where it can stop early.
        where = f"""+url >= ? AND +url < ? AND method = 'GET' AND status = 200
            AND mime LIKE '%html%' AND {table.GENUINE}"""
        pages: dict[str, Capture] = {}
        for capture in self.select(where, (f"{origin}/", f"{origin}0"), f"id DESC LIMIT {count}"):
            pages.setdefault(capture.url, capture)
        return list(pages.values())

    def _last(self, url: str, method: str, at: str | None, condition: str) -> Capture | None:
        # A row with status 304 confirms a copy that only the client had: it has nothing to show.
        forms = self.spellings(url)
        where = f"{_url_in(forms)} AND captured_at <= ? AND method = ? AND status != 304"
        values = (*forms, at or _END_OF_TIME, method)
        return self._first(f"{where} AND {condition}", values, "captured_at DESC, id DESC")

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
            return parse_request(record.head, capture.url, b"".join(record.payload()))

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
        params = [] if url is None else self.spellings(url)
        where = "1" if url is None else _url_in(params)
        rows = self.db.execute(f"SELECT * FROM verdicts WHERE {where} ORDER BY id", params)
        return map(RecordedVerdict.of_row, rows)

    def url_labels(self, url: str) -> dict[str, str]:
        return {
            key: value
            for form in self.spellings(url)
            for key, value in self._labels("url", form).items()
        }

    def host_labels(self, host: str) -> dict[str, str]:
        return self._labels("host", host)

    def _labels(self, scope: str, subject: str) -> dict[str, str]:
        query = "SELECT key, value FROM labels WHERE scope = ? AND subject = ?"
        return dict(self.db.execute(query, (scope, subject)))

    def robots(self, origin: str) -> StoredRobots | None:
        query = "SELECT status, body, fetched_at FROM robots WHERE origin = ?"
        row = self.db.execute(query, (origin,)).fetchone()
        return StoredRobots(*row) if row else None


def _url_in(forms: Sequence[str]) -> str:
    return f"url IN ({', '.join('?' * len(forms))})"


def _response_in(head: bytes, capture: Capture) -> Response:
    try:
        return parse_response(head)
    except ValueError:
        raise ArchiveError(f"the record of {capture.url} has no HTTP head") from None
