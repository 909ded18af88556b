"""An admitted flow, from the origin's headers to the archive."""

import logging
from contextlib import suppress
from functools import partial

from mitmproxy import http

from warcsieve.capture import Outcome, Recorder, Recording, Ticket, Tickets
from warcsieve.errors import ArchiveError
from warcsieve.http.parser import body_length
from warcsieve.http.replies import REDIRECT_BODY_BYTES
from warcsieve.policy import Candidate, Stage, Verdict
from warcsieve.proxy import pages
from warcsieve.proxy.internals import controls_of
from warcsieve.proxy.pending import PendingStores
from warcsieve.proxy.translation import origin_ip, request_of, response_of

log = logging.getLogger(__name__)

CLIENT_LEFT = "the client left before the end"


class Transfer:
    """It ends exactly once: stored, refused, failed, or passed on with nothing to record."""

    def __init__(
        self,
        flow: http.HTTPFlow,
        candidate: Candidate,
        recorder: Recorder,
        tickets: Tickets,
        *,
        ticket: Ticket | None = None,
        admitted_by: Verdict | None = None,
        passes_refused: bool = False,
    ) -> None:
        self.flow = flow
        self.candidate = candidate
        self._recorder = recorder
        self._tickets = tickets
        self._ticket = ticket
        self._admitted_by = admitted_by
        self._passes_refused = passes_refused
        self._recording: Recording | None = None
        self._declared_length: int | None = None
        # A redirect counts from its head, and its body is held until it is known to be whole.
        self._redirect_body: bytearray | None = None
        self.ended = False

    def headers(self, response: http.Response) -> None:
        head, ticket = response_of(response), self._ticket
        if ticket:
            ticket.response = head
        if head.is_redirect:
            self._redirect_body = bytearray()
        if head.status == 407 and self.flow.server_conn.via:
            self.fail("the upstream proxy refused our login")
            return
        if head.status == 101 or (ticket and (not ticket.record or ticket.unwanted(head))):
            return
        self._recording = self._recorder.begin(
            self.candidate, request_of(self.flow, self.candidate.url), admitted_by=self._admitted_by
        )
        verdict = self._recording.headers(head, origin_ip(self.flow))
        if verdict.accepted:
            self._declared_length = body_length(self.flow.request.method, head)
            response.stream = self._chunk
            return
        self._end(verdict)
        if not self._passes_refused:
            response.stream = False
            refusal = pages.refusal(self.flow.request, self.candidate.url, verdict)
            controls_of(self.flow).replacement = refusal

    def complete(self, stores: PendingStores, truncated: str | None = None) -> None:
        held, self._redirect_body = self._redirect_body, None
        if held and len(held) <= REDIRECT_BODY_BYTES:
            self._chunk(bytes(held))
        recording, self._recording = self._recording, None
        if recording:
            store = partial(self._store, recording, truncated)
            unhurried = None if self._ticket else recording.exchange(truncated)
            stores.add(self.candidate.url, recording.received, store, unhurried)
        elif not self.ended:
            self._end(None)

    def break_off(self, reason: str, stores: PendingStores) -> None:
        recording = self._recording
        if self._redirect_body is not None:
            if len(self._redirect_body) != self._declared_length:
                self._redirect_body.clear()
            self.complete(stores)
        elif recording and recording.received == self._declared_length:
            # A client that has every declared byte may leave before HTTP/2 marks the end.
            self.complete(stores)
        elif recording and recording.holds_usable_part and reason == CLIENT_LEFT:
            # Players leave a range when they have enough, and later ask only for the rest.
            self.complete(stores, truncated="disconnect")
        else:
            self.fail(reason)

    def fail(self, reason: str) -> None:
        if self.ended:
            return
        recording = self._recording
        self._end(reason)
        if self._ticket:
            return
        if recording:
            recording.fail(reason)
        else:
            self._recorder.record_failure(self.candidate, reason)

    def refuse(self, verdict: Verdict) -> None:
        if not self._ticket or self._ticket.record:
            self._recorder.record_refusal(self.candidate, verdict)
        self._end(verdict)

    def _chunk(self, data: bytes) -> bytes | list[bytes]:
        """To drop a chunk it gives an empty list: empty bytes would end a chunked body as whole."""
        if not data or self._recording is None:
            return data
        if self._redirect_body is not None:
            if len(self._redirect_body) <= REDIRECT_BODY_BYTES:
                self._redirect_body += data
            return data
        try:
            verdict = self._recording.chunk(data)
            if verdict is None:
                return data
            self._end(verdict)
            if self._passes_refused and verdict.stage != Stage.ARCHIVE:
                return data
        except Exception as error:
            self._report(error)
        controls_of(self.flow).cut = True
        return []

    async def _store(self, recording: Recording, truncated: str | None) -> None:
        try:
            self._end(await recording.finish(truncated))
        except ArchiveError as error:
            self._end(str(error))  # The session reports it, once, and stops.
        except Exception as error:
            self._report(error)

    def _report(self, error: Exception) -> None:
        reason = report_fault(self.candidate.url, error)
        with suppress(Exception):  # The fault may lie in the very code that records failures.
            self.fail(reason)

    def _end(self, outcome: Outcome | None) -> None:
        if self._recording:
            self._recording.discard()
        self._recording, self.ended = None, True
        if self._ticket:
            self._ticket.settle(outcome)
        elif outcome is not None:
            self._tickets.publish(self.candidate, outcome)


def report_fault(url: str, error: Exception) -> str:
    """Logs an error in our own code, and gives the reason for the client and the index."""
    reason = f"internal error: {type(error).__name__}: {error}"
    log.error("blocked %s after an %s", url, reason, exc_info=error)
    return reason
