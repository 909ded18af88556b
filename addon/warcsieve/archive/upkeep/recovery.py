"""Brings the index into step with the WARC files, after a crash or from nothing.

The caller holds the writer's lock. Each step can be repeated, so recovery may be killed too.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from warcsieve import dates
from warcsieve.archive import catalog, checksums, runs, schema
from warcsieve.archive.index import NewerFormat
from warcsieve.archive.model import Problem
from warcsieve.archive.removals import Removals
from warcsieve.archive.upkeep import switching
from warcsieve.warc import files
from warcsieve.warc.record_reader import OwnRecord
from warcsieve.warc.records import AnswerRecord, Damage, Damaged, parse_warcinfo
from warcsieve.warc.salvage import own_records

log = logging.getLogger(__name__)

# In the warcinfo record of a run that has lost captures to `prune`: the date.
PRUNED_FIELD = "warcsieve-pruned"
_WARCINFO_BYTES = 1 << 28


def _warcinfo(path: Path) -> dict[str, str]:
    with files.reading(path) as descriptor:
        try:
            record = OwnRecord(descriptor, 0)
            if record.type == "warcinfo" and record.payload_size < _WARCINFO_BYTES:
                return parse_warcinfo(b"".join(record.payload()))
        except Damaged:
            pass
    return {}


def refuse_newer_files(archive: Path, files: Mapping[str, Path]) -> None:
    for path in files.values():
        written_as = _warcinfo(path).get("warcsieve-format", "")
        if written_as.isdecimal() and int(written_as) > schema.FORMAT:
            raise NewerFormat(archive)


def unindexed_files(db: sqlite3.Connection, archive: Path) -> dict[str, Path]:
    """The files that are still open, or that go on past their last row."""
    indexed = dict(db.execute("SELECT name, size FROM warcs"))
    return {
        name: path
        for name, path in switching.present_files(db, archive).items()
        if path.name != name or path.stat().st_size > indexed.get(name, -1)
    }


def lost_files(db: sqlite3.Connection, archive: Path) -> set[int]:
    """The ids of the files that are missing or shorter than they were. Warns of each."""
    present, lost = files.listing(archive), set()
    for warc_id, name, size in db.execute("SELECT id, name, size FROM warcs"):
        if name not in present or present[name].stat().st_size < size:
            lost.add(warc_id)
            log.warning(
                "%s is %s, so what it held counts as new; "
                "restore it, or run `warcsieve reindex` to go on with what is left",
                archive / files.FOLDER / name,
                "cut short" if name in present else "missing",
            )
    return lost


def is_needed(db: sqlite3.Connection, archive: Path) -> bool:
    """True after a crash, and also while a writer is at work."""
    if schema.MIGRATIONS.keys() - schema.applied_migrations(db):
        return True
    if switching.drafts_folder(archive).exists():
        return True
    running = db.execute("SELECT 1 FROM runs WHERE state = 'running'").fetchone()
    return bool(running or switching.is_removal_unfinished(archive) or unindexed_files(db, archive))


def recover(db: sqlite3.Connection, archive: Path, *, mend_files: bool = True) -> list[Problem]:
    """Indexes, cuts and closes what a dead writer left, and commits. Gives the damage met."""
    if mend_files:
        switching.settle(db, archive)
    files = unindexed_files(db, archive)
    refuse_newer_files(archive, files)
    problems = []
    for name, path in files.items():
        problems += _FileRecovery(db, name, path, Removals.of(archive)).run(mend_files)
    db.execute(
        "UPDATE runs SET state = 'interrupted', finished_at = coalesce("
        "(SELECT max(at) FROM verdicts WHERE run_id = runs.id), started_at) "
        "WHERE state = 'running'"
    )
    db.commit()
    if switching.is_removal_unfinished(archive):
        _warn_of_unfinished_removal(archive)
    return problems


@cache  # A command may open its archive several times.
def _warn_of_unfinished_removal(archive: Path) -> None:
    log.warning(
        "a removal from %s is not finished, so exported folders and free space may still "
        "hold what it took out; `warcsieve remove --finish` completes it",
        archive,
    )


def forget_frontier(db: sqlite3.Connection) -> None:
    """For when it may count as done what is no longer held.

    A resumed crawl then walks its stored pages from the seeds, and charges its budgets anew.
    """
    db.execute("DELETE FROM budgets WHERE run_id IN (SELECT run_id FROM frontier_run)")
    db.execute("DELETE FROM frontier_run")


@dataclass
class _FileRecovery:
    db: sqlite3.Connection
    name: str
    path: Path
    removals: Removals
    holds_removed: bool = False

    def run(self, mend: bool) -> list[Problem]:
        left_open = self.path.name != self.name
        size = self.path.stat().st_size
        row = self.db.execute(
            "SELECT id, run_id, size FROM warcs WHERE name = ?", (self.name,)
        ).fetchone()
        warc_id, run_id, start = row or self._register(left_open)
        with files.reading(self.path) as descriptor:
            if left_open:
                start = self._drop_rows_without_records(descriptor, warc_id)
            end, problems = self._index(descriptor, warc_id, run_id, start, size)
        if self.holds_removed:
            log.warning(
                "%s holds captures that were removed; `warcsieve remove --finish` erases them",
                self.name,
            )
        if left_open:
            # A torn end is what a crash leaves, and no damage.
            problems = [problem for problem in problems if (problem.offset or 0) < end]
            size = end
        self.db.execute("UPDATE warcs SET size = ? WHERE id = ?", (size, warc_id))
        if left_open and not size:
            self.db.execute("DELETE FROM warcs WHERE id = ?", (warc_id,))
        if left_open and mend:
            self._cut_and_close(size)
        return problems

    def _register(self, left_open: bool) -> tuple[int, int | None, int]:
        facts, run_id = _warcinfo(self.path), None
        if described := facts.get("warcsieve-run"):
            state = "interrupted" if left_open else "finished"
            run_id = runs.restore(self.db, json.loads(described), facts.get("warcsieve-job"), state)
            if PRUNED_FIELD in facts:
                self.db.execute("UPDATE runs SET state = 'pruned' WHERE id = ?", (run_id,))
        added = self.db.execute("INSERT INTO warcs VALUES (NULL, ?, ?, 0)", (self.name, run_id))
        return added.lastrowid or 0, run_id, 0

    def _drop_rows_without_records(self, descriptor: int, warc_id: int) -> int:
        """Gives the end of the last indexed record that is really there.

        Rows outrun records only if a disk lied about a sync, or a running archive was copied.
        """
        newest = 'SELECT id, "offset" FROM captures WHERE warc_id = ? AND id < ? ORDER BY id DESC'
        before = 1 << 62
        while row := self.db.execute(f"{newest} LIMIT 1", (warc_id, before)).fetchone():
            before, offset = row
            try:
                return OwnRecord(descriptor, offset).skip()
            except Damaged:
                self.db.execute("DELETE FROM captures WHERE id = ?", (before,))
                forget_frontier(self.db)
        return 0

    def _index(
        self, descriptor: int, warc_id: int, run_id: int | None, start: int, stop: int
    ) -> tuple[int, list[Problem]]:
        """Gives the end of the last whole exchange, and the problems on the way."""
        whole_until, problems = start, []
        request: OwnRecord | None = None
        for record in own_records(descriptor, self.name, start, stop, OwnRecord.check_block_digest):
            if isinstance(record, Damage):
                problems.append(Problem(self.name, record.problem, record.offset))
                continue
            if record.type == "request":
                request = record
                continue
            whole_until = record.end
            if record.type not in ("response", "revisit"):
                continue
            if run_id is None:
                run_id = self._run_without_warcinfo(warc_id)
            asked_at = None
            if request and request.uri("warc-record-id") in record.concurrent_to:
                asked_at = request.offset
            if self.removals.covering(record.get("warc-target-uri") or ""):
                self.holds_removed = True
            place = (record.offset, record.end - record.offset, asked_at)
            answer = AnswerRecord(dict(record.fields), record.head, record.payload_size, *place)
            try:
                catalog.add_capture(self.db, run_id, warc_id, answer)
                continue
            except catalog.MissingTarget:
                reason = "the record that this revisit refers to is missing"
            except (KeyError, ValueError):
                reason = "the record lacks a URL, date, digest or status"
            problems.append(
                Problem(self.name, reason, record.offset, record.get("warc-target-uri"))
            )
        return whole_until, problems

    def _run_without_warcinfo(self, warc_id: int) -> int:
        started_at = dates.parse_date(self.name.split("-")[2])
        run = {"id": None, "kind": "unknown", "started_at": started_at, "seeds": ()}
        run_id = runs.restore(self.db, run, None, "finished")
        self.db.execute("UPDATE warcs SET run_id = ? WHERE id = ?", (run_id, warc_id))
        return run_id

    def _cut_and_close(self, end: int) -> None:
        log.info("recovering %s, which its writer left open", self.name)
        os.truncate(self.path, end)
        files.sync_path(self.path)
        # Before the file is closed, since rows are dropped only for an open one.
        self.db.commit()
        if end:
            self.path.rename(self.path.with_name(self.name))
        else:
            self.path.unlink()
        files.sync_path(self.path.parent)
        if end:
            checksums.add_if_sound(self.path.with_name(self.name))
