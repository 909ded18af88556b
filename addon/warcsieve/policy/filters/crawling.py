"""The filters that shape a crawl: depth, recrawling, robots.txt, budgets and interleaving."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from warcsieve import dates, urls
from warcsieve.policy.filters.base import Filter, FilterKind
from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState, RobotsNeeded
from warcsieve.policy.verdict import Candidate, Verdict
from warcsieve.text import counted
from warcsieve.values import Count, Model, Pause


class MaxDepthParams(Model, frozen=True):
    max_depth: Count


class MaxDepth(Filter):
    kind = FilterKind.MAX_DEPTH
    Params = MaxDepthParams

    def __init__(self, source: Source, max_depth: int) -> None:
        super().__init__(source)
        self.max_depth = max_depth
        self._rule = f"max_depth: {max_depth}"
        reason = f"it is within {counted(max_depth, 'link')} of a seed"
        self._passed = self.verdict(True, self._rule, reason)

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        if candidate.depth <= self.max_depth:
            return self._passed
        reason = f"it is {counted(candidate.depth, 'link')} from a seed"
        return self.verdict(False, self._rule, reason)


class RecrawlParams(Model, frozen=True):
    allow: bool = False
    scope: Literal["local", "global"] = "local"
    minimum_delay: Pause = 0
    exclude_roots: bool = False
    exclude_path_depth: Count = 0


class Recrawl(Filter):
    """`judge` looks at earlier runs. Within a run, the frontier asks `admits_again`."""

    kind = FilterKind.RECRAWL
    Params = RecrawlParams

    def __init__(
        self,
        source: Source,
        allow: bool,
        scope: str,
        minimum_delay: float,
        exclude_roots: bool,
        exclude_path_depth: int,
    ) -> None:
        super().__init__(source)
        self.allow = allow
        self.scope = scope
        self.minimum_delay = minimum_delay
        self.repeats = allow and scope == "local"
        self._exempt_below = max(exclude_path_depth, int(exclude_roots))
        self._once_a_run = self.verdict(True, None, "it is fetched anew in each run")
        self._unseen = self.verdict(True, None, "no run has fetched it")

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        if self.scope == "local" or self._is_exempt(candidate.url):
            return self._once_a_run
        fetched = state.last_fetched(candidate.url, False)
        if fetched is None:
            return self._unseen
        reason = f"it was fetched at {fetched[:19]}Z"
        if not self.allow:
            return self.verdict(False, "allow: false", reason)
        return self.verdict(
            self._is_due(fetched), f"minimum_delay: {self.minimum_delay:.10g}s", reason
        )

    def admits_again(self, url: str, state: PolicyState) -> bool:
        if not self.repeats or self._is_exempt(url):
            return False
        fetched = state.last_fetched(url, True)
        return fetched is not None and self._is_due(fetched)

    def mistakes(self) -> Iterator[str]:
        if self.minimum_delay and not self.allow:
            yield "minimum_delay has no effect while nothing is fetched again; add allow: true"
        if self._exempt_below and self.scope == "local" and not self.allow:
            yield "the exemptions have no effect, as each run fetches everything; add scope: global"

    def _is_due(self, fetched: str) -> bool:
        return not self.minimum_delay or dates.seconds_since(fetched) >= self.minimum_delay

    def _is_exempt(self, url: str) -> bool:
        return sum(map(bool, urls.path(url).split("/"))) < self._exempt_below


class RobotsTxtParams(Model, frozen=True):
    cache_ttl: Pause | None = None


class RobotsTxt(Filter):
    kind = FilterKind.ROBOTS_TXT
    Params = RobotsTxtParams

    def __init__(self, source: Source | None, cache_ttl: float | None = None) -> None:
        super().__init__(source)
        self.cache_ttl = cache_ttl
        self.agent = "*"
        self._passed = self.verdict(True, None, "robots.txt does not forbid it")

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        origin = urls.origin(candidate.url)
        robots = state.robots(origin)
        if robots is None:
            raise RobotsNeeded(origin)
        if not robots.unreachable:
            rule = robots.deciding_rule(self.agent, candidate.url)
            if not rule or rule.allows:
                return self._passed
            source = f"{origin}/robots.txt:{rule.line}"
            reason = "the site's robots.txt forbids it; --no-robots ignores that file"
            return Verdict(False, self.kind, rule.text, source, reason)
        reason = f"{origin}/robots.txt cannot be fetched, which forbids the whole site"
        reason += "; --no-robots ignores that file"
        return self.verdict(False, "unreachable", reason)


class BudgetParams(Model, frozen=True):
    by: Literal["host"]
    limit: Count


class Budget(Filter):
    """Only checks. The policy charges, once every filter has passed."""

    kind = FilterKind.BUDGET
    Params = BudgetParams
    governs_browsing = True

    def __init__(self, source: Source, by: str, limit: int) -> None:
        super().__init__(source)
        self.limit = limit
        self._rule = f"limit: {limit}"
        self._passed = self.verdict(True, self._rule, f"its {by} has budget left")

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        host = urls.authority(candidate.url)
        if state.budget_used(host) < self.limit:
            return self._passed
        reason = f"{host} has used its budget of {counted(self.limit, 'URL')}"
        return self.verdict(False, self._rule, reason)


class InterleaveParams(Model, frozen=True):
    shuffle: bool = False


class Interleave(Filter):
    """Refuses nothing: the frontier reads it to order the hosts."""

    kind = FilterKind.INTERLEAVE
    Params = InterleaveParams

    def __init__(self, source: Source, shuffle: bool) -> None:
        super().__init__(source)
        self.shuffle = shuffle
        self._passed = self.verdict(True, None, "it only orders the hosts")

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        return self._passed
