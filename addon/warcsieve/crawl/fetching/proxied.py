"""The fetcher that goes through the recording proxy, so that other addons see its flows."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from warcsieve.capture import TICKET_HEADER, Ticket
from warcsieve.crawl.fetching.fetcher import Download, FetchResult
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.client import Client
from warcsieve.http.dialer import Dialer, HttpProxy
from warcsieve.http.errors import FetchError
from warcsieve.http.tls import TlsPolicy
from warcsieve.policy import Candidate, Verdict

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.capture import Tickets
    from warcsieve.http.messages import Reply, Request
    from warcsieve.policy.job import Job


class ProxiedFetcher:
    """The proxy checks addresses and certificates, and records. The ticket tells what it did."""

    def __init__(self, job: Job, proxy: HttpProxy, ca_file: Path, tickets: Tickets) -> None:
        tls = TlsPolicy(instead_of_system=ca_file)
        self._client = Client(Dialer(None, tls, job.network.timeout), proxy)
        self._tickets = tickets

    async def fetch(self, download: Download) -> FetchResult:
        with self._tickets.issue(download.candidate, unwanted=download.unwanted) as ticket:
            try:
                async with self._client.open(_with_ticket(download.request, ticket)) as reply:
                    if not ticket.claimed:
                        reason = f"the proxy answered HTTP {reply.response.status} by itself"
                        raise FetchError(reason, transient=False)
                    if ticket.response and download.unwanted(ticket.response):
                        return FetchResult(ticket.response)
                    async for piece in reply.body():
                        await download.meter.count(len(piece))
            except FetchError:
                if not ticket.outcome.done():
                    raise
            result = await ticket.outcome
        if isinstance(result, Verdict):
            return FetchResult(ticket.response, refusal=result)
        if isinstance(result, str) or result is None:
            raise _failure(result or "the proxy recorded nothing")
        return FetchResult(ticket.response, capture=result)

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
    return FetchError(reason, transient="certificate" not in reason.lower())
