"""Reads another archive without touching it, and writes its runs into this one as they were."""

import contextlib
import json
import shutil
import sqlite3
import time
from collections.abc import Iterable, Iterator
from dataclasses import astuple
from pathlib import Path

from warcsieve.archive import catalog, index, opening, runs, schema
from warcsieve.archive.appender import Appender
from warcsieve.archive.labels import Label
from warcsieve.archive.model import Capture, Problem, RecordedVerdict, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.upkeep import recovery
from warcsieve.archive.writer import COMMIT_SECONDS
from warcsieve.errors import ArchiveError
from warcsieve.warc import files
from warcsieve.warc.records import Exchange

_COPY_ATTEMPTS = 20
_SCRATCH = ".importing"
_INDEX_FILES = (index.FILE, f"{index.FILE}-wal")
_TWINS = """url = ? AND captured_at = ? AND +digest = ? AND method = ? AND status = ?
    AND content_range IS ? AND id <= ?"""
_ANY_ID = 1 << 62


@contextlib.contextmanager
def untouched(path: Path, scratch: Path) -> Iterator[tuple[Archive, list[Problem]]]:
    """An archive on a copy of its index, which is migrated and recovered, and the damage met."""
    recovery.refuse_newer_files(path, files.listing(path))
    folder = scratch / _SCRATCH
    try:
        folder.mkdir(0o700, exist_ok=True)
        _copy_index(path, folder)
        db, problems = _in_step(path, folder / index.FILE)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        if isinstance(error, sqlite3.Error) and not index.is_corruption(error):
            raise
        db, problems = _in_step(path, None)
        problems.append(Problem(index.FILE, "it is damaged, so labels and verdicts are lost"))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    with contextlib.closing(db):
        yield Archive(path, db), problems


def _copy_index(path: Path, folder: Path) -> None:
    """As files, since even a read-only connection writes beside a database that has a log."""

    def stamps() -> dict[str, tuple[int, int]]:
        found = {name: (path / name).stat() for name in _INDEX_FILES if (path / name).exists()}
        return {name: (each.st_size, each.st_mtime_ns) for name, each in found.items()}

    for _ in range(_COPY_ATTEMPTS):
        with contextlib.suppress(FileNotFoundError):
            before = stamps()
            for name in _INDEX_FILES:
                (folder / name).unlink(missing_ok=True)
                if name in before:
                    shutil.copyfile(path / name, folder / name)
            if stamps() == before:
                return
    raise ArchiveError(f"another warcsieve is writing to {path}; import it when that has ended")


def _in_step(path: Path, file: Path | None) -> tuple[sqlite3.Connection, list[Problem]]:
    db = index.connect(None)
    try:
        if file and file.exists():
            with contextlib.closing(index.connect(file)) as copy:
                copy.backup(db)
        index.refuse_newer(db, path)
        if db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError("malformed")
        schema.migrate(db)
        problems = recovery.recover(db, path, mend_files=False)
        runs.all_runs(db)
    except BaseException as error:
        db.close()
        if type(error) in (json.JSONDecodeError, KeyError, TypeError):
            raise ArchiveError(f"{path} describes its runs in a way that we cannot read") from None
        raise
    return db, problems


def twins(archive: Archive, capture: Capture, up_to: int = _ANY_ID) -> int:
    """How many captures are like this one. Dates in whole seconds can make it several."""
    facts = (capture.captured_at, capture.digest, capture.method, capture.status)
    return sum(
        sum(1 for _ in archive.select(_TWINS, (url, *facts, capture.content_range, up_to)))
        for url in archive.spellings(capture.url)
    )


class Merger(Archive):
    """The writer for runs that have ended elsewhere. It starts no run of its own."""

    def __init__(self, path: Path, db: sqlite3.Connection) -> None:
        super().__init__(path, db)
        self._lost_files = recovery.lost_files(db, path)
        self._appender: Appender | None = None
        self._committed_at = time.monotonic()

    @classmethod
    @contextlib.contextmanager
    def into(cls, path: Path) -> Iterator["Merger"]:
        """After a failure the archive is as a kill would leave it, and is recovered likewise."""
        opening.create(path)
        with opening.as_only_writer(path) as lock:
            db = opening.recovered(path)
        try:
            with contextlib.closing(db):
                db.execute("PRAGMA synchronous = FULL")
                yield cls(path, db)
                db.commit()
        finally:
            lock.release()

    @contextlib.contextmanager
    def run(self, theirs: Run) -> Iterator[int]:
        """Gives the id that the run has here. A run is known by its start and kind."""
        facts = {"id": None, "kind": theirs.kind, "started_at": theirs.started_at}
        run_id = runs.restore(self.db, facts | {"seeds": theirs.seeds}, None, "running")
        (ours,) = (run for run in self.runs() if run.id == run_id)
        is_behind = ours.state == "interrupted" and (ours.finished_at or "") <= (
            theirs.finished_at or "~"
        )
        ended = theirs if ours.state == "running" or is_behind else ours
        job = theirs.job if ours.state == "running" else ours.job
        query = "UPDATE runs SET state = ?, finished_at = ?, job = ? WHERE id = ?"
        self.db.execute(query, (ours.state, ours.finished_at, job, run_id))
        self.db.commit()
        run = Run(
            run_id, ours.kind, ours.started_at, ended.finished_at, ended.state, ours.seeds, job
        )
        self._appender = appender = Appender(self, run, self._lost_files)
        try:
            yield run_id
            appender.close()
        finally:
            appender.abandon()
        self.db.execute(query, (run.state, run.finished_at, job, run_id))
        self.db.commit()

    def held_copy(self, url: str, digest: str) -> Capture | None:
        held = catalog.held_copy(self.db, url, "digest = ?", digest)
        return held if held and held.payload_warc_id not in self._lost_files else None

    def append(self, exchange: Exchange, held: Capture | None = None) -> None:
        """With `held`, as a 304 that confirms that copy."""
        assert self._appender
        self._appender.index(self._appender.prepare(exchange, held)())
        if time.monotonic() - self._committed_at > COMMIT_SECONDS:
            self._appender.sync()
            self._appender.note_size()
            self.db.commit()
            self._committed_at = time.monotonic()

    def add_labels(self, labels: Iterable[Label]) -> int:
        """Where both archives have a label, this one's value stays. Gives the number added."""
        return self.db.executemany("INSERT OR IGNORE INTO labels VALUES (?,?,?,?)", labels).rowcount

    def add_verdicts(self, verdicts: Iterable[RecordedVerdict]) -> None:
        """A URL's last row is its latest verdict, so one that is no later than ours stays out."""
        (last_own,) = self.db.execute("SELECT coalesce(max(id), 0) FROM verdicts").fetchone()
        later = "SELECT 1 FROM verdicts WHERE url = ? AND at >= ? AND +id <= ?"
        repeated = """DELETE FROM verdicts
            WHERE url = ? AND first_run_id = ? AND verdict = ? AND +id <= ?"""
        for each in verdicts:
            if not self.db.execute(later, (each.url, each.at, last_own)).fetchone():
                self.db.execute(repeated, (each.url, each.first_run_id, each.verdict, last_own))
                row = astuple(each)[1:]
                self.db.execute(f"INSERT INTO verdicts VALUES (NULL{', ?' * len(row)})", row)
