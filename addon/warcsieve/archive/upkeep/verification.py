"""Checks every record against its digests, and every row against its record."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from warcsieve.archive import checksums, index
from warcsieve.archive.model import Capture, Problem
from warcsieve.archive.reader import Archive
from warcsieve.errors import ArchiveError
from warcsieve.http.parser import parse_response
from warcsieve.warc import files
from warcsieve.warc.record_reader import OwnRecord
from warcsieve.warc.records import Damage
from warcsieve.warc.salvage import own_records

type Progress = Callable[[int, int], None]


@dataclass
class Verification:
    files: int = 0
    records: int = 0
    captures: int = 0
    problems: list[Problem] = field(default_factory=list)
    checksums: int = 0  # files that match their stored SHA-256
    unchecked: list[Problem] = field(default_factory=list)  # files that have none, and why

    def as_json(self) -> dict[str, Any]:
        return {"ok": not self.problems, **asdict(self)}


class _Seen(NamedTuple):
    """A sound record."""

    type: str | None
    length: int
    url: str | None
    date: str | None
    digest: str | None
    payload_size: int
    status: int | None


def verify(archive: Archive, progress: Progress | None = None) -> Verification:
    """During a capture, checks what was committed when it began."""
    with contextlib.closing(index.connect(None)) as scratch:
        archive.db.execute("BEGIN")
        try:
            return _Verifier(archive, scratch, progress).run()
        finally:
            archive.db.rollback()


class _Verifier:
    def __init__(
        self, archive: Archive, scratch: sqlite3.Connection, progress: Progress | None
    ) -> None:
        self._archive = archive
        self._progress = progress
        self._report = Verification()
        self._names: dict[int, str] = {}
        self._unlisted: dict[str, str] = {}
        # On disk, so that memory does not grow with the archive.
        self._seen = scratch
        scratch.execute(
            f"CREATE TABLE seen (warc_id, at, indexed, {', '.join(_Seen._fields)}, "
            "PRIMARY KEY (warc_id, at)) WITHOUT ROWID"
        )

    def run(self) -> Verification:
        problems = self._report.problems
        try:
            for (finding,) in self._archive.db.execute("PRAGMA integrity_check(5)"):
                if finding != "ok":
                    problems.append(Problem(index.FILE, " ".join(finding.split())))
            self._archive.runs()
            self._check_files()
            for capture in self._archive.captures():
                self._report.captures += 1
                if reason := self._fault_of(capture):
                    name = self._names.get(capture.warc_id, index.FILE)
                    problems.append(Problem(name, reason, capture.offset, capture.url))
        except sqlite3.DatabaseError as error:
            if not index.is_corruption(error):
                raise
            problems.append(Problem(index.FILE, str(error)))
            return self._report
        query = "SELECT warc_id, at, type, url FROM seen WHERE type IN ('response', 'revisit')"
        for warc_id, offset, kind, url in self._seen.execute(f"{query} AND NOT indexed"):
            reason = "the index has no row for this record"
            if kind == "revisit":
                reason += ", or the record that it refers to is lost"
            problems.append(Problem(self._names[warc_id], reason, offset, url))
        self._store_new_checksums()
        return self._report

    def _check_files(self) -> None:
        files = self._archive.db.execute("SELECT id, name, size FROM warcs ORDER BY id").fetchall()
        done, total = 0, sum(size for _, _, size in files)
        try:
            listed = checksums.stored(self._archive.path)
        except OSError as error:
            listed = {}
            self._report.problems.append(Problem(checksums.FILE, f"unreadable: {error.strerror}"))
        for warc_id, name, size in files:
            self._names[warc_id] = name
            self._report.files += 1
            try:
                for offset in self._check_file(warc_id, name, size):
                    if self._progress:
                        self._progress(done + offset, total)
                self._check_sha256(warc_id, name, size, listed.get(name))
            except (ArchiveError, OSError):
                self._report.problems.append(Problem(name, "the file is missing or unreadable"))
            done += size

    def _check_file(self, warc_id: int, name: str, indexed_size: int) -> Iterator[int]:
        with files.reading(self._archive.warc_path(warc_id)) as descriptor:
            size = os.fstat(descriptor).st_size
            if size < indexed_size:
                reason = f"the file has {size:,} of its {indexed_size:,} bytes"
                self._report.problems.append(Problem(name, reason))
            stop = min(size, indexed_size)
            for record in own_records(descriptor, name, 0, stop, OwnRecord.check_digests):
                if isinstance(record, Damage):
                    self._report.problems.append(Problem(name, record.problem, record.offset))
                    continue
                self._report.records += 1
                values = (warc_id, record.offset, False, *_describe(record))
                self._seen.execute(f"INSERT INTO seen VALUES (?{', ?' * 9})", values)
                yield record.end

    def _check_sha256(self, warc_id: int, name: str, size: int, stored: str | None) -> None:
        path, report = self._archive.warc_path(warc_id), self._report
        if not path.exists() or (not stored and path.stat().st_size > size):
            report.unchecked.append(Problem(name, "it has no SHA-256 while it is being written"))
        elif not stored:
            self._unlisted[name] = checksums.sha256_of(path)
        elif checksums.sha256_of(path) == stored:
            report.checksums += 1
        else:
            reason = f"the file has changed: its SHA-256 is not the one in {checksums.FILE}"
            report.problems.append(Problem(name, reason))

    def _store_new_checksums(self) -> None:
        """Only for files in which nothing is wrong, so that no damage comes to count as right."""
        damaged = {problem.file for problem in self._report.problems}
        sound = {name: sha256 for name, sha256 in self._unlisted.items() if name not in damaged}
        is_stored = sound and checksums.update(self._archive.path, sound)
        outcome = "it has one from now on" if is_stored else "none can be stored here"
        for name in self._unlisted:
            reason = outcome if name in sound else "it gets none while it has problems"
            self._report.unchecked.append(Problem(name, f"it had no stored SHA-256; {reason}"))

    def _record_at(self, warc_id: int, offset: int) -> _Seen | None:
        query = "SELECT * FROM seen WHERE warc_id = ? AND at = ?"
        row = self._seen.execute(query, (warc_id, offset)).fetchone()
        return _Seen(*row[3:]) if row else None

    def _fault_of(self, capture: Capture) -> str | None:
        if not (own := self._record_at(capture.warc_id, capture.offset)):
            return "the record of this capture is damaged or missing"
        query = "UPDATE seen SET indexed = 1 WHERE warc_id = ? AND at = ?"
        self._seen.execute(query, (capture.warc_id, capture.offset))
        said = (capture.record_type, capture.length, capture.url, capture.captured_at)
        if own[:5] != (*said, capture.digest) or own.status not in (None, capture.status):
            return "the index and the record disagree"
        payload = self._record_at(capture.payload_warc_id, capture.payload_offset)
        if not payload or payload.type != "response":
            return "the record that this revisit refers to is damaged or missing"
        if (payload.digest, payload.payload_size) != (capture.digest, capture.size):
            return "the index and the record with the payload disagree"
        if capture.held_id is not None:
            held = self._archive.capture(capture.held_id)
            if not held or held.url != capture.url:
                return "the copy that this 304 confirmed is not in the index"
        if capture.request_offset is not None:
            request = self._record_at(capture.warc_id, capture.request_offset)
            if not request or (request.type, request.url) != ("request", capture.url):
                return "the request record of this capture is damaged or missing"
        return None


def _describe(record: OwnRecord) -> _Seen:
    status = None
    if record.type != "request":
        with contextlib.suppress(ValueError):
            status = parse_response(record.head).status
    return _Seen(
        record.type,
        record.end - record.offset,
        record.get("warc-target-uri"),
        record.get("warc-date"),
        record.get("warc-payload-digest"),
        record.payload_size,
        status,
    )
