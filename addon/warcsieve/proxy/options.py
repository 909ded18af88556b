"""mitmproxy's options: those that a job calls for, and those that it cannot live with."""

from pathlib import Path

from mitmproxy import ctx
from mitmproxy.proxy.mode_specs import ProxyMode, ReverseMode

from warcsieve.errors import UsageError
from warcsieve.policy.job import Job

REQUIRED_OPTIONS: dict[str, object] = {
    # An origin must not be contacted before its URL is judged.
    "connection_strategy": "lazy",
    # A tunnel that carries something other than HTTP would pass unjudged.
    "rawtcp": False,
    # WebSockets are relayed as bytes.
    "websocket": False,
    # Nothing bounds the buffers of QUIC.
    "http3": False,
}

_UNJUDGED = (
    "that traffic would pass the rules unjudged; "
    "to let a host through unrecorded, use a scan rule and --set refused=pass"
)
_OWN_TLS = "warcsieve has its own TLS policy toward origins; see trust_ca and insecure"
_NOT_LIVE = "warcsieve records only what a client asks for now"
_UNFIT = {
    "--ignore-hosts": _UNJUDGED,
    "--allow-hosts": _UNJUDGED,
    "--tcp-hosts": _UNJUDGED,
    "udp_hosts": _UNJUDGED,
    "--modify-body": "bodies stream into the archive as the origin sent them",
    "--client-replay": _NOT_LIVE,
    "--rfile": _NOT_LIVE,
    "ciphers_server": _OWN_TLS,
    "tls_version_server_min": _OWN_TLS,
    "tls_version_server_max": _OWN_TLS,
    "tls_ecdh_curve_server": _OWN_TLS,
    "ssl_verify_upstream_trusted_confdir": _OWN_TLS,
    "add_upstream_certs_to_client_chain": "an origin is contacted only after the client has asked",
}
# Each keeps a crawl's request from the URL that it was meant for.
_UNFIT_FOR_CRAWLS = ("--map-remote", "--map-local", "--server-replay")
HTTP_PROXY_MODES = ("regular", "upstream")


def refuse_unfit_options(job: Job, *, crawling: bool, own_login: bool) -> None:
    """Raises UsageError for an option of mitmdump's that would not do what it says."""
    unfit = dict(_UNFIT)
    if crawling:
        unfit |= dict.fromkeys(_UNFIT_FOR_CRAWLS, "a crawl must get each URL from its own origin")
    for spelling, reason in unfit.items():
        name = spelling.removeprefix("--").replace("-", "_")
        if name in ctx.options and ctx.options.has_changed(name):
            raise UsageError(f"{spelling} does not work with warcsieve: {reason}")
    if ctx.options.client_certs and Path(ctx.options.client_certs).expanduser().is_dir():
        raise UsageError("client_certs must be one file with warcsieve, and not a folder")
    if job.network.upstream_proxy and ctx.options.has_changed("mode"):
        raise UsageError("upstream_proxy and mitmdump's --mode exclude each other")
    if not ctx.options.server:
        raise UsageError("warcsieve needs mitmdump to listen; leave out server=false")
    for mode in map(ProxyMode.parse, ctx.options.mode):
        if problem := _problem_with(mode, crawling, own_login):
            raise UsageError(f"--mode {mode.full_spec} does not work with warcsieve: {problem}")


def _problem_with(mode: ProxyMode, crawling: bool, own_login: bool) -> str | None:
    if mode.type_name in HTTP_PROXY_MODES:
        return None
    reverses_http = isinstance(mode, ReverseMode) and mode.scheme in ("http", "https")
    if not reverses_http and mode.type_name != "socks5":
        return "it records HTTP in the modes regular, upstream, socks5 and reverse:http(s)"
    if crawling:
        return "a crawl needs the mode regular or upstream; leave out the seeds to record"
    if own_login:
        return "clients cannot send proxy_auth in that mode; use mitmdump's --proxyauth"
    return None
