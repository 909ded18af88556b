"""How the proxy reaches origins: through the crawler's own dialer, and by which route."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from weakref import WeakKeyDictionary

from mitmproxy import connection, ctx, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from warcsieve.http.addresses import AddressGuard, AddressRefused
from warcsieve.http.connection import Connection
from warcsieve.http.dialer import Dialer, HttpProxy, Route, basic_authorization
from warcsieve.http.errors import FetchError
from warcsieve.http.tls import TlsPolicy
from warcsieve.policy import Stage, Verdict
from warcsieve.policy.job import Job
from warcsieve.proxy.internals import wire_of
from warcsieve.proxy.transfer import report_fault
from warcsieve.proxy.translation import headers_of


def upstream_mode(job: Job) -> str | None:
    """mitmproxy's name for the job's upstream proxy, without its login."""
    if not job.network.upstream_proxy:
        return None
    proxy = HttpProxy.parse(job.network.upstream_proxy)
    host = f"[{proxy.host}]" if ":" in proxy.host else proxy.host
    return f"upstream:{'https' if proxy.secure else 'http'}://{host}:{proxy.port}"


def tls_policy(job: Job) -> TlsPolicy:
    """The job's, and what mitmdump's own options add to it."""
    options = ctx.options
    authorities, own = options.ssl_verify_upstream_trusted_ca, options.client_certs
    return TlsPolicy(
        job.network.insecure or options.ssl_insecure,
        job.network.trust_ca,
        Path(authorities).expanduser() if authorities else None,
        Path(own).expanduser() if own else None,
    )


class Origins:
    """`guard` keeps a crawl out of private addresses. A person's browsing has none."""

    def __init__(self, job: Job, guard: AddressGuard | None) -> None:
        self._job = job
        self._guard = guard
        self._dialers: dict[bool, Dialer] = {}
        self._refusals: WeakKeyDictionary[connection.Client, dict[str, Verdict]]
        self._refusals = WeakKeyDictionary()
        upstream = job.network.upstream_proxy
        self._upstream_login = HttpProxy.parse(upstream).authorization if upstream else None

    def prepare(self, flow: http.HTTPFlow) -> Verdict | None:
        """Readies a request for its way out, or gives the guard's refusal."""
        request = flow.request
        if not flow.server_conn.via:
            if "proxy-authorization" in headers_of(request).by_name:
                del request.headers["proxy-authorization"]
            return None
        in_clear = request.authority and request.scheme == "http" and not request.is_http2
        login = self._login() if in_clear else None
        request.headers.set_all("Proxy-Authorization", [login] if login else [])
        try:
            if self._guard:
                self._guard.check_name(request.host)
        except AddressRefused as refused:
            return _verdict_of(refused)
        return None

    def connecting(self, data: ServerConnectionHookData, *, guarded: bool = True) -> None:
        wire = wire_of(data.server)
        wire.timeout = (guarded and self._job.network.timeout) or None
        wire.dial = partial(self._dial, data, guarded)

    def refusal_of(self, flow: http.HTTPFlow) -> Verdict | None:
        """The guard's verdict, if that is why this flow could not connect."""
        return self._refusals.get(flow.client_conn, {}).get(flow.request.host)

    async def _dial(self, data: ServerConnectionHookData, guarded: bool) -> Connection:
        assert data.server.address
        host = data.server.address[0]
        try:
            if guarded not in self._dialers:
                guard = self._guard if guarded else None
                self._dialers[guarded] = Dialer(
                    guard, tls_policy(self._job), self._job.network.timeout
                )
            return await self._dialers[guarded].dial(self._route(data))
        except AddressRefused as refused:
            self._refusals.setdefault(data.client, {})[host] = _verdict_of(refused)
            raise FetchError(str(refused)) from None
        except FetchError:
            raise
        except Exception as error:
            raise FetchError(report_fault(host, error)) from None

    def _route(self, data: ServerConnectionHookData) -> Route:
        server = data.server
        assert server.address
        route = Route(
            # mitmproxy gives most international names decoded.
            server.address[0].encode("idna").decode(),
            server.address[1],
            server.tls,
            http2=data.client.alpn == b"h2",
            server_name=server.sni,
            source=server.sockname and (server.sockname[0], server.sockname[1]),
        )
        if not server.via:
            return route
        scheme, (host, port) = server.via
        proxy = HttpProxy(host, port, scheme == "https", self._login())
        return replace(route, proxy=proxy, tunnel=wire_of(server).in_tunnel)

    def _login(self) -> str | None:
        if login := getattr(ctx.options, "upstream_auth", None):
            return basic_authorization(*login.split(":", 1))
        return self._upstream_login


def go_direct(flow: http.HTTPFlow) -> None:
    """Bypasses the upstream proxy, for which this machine's loopback is another."""
    flow.request.headers.pop("proxy-authorization", None)
    if flow.server_conn.via:
        flow.server_conn = connection.Server(address=(flow.request.host, flow.request.port))
        flow.request.authority = ""


def _verdict_of(refused: AddressRefused) -> Verdict:
    return Verdict(False, Stage.ADDRESS, reason=str(refused))
