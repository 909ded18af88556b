"""The job behind the rule editor: which files can be edited, and what an edit makes of it."""

from __future__ import annotations

import contextlib
import copy
import re
import threading
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warcsieve import limits
from warcsieve.dashboard import rule_files
from warcsieve.dashboard.rule_files import RuleFile
from warcsieve.errors import UsageError
from warcsieve.jobs.sites import judging
from warcsieve.policy import Policy, warnings
from warcsieve.policy.job import Job, SiteJob
from warcsieve.settings import JobSource
from warcsieve.settings.files import stamp_of
from warcsieve.settings.source import DEFAULT_JOB_FILE
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.jobs.core import Session


class Editor:
    """Any thread may call it, but for `take_up`: trials work on a copy of the job's source."""

    def __init__(self, source: JobSource, session: Session | None) -> None:
        self._source = source
        self._session = session
        self._job = session.job if session else source.load()
        self._loaded_at: str | None = None
        self._loading = threading.Lock()

    def job_in_use(self) -> Job:
        """The last one that was valid, as in a running capture."""
        if self._session:
            return self._session.job
        with self._loading:
            if self._source.config is None and DEFAULT_JOB_FILE.is_file():
                self._source.config = DEFAULT_JOB_FILE
            if (stamp := self.stamp()) != self._loaded_at:
                self._loaded_at = stamp
                with contextlib.suppress(UsageError):  # The editor shows the error.
                    self._job = self._source.load()
            return self._job

    def job_for_export(self) -> Job:
        """A running capture's job is for its own site, and the archive may hold others."""
        job = self.job_in_use()
        if not self._session:
            return job
        others = judging(JobSource({"archive": job.archive}, default_job_file=False)).load().sites
        own = {self._session.writer.run_id: (SiteJob(job.seeds, job, True),)}
        return replace(job, sites={**others, **own})

    def stamp(self) -> str:
        """Changes whenever one of the files does."""
        return repr([stamp_of(path) for path in (self._job_path(), *self._paths())])

    def files(self) -> list[RuleFile]:
        """In the order in which their rules apply."""
        self.job_in_use()
        return [RuleFile.read(path, path == self._job_path()) for path in self._paths()]

    def describe(self) -> dict[str, Any]:
        files = self.files()
        names = [str(file.path) for file in files]
        fixed = [rule for rule in self.job_in_use().rules if rule.source.name not in names]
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
        if len(text.encode()) > limits.JOB_FILE_BYTES:
            limit = human_size(limits.JOB_FILE_BYTES)
            raise UsageError(f"{name}: larger than the limit of {limit}")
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
        """Puts a saved file to use in the capture, on whose event loop it must be called."""
        if self._session:
            if saved.is_job_file:
                self._source.config = saved.path
            self._session.reload()

    def _job_path(self) -> Path:
        return self._source.config or DEFAULT_JOB_FILE

    def _paths(self) -> list[Path]:
        """A job with no file gets the usual one, which saving creates. A pipe cannot be edited."""
        if self._source.files or self._source.config not in (None, DEFAULT_JOB_FILE):
            return list(self._source.files)
        return [DEFAULT_JOB_FILE]

    def _path_named(self, name: str) -> Path:
        for path in self._paths():
            if str(path) == name:
                return path
        raise UsageError(f"{name} is not one of the job's files")


def _problem(level: str, message: str, name: str) -> dict[str, Any]:
    """A message that starts with this file's name and a line belongs at that line."""
    if found := re.match(rf"{re.escape(name)}:(\d+): ", message):
        return {"level": level, "line": int(found[1]), "message": message[found.end() :]}
    return {"level": level, "line": None, "message": message}
