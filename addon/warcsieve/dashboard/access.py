"""Who may use the dashboard: only its own page, opened from the address that was printed.

The token travels in the address's fragment and then in a header. It is never a cookie, because
every port of 127.0.0.1 shares those, and a browser adds them to other sites' requests.
"""

import secrets
import sys

from aiohttp import web
from aiohttp.typedefs import Handler

from warcsieve.dashboard.reading.origin import ArchivedResponse, dashboard_sources
from warcsieve.jobs.own_ports import HOST

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; "
    "frame-src {}; img-src 'self' blob: {}; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Access:
    def __init__(self, port: int) -> None:
        self.authority = f"{HOST}:{port}"
        self.token = secrets.token_urlsafe(24)
        self._ticket: str | None = None
        self._is_announced = False
        self._hosts = {self.authority, f"localhost:{port}"}
        if port == 80:
            self._hosts |= {HOST, "localhost"}

    @property
    def url(self) -> str:
        return f"http://{self.authority}/#token={self.token}"

    def announce(self) -> None:
        """Once. It is no log line, which --quiet would hide: there is no other way in."""
        if not self._is_announced:
            self._is_announced = True
            print(f"Dashboard: {self.url}", file=sys.stderr, flush=True)

    def single_use_url(self) -> str:
        """For a browser's command line, which other users of the machine can read."""
        self._ticket = secrets.token_urlsafe(24)
        return f"http://{self.authority}/#token={self._ticket}"

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        headers = request.headers
        # A name that another site points at 127.0.0.1 would make that site our origin.
        if (host := headers.get("Host")) not in self._hosts:
            return refusal(403, f"the dashboard answers only as {self.authority}")
        is_visit = request.path == "/" and headers.get("Sec-Fetch-Dest") == "document"
        is_foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
        if headers.get("Origin", f"http://{host}") != f"http://{host}" or (
            is_foreign and not is_visit
        ):
            return refusal(403, "the dashboard answers only its own page")
        if request.path.startswith("/api/") and not self._admits(request):
            return refusal(401, "open the address that warcsieve printed, with its token")
        return await handler(request)

    def _admits(self, request: web.Request) -> bool:
        given = request.headers.get("Authorization", "")
        if self._ticket and request.path == "/api/login" and _bears(given, self._ticket):
            self._ticket = None
            return True
        return _bears(given, self.token)

    async def add_safety_headers(self, _request: web.Request, response: web.StreamResponse) -> None:
        if not isinstance(response, ArchivedResponse):
            policy = _POLICY.format(*dashboard_sources(self.authority))
            response.headers.update(_HEADERS | {"Content-Security-Policy": policy})


def refusal(status: int, reason: str) -> web.Response:
    return web.json_response({"error": reason}, status=status)


def _bears(header: str, secret: str) -> bool:
    return secrets.compare_digest(header.encode(errors="replace"), f"Bearer {secret}".encode())
