"""Runs: begun or resumed, described in each `warcinfo` record, and restored from there."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from warcsieve import dates
from warcsieve.archive import schema
from warcsieve.archive.description import Description
from warcsieve.archive.model import Run

# A key of the job's record, in a run that came from another archive.
_HANDED_OVER = "handed_over"


def all_runs(db: sqlite3.Connection) -> list[Run]:
    # With json(), damage in the seeds is an error of SQLite's, like any other in the index.
    rows = db.execute(
        "SELECT id, kind, started_at, finished_at, state, json(seeds), job FROM runs ORDER BY id"
    )
    return [
        Run(number, kind, started_at, finished_at, state, tuple(json.loads(seeds)), job)
        for number, kind, started_at, finished_at, state, seeds, job in rows
    ]


def handed_over(run: Run) -> Run:
    """The run for another archive. Its job leads to no private file, so it is a stranger's."""
    if run.state == "running":  # The rest of it stays behind.
        run = replace(run, state="interrupted")
    if not run.job:
        return run
    record: dict[str, Any] = {}
    with contextlib.suppress(ValueError, TypeError, RecursionError):
        record.update(json.loads(run.job))
    for key in ("id", _HANDED_OVER):
        record.pop(key, None)
    return replace(run, job=json.dumps(record | {_HANDED_OVER: True}))


def by_precedence(runs: Iterable[Run]) -> list[Run]:
    """The run whose job counts comes last: an imported one never outranks the archive's own."""

    def rank(run: Run) -> tuple[bool, str]:
        is_own = run.job is not None and not run.job.endswith(f'"{_HANDED_OVER}": true}}')
        return is_own, "" if is_own else run.started_at

    return sorted(runs, key=rank)


def resumable(runs: list[Run], kind: str, seeds: tuple[str, ...]) -> Run | None:
    """The last run of these very seeds, if it was interrupted."""
    wanted = set(seeds)
    alike = by_precedence(run for run in runs if run.kind == kind and set(run.seeds) == wanted)
    return alike[-1] if alike and alike[-1].state == "interrupted" else None


def begin(
    db: sqlite3.Connection, kind: str, seeds: tuple[str, ...], job: str | None, resume: bool
) -> tuple[Run, bool]:
    """The run, and whether it was resumed."""
    with db:
        if resume and (last := resumable(all_runs(db), kind, seeds)):
            query = "UPDATE runs SET state = 'running', finished_at = NULL, job = ? WHERE id = ?"
            db.execute(query, (job, last.id))
            return replace(last, job=job, state="running", finished_at=None), True
        now = dates.now()
        query = "INSERT INTO runs VALUES (NULL, ?, ?, NULL, 'running', ?, ?)"
        added = db.execute(query, (kind, now, json.dumps(seeds), job))
        return Run(added.lastrowid or 0, kind, now, None, "running", seeds, job), False


def set_job(db: sqlite3.Connection, run_id: int, job: str) -> None:
    db.execute("UPDATE runs SET job = ? WHERE id = ?", (job, run_id))


def warcinfo_fields(run: Run) -> dict[str, str]:
    """What each file's warcinfo record says, so that its run can be restored."""
    facts = {"id": run.id, "kind": run.kind, "started_at": run.started_at, "seeds": run.seeds}
    if run.state != "running":
        facts |= {"finished_at": run.finished_at, "state": run.state}
    fields = Description.in_job(run.job).warcinfo_fields()
    fields |= {"warcsieve-format": str(schema.FORMAT), "warcsieve-run": json.dumps(facts)}
    return fields | ({"warcsieve-job": run.job} if run.job else {})


def restore(db: sqlite3.Connection, run: Mapping[str, Any], job: str | None, state: str) -> int:
    """The id of the run that a file describes. It is added if the index lacks it."""
    # The id alone is no identity: the file may come from another archive.
    query = "SELECT id, finished_at FROM runs WHERE started_at = ? AND kind = ?"
    if known := db.execute(query, (run["started_at"], run["kind"])).fetchone():
        if job and not known[1]:  # A run's later file has its later job.
            set_job(db, known[0], job)
        return int(known[0])
    taken = db.execute("SELECT 1 FROM runs WHERE id = ?", (run["id"],)).fetchone()
    run_id, seeds = None if taken else run["id"], json.dumps(run["seeds"])
    ending = (run.get("finished_at"), run.get("state", state))
    added = db.execute(
        "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
        (run_id, run["kind"], run["started_at"], *ending, seeds, job),
    )
    return added.lastrowid or 0
