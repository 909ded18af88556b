"""Finds captures by URL, or by a loose key of the URL, near a date."""

from __future__ import annotations

import sqlite3
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

from warcsieve.archive.stand_ins.table import GENUINE

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

# Captures taken on each side of the date.
_NEARBY = 200


class Lookalikes:
    """`key_of` must leave a URL that has no `?` and no `%` as it is, but for its scheme.

    Only the other URLs are indexed, in a temporary file, when the first exact look-up fails.
    """

    def __init__(self, archive: Archive, key_of: Callable[[str], str], date: str) -> None:
        self._archive = archive
        self._key_of = key_of
        self._date = date
        self._indexed = 0
        self._keys = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._keys.close)
        self._keys.execute(
            "CREATE TABLE keys (key, captured_at, id, PRIMARY KEY (key, captured_at, id)) "
            "WITHOUT ROWID"
        )

    def of_url(self, url: str, method: str) -> list[Capture]:
        return self._nearby(f"url = ? AND method = ? AND {GENUINE}", (url, method))

    def with_body(self, url: str, method: str, digest: str | None) -> list[Capture]:
        return self._nearby("url = ? AND method = ? AND request_digest IS ?", (url, method, digest))

    def one_per_body(self, url: str, method: str, limit: int) -> list[Capture]:
        where = """id IN (SELECT max(id) FROM captures WHERE url = ? AND method = ?
            GROUP BY request_digest)"""
        return list(self._archive.select(where, (url, method), f"id DESC LIMIT {limit}"))

    def urls_like(self, url: str) -> list[str]:
        """The captured URLs that share this one's key."""
        self._catch_up()
        key = self._key_of(url)
        query = "SELECT id FROM keys WHERE key = ? AND captured_at {} ? ORDER BY captured_at {}"
        ids = [
            row[0]
            for side in (("<=", f"DESC LIMIT {_NEARBY}"), (">", f"LIMIT {_NEARBY}"))
            for row in self._keys.execute(query.format(*side), (key, self._date))
        ]
        query = f"""SELECT url FROM captures WHERE id IN ({",".join("?" * len(ids))})
            UNION SELECT url FROM captures WHERE url IN (?, ?)"""
        rows = self._archive.db.execute(query, (*ids, f"http://{key}", f"https://{key}"))
        return [row[0] for row in rows]

    def methods_of(self, url: str) -> list[str]:
        query = "SELECT DISTINCT method FROM captures WHERE url = ? ORDER BY method"
        return [row[0] for row in self._archive.db.execute(query, (url,))]

    def _nearby(self, where: str, values: tuple[object, ...]) -> list[Capture]:
        select, values = self._archive.select, (*values, self._date)
        before = f"captured_at DESC, id DESC LIMIT {_NEARBY}"
        return [
            *select(f"{where} AND captured_at <= ?", values, before),
            *select(f"{where} AND captured_at > ?", values, f"captured_at LIMIT {_NEARBY}"),
        ]

    def _catch_up(self) -> None:
        db = self._archive.db
        newest = db.execute("SELECT coalesce(max(id), 0) FROM captures").fetchone()[0]
        query = """SELECT url, captured_at, id FROM captures
            WHERE id > ? AND id <= ? AND (instr(url, '?') OR instr(url, '%'))"""
        rows = db.execute(query, (self._indexed, newest))
        with self._keys:
            keyed = ((self._key_of(url), date, number) for url, date, number in rows)
            self._keys.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?, ?)", keyed)
        self._indexed = newest
