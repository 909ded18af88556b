"""The archive that other tools' files pass through on their way to an export."""

import contextlib
import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from warcsieve import locking
from warcsieve.archive import removals

_PREFIX = ".warcsieve-import-"


@contextlib.contextmanager
def temporary_archive(output: Path, removals_of: Path) -> Iterator[Path]:
    """On the output's disk, since the system's temporary folder is often small, or in memory.

    What was removed from the archive `removals_of` stays out of this one too.
    """
    folders = [path for path in (output, *output.absolute().parents) if path.is_dir()]
    for folder in folders[:2]:
        for archive in folder.glob(f"{_PREFIX}*/archive"):
            _remove_if_abandoned(archive.parent)
    beside = folders[0] if os.access(folders[0], os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, dir=beside) as place,
        locking.opened(place) as lock,
    ):
        locking.lock_if_supported(lock, math.inf)
        archive = Path(place, "archive")
        if (removals_of / removals.FILE).is_file():
            archive.mkdir(0o700)
            shutil.copyfile(removals_of / removals.FILE, archive / removals.FILE)
        yield archive


def is_temporary(archive: Path) -> bool:
    return archive.parent.name.startswith(_PREFIX)


def _remove_if_abandoned(place: Path) -> None:
    """A killed export leaves its archive behind, but not its lock."""
    with contextlib.suppress(OSError), locking.opened(place) as lock:
        if locking.lock(lock):
            shutil.rmtree(place)
