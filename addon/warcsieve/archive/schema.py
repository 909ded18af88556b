"""The index's tables, as named migrations. A released migration never changes: add another."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, get_args

from warcsieve.archive import learning
from warcsieve.archive.stand_ins import table

if TYPE_CHECKING:
    from sqlite_utils import Database

# Raised when an older warcsieve could no longer use an archive safely.
FORMAT = 1

_OF_A_RUN = ("run_id", "runs", "id")


def _create(
    db: Database,
    name: str,
    columns: Mapping[str, object],
    pk: str | tuple[str, ...] | None = "id",
    references: tuple[tuple[str, str, str], ...] = (),
    defaults: dict[str, int] | None = None,
) -> None:
    """A column may be null only if its type says so, as `str | None` does."""
    types = {column: (get_args(kind) or (kind,))[0] for column, kind in columns.items()}
    required = [column for column, kind in columns.items() if not get_args(kind) and column != pk]
    db.table(name).create(types, pk, references, not_null=required, defaults=defaults)


def _create_captures(db: Database) -> None:
    run = {
        "id": int,
        "kind": str,
        "started_at": str,
        "finished_at": str | None,
        "state": str,
        "seeds": str,
    }
    _create(db, "runs", run)
    warc = {"id": int, "name": str, "run_id": int | None, "size": int}
    _create(db, "warcs", warc, references=(_OF_A_RUN,))
    db.table("warcs").create_index(["name"], unique=True)
    capture = {
        "id": int,
        "run_id": int,
        "url": str,
        "captured_at": str,
        "method": str,
        "status": int,
        "mime": str | None,
        "size": int,
        "digest": str,
        "charset": str | None,
        "content_encoding": str | None,
        "location": str | None,
        "content_range": str | None,
        "etag": str | None,
        "last_modified": str | None,
        "refresh": str | None,
        "disposition": str | None,
        "truncated": str | None,
        "request_digest": str | None,
        "record_type": str,
        "record_id": str | None,
        "held_id": int | None,
        "warc_id": int,
        "offset": int,
        "length": int,
        "request_offset": int | None,
        "payload_warc_id": int,
        "payload_offset": int,
    }
    files = (("warc_id", "warcs", "id"), ("payload_warc_id", "warcs", "id"))
    _create(db, "captures", capture, references=(_OF_A_RUN, ("held_id", "captures", "id"), *files))
    db.table("captures").create_index(["url", "captured_at"], "captures_by_url")
    db.table("captures").create_index(["run_id"], "captures_by_run")
    # sqlite-utils has no call for a partial index.
    db.execute(
        "CREATE INDEX captures_by_payload ON captures(digest) WHERE record_type = 'response'"
    )
    db.execute("PRAGMA user_version = 1")


def _create_policy_state(db: Database) -> None:
    verdict = {
        "id": int,
        "run_id": int,
        "at": str,
        "url": str,
        "verdict": str,
        "stage": str | None,
        "rule": str | None,
        "source": str | None,
        "reason": str | None,
        "via": str | None,
        "depth": int | None,
        "embedded": int,
        "seed": int,
        "status": int | None,
        "size": int | None,
        "mime": str | None,
        "first_run_id": int,
        "times": int,
    }
    runs, defaults = (
        (_OF_A_RUN, ("first_run_id", "runs", "id")),
        {"embedded": 0, "seed": 0, "times": 1},
    )
    _create(db, "verdicts", verdict, references=runs, defaults=defaults)
    db.table("verdicts").create_index(["url"], "verdicts_by_url")
    label = {"scope": str, "subject": str, "key": str, "value": str}
    _create(db, "labels", label, pk=("scope", "subject", "key"))
    budget = {"run_id": int, "host": str, "used": int}
    _create(db, "budgets", budget, pk=("run_id", "host"), references=(_OF_A_RUN,))
    robots = {"origin": str, "status": int | None, "body": bytes, "fetched_at": str}
    _create(db, "robots", robots, pk="origin")


def _create_frontier(db: Database) -> None:
    queued = {
        "id": int,
        "url": str,
        "host": str,
        "kind": str,
        "state": str,
        "depth": int,
        "seed": int,
        "embedded": int,
        "document": int,
        "via": str | None,
        "referer": str | None,
        "redirects": int,
        "nesting": int,
        "charged": int,
        "visits": int,
        "refetch": int,
        "status": int | None,
        "note": str | None,
        "live_links": str | None,
    }
    _create(db, "frontier", queued)
    db.table("frontier").create_index(["url", "kind"], unique=True)
    db.execute("CREATE INDEX frontier_queues ON frontier(host, depth) WHERE state = 'queued'")
    owner = {"run_id": int | None, "rules": str | None}
    _create(db, "frontier_run", owner, pk=None, references=(_OF_A_RUN,))


def _remember_jobs(db: Database) -> None:
    db.table("runs").add_column("job", str)


def _divide_frontier_by_run(db: Database) -> None:
    """SQLite cannot change a constraint in place, so the table is made anew."""
    columns = {**db.table("frontier").columns_dict, "action": str, "run_id": int}
    db.table("divided").create(columns, pk="id", not_null=["run_id"])
    db.execute("INSERT INTO divided SELECT frontier.*, NULL, run_id FROM frontier, frontier_run")
    db.table("frontier").drop()
    db.rename_table("divided", "frontier")
    db.table("frontier").create_index(["run_id", "url", "kind"], "frontier_by_url", unique=True)
    db.execute(
        "CREATE INDEX frontier_queues ON frontier(run_id, host, depth) WHERE state = 'queued'"
    )


MIGRATIONS: dict[str, Callable[[Database], None]] = {
    "create_captures": _create_captures,
    "create_policy_state": _create_policy_state,
    "create_frontier": _create_frontier,
    "remember_jobs": _remember_jobs,
    "frontier_for_each_run": _divide_frontier_by_run,
    "judge_stand_ins": lambda db: table.create_tables(db.conn),
    "learn_traps": learning.create_tables,
}


def database(db: sqlite3.Connection) -> Database:
    """sqlite-utils on our connection. It is slow to import, so `why` and a capture do without."""
    from sqlite_utils import Database

    return Database(db, recursive_triggers=False, execute_plugins=False)


def applied_migrations(db: sqlite3.Connection) -> set[str]:
    """Reads the record that sqlite-utils keeps, without the time that importing it takes."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = '_sqlite_migrations'").fetchone():
        return set()
    rows = db.execute("SELECT name FROM _sqlite_migrations WHERE migration_set = 'warcsieve'")
    return {name for (name,) in rows}


def migrate(db: sqlite3.Connection) -> None:
    """Applies each pending migration, in a transaction of its own."""
    if applied_migrations(db) >= MIGRATIONS.keys():
        return
    from sqlite_utils import Migrations

    migrations = Migrations("warcsieve")
    for name, migration in MIGRATIONS.items():
        migrations(name=name)(migration)
    isolation_level = db.isolation_level
    try:
        migrations.apply(database(db))
    finally:
        db.isolation_level = isolation_level
