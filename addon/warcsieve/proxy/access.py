"""Who may use the proxy. It is never open to the network by accident."""

import hmac
import socket
from ipaddress import ip_address
from weakref import WeakSet

from mitmproxy import connection, http

from warcsieve.errors import JobFailed, UsageError
from warcsieve.http.addresses import known_addresses
from warcsieve.http.dialer import basic_authorization
from warcsieve.proxy import pages
from warcsieve.proxy.internals import describe

LOOPBACK = "127.0.0.1"


def is_loopback(host: str) -> bool:
    addresses = [ip_address(address.partition("%")[0]) for address in known_addresses(host)]
    return bool(addresses) and all(
        (getattr(address, "ipv4_mapped", None) or address).is_loopback for address in addresses
    )


def require_safe_address(host: str, protected: bool, remedy: str) -> None:
    if not protected and not is_loopback(host):
        where = host or "all interfaces"
        raise UsageError(f"listening on {where} opens the proxy to the network; {remedy}")


def require_free_port(host: str, port: int) -> None:
    """Finds the usual reasons for a failure to listen before the archive is touched."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(
            host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
    except (OSError, UnicodeError):
        raise UsageError(f"cannot listen on {host!r}: not an address of this machine") from None
    try:
        with socket.socket(family, kind) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except OSError as error:
        raise JobFailed(f"cannot listen on {host}:{port}: {describe(error)}") from None


class Login:
    """Basic proxy authentication. A tunnel logs in once, with its CONNECT."""

    def __init__(self, login: str) -> None:
        self._expected = basic_authorization(*login.split(":", 1)).split()[1].encode()
        self._tunnels: WeakSet[connection.Client] = WeakSet()

    def challenge(self, flow: http.HTTPFlow) -> http.Response | None:
        """The 407 that this request has earned, if any."""
        if flow.client_conn in self._tunnels:
            return None
        scheme, _, given = flow.request.headers.get("proxy-authorization", "").partition(" ")
        token = given.strip().encode(errors="replace")
        if scheme.lower() == "basic" and hmac.compare_digest(token, self._expected):
            if flow.request.method == "CONNECT":
                self._tunnels.add(flow.client_conn)
            return None
        response = pages.problem(flow.request, 407, "this proxy needs a user name and password")
        response.headers["Proxy-Authenticate"] = 'Basic realm="warcsieve"'
        return response
