"""The full-text index. It is a file of its own, which can be deleted at any time."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.stand_ins import table
from warcsieve.errors import ArchiveError

FILE = "search.sqlite"
_VERSION = 3
_BATCH_CAPTURES = 2000
_BATCH_SECONDS = 1
_BATCH_CHARACTERS = 8_000_000
_PATIENCE_SECONDS = 120
# SQLite does not hear Ctrl-C. So it waits for a lock only briefly, and asks Python as it works.
_WAIT_SECONDS = 0.2
_STEPS_BETWEEN_CHECKS = 20_000
_TABLES = (
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, key TEXT UNIQUE, title TEXT, body TEXT)",
    """CREATE TABLE pages (
        id INTEGER PRIMARY KEY, url TEXT, text_id INTEGER, has_text INTEGER, captured_at TEXT,
        capture_id INTEGER, UNIQUE (url, text_id)
    )""",
    # A row for each page. It comes folded, and is not kept.
    "CREATE VIRTUAL TABLE words USING fts5(title, body, path, url, content='', tokenize=ascii)",
    # A batch becomes one segment, and segments are seldom merged. That saves a quarter.
    "INSERT INTO words(words, rank) VALUES ('hashsize', 16000000), ('automerge', 16)",
    "CREATE TABLE reached (capture_id INTEGER, identity TEXT)",
    f"PRAGMA user_version = {_VERSION}",
)
_FOUND = f"method = 'GET' AND status IN (200, 203) AND {table.GENUINE}"
# A URL that shows a text once more only gets the later date.
_ADD_PAGE = """
INSERT INTO pages SELECT NULL, ?1, id, title != '' OR body != '', ?2, ?3 FROM texts WHERE key = ?4
ON CONFLICT (url, text_id) DO UPDATE
SET captured_at = max(captured_at, ?2), capture_id = iif(?2 >= captured_at, ?3, capture_id)
"""
_PAGES_AFTER = """
SELECT pages.id, url, title, body FROM pages JOIN texts ON texts.id = text_id
WHERE pages.id > ? ORDER BY pages.id
"""
# A file that has only a name would come first, for being so short.
_MATCHES = """
SELECT pages.url, captured_at, text_id FROM words JOIN pages ON id = words.rowid
WHERE words MATCH :phrases AND (:history OR NOT EXISTS (
    SELECT 1 FROM pages AS later WHERE later.url = pages.url
    AND (later.captured_at, later.capture_id) > (pages.captured_at, pages.capture_id)
))
ORDER BY bm25(words, 8, 1, 2, 0.1) * iif(has_text, 1, 0.5), length(pages.url), pages.url,
    captured_at DESC
LIMIT :limit
"""


class Phrase(NamedTuple):
    """Folded words that must stand side by side. A plain word is not sought in a URL's host."""

    words: tuple[str, ...]
    may_name_host: bool


class Indexing(NamedTuple):
    """`text_of` gives a title and a text. `searchable` folds a URL and these into the columns."""

    is_wanted: Callable[[Capture], bool]
    text_of: Callable[[Capture], tuple[str, str]]
    searchable: Callable[[str, str, str], tuple[str, str, str, str]]


class SearchIndex:
    def __init__(self, archive: Archive, db: sqlite3.Connection) -> None:
        self._archive = archive
        self._db = db
        db.set_progress_handler(lambda: None, _STEPS_BETWEEN_CHECKS)
        db.execute("PRAGMA cache_size = -16000")  # A batch stays in memory until its commit.
        if not self._version():
            db.execute("PRAGMA page_size = 16384")  # Most texts overflow a smaller page.
            with db:
                db.execute("BEGIN IMMEDIATE")
                for statement in () if self._version() else _TABLES:  # Another may come first.
                    db.execute(statement)
        if self._version() != _VERSION:
            raise sqlite3.DatabaseError("written by another version")

    def catch_up(self, indexing: Indexing, progress: Callable[[int, int], None] | None) -> None:
        """Indexes the captures made since the last time, a batch to a transaction."""
        newest = self._archive.db.execute("SELECT coalesce(max(id), 0) FROM captures").fetchone()[0]
        while not 0 < (self._reached() or 0) >= newest:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                if (reached := self._reached()) is None:
                    self._db.execute("DELETE FROM pages")
                    self._db.execute("INSERT INTO words(words) VALUES ('delete-all')")
                if not (last := self._add_batch(reached or 0, newest, indexing)):
                    return
                self._db.execute("DELETE FROM reached")
                self._db.execute(
                    "INSERT INTO reached VALUES (?, ?)", (last.id, self._identity(last))
                )
            if progress:
                progress(last.id, newest)

    def matches(
        self, phrases: list[Phrase], limit: int, history: bool
    ) -> Iterator[tuple[str, str, str, str]]:
        """URL, date, title and text."""
        expression = " AND ".join(
            f'{"" if may_name_host else "-url:"}"{" ".join(words)}"'
            for words, may_name_host in phrases
        )
        values = {"phrases": expression, "history": history, "limit": min(limit, 2**62)}
        for url, captured_at, text_id in self._db.execute(_MATCHES, values).fetchall():
            text = self._db.execute("SELECT title, body FROM texts WHERE id = ?", (text_id,))
            yield url, captured_at, *text.fetchone()

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _reached(self) -> int | None:
        """The last capture indexed. None if there is none, or if ids or judgements changed."""
        for capture_id, identity in self._db.execute("SELECT * FROM reached").fetchall():
            capture = self._archive.capture(capture_id)
            if capture and self._identity(capture) == identity:
                return capture.id
        return None

    def _identity(self, capture: Capture) -> str:
        judged = table.checksum(self._archive.db, capture.id)
        return f"{capture.captured_at} {capture.digest} {capture.url} {judged}"

    def _add_batch(self, reached: int, newest: int, indexing: Indexing) -> Capture | None:
        """Gives the last capture that is dealt with. Each step is taken for all pages at once."""
        where, order = f"id > ? AND id <= ? AND {_FOUND}", f"id LIMIT {_BATCH_CAPTURES}"
        found = list(self._archive.select(where, (reached, newest), order))
        wanted = list(filter(indexing.is_wanted, found))
        taken = self._add_texts(wanted, indexing)
        self._add_pages(wanted[:taken], indexing)
        if taken < len(wanted):
            return wanted[taken - 1]
        if len(found) == _BATCH_CAPTURES:
            return found[-1]
        return self._archive.capture(newest) if newest > reached else None

    def _add_texts(self, captures: list[Capture], indexing: Indexing) -> int:
        """Says for how many of the captures there was time and room."""
        keys = list(map(_key_of, captures))
        query = f"SELECT key FROM texts WHERE key IN ({','.join('?' * len(keys))})"
        known = {key for (key,) in self._db.execute(query, keys)}
        rows, size, taken, deadline = [], 0, 0, time.monotonic() + _BATCH_SECONDS
        for key, capture in zip(keys, captures, strict=True):
            if key in known:
                size += capture.size
            else:
                known.add(key)
                title, text = indexing.text_of(capture)
                rows.append((key, title, text))
                size += len(text)
            taken += 1
            if size > _BATCH_CHARACTERS or time.monotonic() > deadline:
                break
        self._db.executemany("INSERT INTO texts VALUES (NULL, ?, ?, ?)", rows)
        return taken

    def _add_pages(self, captures: list[Capture], indexing: Indexing) -> None:
        before = self._db.execute("SELECT coalesce(max(id), 0) FROM pages").fetchone()
        pages = [(each.url, each.captured_at, each.id, _key_of(each)) for each in captures]
        self._db.executemany(_ADD_PAGE, pages)
        new = self._db.execute(_PAGES_AFTER, before)
        self._db.executemany(
            "INSERT INTO words(rowid, title, body, path, url) VALUES (?, ?, ?, ?, ?)",
            ((page_id, *indexing.searchable(*page)) for page_id, *page in new),
        )


def _key_of(capture: Capture) -> str:
    return f"{capture.digest} {capture.mime} {capture.charset}"


def with_search_index[T](archive: Archive, work: Callable[[SearchIndex], T]) -> T:
    """A damaged index is built anew. Where none can be written, a temporary one serves."""
    path = archive.path / FILE

    def attempt(db: sqlite3.Connection) -> T:
        with closing(db):
            return _patiently(lambda: work(SearchIndex(archive, db)))

    for _ in range(2):
        try:
            return attempt(sqlite3.connect(path, timeout=_WAIT_SECONDS))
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


def _patiently[T](work: Callable[[], T]) -> T:
    """Starts again while another search has the index. What was indexed until then stays."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        try:
            return work()
        except sqlite3.OperationalError as error:
            # Ctrl-C was raised in the progress handler, where sqlite3 swallows it.
            if error.sqlite_errorcode == sqlite3.SQLITE_INTERRUPT:
                raise KeyboardInterrupt from None
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _temporary_copy(path: Path) -> sqlite3.Connection:
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as kept:
        copy = sqlite3.connect("")
        kept.backup(copy)
    return copy
