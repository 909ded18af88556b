"""Connections to `index.sqlite`, and what goes wrong with them in words for a person."""

import contextlib
import sqlite3
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive import schema
from warcsieve.errors import ArchiveError

if TYPE_CHECKING:
    from sqlite_utils.db import Table

FILE = "index.sqlite"
# Opens a file with no locks, no log and no files beside it.
UNTOUCHED = "mode=ro&immutable=1"
_BUSY_SECONDS = 60

# What a disk or SQLite may raise at any step.
FAULTS = (OSError, sqlite3.Error)
_SYMPTOMS = (
    *("malformed", "unsupported file format", "Could not decode"),
    *("no such table", "no such column", "no such index"),
)


class NewerFormat(ArchiveError):
    def __init__(self, archive: Path) -> None:
        super().__init__(f"{archive} was written by a newer warcsieve; upgrade to open it")


def connect(file: Path | None, options: str = "mode=rwc") -> sqlite3.Connection:
    """With no file, a private database that goes when it is closed."""
    return sqlite3.connect(
        f"{file.absolute().as_uri()}?{options}" if file else "",
        uri=True,
        timeout=_BUSY_SECONDS,
        isolation_level="IMMEDIATE",
        check_same_thread=False,
        cached_statements=256,
    )


def table(db: sqlite3.Connection, name: str) -> "Table":
    """Its writes join a transaction that is open, and otherwise commit by themselves."""
    found = schema.database(db).table(name)
    if not found.exists():
        # sqlite-utils would list no rows, or make the table up, and so hide the damage.
        raise sqlite3.OperationalError(f"no such table: {name}")
    return found


def prepare_for_writing(db: sqlite3.Connection) -> None:
    db.execute("PRAGMA journal_mode = WAL")
    # The writer syncs the log itself, off the event loop.
    db.execute("PRAGMA synchronous = NORMAL")
    # The frontier forgets URLs that hold a password, and their bytes must go too.
    db.execute("PRAGMA secure_delete = ON")
    db.execute("PRAGMA cache_size = -16000")
    # Copying the log back holds the loop for two syncs, and its commits rewrite the same pages.
    db.execute("PRAGMA wal_autocheckpoint = 3500")
    db.execute("PRAGMA journal_size_limit = 16000000")
    schema.migrate(db)


def refuse_newer(db: sqlite3.Connection, archive: Path) -> None:
    """Also the first use of a connection, where SQLite reads the schema."""
    (version,) = db.execute("PRAGMA user_version").fetchone()
    try:
        if version > schema.FORMAT or schema.applied_migrations(db) > schema.MIGRATIONS.keys():
            raise NewerFormat(archive)
    except UnicodeDecodeError:  # SQLite's message quotes the damaged bytes.
        raise sqlite3.DatabaseError("malformed database schema") from None


def refuse_newer_untouched(archive: Path) -> None:
    """Looks at the format before anything is opened in a way that could write."""
    with (
        contextlib.suppress(sqlite3.Error),
        contextlib.closing(connect(archive / FILE, UNTOUCHED)) as db,
    ):
        refuse_newer(db, archive)


def is_corruption(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorname", "")
    return code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")) or str(error).startswith(_SYMPTOMS)


def explain(error: BaseException, archive: Path, doing: str) -> ArchiveError:
    if isinstance(error, ArchiveError):
        return error
    if is_corruption(error):
        return ArchiveError(
            f"the index of {archive} is damaged ({error}); `warcsieve reindex` rebuilds it"
        )
    cause = getattr(error, "strerror", None) or error
    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_READONLY"):
        # Also what a reader's private copy of the index says.
        cause = "it is read-only, or its disk is full"
    return ArchiveError(f"cannot {doing} {archive}: {cause}")
