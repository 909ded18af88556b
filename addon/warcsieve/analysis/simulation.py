"""Judges recorded URLs under another job, as a fresh run of it would."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from warcsieve.analysis.comparison import IdleRule
from warcsieve.analysis.past import RecordedState, follow_recorded_leads
from warcsieve.archive.queries.moves import redirecting_urls
from warcsieve.policy import Candidate, FilterKind, Policy, Robots, Verdict, has_content
from warcsieve.policy.gates import UNKNOWN_TYPE, Gates
from warcsieve.policy.guards import recorded_action
from warcsieve.policy.resting import lifts_rest
from warcsieve.policy.scope import Scope
from warcsieve.policy.verdict import Stage
from warcsieve.text import counted

if TYPE_CHECKING:
    from warcsieve.archive import Archive
    from warcsieve.archive.queries.traffic import UrlHistory
    from warcsieve.policy.job import Job

_NO_ROBOTS = Robots()


class _State(RecordedState):
    def robots(self, origin: str) -> Robots:
        """A robots.txt that was never fetched is taken to allow everything."""
        return super().robots(origin) or _NO_ROBOTS


class Simulation:
    """Each URL is judged by the job of its site. One without seeds borrows those of the run."""

    def __init__(self, archive: Archive, job: Job, *, budgets: bool = True) -> None:
        self._archive = archive
        self._job = job
        self._budgets = budgets
        self._redirecting = redirecting_urls(archive)
        self._runs = {run.id: run for run in archive.runs()}
        self._deciders: set[tuple[str | None, str | None]] = set()
        self._by_run: dict[tuple[int, int], Policy] = {}
        self._alike: dict[tuple[Job, bool], Policy] = {}

    def _policy(self, visit: UrlHistory) -> Policy:
        job, run = self._job.sites_of(visit.run_id, visit.url)[0].job, self._runs[visit.run_id]
        if (key := (run.id, id(job))) not in self._by_run:
            filters = tuple(
                f for f in job.filters if self._budgets or f.kind is not FilterKind.BUDGET
            )
            job = replace(job, seeds=job.seeds or run.seeds, filters=filters)
            if (setting := (job, run.kind == "crawl")) not in self._alike:
                policy = Policy(job, _State(self._archive), crawling=run.kind == "crawl")
                follow_recorded_leads(policy, self._archive)
                self._alike[setting] = policy
            self._by_run[key] = self._alike[setting]
        return self._by_run[key]

    def judge(self, visit: UrlHistory) -> Verdict:
        """Goes as far as the recorded facts allow. Ask once for a URL, as it uses up budget."""
        policy, candidate = self._policy(visit), self._candidate(visit)
        verdict = policy.judge_url(candidate)
        self._deciders.add((verdict.rule, verdict.source))
        if not verdict.accepted:
            if verdict.stage != Stage.URL:  # A + rule may have brought it as far as a filter.
                by_rules = policy.gates.judge_url(candidate)
                self._deciders.add((by_rules.rule, by_rules.source))
            return verdict
        is_rested = visit.stage == Stage.RESTED and not lifts_rest(
            policy, candidate, visit.rule or ""
        )
        if is_rested or (visit.stage == Stage.IDLE_PARAMETER and not policy.job.scope.exhaustive):
            return Verdict(False, visit.stage, visit.rule)
        if policy.has_budget:
            policy.charge(candidate)
        if visit.stage == Stage.LIMIT or (
            visit.stage == Stage.ADDRESS and not policy.job.allow_private
        ):
            return Verdict(False, visit.stage, visit.rule, visit.source)
        if visit.status is None or not has_content(visit.status):
            return verdict
        if refusal := policy.gates.judge_handed_over(candidate, visit.mime):
            return refusal
        if visit.size is not None and (policy.gates.has_size_rules or _has_ceiling(policy)):
            verdict = policy.judge_size(candidate, visit.size, visit.mime)
            self._deciders.add((verdict.rule, verdict.source))
        if verdict.accepted and _has_mime_rules(policy):
            by_type = policy.gates.judge_mime(visit.mime or UNKNOWN_TYPE)
            self._deciders.add((by_type.rule, by_type.source))
            if not by_type.accepted or visit.stage == Stage.MIME:
                return by_type
        return verdict

    def is_found_by_links(self, visit: UrlHistory) -> bool:
        """Whether it depends on the page that led to it. Where a person goes does not."""
        policy = self._policy(visit)
        if policy.gates.is_seed(self._candidate(visit)):
            return False
        return policy.crawling or visit.embedded

    def admits_link(self, visit: UrlHistory, embedded: bool) -> bool:
        """Whether the rules admit the URL if another page links to it in this way."""
        candidate = Candidate(visit.url, embedded=embedded)
        return self._policy(visit).gates.judge_url(candidate).accepted

    def is_undecided(self, visit: UrlHistory) -> bool:
        """Whether facts that are not on record could still get it refused."""
        policy = self._policy(visit)
        if visit.status is None and _has_mime_rules(policy):
            return True
        matching = policy.gates.rules_matching_url(self._candidate(visit))
        return visit.size is None and (
            _has_ceiling(policy) or any(rule.pattern.sizes for rule in matching)
        )

    def idle_rules(self, visits: Collection[UrlHistory]) -> list[IdleRule]:
        """The rules that decided none of the URLs judged so far."""
        rules = dict.fromkeys(rule for job in self._job.site_jobs for rule in job.rules)
        idle = [r for r in rules if (r.text, str(r.source)) not in self._deciders]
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

    def _candidate(self, visit: UrlHistory) -> Candidate:
        seed, action = visit.seed and not self._job.seeds, recorded_action(visit.stage, visit.rule)
        return Candidate(
            visit.url,
            visit.depth,
            visit.embedded,
            seed,
            visit.via,
            action=action,
            redirected=visit.via in self._redirecting,
        )


def _has_ceiling(policy: Policy) -> bool:
    return (policy.job.scope.max_file_size, policy.job.scope.max_page_size) != (None, None)


@lru_cache(maxsize=64)
def _has_mime_rules(policy: Policy) -> bool:
    return any(rule.is_mime for rule in policy.job.rules)


def _why_idle(matches: int, sized: bool) -> str:
    if not matches:
        return "matches nothing on record"
    if sized:
        return f"matches {counted(matches, 'URL')}, but decides none at its recorded size"
    return f"matches {counted(matches, 'URL')}, but something else always decides"
