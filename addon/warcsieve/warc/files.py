"""The files in `ARCHIVE/warcs`: their names, and appending to one."""

import contextlib
import errno
import os
import re
from collections.abc import Container, Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

from warcsieve.errors import ArchiveError

FOLDER = "warcs"
OPEN_SUFFIX = ".open"
# The folder, inside that one, where rewritten files wait.
DRAFTS = "rewriting"
_TIME = "%Y%m%d%H%M%S"
_NAME = re.compile(r"(warcsieve-(\d{5,9})-\d{14}-([0-9a-f]{8})\.warc\.gz)(?:\.open)?")


def listing(archive: Path) -> dict[str, Path]:
    """Our WARC files in the order of writing, each under its final name."""
    folder = archive / FOLDER
    try:
        matches = [found for name in os.listdir(folder) if (found := _NAME.fullmatch(name))]
    except FileNotFoundError:
        return {}
    # A copy made during a capture can hold a file under both names: the closed one is whole.
    matches.sort(key=lambda found: (int(found[2]), found[1], not found[0].endswith(OPEN_SUFFIX)))
    return {found[1]: folder / found[0] for found in matches}


def in_order(names: Iterable[str]) -> list[str]:
    """Those that are names of ours, in the order of writing."""
    found = filter(None, map(_NAME.fullmatch, names))
    return [each[0] for each in sorted(found, key=lambda each: (int(each[2]), each[0]))]


def strangers(archive: Path) -> list[Path]:
    """WARC files in the folder that are not ours, or no longer have the name that we gave."""
    found = (archive / FOLDER).glob("*.warc*")
    return sorted(path for path in found if not _NAME.fullmatch(path.name))


def next_name(taken: Iterable[str], now: str, mark: str) -> str:
    # The serial number comes first, since the clock may be set back between two files.
    serial = max((int(found[2]) for name in taken if (found := _NAME.match(name))), default=0) + 1
    return f"warcsieve-{serial:05}-{re.sub(r'[^0-9]', '', now)[:14]}-{mark}.warc.gz"


def rewritten_name(name: str, taken: Container[str], now: str) -> str:
    """A later time, so that no reader or backup takes it for the old file. Serial and mark stay."""
    start, serial, time, end = name.split("-")
    moment = datetime.strptime(max(time, re.sub(r"[^0-9]", "", now)[:14]), _TIME)
    while (name := f"{start}-{serial}-{moment.strftime(_TIME)}-{end}") in taken:
        moment += timedelta(seconds=1)
    return name


def mark_of(name: str) -> str:
    return name.removesuffix(".warc.gz").rpartition("-")[2]


def while_open(path: Path) -> Path:
    return path.with_name(path.name + OPEN_SUFFIX)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[int]:
    """A descriptor for the file with this final name, which its writer may close at any moment."""
    for place in _places(path):
        try:
            descriptor = os.open(place, os.O_RDONLY)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise ArchiveError(f"cannot read {path}: {error.strerror}") from None
        try:
            yield descriptor
        finally:
            os.close(descriptor)
        return
    raise ArchiveError(f"{path} is missing; put it back, or run `warcsieve reindex` to forget it")


def _places(path: Path) -> Iterator[Path]:
    yield path
    yield from (while_open(path), path.parent / DRAFTS / path.name, path)


def sync_path(path: Path) -> None:
    """Puts a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and shared-folder file systems cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def write_new(path: Path, content: bytes) -> None:
    """A private file, which is on the disk with its name when this returns."""
    path.unlink(missing_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    sync_path(path.parent)


class OpenWarc:
    """The file being written. It bears `.open` until it is whole and on the disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = 0
        self._file = open(while_open(path), "xb", buffering=0)  # noqa: SIM115
        self._name_synced = False

    def append(self, data: bytes) -> None:
        """After a failure the end is torn: abandon the file, and recovery cuts it."""
        rest = memoryview(data)
        while rest:
            written = self._file.write(rest)
            self.size += written
            rest = rest[written:]

    def sync(self) -> None:
        os.fsync(self._file.fileno())
        if not self._name_synced:
            sync_path(self.path.parent)
            self._name_synced = True

    def close(self) -> None:
        os.fsync(self._file.fileno())
        self._file.close()
        while_open(self.path).rename(self.path)
        sync_path(self.path.parent)

    def abandon(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
