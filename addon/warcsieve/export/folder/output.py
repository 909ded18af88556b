"""The folder being written. Files appear whole or not at all, and only our own are touched."""

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from warcsieve import dates, locking
from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.errors import JobFailed
from warcsieve.export.ledger import FolderLedger, LedgerClosing, LedgerLine, number_of
from warcsieve.export.site import SUPPORT

_REMEMBERED = 20_000


class Staged(NamedTuple):
    """A complete file that waits under a temporary name."""

    place: str
    size: int
    modified: int
    content: int


def stage(place: str, chunks: Iterable[bytes], date: float | None = None) -> Staged:
    digest = hashlib.sha1(usedforsecurity=False)
    file = os.open(place, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        for chunk in filter(None, chunks):
            digest.update(chunk)
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(file, rest) :]
    finally:
        os.close(file)
    if date is not None:
        with contextlib.suppress(PermissionError):  # Some network shares set no dates.
            os.utime(place, (date, date))
    written = os.stat(place)
    return Staged(place, written.st_size, written.st_mtime_ns, number_of(digest.digest()))


class OutputFolder:
    def __init__(self, root: Path, ledger: FolderLedger, scratch: Path) -> None:
        self.root = root
        self.ledger = ledger
        self.scratch = scratch
        self.written = SpillingMap[str, bool](bool)
        self.edited: set[str] = set()
        self.removed = SpillingMap[str, bool](bool)
        self.set_aside: dict[str, str] = {}
        self._shelter = f"{SUPPORT}/kept/{dates.now()[:19].replace(':', '')}-{scratch.stem[-4:]}"
        self._directories = {""}

    def publish(self, staged: Staged, entry: LedgerLine) -> None:
        """Puts a file in place, unless it is there already or someone else's work is."""
        earlier = self.ledger.entries.get(entry.path)
        target = f"{self.root}/{entry.path}"
        is_ours = earlier is not None and self.ledger.is_intact(earlier)
        if earlier and is_ours and earlier.content == entry.content:
            self.ledger.record(entry._replace(modified=earlier.modified))
        elif self._enter(entry.path, create=True) and (is_ours or _is_vacant(target, earlier)):
            # Both may have the server's date. After a kill, only their content tells them apart.
            looks_same = earlier and (earlier.size, earlier.modified) == (
                entry.size,
                entry.modified,
            )
            self.ledger.record(entry._replace(modified=0) if looks_same else entry)
            os.replace(staged.place, target)
            if looks_same:
                self.ledger.record(entry)
            self.written[entry.path] = True
            return
        else:
            self.edited.add(entry.path)
        os.unlink(staged.place)

    def write(self, path: str, chunks: Iterable[bytes]) -> None:
        """Writes a file that is our own rather than a capture's."""
        staged = stage(f"{self.scratch}/own", chunks)
        earlier = self.ledger.entries.get(path)
        if earlier and earlier.content == staged.content and self.ledger.is_intact(earlier):
            os.unlink(staged.place)
        else:
            self.publish(staged, LedgerLine(path, *staged[1:]))

    def remove(self, path: str) -> None:
        """Deletes a file of ours. One that was edited stays, and is its editor's from now on."""
        entry = self.ledger.entries[path]
        if self._enter(path, create=False) and self.ledger.is_intact(entry):
            os.unlink(f"{self.root}/{path}")
            if entry.url and path not in self.written:
                self.removed[path] = True
            self.written.pop(path, None)
            with contextlib.suppress(OSError):
                for directory in Path(path).parents[:-1]:
                    os.rmdir(self.root / directory)
                    self._directories.discard(str(directory))
        self.ledger.forget(path)

    def move_aside(self, path: str) -> None:
        """Takes an intact file of ours to a place where no export touches it again."""
        place = f"{self._shelter}/{path}"
        if not self._enter(place, create=True):
            raise JobFailed(f"cannot keep {path}: {self.root / SUPPORT}/kept is not a folder")
        if self._enter(path, create=False):
            os.rename(self.root / path, self.root / place)
            self.set_aside[path] = place

    def finish(self, closing: LedgerClosing) -> None:
        self.ledger.finish(closing, self.scratch / "ledger")

    def _enter(self, path: str, *, create: bool) -> bool:
        """Whether the way to a path is all real directories, with no symbolic link."""
        directory = path.rpartition("/")[0]
        if directory in self._directories:
            return True
        if not self._enter(directory, create=create):
            return False
        place = f"{self.root}/{directory}"
        if create and not os.path.lexists(place):
            os.mkdir(place)
        elif os.path.islink(place) or not os.path.isdir(place):
            return False
        if len(self._directories) > _REMEMBERED:
            self._directories = {""}
        self._directories.add(directory)
        return True


def _is_vacant(target: str, earlier: LedgerLine | None) -> bool:
    try:
        found = os.lstat(target)
    except FileNotFoundError:
        return True
    # A power cut can leave a file of ours empty.
    return earlier is not None and stat.S_ISREG(found.st_mode) and found.st_size == 0


@contextlib.contextmanager
def open_output(root: Path) -> Iterator[OutputFolder]:
    support = root / SUPPORT
    if support.is_symlink():
        raise JobFailed(f"{support} is a symbolic link; the export needs a folder of that name")
    support.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        if not locking.lock_if_supported(stack.enter_context(locking.opened(support))):
            raise JobFailed(f"another export is writing to {root}")
        for abandoned in support.glob("state-*.tmp"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A name of its own, since a killed export's worker may still be finishing a file.
        scratch = support / f"state-{os.urandom(4).hex()}.tmp"
        scratch.mkdir()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        ledger = stack.enter_context(
            contextlib.closing(FolderLedger(root, support / "state.jsonl"))
        )
        yield OutputFolder(root, ledger, scratch)
