"""A scratch archive that knows copies which lie elsewhere, and reads them only when it must."""

from __future__ import annotations

import contextlib
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple, Protocol, Self

from warcsieve.archive import index, schema
from warcsieve.archive.appender import Appender
from warcsieve.archive.locks import Lock
from warcsieve.archive.model import CAPTURE_FIELDS, Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.archive.stand_ins import table
from warcsieve.archive.stand_ins.table import StandInKind
from warcsieve.archive.writer import ArchiveWriter
from warcsieve.http.messages import Headers, Response
from warcsieve.warc import files

# The runs of a scratch archive. Stand-ins are judged by whether the earlier one had a login.
EARLIER_RUN, EARLIER_RUN_WITH_LOGIN, THIS_RUN = 1, 2, 3

_BORROWED_FILES = range(1 << 32, 1 << 62)
_NO_FILE = _BORROWED_FILES[-1]
_ALL = 1 << 30
_INSERT = f"INSERT INTO captures VALUES (NULL{', ?' * (len(CAPTURE_FIELDS) - 1)})"
_copying = threading.Lock()


class Stretch(NamedTuple):
    """A request record and its answer, in a WARC file."""

    file: str
    start: int
    answer: int
    end: int


class LentCopy(NamedTuple):
    """The capture's own ids and offsets mean nothing. Without records, only its facts are known."""

    capture: Capture
    head: Stretch | None
    payload: Stretch | None
    stand_in: StandInKind | None = None


class Lender(Protocol):
    def copies_of(self, urls: Sequence[str]) -> Iterable[LentCopy]: ...

    def download(self, stretch: Stretch, file: Path) -> None: ...


class BorrowingWriter(ArchiveWriter):
    """Its index is private and goes with it. Its files refer to no other, but for a 304."""

    _lender: Lender
    _asked: set[str]
    _stretches: list[Stretch]

    @classmethod
    def in_folder(cls, path: Path, run: Run, lender: Lender, likenesses: Iterable[str]) -> Self:
        """`likenesses` are those of the stand-ins that are known already."""
        (path / files.FOLDER).mkdir(parents=True)
        db = index.connect(None)
        with _copying:
            _blank_index().backup(db)
        run = replace(run, id=THIS_RUN)
        jobs = {EARLIER_RUN: None, EARLIER_RUN_WITH_LOGIN: '{"login": true}', THIS_RUN: run.job}
        db.executemany(
            "INSERT INTO runs VALUES (?, ?, ?, NULL, 'running', ?, ?)",
            [(n, run.kind, run.started_at, json.dumps(run.seeds), jobs[n]) for n in jobs],
        )
        writer = cls(Archive(path, db), Lock(path, "writer"), run, True, False)
        writer._appender = Appender(writer, run, _BORROWED_FILES)
        writer._lender, writer._asked, writer._stretches = lender, set(), []
        for likeness in likenesses:
            nothing = Capture._make([0] * len(CAPTURE_FIELDS))._replace(run_id=EARLIER_RUN)
            table.mark(db, writer._add(nothing), StandInKind.SAME_BODY, likeness)
        return writer

    def borrow(self, urls: Iterable[str]) -> None:
        """Looks these URLs up together, ahead of their use."""
        wanted = {form for url in urls for form in exact_spellings(url)} - self._asked
        self._asked |= wanted
        for capture, head, payload, stand_in in self._lender.copies_of([*wanted]) if wanted else ():
            head_id = self._file_of(head)
            added = self._add(
                capture._replace(
                    record_type="response",
                    held_id=None,
                    warc_id=head_id,
                    offset=head.answer - head.start if head else 0,
                    request_offset=0 if head else None,
                    payload_warc_id=head_id if payload == head else self._file_of(payload),
                    payload_offset=payload.answer - payload.start if payload else 0,
                )
            )
            if stand_in:
                table.mark(self.db, added, stand_in, None)

    def latest_of(self, urls: Sequence[str]) -> dict[str, Capture]:
        self.borrow(urls)
        return super().latest_of(urls)

    def spellings(self, url: str) -> list[str]:
        """Every look-up of one URL passes here."""
        self.borrow([url])
        return super().spellings(url)

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        self.borrow([url])
        return super().last_fetched(url, this_run_only)

    def newest_pages(self, origin: str, count: int) -> list[Capture]:
        """By date, since a copy gets its id when it is borrowed."""
        pages = super().newest_pages(origin, _ALL)
        return sorted(pages, key=lambda page: page.captured_at, reverse=True)[:count]

    def warc_path(self, warc_id: int) -> Path:
        if warc_id not in _BORROWED_FILES:
            return super().warc_path(warc_id)
        if not (file := self.path / f"borrowed-{warc_id}.warc.gz").exists():
            self._lender.download(self._stretches[warc_id - _BORROWED_FILES.start], file)
        return file

    def response(self, capture: Capture) -> Response:
        if self._with_head(capture).warc_id == _NO_FILE:
            return Response(capture.status, b"", Headers.of([("Content-Type", capture.mime or "")]))
        return super().response(capture)

    def raw_body(self, capture: Capture, start: int = 0) -> Iterator[bytes]:
        if capture.payload_warc_id == _NO_FILE:
            return iter(())
        return super().raw_body(capture, start)

    def response_and_body(self, capture: Capture) -> tuple[Response, Iterator[bytes]]:
        if capture.payload_warc_id in _BORROWED_FILES:
            return self.response(capture), self.body(capture)
        return super().response_and_body(capture)

    def likenesses(self) -> set[str]:
        return table.likenesses_before(self.db, THIS_RUN + 1)

    def close_files(self, names: Iterator[str]) -> tuple[list[Path], dict[int, LentCopy]]:
        """Ends the writing. Gives the files under these names, and their captures by id."""
        self._raise_failure()
        self._appender.close()
        paths = {
            warc_id: self.warc_path(warc_id).rename(self.path / next(names))
            for (warc_id,) in self.db.execute("SELECT id FROM warcs").fetchall()
        }
        own = list(self.select(f"warc_id BETWEEN 1 AND {_BORROWED_FILES.start - 1}"))
        records = {
            (each.warc_id, each.offset): Stretch(
                paths[each.warc_id].name,
                each.offset if each.request_offset is None else each.request_offset,
                each.offset,
                each.offset + each.length,
            )
            for each in own
        }

        def stretch(warc_id: int, offset: int) -> Stretch | None:
            if 0 <= (number := warc_id - _BORROWED_FILES.start) < len(self._stretches):
                return self._stretches[number]
            return records.get((warc_id, offset))

        kinds = table.kinds(self.db)
        return list(paths.values()), {
            each.id: LentCopy(
                each,
                stretch((source := self._with_head(each)).warc_id, source.offset),
                stretch(each.payload_warc_id, each.payload_offset),
                kinds.get(each.id),
            )
            for each in own
        }

    def finish(self, state: str = "finished") -> None:
        """The caller deletes the folder."""
        self._threads.shutdown()
        with contextlib.suppress(OSError):
            self._appender.abandon()
        self.db.close()

    def _file_of(self, stretch: Stretch | None) -> int:
        if not stretch:
            return _NO_FILE
        self._stretches.append(stretch)
        return _BORROWED_FILES.start + len(self._stretches) - 1

    def _add(self, capture: Capture) -> int:
        return self.db.execute(_INSERT, capture[1:]).lastrowid or 0

    def _sync_rows(self) -> None:
        """No crash leaves anything here that is worth keeping."""


@cache
def _blank_index() -> sqlite3.Connection:
    """Copying it is much quicker than migrating."""
    schema.migrate(db := index.connect(None))
    return db
