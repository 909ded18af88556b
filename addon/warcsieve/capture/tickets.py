"""The hand-over between a crawler and the proxy that it fetches through, on one event loop.

The fetcher issues a ticket for an admitted URL and sends its code in `TICKET_HEADER`. The proxy
strips the header, records the flow under the ticket's candidate, and settles the ticket.
"""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.capture.recorder import Observer, Outcome
    from warcsieve.http.messages import Response
    from warcsieve.policy import Candidate

TICKET_HEADER = "X-Warcsieve-Ticket"


@dataclass(slots=True)
class Ticket:
    """One request. The proxy records its refusal or capture; a failure is the fetcher's to record.

    With `record` off, or a head that is `unwanted`, the reply just passes, with no outcome.
    `response` is the head as the origin sent it. To give up, close the connection.
    """

    code: str
    candidate: Candidate
    record: bool
    unwanted: Callable[[Response], bool]
    outcome: asyncio.Future[Outcome | None]
    claimed: bool = False
    response: Response | None = None

    def settle(self, outcome: Outcome | None) -> None:
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class Tickets:
    def __init__(self) -> None:
        self._open: dict[str, Ticket] = {}
        self._observers: list[Observer] = []

    @contextmanager
    def issue(
        self,
        candidate: Candidate,
        *,
        record: bool = True,
        unwanted: Callable[[Response], bool] = lambda _: False,
    ) -> Iterator[Ticket]:
        outcome = asyncio.get_running_loop().create_future()
        ticket = Ticket(secrets.token_hex(16), candidate, record, unwanted, outcome)
        self._open[ticket.code] = ticket
        try:
            yield ticket
        finally:
            del self._open[ticket.code]

    def claim(self, code: str, url: str) -> Ticket | None:
        """A browser repeats its headers after a redirect, so the URL must match too."""
        ticket = self._open.get(code)
        if ticket is None or ticket.candidate.url != url:
            return None
        ticket.claimed = True
        return ticket

    @contextmanager
    def subscribe(self, observer: Observer) -> Iterator[None]:
        """Has `observer` told how each flow without a ticket ends."""
        self._observers.append(observer)
        try:
            yield
        finally:
            self._observers.remove(observer)

    def publish(self, candidate: Candidate, outcome: Outcome) -> None:
        for observer in self._observers:
            observer(candidate, outcome)
