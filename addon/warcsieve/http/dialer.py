"""The one way to an origin: straight to a checked address or through a proxy, with TLS or not."""

from __future__ import annotations

import asyncio
import base64
import os
import socket
import ssl
import time
from collections import deque
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import cast
from urllib.parse import unquote, urlsplit

from warcsieve import urls
from warcsieve.http.addresses import AddressGuard, AddressRefused, known_addresses, system_resolver
from warcsieve.http.connection import Connection
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Headers, Reply
from warcsieve.http.replies import OpenReply, read_head, request_head
from warcsieve.http.tls import IncompleteChain, TlsPolicy, certificates_in, issuer_urls
from warcsieve.limits import KIB

_REMEMBERED_SECONDS = 60
_HOSTS_KEPT = 4096
_NEXT_ADDRESS_SECONDS = 3
# Bounds on completing one chain.
_ISSUER_URLS = 5
_ISSUER_REDIRECTS = 3
_ISSUER_BYTES = 64 * KIB
_ISSUER_SECONDS = 15
_ISSUERS_KEPT = 128


def basic_authorization(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


@dataclass(frozen=True, slots=True)
class HttpProxy:
    host: str
    port: int
    secure: bool = False
    authorization: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: str) -> HttpProxy:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        secure = parts.scheme == "https"
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        authorization = basic_authorization(user, password) if user or password else None
        return cls(
            parts.hostname or "", parts.port or (443 if secure else 80), secure, authorization
        )

    def sign(self, headers: Headers) -> Headers:
        if self.authorization:
            return headers.replacing("Proxy-Authorization", self.authorization)
        return headers


@dataclass(frozen=True, slots=True)
class Route:
    """Where a connection is to lead, and how. `host` is in ASCII, and without brackets."""

    host: str
    port: int
    secure: bool = False
    proxy: HttpProxy | None = None
    # A proxy is asked for a tunnel even though the connection is not secure.
    tunnel: bool = False
    http2: bool = False
    # The name to ask a certificate for, if not the host's.
    server_name: str | None = None
    source: tuple[str, int] | None = None

    @classmethod
    def to(cls, url: str, proxy: HttpProxy | None) -> Route:
        host, secure = urls.hostname(url), url.startswith("https:")
        port = int(urls.authority(url)[len(host) + 1 :] or (443 if secure else 80))
        return cls(host.strip("[]"), port, secure, proxy)


def head_for(method: str, url: str, headers: Headers, proxy: HttpProxy | None) -> bytes:
    """The head of a request on a connection along `Route.to(url, proxy)`."""
    if proxy and url.startswith("http:"):
        return request_head(method, url, proxy.sign(headers))
    return request_head(method, url[len(urls.origin(url)) :], headers)


class _MissingIssuer(FetchError):
    def __init__(self, reason: str, chain: list[bytes], peer: str, ip: str | None) -> None:
        super().__init__(reason, transient=False)
        self.chain, self.peer, self.ip = chain, peer, ip


class Dialer:
    """Without a `guard`, any address may be dialled."""

    def __init__(self, guard: AddressGuard | None, tls: TlsPolicy, timeout: float) -> None:
        self.timeout = timeout
        self._guard = guard
        self._tls = tls
        self._looked_up: dict[tuple[str, bool], tuple[float, list[str]]] = {}
        # The names whose chains need a fetched intermediate.
        self._incomplete: set[str] = set()
        self._issuers: dict[str, tuple[float, asyncio.Task[list[bytes]]]] = {}

    async def dial(self, route: Route) -> Connection:
        """A connection that is ready for a request. Raises FetchError or AddressRefused."""
        if route.proxy and self._guard:
            self._guard.check_name(route.host)
        try:
            return await self._attempt(route)
        except _MissingIssuer as missing:
            if not await self._complete(missing, route):
                self._incomplete.discard(missing.peer)
                raise
            if len(self._incomplete) >= _HOSTS_KEPT:
                self._incomplete.clear()
            self._incomplete.add(missing.peer)
        return await self._attempt(route)

    async def _attempt(self, route: Route) -> Connection:
        connection, proxy = None, route.proxy
        if route.secure:
            self._tls.prepare(route.http2)
        try:
            async with asyncio.timeout(self.timeout or None):
                connection = await self._connect(route)
                if proxy and proxy.secure:
                    await self._secure(connection, proxy.host, http2=False)
                if proxy and (route.secure or route.tunnel):
                    host = f"[{route.host}]" if ":" in route.host else route.host
                    await self._tunnel(connection, proxy, f"{host}:{route.port}")
                if route.secure:
                    await self._secure(connection, route.server_name or route.host, route.http2)
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, TimeoutError):
                raise FetchError(f"timed out: no connection after {self.timeout:g} s") from None
            raise
        return connection

    async def _addresses(self, host: str, guard: AddressGuard | None) -> list[str]:
        expires, addresses = self._looked_up.get((host, bool(guard)), (0.0, []))
        if expires > time.monotonic():
            return addresses
        try:
            if guard:
                addresses = await guard.resolve(host)
            else:
                addresses = known_addresses(host) or list(await system_resolver(host))
        except OSError as error:
            reason = f"cannot find {host}: {(error.strerror or str(error)).lower()}"
            raise FetchError(reason, transient=error.errno == socket.EAI_AGAIN) from None
        if len(self._looked_up) >= _HOSTS_KEPT:
            self._looked_up.clear()
        addresses = _alternating_families(addresses)
        self._looked_up[host, bool(guard)] = (time.monotonic() + _REMEMBERED_SECONDS, addresses)
        return addresses

    async def _connect(self, route: Route) -> Connection:
        """Tries each address in turn. One that fails goes to the end, for the next time."""
        peer = route.proxy or route
        addresses = await self._addresses(peer.host, None if route.proxy else self._guard)
        in_turn, causes = list(addresses), []
        for address in in_turn:
            patience = None if address == in_turn[-1] else _NEXT_ADDRESS_SECONDS
            try:
                async with asyncio.timeout(patience):
                    return await self._open(address, peer.port, route)
            except OSError as error:
                causes.append(os.strerror(error.errno).lower() if error.errno else "timed out")
                addresses.remove(address)
                addresses.append(address)
        name = f"the proxy {peer.host}" if route.proxy else peer.host
        raise FetchError(f"cannot connect to {name} port {peer.port}: {causes[0]}")

    async def _open(self, address: str, port: int, route: Route) -> Connection:
        connection = Connection(self.timeout, None if route.proxy else address)
        await asyncio.get_running_loop().create_connection(
            lambda: connection, address, port, local_addr=route.source
        )
        return connection

    async def _secure(self, connection: Connection, host: str, http2: bool) -> None:
        advice = "(see --trust-ca and --insecure)"
        try:
            context = await self._tls.context(http2=http2, completing=host in self._incomplete)
            if connection.buffer:  # It would pass for the start of the reply.
                raise FetchError("TLS failed: unencrypted data came first", transient=False)
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                context,
                server_hostname=host.removesuffix("."),
                ssl_handshake_timeout=2 * self.timeout or None,
            )
        except ssl.SSLCertVerificationError as error:
            reason = f"bad certificate: {error.verify_message.removesuffix('.')} {advice}"
            if isinstance(error, IncompleteChain) and error.chain:
                raise _MissingIssuer(reason, error.chain, host, connection.ip) from None
            raise FetchError(reason, transient=False) from None
        except ssl.SSLError as error:
            problem = (error.reason or "the connection was closed").lower().replace("_", " ")
            raise FetchError(f"TLS failed: {problem}", transient=False) from None
        except (OSError, RuntimeError):
            raise FetchError("TLS failed: the connection was closed") from None
        except ValueError:
            raise FetchError(f"TLS failed: {host} is no valid name", transient=False) from None
        connection.transport = cast(asyncio.Transport, transport)
        if not (session := transport and transport.get_extra_info("ssl_object")):
            raise FetchError("TLS failed: the connection was closed")
        if not self._tls.covers(session, host):
            reason = f"bad certificate: name mismatch, it is not valid for {host} {advice}"
            raise FetchError(reason, transient=False)

    async def _complete(self, missing: _MissingIssuer, route: Route) -> bool:
        """Fetches the intermediates that an origin left out, from where its certificates say."""
        # An untrusted certificate names the URL, so there is a guard even for a person's browsing.
        guard = self._guard or AddressGuard.around(missing.ip or route.host)
        dialer = Dialer(guard, self._tls, min(self.timeout or _ISSUER_SECONDS, _ISSUER_SECONDS))
        waiting = deque(url for each in reversed(missing.chain) for url in issuer_urls(each))
        fetched: list[bytes] = []
        for _ in range(_ISSUER_URLS):
            if not waiting:
                break
            found = await asyncio.shield(self._issuer_at(waiting.popleft(), dialer, route.proxy))
            fetched += found
            if found and self._tls.complete(missing.chain, fetched):
                return True
            waiting.extendleft(url for each in found for url in issuer_urls(each))
        return False

    def _issuer_at(
        self, url: str, dialer: Dialer, proxy: HttpProxy | None
    ) -> asyncio.Task[list[bytes]]:
        """One download serves all who ask. One that failed is tried again after a while."""
        again_at, task = self._issuers.get(url, (0.0, None))
        if task and (again_at > time.monotonic() or not task.done() or task.result()):
            return task
        if len(self._issuers) >= _ISSUERS_KEPT:
            del self._issuers[next(iter(self._issuers))]
        task = asyncio.create_task(dialer._download_issuer(url, proxy))
        self._issuers[url] = (time.monotonic() + _REMEMBERED_SECONDS, task)
        return task

    async def _download_issuer(self, url: str, proxy: HttpProxy | None) -> list[bytes]:
        target = urls.resolve("http://invalid/", url)
        with suppress(FetchError, AddressRefused, TimeoutError):
            async with asyncio.timeout(self.timeout):
                for _ in range(_ISSUER_REDIRECTS + 1):
                    if not target or not target.startswith("http:"):
                        break
                    reply = await self._get(target, proxy)
                    if reply.response.status == 200 and not reply.cut:
                        return certificates_in(reply.body)
                    if not reply.response.is_redirect:
                        break
                    target = urls.resolve(target, reply.response.headers.get("location") or "")
        return []

    async def _get(self, url: str, proxy: HttpProxy | None) -> Reply:
        with closing(await self.dial(Route.to(url, proxy))) as connection:
            connection.send(
                head_for("GET", url, Headers.of([("Host", urls.authority(url))]), proxy)
            )
            reply = OpenReply(connection, "GET", await read_head(connection), self.timeout)
            return await reply.read(_ISSUER_BYTES)

    @staticmethod
    async def _tunnel(connection: Connection, proxy: HttpProxy, target: str) -> None:
        connection.send(request_head("CONNECT", target, proxy.sign(Headers.of([("Host", target)]))))
        status = (await read_head(connection)).status
        if status >= 300:
            raise FetchError(f"the proxy refused a tunnel: HTTP {status}", transient=status >= 500)


def _alternating_families(addresses: list[str]) -> list[str]:
    """So that a network with broken IPv6, or IPv4, costs one attempt and not half of them."""
    first = [address for address in addresses if (":" in address) == (":" in addresses[0])]
    second = [address for address in addresses if address not in first]
    return [address for address in chain(*zip_longest(first, second)) if address]
