"""`SHA256SUMS`: the SHA-256 of each closed WARC file, in the form that `sha256sum -c` reads.

It is a file of its own, so that it outlives the index. A file that lacks a line is merely
unchecked, so no capture fails for want of one.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from warcsieve.archive.locks import Lock
from warcsieve.errors import ArchiveError
from warcsieve.warc import files
from warcsieve.warc.record_reader import OwnRecord
from warcsieve.warc.records import Damage
from warcsieve.warc.salvage import own_records

FILE = "SHA256SUMS"
_LINE = re.compile(rf"^([0-9a-f]{{64}}) [ *]{files.FOLDER}/(\S+)$", re.M)


def stored(archive: Path) -> dict[str, str]:
    """By the WARC file's name."""
    try:
        text = (archive / FILE).read_text("ascii", errors="replace")
    except FileNotFoundError:
        return {}
    return {name: sha256 for sha256, name in _LINE.findall(text)}


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def update(archive: Path, added: Mapping[str, str], dropped: Iterable[str] = ()) -> bool:
    """Replaces the list in one step. Says whether the disk allowed it."""
    draft = archive / f"{FILE}.new"
    try:
        with Lock(archive, "checksums"):
            sums = {**stored(archive), **added}
            names = sorted(sums.keys() - set(dropped))
            draft.unlink(missing_ok=True)
            draft.touch(0o600)
            lines = "".join(f"{sums[name]}  {files.FOLDER}/{name}\n" for name in names)
            draft.write_text(lines, "ascii", errors="replace")
            files.sync_path(draft)
            draft.replace(archive / FILE)
            files.sync_path(archive)
    except (OSError, ArchiveError):
        with contextlib.suppress(OSError):
            draft.unlink()
        return False
    return True


def add_if_sound(file: Path) -> None:
    """For a closed file whose writer left no checksum. Damage must not get one."""
    with files.reading(file) as descriptor:
        size = os.fstat(descriptor).st_size
        records = own_records(descriptor, file.name, 0, size, OwnRecord.check_block_digest)
        if any(isinstance(record, Damage) for record in records):
            return
    update(file.parent.parent, {file.name: sha256_of(file)})
