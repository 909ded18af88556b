"""Where each archive was exported to on this machine, so that `remove` can follow it there.

An archive holds no local path, so the list is in the user's private data folder.
"""

import contextlib
import hashlib
import json
import os
from pathlib import Path

from warcsieve import private

_FOLDER = "exports"


def destinations_of(archive: Path) -> list[Path]:
    """Those that are still there."""
    try:
        listed = json.loads(_file_of(archive).read_bytes())
        return [place for place in map(Path, listed) if place.exists()]
    except (OSError, ValueError, TypeError):
        return []


def note(archive: Path, output: Path) -> None:
    """An export does not fail for want of this."""
    known, place = destinations_of(archive), output.resolve()
    if place not in known:
        with contextlib.suppress(OSError):
            private.make_folder(_FOLDER)
            private.write_file(_file_of(archive), json.dumps([str(p) for p in (*known, place)]))


def _file_of(archive: Path) -> Path:
    digest = hashlib.sha256(os.fsencode(archive.resolve())).hexdigest()
    return private.data_folder(_FOLDER, f"{digest[:32]}.json")
