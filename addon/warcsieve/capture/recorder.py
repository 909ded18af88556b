"""Joins the policy to the archive: every verdict and every capture of a run passes here."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from warcsieve import dates, limits
from warcsieve.archive import Capture, Exchange
from warcsieve.archive.stand_ins.judge import StandInJudge, judge_ended_runs
from warcsieve.capture.tally import Tally
from warcsieve.policy import Stage, Verdict, has_content
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter
    from warcsieve.http.messages import Request, Response
    from warcsieve.policy import Candidate, Policy

log = logging.getLogger(__name__)

# Kept, refused, or the reason for a failure.
type Outcome = Capture | Verdict | str
type Observer = Callable[[Candidate, Outcome], None]


class Recorder:
    def __init__(self, writer: ArchiveWriter, policy: Callable[[], Policy]) -> None:
        self.writer = writer
        self.tally = Tally()
        self._current_policy = policy
        self._observers: list[Observer] = []
        judge_ended_runs(writer)
        self.stand_in_judge = StandInJudge(
            writer, writer.run_id, self.policy.job.crawl.accept_stand_ins
        )
        self.stand_in_judge.on_stand_in = _tell_of_stand_in
        writer.before_commit(self.stand_in_judge.note_progress)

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
        self,
        candidate: Candidate,
        request: Request,
        *,
        admitted_by: Verdict | None = None,
        held: Capture | None = None,
    ) -> Recording:
        """Starts on an admitted URL. `admitted_by` spares judging it again to name its rule.

        `held` is the latest copy, if the request asks to confirm it. It spares looking that up.
        """
        return Recording(self, candidate, request, admitted_by, held)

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
        self,
        candidate: Candidate,
        capture: Capture,
        verdict: Verdict,
        size: int,
        held: Capture | None = None,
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
        self.stand_in_judge.see(capture, held)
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


class Recording:
    """Call `headers`, `chunk` for each piece, then one of `finish`, `fail` and `discard`.

    A refusal from any step is already recorded and cleaned up: just stop the transfer.
    The policy of the first moment holds to the end, even if the job file is edited meanwhile.
    """

    _response: Response
    # What the head's verdict was given: status, size and type.
    _judged: tuple[int, int | None, str | None]
    _by_head: Verdict

    def __init__(
        self,
        recorder: Recorder,
        candidate: Candidate,
        request: Request,
        admitted_by: Verdict | None,
        held: Capture | None,
    ) -> None:
        self.candidate = candidate
        self.request = request
        self._recorder = recorder
        self._policy = recorder.policy
        self._admitted_by = admitted_by
        self.held = held
        self._started_at = dates.now()
        self._body = recorder.writer.spool()
        self._ip: str | None = None
        self._status: int | None = None
        self._mime: str | None = None
        self._counted = False
        self._size_limit: int | None = None

    @property
    def received(self) -> int:
        return self._body.size

    def headers(self, response: Response, ip: str | None = None) -> Verdict:
        self._response, self._status, self._ip = response, response.status, ip
        self._mime = response.media_type
        size = response.resource_size
        self._judged = (response.status, size, self._mime)
        verdict = self._by_head = self._policy.judge_headers(self.candidate, *self._judged)
        if not verdict.accepted:
            return self._refuse(verdict, size)
        if size is None and has_content(response.status) and self.request.method != "HEAD":
            self._counted = True
            self._size_limit = self._policy.size_limit(self.candidate, self._mime)
        return verdict

    def chunk(self, data: bytes) -> Verdict | None:
        """Takes a piece of the body. Never raises: a verdict means that the transfer must stop."""
        self._recorder.tally.received_bytes += len(data)
        size = self._body.size + len(data)
        if self._size_limit is not None and size > self._size_limit:
            verdict = self._policy.judge_size(self.candidate, size, self._mime)
            if not verdict.accepted:
                return self._refuse(verdict, size)
        if size > limits.UNSIZED_BODY_BYTES and self._response.content_length is None:
            reason = f"a body of no declared length passed {human_size(limits.UNSIZED_BODY_BYTES)}"
            return self._refuse(Verdict(False, Stage.LIMIT, reason=reason), size)
        try:
            self._body.write(data)
        except OSError as error:
            self.discard()
            return Verdict(False, Stage.ARCHIVE, reason=str(self._recorder.writer.fail(error)))
        return None

    @property
    def holds_usable_part(self) -> bool:
        """Whether what came so far is worth storing if it is cut: a range that others may join."""
        return self._status == 206 and self.received > 0 and not self._counted

    def exchange(self, truncated: str | None = None) -> Exchange:
        request, response = self.request, self._response
        return Exchange(request, response, self._body, self._started_at, self._ip, truncated)

    async def finish(self, truncated: str | None = None) -> Capture | Verdict:
        """Stores the exchange, unless its final size is refused. Raises ArchiveError."""
        size = self._body.size
        if self._counted:
            verdict = self._policy.judge_size(self.candidate, size, self._mime)
            if not verdict.accepted:
                return self._refuse(verdict, size)
        try:
            judge = self._recorder.stand_in_judge
            await judge.foresee(self.candidate.url, self._response, self._body)
            capture = await self._recorder.writer.store(self.exchange(truncated), self.held)
        finally:
            self.discard()
        declared = None if capture.not_modified else self._judged[1]
        size = capture.size if declared is None else declared
        self._recorder.record_capture(
            self.candidate, capture, self._acceptance(capture, size), size, self.held
        )
        return capture

    def fail(self, reason: str) -> None:
        """Drops what came so far, since a cut body must never pass as whole, and records why."""
        self.discard()
        self._recorder.record_failure(self.candidate, reason, status=self._status)

    def discard(self) -> None:
        """Drops what came so far and records nothing, as before a retry. Safe to repeat."""
        self._body.discard()

    def _acceptance(self, capture: Capture, size: int) -> Verdict:
        """The verdict to record. It is the same whether the body came or a 304 vouched for it."""
        policy, candidate = self._policy, self.candidate
        facts = (capture.status, size, capture.mime)
        by_content = (
            self._by_head if facts == self._judged else policy.judge_headers(candidate, *facts)
        )
        if by_content.accepted and by_content.rule:
            return by_content
        by_url = self._admitted_by or policy.gates.judge_url(candidate)
        # A redirect may lead out of scope, and the rules may have changed since the admission.
        return by_url if by_url.accepted else Verdict(True, reason="it was admitted earlier")

    def _refuse(self, verdict: Verdict, size: int | None) -> Verdict:
        self.discard()
        self._recorder.record_refusal(
            self.candidate, verdict, status=self._status, size=size, mime=self._mime
        )
        return verdict


def _tell_of_stand_in(url: str) -> None:
    log.warning("%s gave a stand-in; it is recorded, and the earlier copy stays in use", url)
