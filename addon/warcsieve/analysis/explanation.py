"""`why`: what a job makes of one URL, and what really happened to it."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from msgspec import structs

from warcsieve import urls
from warcsieve.analysis.past import RecordedState, follow_recorded_leads, redirect_target
from warcsieve.archive.learning import idle_parameters
from warcsieve.archive.queries import traffic
from warcsieve.errors import UsageError
from warcsieve.policy import Candidate, Policy, Step, Verdict, has_content
from warcsieve.policy.guards import recorded_action
from warcsieve.policy.resting import idle_verdict, lifts_rest
from warcsieve.policy.scope import Scope
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture, RecordedVerdict, Run
    from warcsieve.policy.job import Job


@dataclass(frozen=True, slots=True)
class Why:
    """`as_requested` is set if the URL fares otherwise once it is spelt as a request spells it."""

    candidate: Candidate
    size: int | None
    mime: str | None
    seeds: tuple[str, ...]
    verdict: Verdict
    steps: tuple[Step, ...]
    as_requested: Verdict | None
    history: tuple[RecordedVerdict, ...]
    captures: tuple[Capture, ...]
    run: Run | None = None  # The one whose site's job has judged it.

    def as_json(self) -> dict[str, Any]:
        return {
            "url": self.candidate.url,
            **_verdict_json(self.verdict),
            "size": self.size,
            "mime": self.mime,
            "depth": self.candidate.depth,
            "embedded": self.candidate.embedded,
            "via": self.candidate.via,
            "seeds": list(self.seeds),
            "trail": [_step_json(step) for step in self.steps],
            "as_requested": _verdict_json(self.as_requested) if self.as_requested else None,
            "history": [asdict(recorded) for recorded in self.history],
            "captures": [capture.as_json() for capture in self.captures],
        }


def why(
    job: Job,
    typed: str,
    archive: Archive | None = None,
    *,
    size: int | None = None,
    mime: str | None = None,
    depth: int | None = None,
    embedded: bool = False,
    crawling: bool = True,
) -> Why:
    """Facts that are not given, the seeds among them, are taken from the archive."""
    url, written = _read_url(typed)
    history = tuple(archive.verdicts(url)) if archive else ()
    captures = tuple(archive.captures(url)) if archive else ()
    run = None
    if archive:
        run = _run_of(archive, url, [event.run_id for event in history or captures])
        job = job.sites_of(run.id if run else None, url)[0].job
        job = replace(job, seeds=job.seeds or (run.seeds if run else ()))
    policy = Policy(job, _State(archive, history) if archive else None, crawling=crawling)
    if archive:
        follow_recorded_leads(policy, archive)

    last = history[-1] if history else None
    embedded = embedded or bool(last and last.embedded)
    candidate = Candidate(url, 0, embedded, via=last.via if last else None, written=written)
    if depth is None and not policy.gates.is_seed(candidate):
        # A link is at least one step from a seed.
        depth = last.depth if last else int(bool(job.seeds) and not embedded)
    action = recorded_action(last.stage, last.rule) if last else None
    redirected = bool(archive and candidate.via and redirect_target(archive.latest(candidate.via)))
    candidate = structs.replace(candidate, depth=depth or 0, action=action, redirected=redirected)
    recorded_size, recorded_mime = _recorded_content(history, captures)
    size = recorded_size if size is None else size
    mime = mime or recorded_mime

    explained = policy.explain(candidate, size, mime)
    requested = policy.explain(structs.replace(candidate, written=None), size, mime).verdict
    surprise = requested if requested.accepted != explained.verdict.accepted else None
    verdict, steps = explained.verdict, explained.steps
    if archive and crawling and (learnt := _learnt(policy, candidate, archive, last)):
        steps += (Step(str(learnt.stage), learnt),)
        verdict = learnt if verdict.accepted else verdict
    return Why(candidate, size, mime, job.seeds, verdict, steps, surprise, history, captures, run)


def _learnt(
    policy: Policy, candidate: Candidate, archive: Archive, last: RecordedVerdict | None
) -> Verdict | None:
    """What crawls have found out about the URL's parameters or its shape."""
    if policy.job.scope.exhaustive or policy.gates.is_seed(candidate):
        return None
    if last and last.stage == Stage.RESTED and last.rule:
        is_lifted = lifts_rest(policy, candidate, last.rule)
        return (
            None if is_lifted else Verdict(False, Stage.RESTED, last.rule, None, last.reason or "")
        )
    plain = idle_parameters(archive.db).plain(candidate.url)
    is_kept = last and last.verdict == "accept"
    return idle_verdict(plain) if plain != candidate.url and not is_kept else None


class _State(RecordedState):
    """The world as the last run left it."""

    def __init__(self, archive: Archive, history: tuple[RecordedVerdict, ...]) -> None:
        super().__init__(archive)
        # A URL that got as far as a request had its place in the budget.
        self._admitted = bool(history) and (
            history[-1].verdict != "refuse" or history[-1].status is not None
        )

    def budget_used(self, host: str) -> int:
        return 0 if self._admitted else traffic.budget_used(self._archive, host)

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        capture = self._archive.latest(url)
        return capture.captured_at if capture else None


def _read_url(typed: str) -> tuple[str, str | None]:
    """Its identity, and how it was written if that differs."""
    try:
        url, _ = urls.parse_seed(typed)
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None
    written = typed.strip()
    if not written.lower().startswith(("http:", "https:")):
        written = f"{url.partition(':')[0]}://{written.removeprefix('//')}"
    return url, None if written == url else written


def _run_of(archive: Archive, url: str, met: list[int]) -> Run | None:
    """The run that last met the URL, or else the last for its folder, its host, or anything."""

    def nearness(run: Run) -> tuple[bool, bool, bool, int]:
        on_host = any(urls.authority(seed) == urls.authority(url) for seed in run.seeds)
        return run.id == max(met, default=0), url in Scope(run.seeds), on_host, run.id

    return max(archive.runs(), key=nearness, default=None)


def _recorded_content(
    history: tuple[RecordedVerdict, ...], captures: tuple[Capture, ...]
) -> tuple[int | None, str | None]:
    answers = [event for event in history if event.status and event.verdict != "fail"] or captures
    if answers and has_content(answers[-1].status or 0):
        return answers[-1].size, answers[-1].mime
    return None, None


def _verdict_json(verdict: Verdict) -> dict[str, Any]:
    return {
        "verdict": "accept" if verdict.accepted else "refuse",
        "stage": verdict.stage,
        "rule": verdict.rule,
        "source": verdict.source,
        "reason": verdict.reason,
        "overrode": [{"rule": rule.text, "source": str(rule.source)} for rule in verdict.overrode],
    }


def _step_json(step: Step) -> dict[str, Any]:
    if step.verdict is None:
        return {**_verdict_json(Verdict(True, step.stage, reason=step.note)), "verdict": "unknown"}
    return {**_verdict_json(step.verdict), "stage": step.stage}
