"""Lets a folder go back to what it was before an export that is called off.

An export replaces files and never writes into one, so a hard link keeps each as it was.
"""

import contextlib
import os
import shutil
from pathlib import Path

from warcsieve.export.ledger import FolderLedger
from warcsieve.export.site import SUPPORT

_LEDGER = f"{SUPPORT}/state.jsonl"
_SHELF = f"{SUPPORT}/undo"


class FolderSnapshot:
    """Raises OSError where there are files to keep, and the disk has no hard links."""

    def __init__(self, root: Path) -> None:
        self._root, self._shelf = root, root / _SHELF
        self._new_folders = [p for p in (root / SUPPORT, root, *root.parents) if not p.exists()]
        self._paths = _exported_paths(root)
        drop_snapshot(root)
        if not (root / _LEDGER).is_file():
            return
        try:
            self._shelf.mkdir()
            shutil.copy2(root / _LEDGER, self._shelf / "ledger")
            for number, path in enumerate(self._paths):
                with contextlib.suppress(FileNotFoundError, NotADirectoryError):
                    os.link(f"{root}/{path}", f"{self._shelf}/{number}", follow_symlinks=False)
        except OSError:
            drop_snapshot(root)
            raise

    def restore(self) -> None:
        root = self._root
        for path in set(_exported_paths(root)).difference(self._paths):
            (root / path).unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in Path(path).parents[:-1]:
                    (root / folder).rmdir()
        for number, path in enumerate(self._paths):
            if os.path.lexists(kept := f"{self._shelf}/{number}"):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                os.replace(kept, root / path)
        if self._shelf.is_dir():
            os.replace(self._shelf / "ledger", root / _LEDGER)
        else:
            (root / _LEDGER).unlink(missing_ok=True)
        drop_snapshot(root)
        for folder in self._new_folders:
            with contextlib.suppress(OSError):
                folder.rmdir()


def drop_snapshot(root: Path) -> None:
    shutil.rmtree(root / _SHELF, ignore_errors=True)


def _exported_paths(root: Path) -> list[str]:
    if not (root / _LEDGER).is_file():
        return []
    with contextlib.closing(FolderLedger(root, root / _LEDGER)) as ledger:
        return list(ledger.entries)
