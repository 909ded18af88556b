"""The frontier of the latest crawl, in the index: every URL that it met, and how far each has come.

It shares the writer's connection and transaction, so it is always in step with the captures.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from operator import attrgetter

from warcsieve.archive.redaction import redact_text

# What the frontier raises when the index cannot be read or written.
IndexFault = sqlite3.Error

_BATCH = 500


@dataclass(slots=True)
class Entry:
    url: str
    host: str
    # Or "sitemap", "guessed sitemap", or "robots" for the sitemaps that a robots.txt names.
    kind: str = "file"
    depth: int = 0
    seed: bool = False
    embedded: bool = False
    document: bool = True  # reached as a page or frame, rather than as an image, script or style
    via: str | None = None
    referer: str | None = None
    redirects: int = 0  # in a row, on the way here
    nesting: int = 0  # files embedded in each other, on the way here
    # Or queued, active, done, dropped (refused on its answer), failed, postponed (to be retried).
    state: str = "refused"
    charged: bool = False
    visits: int = 0
    refetch: bool = False  # ask again although this run has an answer
    status: int | None = None
    note: str | None = None  # why it was refused, or failed
    live_links: str | None = None  # JSON: links that the stored body does not show


_NAMES = [field.name for field in fields(Entry)]
_COLUMNS = ", ".join(_NAMES)
_values = attrgetter(*_NAMES)
_PUT = f"""
    INSERT INTO frontier ({_COLUMNS}) VALUES ({", ".join("?" * len(_NAMES))})
    ON CONFLICT (url, kind) DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in _NAMES[3:])}
"""


def create_tables(db: sqlite3.Connection) -> None:
    db.execute(
        """
        CREATE TABLE frontier (
            id INTEGER PRIMARY KEY,
            url TEXT NOT NULL,
            host TEXT NOT NULL,
            kind TEXT NOT NULL,
            state TEXT NOT NULL,
            depth INTEGER NOT NULL,
            seed INTEGER NOT NULL,
            embedded INTEGER NOT NULL,
            document INTEGER NOT NULL,
            via TEXT,
            referer TEXT,
            redirects INTEGER NOT NULL,
            nesting INTEGER NOT NULL,
            charged INTEGER NOT NULL,
            visits INTEGER NOT NULL,
            refetch INTEGER NOT NULL,
            status INTEGER,
            note TEXT,
            live_links TEXT,
            UNIQUE (url, kind)
        )
        """
    )
    db.execute("CREATE INDEX frontier_queues ON frontier(host, depth) WHERE state = 'queued'")
    db.execute("CREATE TABLE frontier_run (run_id INTEGER REFERENCES runs(id), rules TEXT)")


class SqliteFrontier:
    """Takes up the frontier of the run `run_id`, or replaces that of an earlier one."""

    def __init__(self, db: sqlite3.Connection, run_id: int) -> None:
        self._db = db
        self._run_id = run_id
        db.execute("PRAGMA secure_delete = FAST")  # See `forget_secrets`.
        if not db.execute("SELECT 1 FROM frontier_run WHERE run_id = ?", (run_id,)).fetchone():
            db.execute("DELETE FROM frontier")
            db.execute("DELETE FROM frontier_run")
            db.execute("INSERT INTO frontier_run (run_id) VALUES (?)", (run_id,))

    def get(self, url: str, kind: str = "file") -> Entry | None:
        return self._one("url = ? AND kind = ?", url, kind)

    def put(self, entries: Iterable[Entry]) -> None:
        self._db.executemany(_PUT, map(_values, entries))

    def first(self, host: str) -> Entry | None:
        return self._one("state = 'queued' AND host = ? ORDER BY depth, id LIMIT 1", host)

    def queue_lengths(self) -> dict[str, int]:
        sql = "SELECT host, count(*) FROM frontier WHERE state = 'queued' GROUP BY host"
        return dict(self._db.execute(f"{sql} ORDER BY min(id)"))

    def in_state(self, state: str) -> Iterator[Entry]:
        return self._all("state = ?", state)

    def seeds(self) -> Iterator[Entry]:
        return self._all("seed")

    def unaccounted(self) -> list[str]:
        sql = """
            SELECT DISTINCT url FROM captures WHERE run_id = ? AND method = 'GET' AND NOT EXISTS (
                SELECT 1 FROM frontier WHERE url = captures.url AND kind = 'file' AND charged
            )
        """
        return [url for (url,) in self._db.execute(sql, (self._run_id,))]

    def swap_rules(self, rules: str) -> str | None:
        before: str | None = self._db.execute("SELECT rules FROM frontier_run").fetchone()[0]
        self._db.execute("UPDATE frontier_run SET rules = ?", (rules,))
        return before

    def forget_secrets(self) -> None:
        """Drops the entries with a password in a URL, which only an unfinished run has use for."""
        sql = """
            SELECT id, printf('%s %s %s %s', url, via, referer, live_links) AS text FROM frontier
            WHERE instr(text, '?')
        """
        secret = [(number,) for number, text in self._db.execute(sql) if redact_text(text) != text]
        self._db.executemany("DELETE FROM frontier WHERE id = ?", secret)

    def _one(self, where: str, *values: object) -> Entry | None:
        row = self._db.execute(f"SELECT {_COLUMNS} FROM frontier WHERE {where}", values).fetchone()
        return _entry(row) if row else None

    def _all(self, where: str, *values: object) -> Iterator[Entry]:
        """Reads in batches, so that the caller may write meanwhile."""
        sql = f"SELECT id, {_COLUMNS} FROM frontier WHERE id > ? AND {where} ORDER BY id LIMIT ?"
        after = 0
        while rows := self._db.execute(sql, (after, *values, _BATCH)).fetchall():
            after = rows[-1][0]
            for row in rows:
                yield _entry(row[1:])


def _entry(row: sqlite3.Row) -> Entry:
    entry = Entry(*row)
    entry.seed, entry.embedded = bool(entry.seed), bool(entry.embedded)
    return entry
