"""Puts rewritten WARC files in the place of old ones: all of them or none, whatever stops it.

The drafts wait in a folder, and a manifest follows once they are all on the disk. Then the index
commits. So the old state holds if there is no manifest, or if the index still lists an old file;
otherwise the new one does. Either is reached by renaming and deleting, which needs no free space.
"""

import json
import os
import shutil
import sqlite3
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from warcsieve.archive import checksums, index, removals
from warcsieve.warc import files

# There from a removal's switch until free pages and exported folders are clean too.
UNFINISHED_REMOVAL = "removal-unfinished"
_MANIFEST = "manifest.json"
# These repeat what the WARC files held, and are made again or have no further use.
_DERIVED = ("cache.sqlite", "search.sqlite")
CUT_DOWNLOADS = "partial"
_OLD_INDEXES = (f"{index.FILE}.damaged", f"{index.FILE}.new")


@dataclass(frozen=True)
class Manifest:
    old: list[str]
    new: list[str]
    checksums: dict[str, str]
    is_removal: bool


def drafts_folder(archive: Path) -> Path:
    return archive / files.FOLDER / files.DRAFTS


def announce(archive: Path, manifest: Manifest) -> None:
    """Says that the drafts are whole. The index commits next."""
    folder = drafts_folder(archive)
    files.write_new(draft := folder / f"{_MANIFEST}.new", json.dumps(asdict(manifest)).encode())
    files.sync_path(folder.parent)
    draft.replace(folder / _MANIFEST)
    files.sync_path(folder)


def settle(db: sqlite3.Connection, archive: Path) -> None:
    """Completes or undoes a switch, if there is one. Needs the writer's lock."""
    folder = drafts_folder(archive)
    if not folder.is_dir():
        return
    if manifest := _decided(db, archive):
        _complete(archive, manifest)
    (folder / _MANIFEST).unlink(missing_ok=True)
    files.sync_path(folder)
    (archive / removals.DRAFT).unlink(missing_ok=True)
    shutil.rmtree(folder)


def present_files(db: sqlite3.Connection, archive: Path) -> dict[str, Path]:
    """`files.listing` as it is once a switch is settled, for a reader that cannot settle it."""
    present = files.listing(archive)
    if not (manifest := _decided(db, archive)):
        return present
    present = {name: drafts_folder(archive) / name for name in manifest.new} | present
    return {name: present[name] for name in files.in_order(present.keys() - set(manifest.old))}


def is_removal_unfinished(archive: Path) -> bool:
    return (archive / UNFINISHED_REMOVAL).exists()


def _decided(db: sqlite3.Connection, archive: Path) -> Manifest | None:
    """The manifest, if the new state holds. It does for an index that is being rebuilt."""
    try:
        manifest = Manifest(**json.loads((drafts_folder(archive) / _MANIFEST).read_bytes()))
    except FileNotFoundError:
        return None
    # An archive may be someone else's, and must not name files outside itself.
    old, new = files.in_order(manifest.old), files.in_order(manifest.new)
    listed = {name for (name,) in db.execute("SELECT name FROM warcs")}
    return replace(manifest, old=old, new=new) if listed.isdisjoint(old) else None


def _complete(archive: Path, manifest: Manifest) -> None:
    warcs = archive / files.FOLDER
    if (wal := archive / f"{index.FILE}-wal").exists():
        files.sync_path(wal)
    for name in manifest.new:
        if (draft := drafts_folder(archive) / name).exists():
            draft.replace(warcs / name)
    files.sync_path(warcs)
    for name in manifest.old:
        (warcs / name).unlink(missing_ok=True)
        files.while_open(warcs / name).unlink(missing_ok=True)
    files.sync_path(warcs)
    stale = _DERIVED + _OLD_INDEXES if manifest.is_removal else _DERIVED
    for name in os.listdir(archive):
        if name.startswith(stale):
            (archive / name).unlink()
    if manifest.is_removal:
        shutil.rmtree(archive / CUT_DOWNLOADS, ignore_errors=True)
        (archive / UNFINISHED_REMOVAL).touch()
    checksums.update(archive, manifest.checksums, dropped=manifest.old)
    removals.adopt_draft(archive)
