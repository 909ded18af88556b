"""Opens an archive's index, after recovering from whatever happened to its last writer."""

import contextlib
import logging
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from warcsieve.archive import checksums, index, locks, removals, schema
from warcsieve.archive.locks import Lock
from warcsieve.archive.upkeep import recovery, switching
from warcsieve.errors import ArchiveError
from warcsieve.warc import files

log = logging.getLogger(__name__)

# A killed process frees its lock a moment after its parent has seen it die.
_PATIENCE_SECONDS = 0.5
_DATABASES = (index.FILE, "cache.sqlite", "search.sqlite")
_FILES = (
    *_DATABASES,
    "imports.sqlite",
    "export-due",
    "repair-due",
    "profile-name",
    "script-uses.json",
    removals.FILE,
    checksums.FILE,
    switching.UNFINISHED_REMOVAL,
)


def exists(path: Path) -> bool:
    return os.path.exists(path / index.FILE) or os.path.isdir(path / files.FOLDER)


def require(path: Path) -> None:
    """Refuses what is no archive, or is too new, without writing anything."""
    if not exists(path):
        inside = path / "_archive"
        hint = f"did you mean {inside}?" if exists(inside) else "name one with --archive"
        raise ArchiveError(f"there is no archive at {path}; {hint}")
    index.refuse_newer_untouched(path)
    if not (path / index.FILE).exists():
        recovery.refuse_newer_files(path, files.listing(path))


def create(path: Path) -> None:
    """Makes the folders, unless they are there. Opening adds the index."""
    if exists(path):
        require(path)
    try:
        if not (path / files.FOLDER).is_dir():
            path.mkdir(0o700, parents=True, exist_ok=True)
            (path / files.FOLDER).mkdir(0o700, exist_ok=True)
            files.sync_path(path.absolute().parent)
    except OSError as error:
        raise index.explain(error, path, "create an archive at") from None


def _is_own_name(name: str) -> bool:
    """Whether a file or folder of this name, in an archive's folder, belongs to the archive."""
    return name in (files.FOLDER, locks.FOLDER, switching.CUT_DOWNLOADS) or name.startswith(_FILES)


def _make_private(path: Path) -> None:
    """A folder that also has other uses stays as it is, and only our own files are closed."""
    with contextlib.suppress(OSError, RuntimeError):  # Not every file system has modes.
        names = os.listdir(path)
        is_shared = any(not _is_own_name(name) and not name.startswith(".") for name in names)
        if not is_shared and path.resolve() not in (Path.cwd(), Path.home().resolve()):
            path.chmod(path.stat().st_mode & ~0o077)
            return
        for name in set(_DATABASES).difference(names):
            (path / name).touch(0o600)  # SQLite keeps the mode, and gives it to its journals.
        for own in (path / name for name in names if _is_own_name(name)):
            own.chmod(own.stat().st_mode & ~0o077)


@contextlib.contextmanager
def as_only_writer(path: Path) -> Iterator[Lock]:
    """Gives the writer's lock, to keep. Others wait to open the archive until the block ends."""
    lock = Lock(path, "writer")
    try:
        with Lock(path, "opening"):
            if not lock.acquire(_PATIENCE_SECONDS):
                raise ArchiveError(
                    f"another warcsieve is writing to {path}; "
                    "wait until it ends, or use another --archive"
                )
            yield lock
    except BaseException as error:
        lock.release()
        if isinstance(error, index.FAULTS):
            raise index.explain(error, path, "write to") from None
        raise


def recovered(path: Path) -> sqlite3.Connection:
    """A connection to an index that is in step with the files. Needs the writer's lock."""
    db = index.connect(path / index.FILE)
    with _closed_on_error(db):
        index.refuse_newer(db, path)
        if not schema.applied_migrations(db) and files.listing(path):
            log.warning("the index of %s is missing: rebuilding it from the WARC files", path)
        index.prepare_for_writing(db)
        _make_private(path)
        for problem in recovery.recover(db, path):
            log.warning("%s", problem)
    return db


def for_reading(path: Path) -> sqlite3.Connection:
    require(path)
    try:
        try:
            return _in_place(path)
        except index.FAULTS as error:
            if index.is_corruption(error):
                raise
            log.info("reading %s without writing to it: %s", path, error)
            return _without_writing(path)
    except index.FAULTS as error:
        raise index.explain(error, path, "read") from None


def _in_place(path: Path) -> sqlite3.Connection:
    if (path / index.FILE).exists():
        db = index.connect(path / index.FILE, "mode=rw")
        with _closed_on_error(db), contextlib.suppress(FileNotFoundError):
            index.refuse_newer(db, path)
            if not recovery.is_needed(db, path):
                return db
        db.close()
    writer = Lock(path, "writer")
    with Lock(path, "opening"):
        if not writer.acquire():
            return index.connect(path / index.FILE, "mode=rw")
        try:
            return recovered(path)
        finally:
            writer.release()


def _without_writing(path: Path) -> sqlite3.Connection:
    """For read-only media and full disks: what needs recovery gets it in a private copy."""
    stored = _read_only(path)
    if stored:
        with _closed_on_error(stored):
            index.refuse_newer(stored, path)
            if not recovery.is_needed(stored, path):
                return stored
    private = index.connect(None)
    with _closed_on_error(private):
        if stored:
            with contextlib.closing(stored):
                stored.backup(private)
        schema.migrate(private)
        recovery.recover(private, path, mend_files=False)
        private.execute("PRAGMA query_only = ON")
    return private


def _read_only(path: Path) -> sqlite3.Connection | None:
    if not (path / index.FILE).exists():
        return None
    db = index.connect(path / index.FILE, "mode=ro")
    try:
        index.refuse_newer(db, path)
    except sqlite3.OperationalError:
        # SQLite cannot make the files that it keeps beside a WAL database.
        db.close()
        return index.connect(path / index.FILE, index.UNTOUCHED)
    return db


@contextlib.contextmanager
def _closed_on_error(db: sqlite3.Connection) -> Iterator[None]:
    try:
        yield
    except BaseException:
        db.close()
        raise
