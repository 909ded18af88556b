"""The rules of a site that stand in no file at hand, as a text that can be edited."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.jobs.sites import edited_memory, typed_again
from warcsieve.policy import Rule, parse_rules
from warcsieve.settings.edits import EDITED, RULE_KEYS, RuleEdit, add_edit, digest_of, read_edits

if TYPE_CHECKING:
    from warcsieve.archive import Run
    from warcsieve.policy.job import Job
    from warcsieve.settings import JobSource


@dataclass(frozen=True, slots=True)
class SiteRules:
    """`runs` are a site's last crawl, or else other runs that have the same rules."""

    name: str
    runs: tuple[Run, ...]
    seeds: tuple[str, ...]
    rules: tuple[Rule, ...]
    text: str
    is_captured_here: bool

    @property
    def version(self) -> str:
        return digest_of(self.text)

    @property
    def key(self) -> str:
        return self.name

    def as_json(self) -> dict[str, Any]:
        sources = {rule.source.name for rule in self.rules if rule.source.line is not None}
        return {
            "path": self.name,
            "kind": "site",
            "text": self.text,
            "version": self.version,
            "copied_from": sorted(sources - {EDITED}),
        }

    def with_text(self, text: str) -> SiteRules:
        return replace(self, text=text, rules=tuple(parse_rules(text, EDITED)))

    def job_in(self, job: Job) -> Job:
        """This site's part of a job for the whole archive."""
        run = self.runs[-1]
        sites = job.sites.get(run.id, ())
        own = next((site for site in sites if site.seeds == run.seeds), sites[0] if sites else None)
        return replace(own.job, seeds=own.job.seeds or run.seeds) if own else job

    def edit(self, text: str) -> RuleEdit:
        runs = {run.id: digest_of(run.job) for run in self.runs}
        may_run = any(run.kind == "crawl" or run.state == "running" for run in self.runs)
        before = tuple(rule.text for rule in self.rules)
        return RuleEdit(before, text, runs, self.seeds if may_run else None, time.time_ns())

    def save(self, archive: Path, text: str, source: JobSource) -> None:
        """It replaces what is remembered, also where the dashboard was given other rules."""
        edit = self.edit(text)
        if not self.is_captured_here:
            config = source.config.name if source.config else ""
            names = {path.name for path in source.files}
            before = tuple(
                value.value
                for value in edited_memory(self.runs[-1], read_edits(archive)).settings
                if value.key in RULE_KEYS and value.job_file != config and value.source not in names
            )
            edit = RuleEdit(before, text, edit.runs, edit.seeds, edit.at)
        add_edit(archive, edit, redact_text)


def sites_of(
    runs: Sequence[Run],
    source: JobSource,
    job: Job,
    captured_here: int | None,
    files: Sequence[Path],
    edits: Sequence[RuleEdit],
) -> list[SiteRules]:
    """The one that was captured last comes last."""
    governing = {site.run for sites in source.sites.values() for site in sites}
    names = set(map(str, files))
    found: dict[object, SiteRules] = {}
    for run in sorted(runs, key=lambda run: run.state == "running"):
        if run.id not in governing:
            continue
        site = SiteRules("", (run,), (), (), "", run.id == captured_here)
        own = site.job_in(job)
        rules = tuple(r for r in own.rules if not r.source.is_preset and r.source.name not in names)
        texts = tuple(rule.text for rule in rules)
        typed = typed_again(edited_memory(run, ()), run.seeds)
        seeds = own.seeds if site.is_captured_here else tuple(seed.url for seed in typed)
        key = run.id if run.kind == "crawl" or site.is_captured_here else texts
        alike = found.pop(key).runs if key in found else ()
        text = _text_of(texts, edits)
        found[key] = replace(site, runs=(*alike, run), seeds=seeds, rules=rules, text=text)
    named: dict[str, SiteRules] = {}
    for site in reversed(found.values()):
        name = _name_of(site.runs[-1])
        name += f" (run {site.runs[-1].id})" if name in named else ""
        named[name] = replace(site, name=name)
    return list(reversed(named.values()))


def _name_of(run: Run) -> str:
    """It stays the same from one update to the next."""
    if run.kind != "crawl" or not run.seeds:
        return "Rules of the recorded traffic"
    return f"Rules of {run.seeds[0].partition('://')[2].removesuffix('/')}"


def _text_of(rules: tuple[str, ...], edits: Sequence[RuleEdit]) -> str:
    """As they were last typed, with the comments, or else one to a line."""
    for edit in reversed(edits):
        lines = (line.split() for line in edit.text.split("\n"))
        if tuple(word for words in lines for word in _before_comment(words)) == rules:
            return edit.text
    return "".join(f"{rule}\n" for rule in rules)


def _before_comment(words: list[str]) -> list[str]:
    return words[: next((at for at, word in enumerate(words) if word.startswith("#")), None)]
