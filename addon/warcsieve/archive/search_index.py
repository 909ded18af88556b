"""The full-text index. It is a file of its own, which can be deleted at any time."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.errors import ArchiveError

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

FILE = "search.sqlite"
_VERSION = 1
_BATCH = 200
_PATIENCE_SECONDS = 120
_SNIPPET_WORDS = 24
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE VIRTUAL TABLE IF NOT EXISTS texts USING fts5(
    title, body, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'"
);
CREATE TABLE IF NOT EXISTS bodies (key TEXT PRIMARY KEY, text_id INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS pages (
    url TEXT, text_id INTEGER, captured_at TEXT, capture_id INTEGER, PRIMARY KEY (url, text_id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS pages_by_text ON pages(text_id);
CREATE TABLE IF NOT EXISTS reached (capture_id INTEGER, identity TEXT);
PRAGMA user_version = {_VERSION};
COMMIT;
"""
_MATCHES = """
SELECT url, captured_at, text_id FROM texts JOIN pages ON text_id = texts.rowid
WHERE texts MATCH :words AND (:history OR NOT EXISTS (
    SELECT 1 FROM pages AS later WHERE later.url = pages.url
    AND (later.captured_at, later.capture_id) > (pages.captured_at, pages.capture_id)
))
ORDER BY bm25(texts, 8, 1), length(url), url, captured_at DESC LIMIT :limit
"""

type TextOf = Callable[[Capture], tuple[str, str] | None]


class SearchIndex:
    def __init__(self, archive: Archive, db: sqlite3.Connection) -> None:
        self._archive = archive
        self._db = db
        version = db.execute("PRAGMA user_version").fetchone()[0]
        if not version:
            db.executescript(_SCHEMA)
        elif version != _VERSION:
            raise sqlite3.DatabaseError("written by another version")

    def catch_up(
        self,
        wanted: Callable[[Capture], bool],
        text_of: TextOf,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        """Indexes the captures made since the last time, a batch to a transaction."""
        newest = self._archive.db.execute("SELECT coalesce(max(id), 0) FROM captures").fetchone()[0]
        while not 0 < (self._reached() or 0) >= newest:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if (reached := self._reached()) is None:
                    self._db.execute("DELETE FROM pages")
                batch = list(self._archive.select("id > ?", (reached or 0,), f"id LIMIT {_BATCH}"))
                if not batch:
                    return
                for capture in filter(wanted, batch):
                    self._add(capture, text_of)
                self._db.execute("DELETE FROM reached")
                last = batch[-1]
                self._db.execute("INSERT INTO reached VALUES (?, ?)", (last.id, _identity(last)))
            if progress:
                progress(min(last.id, newest), newest)

    def matches(
        self, expression: str, limit: int, history: bool, mark_start: str, mark_end: str
    ) -> list[tuple[str, str, str, str]]:
        """URL, date, title and snippet."""
        values = {"words": expression, "history": history, "limit": min(limit, 2**62)}
        shown = f"""SELECT title, snippet(texts, 1, ?, ?, '…', {_SNIPPET_WORDS})
            FROM texts WHERE texts MATCH ? AND rowid = ?"""
        return [
            (
                url,
                date,
                *self._db.execute(shown, (mark_start, mark_end, expression, text)).fetchone(),
            )
            for url, date, text in self._db.execute(_MATCHES, values).fetchall()
        ]

    def _reached(self) -> int | None:
        """The last capture indexed. None if there is none, or a reindex has renumbered them."""
        row = self._db.execute("SELECT capture_id, identity FROM reached").fetchone()
        capture = row and self._archive.capture(row[0])
        return capture.id if capture and _identity(capture) == row[1] else None

    def _add(self, capture: Capture, text_of: TextOf) -> None:
        key = f"{capture.digest} {capture.mime} {capture.charset}"
        if row := self._db.execute("SELECT text_id FROM bodies WHERE key = ?", (key,)).fetchone():
            text_id = row[0]
        elif text := text_of(capture):
            text_id = self._db.execute("INSERT INTO texts VALUES (?, ?)", text).lastrowid
            self._db.execute("INSERT INTO bodies VALUES (?, ?)", (key, text_id))
        else:
            return
        self._db.execute(
            """INSERT INTO pages VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET captured_at = excluded.captured_at, capture_id = excluded.capture_id
            WHERE excluded.captured_at >= captured_at""",
            (capture.url, text_id, capture.captured_at, capture.id),
        )


def _identity(capture: Capture) -> str:
    return f"{capture.captured_at} {capture.digest} {capture.url}"


def with_search_index[T](archive: Archive, work: Callable[[SearchIndex], T]) -> T:
    """A damaged index is built anew. Where none can be written, a temporary one serves."""
    path = archive.path / FILE

    def attempt(db: sqlite3.Connection) -> T:
        with closing(db):
            return work(SearchIndex(archive, db))

    for _ in range(2):
        try:
            return attempt(sqlite3.connect(path, timeout=_PATIENCE_SECONDS))
        except sqlite3.OperationalError:
            break
        except sqlite3.DatabaseError:
            with suppress(OSError):
                path.unlink()
    with suppress(sqlite3.Error):
        return attempt(_temporary_copy(path))
    try:
        return attempt(sqlite3.connect(""))
    except sqlite3.Error as error:
        raise ArchiveError(f"cannot search {archive.path}: {error}") from None


def _temporary_copy(path: Path) -> sqlite3.Connection:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as kept:
        copy = sqlite3.connect("")
        kept.backup(copy)
    return copy
