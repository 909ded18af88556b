"""The hooks. They only route each flow, and they fail closed: an error blocks the request."""

from __future__ import annotations

import functools
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mitmproxy import connection, http, tls
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from warcsieve import urls
from warcsieve.capture import TICKET_HEADER
from warcsieve.http.addresses import known_addresses
from warcsieve.http.messages import Request
from warcsieve.http.replies import LIVE_TYPES
from warcsieve.proxy import pages
from warcsieve.proxy.access import LOOPBACK, Login
from warcsieve.proxy.internals import controls_of
from warcsieve.proxy.origins import Origins, go_direct
from warcsieve.proxy.recording import RecordingSide
from warcsieve.proxy.transfer import CLIENT_LEFT, report_fault
from warcsieve.proxy.translation import headers_of, request_of, response_of, url_of

if TYPE_CHECKING:
    from warcsieve.proxy.replaying import ReplayingSide

log = logging.getLogger(__name__)

type FlowHook = Callable[[Sieve, http.HTTPFlow], Awaitable[None] | None]


def _failing_closed(hook: FlowHook) -> FlowHook:
    """mitmproxy itself logs an exception in a hook and lets the request through."""

    @functools.wraps(hook)
    def guarded(sieve: Sieve, flow: http.HTTPFlow) -> Awaitable[None] | None:
        try:
            waiting = hook(sieve, flow)
        except Exception as error:
            sieve.block(flow, error)
            return None
        return guarded_wait(sieve, flow, waiting) if waiting else None

    async def guarded_wait(sieve: Sieve, flow: http.HTTPFlow, waiting: Awaitable[None]) -> None:
        try:
            await waiting
        except Exception as error:
            sieve.block(flow, error)

    return guarded


@dataclass(eq=False, repr=False)
class Sieve:
    """Without a `recording` side it reaches no origin.

    A request for which `ignored` is true is refused unsent and unrecorded. Traffic for a
    loopback port for which `is_dashboard` is true passes unjudged and unrecorded.
    """

    origins: Origins
    recording: RecordingSide | None = None
    replaying: ReplayingSide | None = None
    login: Login | None = None
    ignored: Callable[[Request], bool] | None = None
    is_dashboard: Callable[[int], bool] = lambda port: False
    _hinted_at_ca: bool = False

    @_failing_closed
    def http_connect(self, flow: http.HTTPFlow) -> None:
        self._ask_for_login(flow)

    @_failing_closed
    def request(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        return None if controls_of(flow).large_upload else self._route(flow)

    @_failing_closed
    def large_upload(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        return self._route(flow)

    @_failing_closed
    def responseheaders(self, flow: http.HTTPFlow) -> None:
        controls, response = controls_of(flow), flow.response
        if not controls.from_origin or response is None:
            return
        response.stream = True
        controls.patient = response_of(response).media_type in LIVE_TYPES
        if self.recording:
            self.recording.headers(flow, response)

    @_failing_closed
    def response(self, flow: http.HTTPFlow) -> None:
        if self.recording:
            self.recording.complete(flow)

    @_failing_closed
    def error(self, flow: http.HTTPFlow) -> None:
        if self.recording:
            reason = CLIENT_LEFT if controls_of(flow).client_left else str(flow.error)
            self.recording.break_off(flow, self.origins.refusal_of(flow) or reason)

    def client_disconnected(self, client: connection.Client) -> None:
        if self.recording:
            self.recording.client_left(client, CLIENT_LEFT)

    def server_connect(self, data: ServerConnectionHookData) -> None:
        """No connection is opened unless this has said how."""
        assert data.server.address
        if self._is_own(*data.server.address[:2]):
            self.origins.connecting(data, guarded=False)
        elif self.recording:
            self.origins.connecting(data)
        else:
            data.server.error = "a replay never contacts an origin"

    def tls_failed_client(self, data: tls.TlsData) -> None:
        our_browser = self.ignored is not None
        if "does not trust" in (data.conn.error or "") and not (our_browser or self._hinted_at_ca):
            self._hinted_at_ca = True
            log.warning("a client does not trust the proxy's CA, so its HTTPS requests fail")

    def block(self, flow: http.HTTPFlow, error: Exception) -> None:
        reason = report_fault(flow.request.url, error)
        answer, controls = pages.problem(flow.request, 500, reason), controls_of(flow)
        if controls.from_origin and flow.response:
            flow.response.stream = False
            controls.replacement = answer
        else:
            flow.response, controls.body = answer, None
        if self.recording:
            with suppress(Exception):  # The fault may lie in the very code that records failures.
                self.recording.break_off(flow, reason)

    def _route(self, flow: http.HTTPFlow) -> Awaitable[None] | None:
        request = flow.request
        self._ask_for_login(flow)
        if flow.response or flow.error:
            return None
        if self._is_own(request.host, request.port):
            go_direct(flow)
            return None
        if _is_at(request.host, request.port, flow.client_conn.sockname):
            flow.response = pages.problem(request, 400, "this is a proxy: set it in your browser")
            return None
        try:
            url = url_of(flow)
        except urls.BadUrl as error:
            flow.response = pages.problem(request, 400, str(error))
            return None
        has_ticket = headers_of(request).get(TICKET_HEADER) is not None
        code = request.headers.pop(TICKET_HEADER) if has_ticket else None
        if not code and self.ignored and self.ignored(request_of(flow, url)):
            flow.response = pages.problem(request, 403, "the browser's own traffic is not sent")
        elif self.replaying:
            self.replaying.request(flow, url)
        if flow.response or not self.recording:
            return None
        return self.recording.request(flow, url, code, self.origins.prepare(flow))

    def _ask_for_login(self, flow: http.HTTPFlow) -> None:
        if self.login and (challenge := self.login.challenge(flow)):
            flow.response = challenge

    def _is_own(self, host: str, port: int) -> bool:
        return LOOPBACK in known_addresses(host) and self.is_dashboard(port)


def _is_at(host: str, port: int, address: connection.Address) -> bool:
    return port == address[1] and address[0] in known_addresses(host)
