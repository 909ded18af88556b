"""The fetcher that goes through the recording proxy, so that other addons see its flows."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from warcsieve.capture import TICKET_HEADER, Ticket
from warcsieve.crawl.fetching.direct import record_joined
from warcsieve.crawl.fetching.fetcher import Download, FetchResult
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.client import Client
from warcsieve.http.dialer import Dialer, HttpProxy
from warcsieve.http.errors import FetchError
from warcsieve.http.tls import TlsPolicy
from warcsieve.policy import Candidate, Verdict

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.capture import Recorder, Tickets
    from warcsieve.http.messages import Reply, Request, Response
    from warcsieve.http.replies import OpenReply
    from warcsieve.policy.job import Job


# The proxy hands on only the words of the faults that another attempt would not mend.
_LASTING_FAULT = re.compile(
    "certificate|TLS failed|not (?:an )?HTTP|two different|too long|null byte|chunk framing", re.I
)


class ProxiedFetcher:
    """The proxy checks addresses and certificates, and records. The ticket tells what it did."""

    def __init__(
        self, job: Job, proxy: HttpProxy, ca_file: Path, tickets: Tickets, recorder: Recorder
    ) -> None:
        tls = TlsPolicy(instead_of_system=ca_file)
        self._client = Client(Dialer(None, tls, job.network.timeout), proxy)
        self._tickets = tickets
        self._recorder = recorder

    async def fetch(self, download: Download) -> FetchResult:
        part = download.part
        request = part.asking_for_rest(download.request)

        def passes_unrecorded(response: Response) -> bool:
            return part.is_answered_in_part(response) or download.unwanted(response)

        with self._tickets.issue(download.candidate, unwanted=passes_unrecorded) as ticket:
            try:
                async with self._client.open(_with_ticket(request, ticket)) as reply:
                    if not ticket.claimed:
                        reason = f"the proxy answered HTTP {reply.response.status} by itself"
                        raise FetchError(reason, transient=False)
                    if ticket.response and part.is_answered_in_part(ticket.response):
                        return await self._join(download, ticket.response, reply)
                    if ticket.response and download.unwanted(ticket.response):
                        return FetchResult(ticket.response)
                    # Or else the body is the proxy's own page, on a fault or a refusal.
                    from_origin = (
                        ticket.response and ticket.response.status == reply.response.status
                    )
                    if ticket.response and from_origin:
                        part.start(ticket.response)
                    async for piece in reply.body():
                        if from_origin:
                            part.add(piece)
                        await download.meter.count(len(piece))
            except FetchError:
                if not ticket.outcome.done() or ticket.outcome.result() is None:
                    raise
            result = await ticket.outcome
        if isinstance(result, Verdict):
            return FetchResult(ticket.response, refusal=result)
        if isinstance(result, str) or result is None:
            raise _failure(result or "the proxy recorded nothing")
        return FetchResult(ticket.response, capture=result)

    async def _join(self, download: Download, response: Response, reply: OpenReply) -> FetchResult:
        recording = self._recorder.begin(
            download.candidate, download.request, admitted_by=download.admitted_by
        )
        try:
            return await record_joined(download, recording, response, reply.body())
        finally:
            recording.discard()

    async def look_up(self, request: Request, limit: int) -> Reply:
        with self._tickets.issue(Candidate(request.url), record=False) as ticket:
            try:
                reply = await self._client.read(_with_ticket(request, ticket), limit)
            except FetchError:
                _raise_what_the_proxy_met(ticket)
                raise
            _raise_what_the_proxy_met(ticket)
            return reply

    def close(self) -> None:
        self._client.close()


def _with_ticket(request: Request, ticket: Ticket) -> Request:
    return replace(request, headers=request.headers.replacing(TICKET_HEADER, ticket.code))


def _raise_what_the_proxy_met(ticket: Ticket) -> None:
    """Its client sees only an error page, or a broken transfer."""
    result = ticket.outcome.result() if ticket.outcome.done() else None
    if isinstance(result, Verdict):
        raise AddressRefused(result.reason)
    if isinstance(result, str):
        raise _failure(result)


def _failure(reason: str) -> FetchError:
    return FetchError(reason, transient=not _LASTING_FAULT.search(reason))
