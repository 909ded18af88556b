"""A crawl's frontier, in the index: every URL that it met, and how far each has come.

It shares the writer's connection and transaction, so it is always in step with the captures.
A crawl needs its URLs whole to resume, so one with a secret is sealed with the user's key.
"""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from enum import StrEnum
from operator import attrgetter
from typing import Any

from warcsieve.archive.learning import SqliteLessons
from warcsieve.archive.secrets import private_key
from warcsieve.archive.secrets.redaction import REDACTED, has_parameters, has_secret, redact_text
from warcsieve.archive.secrets.spellings import exact_spellings

# What the frontier raises when the index cannot be read or written.
IndexFault = sqlite3.Error

_BATCH = 500
_SEALED = "sealed:"
_LISTED = "(SELECT value FROM json_each(?))"


class UrlKind(StrEnum):
    """What a URL is asked for. Only a file is stored and reported."""

    FILE = "file"
    SITEMAP = "sitemap"
    GUESSED_SITEMAP = "guessed sitemap"
    ROBOTS = "robots"  # read for the sitemaps that it names
    WITNESS = "witness"  # asked whether it gives the same stand-in as the page that linked to it
    LOGIN_CHECK = "login check"
    GUESS = "guess"  # no link names it; it becomes a file if it turns out to exist
    MISS = "miss"  # only a note, which outlives its run, that a repair fetched it for `via`


class UrlState(StrEnum):
    REFUSED = "refused"  # before any request
    QUEUED = "queued"
    ACTIVE = "active"
    DONE = "done"
    DROPPED = "dropped"  # refused on its answer
    FAILED = "failed"
    POSTPONED = "postponed"  # to be queued again when all else is done


@dataclass(slots=True)
class FrontierEntry:
    url: str
    host: str
    kind: UrlKind = UrlKind.FILE
    depth: int = 0
    seed: bool = False
    embedded: bool = False
    document: bool = True  # reached as a page or frame, rather than as an image, script or style
    via: str | None = None
    referer: str | None = None
    redirects: int = 0  # in a row, on the way here
    nesting: int = 0  # files embedded in each other, on the way here
    state: UrlState = UrlState.REFUSED
    charged: bool = False
    visits: int = 0
    refetch: bool = False  # ask again although this run has an answer
    status: int | None = None
    note: str | None = None  # why it was refused, or failed
    live_links: str | None = None  # JSON: links that the stored body does not show
    action: str | None = None  # the sign, in the markup of a link to it, that following it acts
    rank: int = 0  # how little its links promise: see `crawl.traps.learner`


type EntryKey = tuple[str, UrlKind]
# Gives the first entry the second's claim where that is better. Says whether that changed it.
type Renewal = Callable[[FrontierEntry, FrontierEntry], bool]

_KINDS = {kind.value: kind for kind in UrlKind}
_STATES = {state.value: state for state in UrlState}
_NAMES = [field.name for field in fields(FrontierEntry)]
_COLUMNS = ", ".join(_NAMES)
_values = attrgetter(*_NAMES)
_LINKS = ("url", "via", "referer", "live_links")
_LINK_PLACES = [_NAMES.index(name) for name in _LINKS]
_NOTE_PLACE = _NAMES.index("note")
_PUT = f"""
    INSERT INTO frontier (run_id, {_COLUMNS}) VALUES ({{}}{", ?" * len(_NAMES)})
    ON CONFLICT (run_id, url, kind)
    DO UPDATE SET {", ".join(f"{n} = excluded.{n}" for n in _NAMES[3:])}
"""


class SqliteFrontier:
    """Takes up or starts the frontier of the run `run_id`, and drops those that cannot resume."""

    def __init__(self, db: sqlite3.Connection, run_id: int) -> None:
        self._db = db
        self._run_id = run_id
        self._own = f"run_id = {run_id:d}"
        self._put = _PUT.format(run_id)
        self.lessons = SqliteLessons(db, run_id)
        self._whole_urls: dict[str, str] = {}
        self._unsealed_until = 0
        db.execute("PRAGMA secure_delete = FAST")  # Format 1 left URLs in clear.
        db.execute(
            """DELETE FROM frontier_run WHERE run_id != ? AND run_id NOT IN (
                SELECT id FROM runs WHERE state = 'interrupted'
            )""",
            (run_id,),
        )
        db.execute("""DELETE FROM frontier
            WHERE run_id NOT IN (SELECT run_id FROM frontier_run) AND kind != 'miss'""")
        if not db.execute(f"SELECT 1 FROM frontier_run WHERE {self._own}").fetchone():
            db.execute("INSERT INTO frontier_run (run_id) VALUES (?)", (run_id,))
        self._take_over()

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None:
        sql = f"SELECT {_COLUMNS} FROM frontier WHERE {self._own} AND url = ? AND kind = ?"
        row = self._db.execute(sql, (_sealed(url), kind)).fetchone()
        return _entry(row) if row else None

    def offer(self, entries: Sequence[FrontierEntry], renew: Renewal) -> list[FrontierEntry]:
        sql = f"SELECT {_COLUMNS} FROM frontier WHERE {self._own} AND url IN {_LISTED}"
        rows = self._db.execute(sql, (json.dumps([_sealed(entry.url) for entry in entries]),))
        known = {(stored.url, stored.kind): stored for stored in map(_entry, rows)}
        new, renewed = [], []
        for entry in entries:
            if not (stored := known.get((entry.url, entry.kind))):
                new.append(entry)
            elif renew(stored, entry):
                renewed.append(stored)
        self._store(new + renewed)
        return new

    def take(self, host: str, count: int) -> list[FrontierEntry]:
        sql = f"""
            UPDATE frontier SET state = 'active' WHERE id IN (
                SELECT id FROM frontier WHERE {self._own} AND state = 'queued' AND host = ?
                ORDER BY rank, depth, id LIMIT ?
            ) RETURNING rank, depth, id, {_COLUMNS}
        """
        return [_entry(row[3:]) for row in sorted(self._db.execute(sql, (host, count)))]

    def settle(self, entries: Sequence[FrontierEntry], renew: Renewal) -> None:
        """No other crawler shares this frontier, so there is nothing to renew."""
        self._store(entries)

    def queue_lengths(self) -> dict[str, int]:
        sql = f"SELECT host, count(*) FROM frontier WHERE {self._own} AND state = 'queued'"
        return dict(self._db.execute(f"{sql} GROUP BY host ORDER BY min(id)"))

    def in_state(self, state: UrlState) -> Iterator[FrontierEntry]:
        return self._all("state = ?", state)

    def seeds(self) -> Iterator[FrontierEntry]:
        return self._all("seed")

    def misses(self) -> list[FrontierEntry]:
        rows = self._db.execute(f"SELECT {_COLUMNS} FROM frontier WHERE kind = 'miss' ORDER BY id")
        return [entry for entry in map(_entry, rows) if entry.url and entry.via]

    def whole_url(self, url: str) -> str:
        if REDACTED in url and url not in self._whole_urls:
            sql = f"SELECT id, url FROM frontier WHERE id > ? AND +{self._own} AND url GLOB ?"
            for number, sealed in self._db.execute(sql, (self._unsealed_until, f"{_SEALED}*")):
                self._unsealed_until = max(self._unsealed_until, number)
                if whole := _unsealed(sealed):
                    self._whole_urls |= dict.fromkeys(exact_spellings(whole), whole)
        return self._whole_urls.get(url, url)

    def unaccounted(self) -> list[str]:
        sql = """
            SELECT DISTINCT url FROM captures WHERE run_id = ? AND method = 'GET' AND NOT EXISTS (
                SELECT 1 FROM frontier
                WHERE run_id = captures.run_id AND url = captures.url AND kind = 'file' AND charged
            )
        """
        return [url for (url,) in self._db.execute(sql, (self._run_id,)) if REDACTED not in url]

    def rules(self) -> str | None:
        sql = f"SELECT rules FROM frontier_run WHERE {self._own}"
        noted: str | None = self._db.execute(sql).fetchone()[0]
        return noted

    def swap_rules(self, rules: str) -> str | None:
        before = self.rules()
        self._db.execute(f"UPDATE frontier_run SET rules = ? WHERE {self._own}", (rules,))
        return before

    def forget_secrets(self) -> None:
        """Drops the sealed entries, which only an unfinished run has use for."""
        sealed = f"url GLOB '{_SEALED}*' AND kind != 'miss'"
        self._db.execute(f"DELETE FROM frontier WHERE {self._own} AND {sealed}")

    def _take_over(self) -> None:
        """Seals what is in clear. What another key sealed is found again, from the seeds on."""
        joined = f"printf('%s %s %s %s', {', '.join(_LINKS)})"
        sql = f"""
            SELECT id, {", ".join(_LINKS)} FROM frontier WHERE {self._own}
            AND ({joined} GLOB '*[?;]*' OR instr({joined}, '{_SEALED}'))
        """
        changes = []
        for number, *links in self._db.execute(sql):
            if any(link and _unsealed(link) is None for link in links):
                self._db.execute(f"DELETE FROM frontier WHERE {self._own}")
                return
            if (sealed := [link and _sealed(link) for link in links]) != links:
                changes.append((*sealed, number))
        update = f"UPDATE frontier SET ({', '.join(_LINKS)}) = (?, ?, ?, ?) WHERE id = ?"
        self._db.executemany(update, changes)

    def _store(self, entries: Iterable[FrontierEntry]) -> None:
        self._db.executemany(self._put, map(_row, entries))

    def _all(self, where: str, *values: object) -> Iterator[FrontierEntry]:
        """Reads in batches, so that the caller may write meanwhile."""
        where = f"+{self._own} AND {where}"  # The plus keeps SQLite on the order of ids.
        sql = f"SELECT id, {_COLUMNS} FROM frontier WHERE id > ? AND {where} ORDER BY id LIMIT ?"
        after = 0
        while rows := self._db.execute(sql, (after, *values, _BATCH)).fetchall():
            after = rows[-1][0]
            for row in rows:
                yield _entry(row[1:])


def _entry(row: Sequence[Any]) -> FrontierEntry:
    entry = FrontierEntry(*row)
    entry.seed, entry.embedded = bool(entry.seed), bool(entry.embedded)
    entry.kind, entry.state = _KINDS[entry.kind], _STATES[entry.state]
    if _SEALED in f"{entry.url}{entry.via}{entry.referer}{entry.live_links}":
        for name in _LINKS:
            setattr(entry, name, (link := getattr(entry, name)) and _unsealed(link))
    return entry


def found_on(db: sqlite3.Connection, url: str) -> str | None:
    """The page on which the last crawl found a URL."""
    sql = """SELECT via FROM frontier WHERE run_id IN (SELECT run_id FROM frontier_run) AND url = ?
        ORDER BY run_id DESC"""
    row = db.execute(sql, (_sealed(url),)).fetchone()
    return _unsealed(row[0]) if row and row[0] else None


def _row(entry: FrontierEntry) -> Sequence[object]:
    is_plain = not (entry.note or entry.live_links)
    if is_plain and not has_parameters(f"{entry.url}{entry.via}{entry.referer}"):
        return _values(entry)
    values = list(_values(entry))
    for place in _LINK_PLACES:
        values[place] = values[place] and _sealed(values[place])
    values[_NOTE_PLACE] = entry.note and redact_text(entry.note)
    return values


def _sealed(text: str) -> str:
    """`text` is a URL, or a JSON list that holds some."""
    is_secret = redact_text(text) != text if text.startswith("[") else has_secret(text)
    return _SEALED + private_key.seal(text) if is_secret else text


def _unsealed(text: str) -> str | None:
    return private_key.unseal(text.removeprefix(_SEALED)) if text.startswith(_SEALED) else text
