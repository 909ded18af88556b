"""The recording side of the proxy: which flows go out, and what becomes of each."""

from collections.abc import Awaitable

from mitmproxy import connection, http

from warcsieve.archive import Capture
from warcsieve.capture import Recorder, Ticket, Tickets
from warcsieve.policy import Candidate, RobotsNeeded, Stage, Verdict
from warcsieve.proxy import pages
from warcsieve.proxy.admission import Admission, RobotsFetcher
from warcsieve.proxy.pending import PendingStores
from warcsieve.proxy.transfer import CLIENT_LEFT, Transfer
from warcsieve.proxy.translation import headers_of

_VALIDATORS = ("if-none-match", "if-modified-since")
# These codings need a dictionary from the browser's cache, without which a body is unreadable.
_DICTIONARY_CODINGS = ("dcb", "dcz", "sdch")


class RecordingSide:
    def __init__(
        self,
        recorder: Recorder,
        *,
        crawling: bool,
        passes_refused: bool,
        robots: RobotsFetcher | None = None,
    ) -> None:
        self.tickets = Tickets()
        self._recorder = recorder
        self._passes_refused = passes_refused and not crawling
        self._admission = Admission(recorder, crawling, robots)
        self._stores = PendingStores(recorder.writer)
        self._transfers: dict[connection.Client, dict[str, Transfer]] = {}
        self._stopped = False

    def request(
        self, flow: http.HTTPFlow, url: str, code: str | None, barred: Verdict | None
    ) -> Awaitable[None] | None:
        """Lets the flow go out or answers it. It is held while anything returned is awaited.

        `code` is a ticket's, if the request had one, and `barred` a refusal of its address.
        """
        _make_recordable(flow.request)
        ticket = self.tickets.claim(code, url) if code else None
        if barred:
            candidate = ticket.candidate if ticket else self._admission.candidate(flow.request, url)
            Transfer(flow, candidate, self._recorder, self.tickets, ticket=ticket).refuse(barred)
            flow.response = pages.refusal(flow.request, url, barred)
            return None
        if self._must_wait(flow, url):
            return self._after_stores(flow, url, ticket)
        return self._admit(flow, url, ticket)

    def headers(self, flow: http.HTTPFlow, response: http.Response) -> None:
        if transfer := self._transfers.get(flow.client_conn, {}).get(flow.id):
            transfer.headers(response)

    def complete(self, flow: http.HTTPFlow) -> None:
        if transfer := self._take(flow):
            transfer.complete(self._stores)

    def break_off(self, flow: http.HTTPFlow, cause: str | Verdict) -> None:
        if not (transfer := self._take(flow)):
            return
        if isinstance(cause, Verdict):
            transfer.refuse(cause)
        else:
            transfer.break_off(cause, self._stores)

    def client_left(self, client: connection.Client, reason: str) -> None:
        for transfer in self._transfers.pop(client, {}).values():
            transfer.break_off(reason, self._stores)

    def stop(self) -> None:
        """Gives up what is still coming in. Close the clients' connections with no wait between."""
        self._stopped = True
        for client in list(self._transfers):
            self.client_left(client, "the proxy stopped")

    async def stored(self) -> None:
        await self._stores.all_finished()

    def _must_wait(self, flow: http.HTTPFlow, url: str) -> bool:
        """A client can revalidate what it just got before the archive has it."""
        stores = self._stores
        return stores.behind or (stores.holds(url) and _is_revalidation(flow.request))

    async def _after_stores(self, flow: http.HTTPFlow, url: str, ticket: Ticket | None) -> None:
        while self._must_wait(flow, url):
            await self._stores.next_finished()
        if waiting := self._admit(flow, url, ticket):
            await waiting

    def _admit(
        self, flow: http.HTTPFlow, url: str, ticket: Ticket | None
    ) -> Awaitable[None] | None:
        failure = self._recorder.writer.failure
        if failure or self._stopped:
            reason = str(failure or "the proxy stopped")
            flow.response = pages.problem(flow.request, 503, reason)
            if ticket:
                ticket.settle(reason)
        elif ticket:
            self._add(Transfer(flow, ticket.candidate, self._recorder, self.tickets, ticket=ticket))
        else:
            candidate = self._admission.candidate(flow.request, url)
            try:
                self._apply(flow, candidate, self._admission.admit(candidate))
            except RobotsNeeded as needed:
                return self._after_robots(flow, candidate, needed.origin)
        return None

    async def _after_robots(self, flow: http.HTTPFlow, candidate: Candidate, origin: str) -> None:
        self._apply(flow, candidate, await self._admission.admit_with_robots(candidate, origin))

    def _apply(self, flow: http.HTTPFlow, candidate: Candidate, verdict: Verdict) -> None:
        request = flow.request
        if not verdict.accepted:
            self.tickets.publish(candidate, verdict)
            # What an earlier run holds is not stored again, but the page still needs it.
            if not self._passes_refused and verdict.stage != Stage.RECRAWL:
                flow.response = pages.refusal(request, candidate.url, verdict)
            return
        if _is_revalidation(request):
            held = self._recorder.writer.latest(candidate.url)
            if not _validates(request, held):
                _strip_validators(request)
        transfer = Transfer(
            flow,
            candidate,
            self._recorder,
            self.tickets,
            admitted_by=verdict,
            passes_refused=self._passes_refused,
        )
        self._add(transfer)

    def _add(self, transfer: Transfer) -> None:
        flow = transfer.flow
        if flow.client_conn.timestamp_end is None:
            live = self._transfers.setdefault(flow.client_conn, {})
            # No hook follows a refusal that cuts a transfer off, so those are cleared here.
            for ended in [key for key, other in live.items() if other.ended]:
                del live[ended]
            live[flow.id] = transfer
        else:
            transfer.fail(CLIENT_LEFT)

    def _take(self, flow: http.HTTPFlow) -> Transfer | None:
        return self._transfers.get(flow.client_conn, {}).pop(flow.id, None)


def _make_recordable(request: http.Request) -> None:
    """Drops what would bring an answer that the archive cannot keep."""
    headers, names = request.headers, headers_of(request).by_name
    if "proxy-connection" in names:
        del headers["proxy-connection"]
    if "upgrade" in names and headers["upgrade"].lower() != "websocket":
        # After any other upgrade, requests would pass unjudged and unrecorded.
        for name in ("upgrade", "http2-settings", "connection"):
            headers.pop(name, None)
    if "available-dictionary" in names:
        del headers["available-dictionary"]
        offers = [offer.strip() for offer in headers.get("accept-encoding", "").split(",")]
        readable = [offer for offer in offers if not offer.startswith(_DICTIONARY_CODINGS)]
        headers["accept-encoding"] = ", ".join(readable)


def _is_revalidation(request: http.Request) -> bool:
    """On other methods these headers guard a write, and must stay."""
    has_validator = not headers_of(request).by_name.keys().isdisjoint(_VALIDATORS)
    return has_validator and request.method in ("GET", "HEAD")


def _validates(request: http.Request, held: Capture | None) -> bool:
    """Whether a 304 to this request could only mean that `held`, a whole copy, is current."""
    if held is None or held.status != 200 or held.truncated or request.method != "GET":
        return False
    tags, since = (request.headers.get(name) for name in _VALIDATORS)
    return (tags is None or tags.strip() == (held.etag or "").strip() != "") and (
        since is None or since.strip() == (held.last_modified or "").strip() != ""
    )


def _strip_validators(request: http.Request) -> None:
    for name in _VALIDATORS:
        request.headers.pop(name, None)
