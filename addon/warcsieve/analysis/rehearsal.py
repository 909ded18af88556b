"""Judges recorded URLs under another job, as a fresh run of it would."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from warcsieve.analysis.comparison import IdleRule
from warcsieve.analysis.past import RecordedState, follow_seed_redirects
from warcsieve.policy import Candidate, Policy, Robots, Verdict, has_content
from warcsieve.policy.gates import UNKNOWN_TYPE, Gates
from warcsieve.policy.scope import Scope
from warcsieve.text import counted

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.archive.traffic import Visit
    from warcsieve.policy.job import Job

_NO_ROBOTS = Robots()


class _State(RecordedState):
    def robots(self, origin: str) -> Robots:
        """A robots.txt that was never fetched is taken to allow everything."""
        return super().robots(origin) or _NO_ROBOTS


class Rehearsal:
    """A job without seeds borrows those of the run that met each URL."""

    def __init__(self, archive: Archive, job: Job) -> None:
        self._job = job
        self._deciders: set[tuple[str | None, str | None]] = set()
        self._has_mime_rules = any(rule.is_mime for rule in job.rules)
        self._has_ceiling = (job.max_file_size, job.max_page_size) != (None, None)
        self._policies: dict[int, Policy] = {}
        alike: dict[tuple[tuple[str, ...], bool], Policy] = {}
        for run in archive.runs():
            seeds, crawling = setting = job.seeds or run.seeds, run.kind == "crawl"
            if setting not in alike:
                policy = Policy(replace(job, seeds=seeds), _State(archive), crawling=crawling)
                follow_seed_redirects(policy, archive)
                alike[setting] = policy
            self._policies[run.id] = alike[setting]

    def judge(self, visit: Visit) -> Verdict:
        """Goes as far as the recorded facts allow. Ask once for a URL, as it uses up budget."""
        policy, candidate = self._policies[visit.run_id], self._candidate(visit)
        verdict = policy.judge_url(candidate)
        self._deciders.add((verdict.rule, verdict.source))
        if not verdict.accepted:
            if verdict.stage != "url":  # A + rule may have brought it as far as a filter.
                by_rules = policy.gates.judge_url(candidate)
                self._deciders.add((by_rules.rule, by_rules.source))
            return verdict
        if policy.has_budget:
            policy.charge(candidate)
        if visit.stage == "limit" or (visit.stage == "address" and not self._job.allow_private):
            return Verdict(False, visit.stage, visit.rule, visit.source)
        if visit.status is None or not has_content(visit.status):
            return verdict
        if visit.size is not None and (policy.gates.has_size_rules or self._has_ceiling):
            verdict = policy.judge_size(candidate, visit.size, visit.mime)
            self._deciders.add((verdict.rule, verdict.source))
        if verdict.accepted and self._has_mime_rules:
            by_type = policy.gates.judge_mime(visit.mime or UNKNOWN_TYPE)
            self._deciders.add((by_type.rule, by_type.source))
            if not by_type.accepted or visit.stage == "mime":
                return by_type
        return verdict

    def is_found_by_links(self, visit: Visit) -> bool:
        """Whether it depends on the page that led to it. Where a person goes does not."""
        policy = self._policies[visit.run_id]
        if policy.gates.is_seed(self._candidate(visit)):
            return False
        return policy.crawling or visit.embedded

    def admits_link(self, visit: Visit, embedded: bool) -> bool:
        """Whether the rules admit the URL if another page links to it in this way."""
        candidate = Candidate(visit.url, embedded=embedded)
        return self._policies[visit.run_id].gates.judge_url(candidate).accepted

    def is_undecided(self, visit: Visit) -> bool:
        """Whether facts that are not on record could still get it refused."""
        if visit.status is None and self._has_mime_rules:
            return True
        matching = self._policies[visit.run_id].gates.rules_matching_url(self._candidate(visit))
        return visit.size is None and (
            self._has_ceiling or any(rule.pattern.sizes for rule in matching)
        )

    def idle_rules(self, visits: Collection[Visit]) -> list[IdleRule]:
        """The rules that decided none of the URLs judged so far."""
        idle = [r for r in self._job.rules if (r.text, str(r.source)) not in self._deciders]
        gates = Gates(idle, Scope(()))
        matches: Counter[int] = Counter()
        if not all(rule.is_mime for rule in idle):
            for visit in visits:
                for rule in gates.rules_matching_url(Candidate(visit.url)):
                    matches[id(rule)] += 1
        types = Counter(visit.mime for visit in visits if has_content(visit.status or 0))
        for mime, count in types.items():
            for rule in gates.rules_matching_mime(mime or UNKNOWN_TYPE):
                matches[id(rule)] += count
        return [
            IdleRule(
                rule.text,
                str(rule.source),
                matches[id(rule)],
                _why_idle(matches[id(rule)], sized=rule.pattern.sizes is not None),
            )
            for rule in idle
        ]

    def _candidate(self, visit: Visit) -> Candidate:
        return Candidate(visit.url, visit.depth, visit.embedded, visit.seed and not self._job.seeds)


def _why_idle(matches: int, sized: bool) -> str:
    if not matches:
        return "matches nothing on record"
    if sized:
        return f"matches {counted(matches, 'URL')}, but decides none at its recorded size"
    return f"matches {counted(matches, 'URL')}, but something else always decides"
