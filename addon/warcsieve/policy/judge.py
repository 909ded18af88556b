"""The whole policy of a job: scope, scan rules, guards and filters, in that order."""

from __future__ import annotations

from functools import lru_cache

from warcsieve import urls
from warcsieve.media import is_page
from warcsieve.policy import guards
from warcsieve.policy.filters import build_filter
from warcsieve.policy.filters.base import Filter
from warcsieve.policy.filters.crawling import Budget, Interleave, MaxDepth, Recrawl, RobotsTxt
from warcsieve.policy.gates import UNKNOWN_TYPE, URLS_KEPT, Gates, has_content
from warcsieve.policy.job import Job
from warcsieve.policy.labelling import Label, Labeller
from warcsieve.policy.robots import product_token
from warcsieve.policy.rules import Source
from warcsieve.policy.scope import Scope
from warcsieve.policy.state import BlankState, PolicyState, RobotsNeeded
from warcsieve.policy.verdict import GATES, Candidate, Explanation, Stage, Step, Verdict

_NO_CONTENT = Verdict(True, reason="the reply has no content to judge")


class Policy:
    """With `crawling` false it governs a person's browsing, where fewer filters apply."""

    def __init__(self, job: Job, state: PolicyState | None = None, *, crawling: bool) -> None:
        self.job = job
        self.crawling = crawling
        self._state: PolicyState = BlankState() if state is None else state
        self._scope = Scope(job.seeds)
        self.gates = Gates(job.rules, self._scope, job.scope.requisites)
        self._labeller = Labeller(job.labels)
        self.filters = _build_chain(job, crawling=crawling)
        self._filters_once_admitted = [
            link for link in self.filters if not isinstance(link, Budget | Recrawl)
        ]
        self.interleave = self._first(Interleave)
        self.recrawl = self._first(Recrawl)
        self.robots = self._first(RobotsTxt)
        self.repeats = self.recrawl is not None and self.recrawl.repeats
        self.has_budget = self._first(Budget) is not None
        self.action_guard = guards.ActionGuard(job, self.gates)
        # A link is judged when it is found, and again in its turn.
        self._guarded = lru_cache(URLS_KEPT)(self._ask_guards)
        # A person may ask for a URL many times, and it is charged once.
        self._charged: set[str] = set()

    def replacing(self, job: Job) -> Policy:
        """The policy of an edited job, which carries on from where this one is."""
        successor = Policy(job, self._state, crawling=self.crawling)
        successor._charged = self._charged
        successor.gates.brought = self.gates.brought
        for old_url, new_url in self._scope.redirects:
            successor.seed_redirected(old_url, new_url)
        return successor

    def consult(self, state: PolicyState) -> None:
        """Goes on with another state, which spares building a large scope again."""
        self._state = state

    def seed_redirected(self, old_url: str, new_url: str) -> None:
        self._scope.redirect(old_url, new_url)

    def judge_url(self, candidate: Candidate, *, admitted: bool = False) -> Verdict:
        """All that is known before a request. It charges nothing, and may raise RobotsNeeded.

        A URL that is already `admitted` has had its turn with the budget and recrawl filters.
        """
        verdict = self._judge_removal(candidate) or self.gates.judge_url(candidate)
        if not verdict.accepted:
            return verdict
        if refusal := self._judge_guards(candidate):
            return refusal
        admitted = admitted or candidate.url in self._charged
        for link in self._filters_once_admitted if admitted else self.filters:
            answer = link.judge(candidate, self._state)
            if not answer.accepted:
                return answer
        return verdict

    def charge(self, candidate: Candidate) -> None:
        """Counts an accepted URL against its host, also for a budget that an edit may add."""
        if candidate.url in self._charged:
            return
        if self.has_budget and not self.crawling:
            self._charged.add(candidate.url)
        self._state.charge_budget(urls.authority(candidate.url))

    def admits_again(self, url: str) -> bool:
        """Whether a URL that this run has fetched may be fetched a second time."""
        return self.recrawl is not None and self.recrawl.admits_again(url, self._state)

    def follows_stored_copy(self, candidate: Candidate) -> bool:
        """Whether a URL refused by recrawl is still wanted, so that its links lead on."""
        return all(
            link.judge(candidate, self._state).accepted
            for link in self._filters_once_admitted
            if not isinstance(link, RobotsTxt)
        )

    def judge_headers(
        self, candidate: Candidate, status: int, size: int | None, mime: str | None
    ) -> Verdict:
        """The size and MIME gates. With no declared size, it refuses only if no size could do."""
        if removal := self._judge_removal(candidate):
            return removal
        if not has_content(status):
            return _NO_CONTENT
        media_type = _media_type(mime)
        if candidate.redirected and (
            refusal := self.gates.judge_handed_over(candidate, media_type)
        ):
            return refusal
        if size is None and self.gates.size_limit(candidate) == -1:
            size = 0
        by_size = None if size is None else self.judge_size(candidate, size, mime)
        if by_size and not by_size.accepted:
            return by_size
        by_type = self.gates.judge_mime(media_type)
        return by_size if by_size and by_type.accepted else by_type

    def size_limit(self, candidate: Candidate, mime: str | None = None) -> int | None:
        """Past this many bytes, no final size could be accepted."""
        limits = (self.gates.size_limit(candidate), self.ceiling(mime)[1])
        return min((limit for limit in limits if limit is not None), default=None)

    def judge_size(self, candidate: Candidate, size: int, mime: str | None = None) -> Verdict:
        return self._judge_ceiling(size, mime) or self.gates.judge_size(candidate, size)

    def labels_for(self, url: str, status: int, mime: str | None) -> list[Label]:
        return list(self._labeller.labels_for(url, status, _media_type(mime)))

    def explain(
        self, candidate: Candidate, size: int | None = None, mime: str | None = None
    ) -> Explanation:
        """Makes every check that the given facts allow, and never needs the network."""
        by_url = self.gates.explain_url(candidate)
        steps = [Step(Stage.URL, by_url)]
        if removal := self._judge_removal(candidate):
            steps.insert(0, Step(Stage.REMOVED, removal))
        if refusal := self._judge_guards(candidate):
            steps.append(Step(str(refusal.stage), refusal))
        steps += [self._explain_filter(link, candidate) for link in self.filters]
        if by_url.accepted:
            steps += self._explain_content(candidate, size, mime)
        verdicts = [step.verdict for step in steps if step.verdict]
        refusals = [verdict for verdict in verdicts if not verdict.accepted]
        by_rule = [
            step.verdict
            for step in sorted(steps, key=lambda step: step.stage != Stage.SIZE)
            if step.stage in GATES and step.verdict and step.verdict.rule
        ]
        return Explanation([*refusals, *by_rule, by_url][0], tuple(steps))

    def _explain_filter(self, link: Filter, candidate: Candidate) -> Step:
        try:
            return Step(link.kind, link.judge(candidate, self._state))
        except RobotsNeeded as needed:
            return Step(link.kind, None, f"{needed.origin}/robots.txt is not on record")

    def _explain_content(
        self, candidate: Candidate, size: int | None, mime: str | None
    ) -> list[Step]:
        steps = []
        if size is not None:
            verdict = self._judge_ceiling(size, mime) or self.gates.explain_size(candidate, size)
            steps.append(Step(Stage.SIZE, verdict))
        elif pending := [
            rule.text for rule in self.gates.rules_matching_url(candidate) if rule.pattern.sizes
        ]:
            steps.append(Step(Stage.SIZE, None, f"the size decides {' '.join(reversed(pending))}"))
        if mime is not None:
            refusal = self.gates.judge_handed_over(candidate, _media_type(mime))
            steps.append(Step(Stage.MIME, refusal or self.gates.explain_mime(_media_type(mime))))
        elif any(rule.is_mime for rule in self.job.rules):
            steps.append(Step(Stage.MIME, None, "the type decides the mime: rules"))
        return steps

    def _judge_removal(self, candidate: Candidate) -> Verdict | None:
        reason = self._state.removal(candidate.url)
        return Verdict(False, Stage.REMOVED, reason=reason) if reason else None

    def _judge_guards(self, candidate: Candidate) -> Verdict | None:
        return self._guarded(candidate, self.gates.is_seed(candidate)) if self.crawling else None

    def _ask_guards(self, candidate: Candidate, is_seed: bool) -> Verdict | None:
        trap = None if is_seed else guards.judge_trap(candidate.url)
        return trap or self.action_guard.judge(candidate)

    def ceiling(self, mime: str | None) -> tuple[str, int | None]:
        """The setting that caps the size of this type, and its value."""
        if is_page(_media_type(mime)):
            return "max_page_size", self.job.scope.max_page_size
        return "max_file_size", self.job.scope.max_file_size

    def _judge_ceiling(self, size: int, mime: str | None) -> Verdict | None:
        setting, ceiling = self.ceiling(mime)
        if ceiling is None or size <= ceiling:
            return None
        return Verdict(False, Stage.SIZE, setting, reason=f"it is larger than {ceiling:,} bytes")

    def _first[Kind: Filter](self, kind: type[Kind]) -> Kind | None:
        return next((link for link in self.filters if isinstance(link, kind)), None)


@lru_cache(256)
def _media_type(content_type: str | None) -> str:
    return (content_type or "").partition(";")[0].strip().lower() or UNKNOWN_TYPE


def _build_chain(job: Job, *, crawling: bool) -> list[Filter]:
    """The job's filters, after the one for `--depth` and before the default robots.txt."""
    chain = [build_filter(spec) for spec in job.filters]
    if not crawling:
        return [link for link in chain if link.governs_browsing]
    if job.scope.depth is not None:
        chain.insert(0, MaxDepth(Source("--depth"), job.scope.depth))
    if not job.scope.robots:
        return [link for link in chain if not isinstance(link, RobotsTxt)]
    if not any(isinstance(link, RobotsTxt) for link in chain):
        # Last, so that no host is asked for its robots.txt on behalf of a refused URL.
        chain.append(RobotsTxt(None))
    for link in chain:
        if isinstance(link, RobotsTxt):
            link.agent = product_token(job.requests.user_agent)
    return chain
