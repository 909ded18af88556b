"""The full-text index. It is a file of its own, which can be deleted at any time."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from sqlite_utils import Database

from warcsieve.archive import index, schema
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.stand_ins import table
from warcsieve.errors import ArchiveError

FILE = "search.sqlite"
_VERSION = 2
_BATCH = 200
_PATIENCE_SECONDS = 120
_SNIPPET_WORDS = 24
_TOKENIZER = "unicode61 remove_diacritics 2 categories 'L* N* Co Mn Mc'"
_MATCHES = """
SELECT url, captured_at, text_id FROM texts_fts JOIN pages ON text_id = texts_fts.rowid
WHERE texts_fts MATCH :words AND (:history OR NOT EXISTS (
    SELECT 1 FROM pages AS later WHERE later.url = pages.url
    AND (later.captured_at, later.capture_id) > (pages.captured_at, pages.capture_id)
))
ORDER BY bm25(texts_fts, 8, 1), length(url), url, captured_at DESC LIMIT :limit
"""
_SHOWN = f"""
SELECT title, snippet(texts_fts, 1, :start, :end, '…', {_SNIPPET_WORDS}) AS snippet
FROM texts_fts WHERE texts_fts MATCH :words AND rowid = :text_id
"""

type TextOf = Callable[[Capture], tuple[str, str] | None]


def _create_tables(db: Database) -> None:
    texts = db.table("texts").create({"id": int, "title": str, "body": str}, pk="id")
    texts.enable_fts(["title", "body"], tokenize=_TOKENIZER, create_triggers=True)
    db.table("bodies").create({"key": str, "text_id": int}, pk="key")
    columns = {"url": str, "text_id": int, "captured_at": str, "capture_id": int}
    db.table("pages").create(columns, pk=("url", "text_id")).create_index(["text_id"])
    db.table("reached").create({"capture_id": int, "identity": str})
    db.execute(f"PRAGMA user_version = {_VERSION}")


class SearchIndex:
    def __init__(self, archive: Archive, db: sqlite3.Connection) -> None:
        self._archive = archive
        self._db = db
        self._tables = schema.database(db)
        if not self._version():
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not self._version():  # Another search may have come first.
                    _create_tables(self._tables)
        if self._version() != _VERSION:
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
                    index.table(self._db, "pages").delete_where()
                batch = list(self._archive.select("id > ?", (reached or 0,), f"id LIMIT {_BATCH}"))
                if not batch:
                    return
                for capture in filter(wanted, batch):
                    self._add(capture, text_of)
                last = batch[-1]
                mark = {"capture_id": last.id, "identity": self._identity(last)}
                index.table(self._db, "reached").delete_where().insert(mark)
            if progress:
                progress(min(last.id, newest), newest)

    def matches(
        self, expression: str, limit: int, history: bool, mark_start: str, mark_end: str
    ) -> list[tuple[str, str, str, str]]:
        """URL, date, title and snippet."""
        values = {"words": expression, "history": history, "limit": min(limit, 2**62)}
        found = []
        for page in list(self._tables.query(_MATCHES, values)):
            asked = {"words": expression, "start": mark_start, "end": mark_end, **page}
            (shown,) = self._tables.query(_SHOWN, asked)
            found.append((page["url"], page["captured_at"], shown["title"], shown["snippet"]))
        return found

    def _version(self) -> int:
        return int(self._db.execute("PRAGMA user_version").fetchone()[0])

    def _reached(self) -> int | None:
        """The last capture indexed. None if there is none, or if ids or judgements changed."""
        for row in list(index.table(self._db, "reached").rows):
            capture = self._archive.capture(row["capture_id"])
            if capture and self._identity(capture) == row["identity"]:
                return capture.id
        return None

    def _identity(self, capture: Capture) -> str:
        judged = table.checksum(self._archive.db, capture.id)
        return f"{capture.captured_at} {capture.digest} {capture.url} {judged}"

    def _add(self, capture: Capture, text_of: TextOf) -> None:
        key = f"{capture.digest} {capture.mime} {capture.charset}"
        if row := self._db.execute("SELECT text_id FROM bodies WHERE key = ?", (key,)).fetchone():
            text_id = row[0]
        elif text := text_of(capture):
            text_id = self._db.execute("INSERT INTO texts VALUES (NULL, ?, ?)", text).lastrowid
            self._db.execute("INSERT INTO bodies VALUES (?, ?)", (key, text_id))
        else:
            return
        self._db.execute(
            """INSERT INTO pages VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
            SET captured_at = excluded.captured_at, capture_id = excluded.capture_id
            WHERE excluded.captured_at >= captured_at""",
            (capture.url, text_id, capture.captured_at, capture.id),
        )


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
