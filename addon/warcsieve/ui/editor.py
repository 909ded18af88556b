"""The job behind the rule editor: which files can be edited, and what an edit makes of it."""

from __future__ import annotations

import copy
import re
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warcsieve.config.source import DEFAULT_JOB_FILE
from warcsieve.errors import UsageError
from warcsieve.policy import Policy, warnings
from warcsieve.ui import rule_files
from warcsieve.ui.rule_files import RuleFile

if TYPE_CHECKING:
    from warcsieve.config import JobSource
    from warcsieve.policy.job import Job
    from warcsieve.session.core import Session


class Editor:
    """Any thread may call it, but for `take_up`: trials work on a copy of the job's source."""

    def __init__(self, source: JobSource, session: Session | None) -> None:
        self._source = source
        self._session = session
        self.job = session.job if session else source.load()
        self._loaded_at = self.stamp()

    def job_in_use(self) -> Job:
        """The last one that was valid, as in a running capture."""
        if self._session:
            self.job = self._session.job
        elif (stamp := self.stamp()) != self._loaded_at:
            self._loaded_at = stamp
            try:
                self.job = self._source.load()
            except UsageError:
                return self.job  # The editor shows the error.
        return self.job

    def stamp(self) -> str:
        """Changes whenever one of the files does."""
        return " ".join(map(_stamp, self._paths()))

    def files(self) -> list[RuleFile]:
        """In the order in which their rules apply."""
        self.job_in_use()
        return [RuleFile.read(path, path == self._job_path()) for path in self._paths()]

    def describe(self) -> dict[str, Any]:
        files = self.files()
        names = [str(file.path) for file in files]
        fixed = [rule for rule in self.job.rules if rule.source.name not in names]
        return {
            "files": [file.as_json() for file in files],
            "fixed": [
                {"source": name, "rules": [rule.text for rule in rules]}
                for name, rules in groupby(fixed, lambda rule: rule.source.name)
            ],
            "live": bool(self._session),
        }

    def job_with(self, name: str, text: str) -> Job:
        """Raises UsageError if the edit is not valid."""
        path, trial = self._path_named(name), copy.copy(self._source)
        if path == self._job_path():
            trial.config = path
        job = trial.load(replacing={path: text})
        Policy(job, crawling=True)  # Filters are checked as they are built.
        return job

    def problems(self, name: str, text: str) -> list[dict[str, Any]]:
        self._path_named(name)
        try:
            job = self.job_with(name, text)
        except UsageError as error:
            return [_problem("error", str(error), name)]
        return [_problem("warning", warning, name) for warning in warnings(job)]

    def save(self, name: str, text: str, version: str | None) -> RuleFile:
        self.job_with(name, text)
        path = self._path_named(name)
        rule_files.save(path, text, version)
        return RuleFile.read(path, path == self._job_path())

    def take_up(self, saved: RuleFile) -> None:
        """Puts a saved file to use. Call it on the capture's event loop."""
        if saved.is_job_file:
            self._source.config = saved.path
        if self._session:
            self._session.reload()

    def _job_path(self) -> Path:
        return self._source.config or DEFAULT_JOB_FILE

    def _paths(self) -> list[Path]:
        """A job with no file gets the usual one, which saving creates."""
        return list(self._source.files) or [self._job_path()]

    def _path_named(self, name: str) -> Path:
        for path in self._paths():
            if str(path) == name:
                return path
        raise UsageError(f"{name} is not one of the job's files")


def _stamp(path: Path) -> str:
    try:
        status = path.stat()
    except OSError:
        return "none"
    return f"{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"


def _problem(level: str, message: str, name: str) -> dict[str, Any]:
    """A message that starts with this file's name and a line belongs at that line."""
    if found := re.match(rf"{re.escape(name)}:(\d+): ", message):
        return {"level": level, "line": int(found[1]), "message": message[found.end() :]}
    return {"level": level, "line": None, "message": message}
