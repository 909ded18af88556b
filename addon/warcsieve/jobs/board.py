"""Where jobs and dashboards find each other: a folder for each mirror, in the user's data folder.

A job holds the folder's lock for as long as it lives, and the kernel frees that even after a kill.
Dashboards leave their wishes in a file, so none ever signals a process that it cannot be sure of.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import time
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec import Struct

from warcsieve import locking, private

_FOLDER = "mirrors"
_ID = re.compile(r"[0-9a-f]{16}")
# Two that look at a lock at once must not take each other for a job.
_PROBE_SECONDS = 0.02
# An archive that is missing may be on a disk that comes back.
_MISSING_SECONDS = 90 * 24 * 3600


class JobStage(StrEnum):
    STARTING = "starting"
    LOGIN = "login"
    CRAWLING = "crawling"
    PAUSED = "paused"
    EXPORTING = "exporting"
    CHECKING = "checking"
    ENDED = "ended"


class JobEnding(StrEnum):
    FINISHED = "finished"
    PAUSED = "paused"
    STOPPED = "stopped"
    LIMIT = "limit"
    LAPSED = "lapsed"
    INTERRUPTED = "interrupted"
    FAILED = "failed"


class Wish(StrEnum):
    """A crawl that is paused writes no copy, and one that is stopped does."""

    PAUSE = "pause"
    RESUME = "resume"
    STOP = "stop"


class MirrorPlace(Struct, frozen=True):
    """`folder` is that of the copy, if there is to be one.

    `shared` says that the last command had a cluster, which no archive remembers.
    """

    archive: str
    folder: str | None = None
    address: str | None = None
    shared: bool = False


class JobNotice(Struct):
    """`progress` is that of the crawl, and `steps` that of an export or a check."""

    started_at: str
    stage: JobStage = JobStage.STARTING
    pid: int | None = None
    files: list[str] = []
    progress: dict[str, Any] | None = None
    steps: tuple[int, int] | None = None
    ended_at: str | None = None
    ending: JobEnding | None = None
    problem: str | None = None


class Pigeonhole:
    """One mirror's place on the board."""

    def __init__(self, mirror_id: str) -> None:
        self.id = mirror_id
        self._folder = private.data_folder(_FOLDER, mirror_id)
        self.log = self._folder / "log"

    @classmethod
    def of(cls, archive: Path) -> Self:
        return cls(hashlib.sha256(os.fsencode(os.path.realpath(archive))).hexdigest()[:16])

    def place(self) -> MirrorPlace | None:
        return self._read("place", MirrorPlace) if _ID.fullmatch(self.id) else None

    def enter(
        self,
        archive: Path,
        folder: Path | None = None,
        address: str | None = None,
        shared: bool | None = None,
    ) -> None:
        """Puts the mirror on the list. What is not given stays as it was."""
        known = self.place() or MirrorPlace("")
        copy = os.path.abspath(folder) if folder else known.folder
        shared = known.shared if shared is None else shared
        place = MirrorPlace(os.path.abspath(archive), copy, address or known.address, shared)
        if not known.archive:  # The list is cleared as it grows.
            for hole in pigeonholes():
                hole.forget_if_abandoned()
        if place != known:
            private.make_folder(_FOLDER, self.id)
            self._write("place", place)

    def forget(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def forget_if_abandoned(self) -> None:
        """The folder's time is when its archive was last known to be there."""
        with contextlib.suppress(OSError):
            if time.time() - self._folder.stat().st_mtime < _MISSING_SECONDS:
                return
            if (place := self.place()) and os.path.exists(place.archive):
                os.utime(self._folder)
            else:
                self.forget()

    def claim(self) -> int | None:
        """The descriptor of the lock, unless another job has it."""
        descriptor = os.open(self._folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        if not locking.lock_if_supported(descriptor, 10 * _PROBE_SECONDS):
            os.close(descriptor)
            return None
        self.leave_wish(None)
        return descriptor

    def notice(self) -> JobNotice | None:
        """That of the last job. One that died without a word has been interrupted."""
        notice = self._read("notice", JobNotice)
        if not notice or notice.stage is JobStage.ENDED or self._is_claimed():
            return notice
        notice = self._read("notice", JobNotice)  # It may have ended since.
        if notice and notice.stage is not JobStage.ENDED:
            notice.stage, notice.ending = JobStage.ENDED, JobEnding.INTERRUPTED
        return notice

    def post(self, notice: JobNotice) -> None:
        self._write("notice", notice)

    def wish(self) -> Wish | None:
        return self._read("wish", Wish)

    def leave_wish(self, wish: Wish | None) -> None:
        if wish:
            self._write("wish", wish)
        else:
            (self._folder / "wish.json").unlink(missing_ok=True)

    def _is_claimed(self) -> bool:
        with contextlib.suppress(OSError), locking.opened(self._folder / "lock") as descriptor:
            return not locking.lock(descriptor, _PROBE_SECONDS)
        return False

    def _read[T](self, name: str, model: type[T]) -> T | None:
        try:
            return msgspec.convert(json.loads((self._folder / f"{name}.json").read_bytes()), model)
        except (OSError, ValueError):
            return None

    def _write(self, name: str, value: object) -> None:
        # msgspec's encoder refuses the escapes in a file name that is no UTF-8.
        private.write_file(self._folder / f"{name}.json", json.dumps(msgspec.to_builtins(value)))


def pigeonholes() -> list[Pigeonhole]:
    return [Pigeonhole(path.name) for path in private.data_folder(_FOLDER).glob("*")]


def current(archive: Path) -> JobNotice | None:
    """The job that is at work on this archive, in any process."""
    notice = Pigeonhole.of(archive).notice()
    return notice if notice and notice.stage is not JobStage.ENDED else None
