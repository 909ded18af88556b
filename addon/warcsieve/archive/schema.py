"""The index's tables, as named migrations. A released migration is never edited: add another."""

import sqlite3
from collections.abc import Callable

from warcsieve.archive import frontier, stand_ins

# Raised when an older warcsieve could no longer use an archive safely.
FORMAT = 1

_CAPTURES = """
CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    started_at TEXT NOT NULL,
    finished_at TEXT,
    state TEXT NOT NULL,
    seeds TEXT NOT NULL
);
CREATE TABLE warcs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    run_id INTEGER REFERENCES runs(id),
    size INTEGER NOT NULL
);
CREATE TABLE captures (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs(id),
    url TEXT NOT NULL,
    captured_at TEXT NOT NULL,
    method TEXT NOT NULL,
    status INTEGER NOT NULL,
    mime TEXT,
    size INTEGER NOT NULL,
    digest TEXT NOT NULL,
    charset TEXT,
    content_encoding TEXT,
    location TEXT,
    content_range TEXT,
    etag TEXT,
    last_modified TEXT,
    refresh TEXT,
    disposition TEXT,
    truncated TEXT,
    request_digest TEXT,
    record_type TEXT NOT NULL,
    record_id TEXT,
    held_id INTEGER REFERENCES captures(id),
    warc_id INTEGER NOT NULL REFERENCES warcs(id),
    "offset" INTEGER NOT NULL,
    length INTEGER NOT NULL,
    request_offset INTEGER,
    payload_warc_id INTEGER NOT NULL REFERENCES warcs(id),
    payload_offset INTEGER NOT NULL
);
CREATE INDEX captures_by_url ON captures(url, captured_at);
CREATE INDEX captures_by_run ON captures(run_id);
CREATE INDEX captures_by_payload ON captures(digest) WHERE record_type = 'response'
"""

_POLICY_STATE = """
CREATE TABLE verdicts (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs(id),
    at TEXT NOT NULL,
    url TEXT NOT NULL,
    verdict TEXT NOT NULL,
    stage TEXT,
    rule TEXT,
    source TEXT,
    reason TEXT,
    via TEXT,
    depth INTEGER,
    embedded INTEGER NOT NULL DEFAULT 0,
    seed INTEGER NOT NULL DEFAULT 0,
    status INTEGER,
    size INTEGER,
    mime TEXT,
    first_run_id INTEGER NOT NULL REFERENCES runs(id),
    times INTEGER NOT NULL DEFAULT 1
);
CREATE INDEX verdicts_by_url ON verdicts(url);
CREATE TABLE labels (
    scope TEXT NOT NULL,
    subject TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, subject, key)
);
CREATE TABLE budgets (
    run_id INTEGER NOT NULL REFERENCES runs(id),
    host TEXT NOT NULL,
    used INTEGER NOT NULL,
    PRIMARY KEY (run_id, host)
);
CREATE TABLE robots (
    origin TEXT PRIMARY KEY,
    status INTEGER,
    body BLOB NOT NULL,
    fetched_at TEXT NOT NULL
)
"""

Migration = Callable[[sqlite3.Connection], None]


def _script(sql: str) -> Migration:
    def run(db: sqlite3.Connection) -> None:
        # Not executescript, which would commit the migration's transaction.
        for statement in sql.split(";"):
            db.execute(statement)

    return run


MIGRATIONS: dict[str, Migration] = {
    "create_captures": _script(f"{_CAPTURES}; PRAGMA user_version = 1"),
    "create_policy_state": _script(_POLICY_STATE),
    "create_frontier": frontier.create_tables,
    "remember_jobs": _script("ALTER TABLE runs ADD COLUMN job TEXT"),
    "frontier_for_each_run": frontier.divide_by_run,
    "judge_stand_ins": stand_ins.create_tables,
}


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
    from sqlite_utils import Database, Migrations

    def on_connection(migration: Migration) -> Callable[[Database], None]:
        return lambda database: migration(database.conn)

    migrations = Migrations("warcsieve")
    for name, migration in MIGRATIONS.items():
        migrations(name=name)(on_connection(migration))
    isolation_level = db.isolation_level
    try:
        migrations.apply(Database(db, recursive_triggers=False, execute_plugins=False))
    finally:
        db.isolation_level = isolation_level
