"""How the proxy reaches origins: through which proxy, at which addresses, with what patience."""

from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from mitmproxy import connection, ctx, http
from mitmproxy.proxy.server_hooks import ServerConnectionHookData

from warcsieve.http.addresses import AddressGuard, AddressRefused, known_addresses
from warcsieve.policy import Verdict
from warcsieve.policy.job import Job
from warcsieve.proxy.access import basic
from warcsieve.proxy.internals import describe, wire_of


def upstream_mode(job: Job) -> str | None:
    """mitmproxy's name for the job's upstream proxy, without its login."""
    if not job.upstream_proxy:
        return None
    parts = urlsplit(job.upstream_proxy)
    return f"upstream:{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


class Origins:
    """`guard` keeps a crawl out of private addresses. A person's browsing has none."""

    def __init__(self, job: Job, guard: AddressGuard | None) -> None:
        self._timeout = job.timeout or None
        self._guard = guard
        self._refusals: WeakKeyDictionary[connection.Client, dict[str, Verdict]]
        self._refusals = WeakKeyDictionary()
        self._upstream_login = None
        upstream = urlsplit(job.upstream_proxy or "")
        if upstream.username:
            login = f"{unquote(upstream.username)}:{unquote(upstream.password or '')}"
            self._upstream_login = basic(login)

    def prepare(self, flow: http.HTTPFlow) -> Verdict | None:
        """Readies a request for its way out, or gives the guard's refusal."""
        request = flow.request
        if not flow.server_conn.via:
            request.headers.pop("proxy-authorization", None)
            return None
        if not getattr(ctx.options, "upstream_auth", None):
            request.headers.pop("proxy-authorization", None)
            if request.authority and request.scheme == "http" and not request.is_http2:
                self.log_in_upstream(request)
        try:
            if self._guard:
                self._guard.check_name(request.host)
        except AddressRefused as refused:
            return refused.verdict
        return None

    def log_in_upstream(self, request: http.Request) -> None:
        if self._upstream_login:
            request.headers["Proxy-Authorization"] = self._upstream_login

    async def connecting(self, data: ServerConnectionHookData) -> None:
        server, wire = data.server, wire_of(data.server)
        assert server.address
        host = server.address[0]
        wire.timeout = self._timeout
        wire.addresses = known_addresses(host)
        to_upstream_proxy = data.client.proxy_mode.type_name == "upstream"
        if not self._guard or to_upstream_proxy or server.error:
            return
        try:
            wire.addresses = await self._guard.resolve(host)
        except AddressRefused as refused:
            self._refusals.setdefault(data.client, {})[host] = refused.verdict
            server.error = refused.verdict.reason
        except OSError as error:
            server.error = f"cannot connect: {describe(error)}"

    def refusal_of(self, flow: http.HTTPFlow) -> Verdict | None:
        """The guard's verdict, if that is why this flow could not connect."""
        return self._refusals.get(flow.client_conn, {}).get(flow.request.host)


def go_direct(flow: http.HTTPFlow) -> None:
    """Bypasses the upstream proxy, for which this machine's loopback is another."""
    flow.request.headers.pop("proxy-authorization", None)
    if flow.server_conn.via:
        flow.server_conn = connection.Server(address=(flow.request.host, flow.request.port))
        flow.request.authority = ""
