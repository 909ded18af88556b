"""Takes captures out of an archive, for `remove` and `prune`. Only the files concerned change."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from pathlib import Path

from warcsieve.archive import checksums, index, opening
from warcsieve.archive.locks import Lock
from warcsieve.archive.reader import Archive
from warcsieve.archive.removals import DRAFT, Removals
from warcsieve.archive.stand_ins import table
from warcsieve.archive.upkeep import recovery, scrubbing, switching
from warcsieve.archive.upkeep.redrafting import Cut, Redrafter, files_naming, files_touched
from warcsieve.errors import ArchiveError
from warcsieve.warc import files

log = logging.getLogger(__name__)

type CutProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class CutReport:
    """`freed` counts the bytes of WARC files."""

    captures: int
    files_rewritten: int
    files_deleted: int
    payloads_moved: int
    freed: int


def stamp_of(archive: Archive) -> str:
    """Changes whenever the captures do, so that a plan is applied only to what it was made for."""
    warcs = archive.db.execute("SELECT id, name, size FROM warcs ORDER BY id").fetchall()
    last = archive.db.execute("SELECT count(*), max(id) FROM captures").fetchone()
    return repr((warcs, last))


@contextlib.contextmanager
def alone_in(path: Path) -> Iterator[sqlite3.Connection]:
    """The index, for as long as no capture can start. Raises ArchiveError if one is running."""
    opening.require(path)
    with opening.as_only_writer(path) as lock:
        db = opening.recovered(path)
    try:
        yield db
    except index.FAULTS as error:
        raise index.explain(error, path, "write to") from None
    finally:
        db.close()
        lock.release()


def apply_cut(
    db: sqlite3.Connection,
    path: Path,
    cut: Cut,
    stamp: str,
    removals: Removals | None = None,
    progress: CutProgress | None = None,
) -> CutReport:
    """`db` comes from `alone_in`. With `removals`, whatever names a removed URL goes as well."""
    # A second connection goes on seeing the old state while the first one changes it.
    old = Archive(path, index.connect(path / index.FILE, "mode=rw"))
    with contextlib.closing(old), Lock(path, "turn"):
        if stamp_of(old) != stamp:
            raise ArchiveError(f"{path} has changed since the preview; run the command again")
        if recovery.lost_files(db, path):
            raise ArchiveError(f"{path} lacks WARC files, so nothing was changed")
        concerned = files_touched(old, cut) | (files_naming(old, removals) if removals else set())
        try:
            (path / DRAFT).unlink(missing_ok=True)  # Or a prune would adopt an abandoned one.
            switching.drafts_folder(path).mkdir(0o700)
            report, manifest = _draft(db, old, cut, concerned, removals, progress)
            switching.announce(path, manifest)
        except BaseException:
            db.rollback()
            _give_up(db, path)
            raise
        with Lock(path, "opening"):
            try:
                db.commit()
            except sqlite3.Error:
                db.rollback()
                _give_up(db, path)
                raise
            switching.settle(db, path)
    return report


def _draft(
    db: sqlite3.Connection,
    old: Archive,
    cut: Cut,
    concerned: Set[int],
    removals: Removals | None,
    progress: CutProgress | None,
) -> tuple[CutReport, switching.Manifest]:
    """Writes the new files, and changes the index without committing."""
    db.execute("PRAGMA synchronous = FULL")
    db.execute("BEGIN IMMEDIATE")
    rows = old.db.execute("SELECT name, id, size FROM warcs")
    known = {name: (warc_id, size) for name, warc_id, size in rows if warc_id in concerned}
    redrafter = Redrafter(db, old, cut, removals or Removals())
    done, total = 0, sum(size for _, size in known.values())
    for name in files.in_order(known):
        warc_id, size = known[name]
        for offset in redrafter.redraft(warc_id, name, size):
            if progress:
                progress(done + offset, total)
        done += size
    redrafter.finish(concerned)
    _drop_rows(db, old, cut)
    if removals:
        scrubbing.scrub_index(db, removals)
        removals.draft(old.path)
    drafts = redrafter.drafts
    freed = total - sum(draft.stat().st_size for draft in drafts.values())
    counts = (len(drafts), len(known) - len(drafts), redrafter.payloads_moved)
    new = [draft.name for draft in drafts.values()]
    manifest = switching.Manifest(list(known), new, _checksums(old.path, drafts), bool(removals))
    return CutReport(len(cut.captures), *counts, freed), manifest


def _checksums(path: Path, drafts: Mapping[str, Path]) -> dict[str, str]:
    """A file that was altered must not come out of a rewrite with a clean record."""
    stored, sums = checksums.stored(path), {}
    for name, draft in drafts.items():
        if name in stored and stored[name] != checksums.sha256_of(path / files.FOLDER / name):
            log.warning("%s did not match its SHA-256, so %s gets none", name, draft.name)
        else:
            sums[draft.name] = checksums.sha256_of(draft)
    return sums


def _drop_rows(db: sqlite3.Connection, old: Archive, cut: Cut) -> None:
    db.executemany("DELETE FROM captures WHERE id = ?", ((each,) for each in cut.captures))
    # What was judged to be a stand-in stays one, though the evidence may be gone.
    for run_id in {run.id for run in old.runs()}.difference(table.unjudged_runs(old.db)):
        table.note_judged(db, run_id)
    query = "UPDATE runs SET state = 'pruned' WHERE id = ?"
    db.executemany(query, ((each,) for each in cut.thinned_runs))
    scrubbing.drop_runs(db, cut.whole_runs)


def _give_up(db: sqlite3.Connection, path: Path) -> None:
    """If the disk will not even let the drafts go, the next command sees to them."""
    with contextlib.suppress(*index.FAULTS):
        switching.settle(db, path)
