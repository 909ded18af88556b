"""Joins the policy to the archive: every verdict and every capture of a run passes here."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from warcsieve.archive.stand_in_judge import StandInJudge, judge_ended_runs
from warcsieve.capture.recording import Outcome, Recording
from warcsieve.capture.tally import Tally

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter, Capture
    from warcsieve.http.messages import Request
    from warcsieve.policy import Candidate, Policy, Verdict

log = logging.getLogger(__name__)

type Observer = Callable[[Candidate, Outcome], None]


class Recorder:
    def __init__(self, writer: ArchiveWriter, policy: Callable[[], Policy]) -> None:
        self.writer = writer
        self.tally = Tally()
        self._current_policy = policy
        self._observers: list[Observer] = []
        judge_ended_runs(writer)
        self.stand_in_judge = StandInJudge(writer, writer.run_id, self.policy.job.accept_stand_ins)
        self.stand_in_judge.on_stand_in = _tell_of_stand_in

    @property
    def policy(self) -> Policy:
        return self._current_policy()

    def observe(self, observer: Observer) -> None:
        """Has `observer` told of every capture, refusal and failure from now on."""
        self._observers.append(observer)

    def admit(self, candidate: Candidate) -> Verdict:
        """Judges a URL before any request. An accepted one is charged, a refused one recorded."""
        policy = self.policy
        verdict = policy.judge_url(candidate)
        if verdict.accepted:
            policy.charge(candidate)
        else:
            self.record_refusal(candidate, verdict)
        return verdict

    def begin(
        self, candidate: Candidate, request: Request, *, admitted_by: Verdict | None = None
    ) -> Recording:
        """Starts on an admitted URL. `admitted_by` spares judging it again to name its rule."""
        return Recording(self, candidate, request, admitted_by)

    def record_refusal(
        self,
        candidate: Candidate,
        verdict: Verdict,
        *,
        status: int | None = None,
        size: int | None = None,
        mime: str | None = None,
    ) -> None:
        self.tally.count_refusal(verdict)
        self._record(candidate, "refuse", verdict, status, size, mime)
        self._announce(candidate, verdict)

    def record_failure(
        self, candidate: Candidate, reason: str, *, status: int | None = None
    ) -> None:
        self.tally.count_failure(candidate.url, reason)
        self.writer.record_verdict(
            candidate.url,
            "fail",
            reason=reason,
            via=candidate.via,
            depth=candidate.depth,
            embedded=candidate.embedded,
            seed=candidate.seed,
            status=status,
        )
        self._announce(candidate, reason)

    def record_capture(
        self, candidate: Candidate, capture: Capture, verdict: Verdict, size: int
    ) -> None:
        """Accounts for a stored exchange. `size` is that of the resource, as size rules saw it."""
        self.tally.kept += 1
        if capture.not_modified:
            self.tally.unchanged += 1
        else:
            self.tally.kept_bytes += capture.size
        self._record(candidate, "accept", verdict, capture.status, size, capture.mime)
        for label in self.policy.labels_for(candidate.url, capture.status, capture.mime):
            self.writer.set_label(*label)
        self.stand_in_judge.see(capture)
        self._announce(candidate, capture)

    def _record(
        self,
        candidate: Candidate,
        decision: str,
        verdict: Verdict,
        status: int | None,
        size: int | None,
        mime: str | None,
    ) -> None:
        self.writer.record_verdict(
            candidate.url,
            decision,
            stage=verdict.stage,
            rule=verdict.rule,
            source=verdict.source,
            reason=verdict.reason,
            via=candidate.via,
            depth=candidate.depth,
            embedded=candidate.embedded,
            seed=candidate.seed,
            status=status,
            size=size,
            mime=mime,
        )

    def _announce(self, candidate: Candidate, outcome: Outcome) -> None:
        for observer in self._observers:
            observer(candidate, outcome)


def _tell_of_stand_in(url: str) -> None:
    log.warning("%s gave a stand-in; it is recorded, and the earlier copy stays in use", url)
