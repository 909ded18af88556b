"""Opens connections: straight to a checked address, or through an HTTP proxy; with TLS or not."""

from __future__ import annotations

import asyncio
import base64
import os
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import cast
from urllib.parse import unquote, urlsplit

from warcsieve import urls
from warcsieve.http.addresses import AddressGuard, known_addresses, system_resolver
from warcsieve.http.connection import Connection
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Headers
from warcsieve.http.replies import read_head, request_head

_LOOK_UP_SECONDS = 60
_LOOK_UPS_KEPT = 4096
_NEXT_ADDRESS_SECONDS = 3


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


def tls_context(*, insecure: bool = False, extra_ca: Path | None = None) -> ssl.SSLContext:
    """Trusts the system's authorities. Not `create_default_context`, which outdoes browsers."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    context.options |= ssl.OP_LEGACY_SERVER_CONNECT
    if insecure:  # The sites most worth saving are often those that nobody has updated.
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_default_certs()
    if not context.cert_store_stats()["x509_ca"]:
        import certifi

        context.load_verify_locations(certifi.where())
    if extra_ca:
        context.load_verify_locations(extra_ca)
    return context


class Dialer:
    """`make_tls` is called at the first https URL, since loading the authorities takes a while."""

    def __init__(
        self,
        guard: AddressGuard | None,
        proxy: HttpProxy | None,
        make_tls: Callable[[], ssl.SSLContext],
        timeout: float,
    ) -> None:
        self.proxy = proxy
        self.timeout = timeout
        self._guard = guard
        self._make_tls = make_tls
        self._looked_up: dict[str, tuple[float, list[str]]] = {}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return self._make_tls()

    async def dial(self, url: str) -> Connection:
        """A connection that is ready for a request. Raises FetchError or AddressRefused."""
        host, secure = urls.hostname(url), url.startswith("https:")
        port = int(urls.authority(url)[len(host) + 1 :] or (443 if secure else 80))
        if self.proxy and self._guard:
            self._guard.check_name(host)
        connection = None
        try:
            async with asyncio.timeout(self.timeout):
                if not self.proxy:
                    connection = await self._connect(host.strip("[]"), port)
                else:
                    connection = await self._connect(self.proxy.host, self.proxy.port)
                    if self.proxy.secure:
                        await self._secure(connection, self.proxy.host)
                    if secure:
                        await self._tunnel(connection, self.proxy, f"{host}:{port}")
                if secure:
                    await self._secure(connection, host.strip("[]"))
        except BaseException as error:
            if connection:
                connection.close()
            if isinstance(error, TimeoutError):
                raise FetchError(f"timed out: no connection after {self.timeout:g} s") from None
            raise
        return connection

    async def _addresses(self, host: str) -> list[str]:
        expires, addresses = self._looked_up.get(host, (0.0, []))
        if expires > time.monotonic():
            return addresses
        try:
            if self._guard and not self.proxy:
                addresses = await self._guard.resolve(host)
            else:
                addresses = known_addresses(host) or list(await system_resolver(host))
        except OSError as error:
            reason = f"cannot find {host}: {(error.strerror or str(error)).lower()}"
            raise FetchError(reason, transient=error.errno == socket.EAI_AGAIN) from None
        if len(self._looked_up) >= _LOOK_UPS_KEPT:
            self._looked_up.clear()
        addresses = _alternating_families(addresses)
        self._looked_up[host] = (time.monotonic() + _LOOK_UP_SECONDS, addresses)
        return addresses

    async def _connect(self, host: str, port: int) -> Connection:
        """Tries each address in turn. One that fails goes to the end, for the next time."""
        addresses = await self._addresses(host)
        in_turn, causes = list(addresses), []
        for address in in_turn:
            try:
                async with asyncio.timeout(
                    None if address == in_turn[-1] else _NEXT_ADDRESS_SECONDS
                ):
                    return await self._open(address, port)
            except OSError as error:
                causes.append(os.strerror(error.errno).lower() if error.errno else "timed out")
                addresses.remove(address)
                addresses.append(address)
        peer = f"the proxy {host}" if self.proxy else host
        raise FetchError(f"cannot connect to {peer} port {port}: {causes[0]}")

    async def _open(self, address: str, port: int) -> Connection:
        connection = Connection(self.timeout, None if self.proxy else address)
        await asyncio.get_running_loop().create_connection(lambda: connection, address, port)
        return connection

    async def _secure(self, connection: Connection, host: str) -> None:
        try:
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport,
                connection,
                self._tls,
                server_hostname=host.removesuffix("."),
                ssl_handshake_timeout=self.timeout,
            )
        except ssl.SSLCertVerificationError as error:
            problem = error.verify_message.removesuffix(".")
            reason = f"bad certificate: {problem} (see --trust-ca and --insecure)"
            raise FetchError(reason, transient=False) from None
        except ssl.SSLError as error:
            problem = (error.reason or "the connection was closed").lower().replace("_", " ")
            raise FetchError(f"TLS failed: {problem}", transient=False) from None
        except (OSError, RuntimeError):
            raise FetchError("TLS failed: the connection was closed") from None
        except ValueError:
            raise FetchError(f"TLS failed: {host} is no valid name", transient=False) from None
        connection.transport = cast(asyncio.Transport, transport)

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
