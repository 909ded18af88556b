"""The job behind the rule editor: which texts can be edited, and what an edit makes of it."""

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
from warcsieve.archive import Archive, Run, opening
from warcsieve.dashboard import rule_files
from warcsieve.dashboard.drafts import draft_of
from warcsieve.dashboard.rule_files import EditedElsewhere, RuleFile
from warcsieve.dashboard.site_rules import SiteRules, sites_of
from warcsieve.dashboard.wording import without_flags
from warcsieve.errors import UsageError
from warcsieve.jobs.sites import judging
from warcsieve.policy import Policy, warnings
from warcsieve.policy.job import Job, SiteJob
from warcsieve.settings import JobSource
from warcsieve.settings.edits import EDITED, EDITS_FILE, RuleEdit, digest_of, read_edits
from warcsieve.settings.files import stamp_of
from warcsieve.settings.source import DEFAULT_JOB_FILE
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.jobs.core import Session

type Editable = RuleFile | SiteRules


class Editor:
    """Any thread may call it, but for `take_up`: trials work on copies of the job's sources.

    A capture of this process is judged by its own source. Other runs are judged by their
    remembered jobs, under whatever the dashboard was given.
    """

    def __init__(self, source: JobSource, session: Session | None) -> None:
        self._source = source
        self._session = session
        self._job = session.job if session else source.load()
        self._archive = self._job.archive
        self._judged = source
        self._runs: list[Run] = []
        self._loaded_at: str | None = None
        self._loading = threading.RLock()
        # Those that the archive holds, but that rules given to this dashboard would hide.
        self._own_edits: list[RuleEdit] = []

    def job_in_use(self) -> Job:
        """The last one that was valid, as in a running capture."""
        return self._session.job if self._session else self.job_for_export()

    def job_for_export(self) -> Job:
        """With the job of each site in the archive."""
        with self._loading:
            source = self._source
            if not self._session and source.finds_job_file and DEFAULT_JOB_FILE.is_file():
                source.config = source.config or DEFAULT_JOB_FILE
            runs = self._runs_now()
            if (stamp := self.stamp(runs)) != self._loaded_at:
                self._loaded_at, self._runs = stamp, runs
                if self._session:
                    source = JobSource({"archive": self._archive}, default_job_file=False)
                with contextlib.suppress(UsageError):  # The editor shows the error.
                    judged = judging(source)
                    self._job, self._judged = judged.load(edits=self._own_edits), judged
            return self._with_capture(self._job)

    def stamp(self, runs: list[Run]) -> str:
        """Changes whenever one of the files does, or the job of a run."""
        paths = (self._job_path(), *self._paths(), self._archive / EDITS_FILE)
        return digest_of(repr([*map(stamp_of, paths), *((r.id, r.state, r.job) for r in runs)]))

    def files(self) -> list[RuleFile]:
        """In the order in which their rules apply."""
        self.job_for_export()
        return [RuleFile.read(path, path == self._job_path()) for path in self._paths()]

    def sites(self) -> list[SiteRules]:
        """Their rules come after those of the files."""
        with self._loading:
            job, edits = self.job_for_export(), read_edits(self._archive)
            own = self._session.writer.run_id if self._session else None
            at_hand = [path for path in self._paths() if path.is_file()]
            return sites_of(self._runs, self._judged, job, own, at_hand, edits)

    def describe(self) -> dict[str, Any]:
        """A site with no rules of its own is left out if there is a file for new ones."""
        files, sites = self.files(), self.sites()
        has_file = any(file.version for file in files)
        texts: list[Editable] = [*files, *sites]
        drafts = {each.name: draft_of(self._archive, each.key) for each in texts}
        listed: list[Editable] = [
            *(file for file in files if file.version or self._session or drafts[file.name]),
            *(site for site in sites if site.rules or not has_file or drafts[site.name]),
        ]
        jobs = self.job_for_export().site_jobs
        rules = dict.fromkeys(rule for job in jobs for rule in job.rules if rule.source.is_preset)
        return {
            "files": [each.as_json() | {"draft": drafts[each.name]} for each in listed],
            "fixed": [
                {"source": name, "rules": [rule.text for rule in group]}
                for name, group in groupby(rules, lambda rule: rule.source.name)
            ],
            "live": bool(self._session),
        }

    def named(self, name: str) -> Editable:
        texts: list[Editable] = [*self.files(), *self.sites()]
        for each in texts:
            if each.name == name:
                return each
        raise UsageError(f"{name} is not one of the job's files")

    def job_with(self, edited: Editable, text: str) -> Job:
        """As `job_for_export` would be. Raises UsageError if the edit is not valid."""
        if len(text.encode()) > limits.JOB_FILE_BYTES:
            limit = human_size(limits.JOB_FILE_BYTES)
            raise UsageError(f"{edited.name}: larger than the limit of {limit}")
        trial = copy.copy(self._source if self._session else self._judged)
        if isinstance(edited, SiteRules):
            edits = [*self._own_edits, edited.edit(text)]
            if not edited.is_captured_here:
                job = copy.copy(self._judged).load(edits=edits)
                return self._with_capture(job)
            job = trial.load(edits=edits)
        else:
            trial.config = edited.path if edited.is_job_file else trial.config
            if not self._session:  # What a site reuses depends on the keys in the file.
                trial = judging(trial, {edited.path: text})
            job = trial.load({edited.path: text}, self._own_edits)
        Policy(job, crawling=True)  # Filters are checked as they are built.
        return self._with_capture(self._job, job) if self._session else job

    def problems(self, edited: Editable, text: str) -> list[dict[str, Any]]:
        name = edited.name if isinstance(edited, RuleFile) else EDITED
        try:
            job = self.job_with(edited, text)
        except UsageError as error:
            return [problem_at("error", str(error), name)]
        if isinstance(edited, SiteRules):
            job = edited.job_in(job)
        return [problem_at("warning", warning, name) for warning in warnings(job)]

    def save(self, edited: Editable, text: str, version: str | None) -> Editable:
        self.job_with(edited, text)
        if isinstance(edited, RuleFile):
            rule_files.save(edited.path, text, version)
            return RuleFile.read(edited.path, edited.is_job_file)
        if version != edited.version:
            raise EditedElsewhere("The rules were changed elsewhere; nothing was saved.")
        edited.save(self._archive, text, self._source)
        with self._loading:
            is_hidden = not edited.is_captured_here and self.named(edited.name).text != text
            if is_hidden:
                self._own_edits.append(edited.edit(text))
                self._loaded_at = None
        return edited.with_text(text)

    def take_up(self, saved: Editable) -> None:
        """Puts a saved text to use in the capture, on whose event loop it must be called."""
        if not self._session:
            return
        if isinstance(saved, RuleFile) and saved.is_job_file:
            self._source.config = saved.path
        if isinstance(saved, RuleFile) or saved.is_captured_here:
            self._session.reload()

    def _runs_now(self) -> list[Run]:
        if not opening.exists(self._archive):
            return []
        with Archive.open(self._archive) as archive:
            return archive.runs()

    def _with_capture(self, judged: Job, own: Job | None = None) -> Job:
        """`own` stands in for the job of this process's capture."""
        if not self._session:
            return judged
        own = own or self._session.job
        site = (SiteJob(own.seeds, own, True),)
        earlier = (
            run.id for run in self._runs if run.kind == "crawl" and set(run.seeds) <= set(own.seeds)
        )
        runs = (self._session.writer.run_id, *(earlier if self._session.policy.crawling else ()))
        return replace(own, sites={**judged.sites, **dict.fromkeys(runs, site)})

    def _job_path(self) -> Path:
        return self._source.config or DEFAULT_JOB_FILE

    def _paths(self) -> list[Path]:
        """A job with no file gets the usual one, which saving creates. A pipe is no file."""
        source = self._source if self._session else self._judged
        paths = list(source.files)
        config = self._source.config
        if config and config not in paths and config.is_file():
            paths.insert(0, config)
        if self._source.finds_job_file and not paths and config in (None, DEFAULT_JOB_FILE):
            return [DEFAULT_JOB_FILE]
        return paths


def problem_at(level: str, message: str, name: str) -> dict[str, Any]:
    """A message that starts with this text's name and a line belongs at that line."""
    place, line = rf"{re.escape(name)}:(\d+)", None
    if found := re.match(rf"{place}: ", message):
        message, line = message[found.end() :], int(found[1])
    message = without_flags(re.sub(place, r"line \1", message))
    return {"level": level, "line": line, "message": message}
