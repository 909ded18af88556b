"""Keeps a crawl of a public site out of loopback, private and link-local addresses.

The guard resolves a name and hands back the addresses that may be used. A caller connects to one
of those and never to the name, so a second look-up cannot swap the address after the check.
"""

from __future__ import annotations

import asyncio
import copy
import socket
import threading
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Protocol

from warcsieve import urls

Resolver = Callable[[str], Awaitable[Sequence[str]]]

PUBLIC = "public"
# IPv6 addresses that end in an IPv4 one: NAT64, mapped, and the old compatible form.
_CARRIERS = tuple(map(ip_network, ("64:ff9b::/96", "::ffff:0:0/96", "::/96")))


class AddressRefused(Exception):
    """Its text is the reason."""


class Reach(Protocol):
    """What a job says about where it may go. `foreign` names keys from someone else's archive."""

    @property
    def seeds(self) -> Collection[str]: ...
    @property
    def sitemap(self) -> Collection[str]: ...
    @property
    def allow_private(self) -> bool: ...
    @property
    def foreign(self) -> Collection[str]: ...


def zone_of(address: str) -> str:
    """Where an IP address leads: public, loopback, link-local or private."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address) and not ip.is_loopback:
        carries = any(ip in network for network in _CARRIERS)
        ip = IPv4Address(int(ip) & 0xFFFFFFFF) if carries else ip.sixtofour or ip
    if ip.is_loopback or ip.is_unspecified:
        return "loopback"
    if ip.is_link_local:
        return "link-local"
    site_local = isinstance(ip, IPv6Address) and ip.is_site_local
    return PUBLIC if ip.is_global and not ip.is_multicast and not site_local else "private"


def known_addresses(host: str) -> list[str]:
    """The addresses of a host that needs no look-up: an IP literal, or localhost (RFC 6761)."""
    return list(_known_addresses(host))


@lru_cache(256)
def _known_addresses(host: str) -> tuple[str, ...]:
    if f".{host}".removesuffix(".").endswith(".localhost"):
        return "127.0.0.1", "::1"
    try:
        return (str(ip_address(host.strip("[]"))),)
    except ValueError:
        return ()


async def system_resolver(host: str) -> Sequence[str]:
    """Asks the system, on a daemon thread, so that a stuck look-up cannot delay an exit."""
    answer: Future[list[str]] = Future()
    answer.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            answer.set_result(list(dict.fromkeys(str(entry[4][0]) for entry in found)))
        except (OSError, UnicodeError) as error:
            bad_name = socket.gaierror(socket.EAI_NONAME, "not a valid host name")
            answer.set_exception(error if isinstance(error, OSError) else bad_name)

    threading.Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(answer)


class AddressGuard:
    """Allows public addresses, and any zone where a seed's host was found at its first look-up.

    What someone else's archive names opens no zone. Such a seed that plainly is this machine is
    allowed, for its own host alone.
    """

    def __init__(
        self,
        job: Reach | None,
        resolver: Resolver = system_resolver,
        remedy: str = "--allow-private allows it",
    ) -> None:
        self._remedy = remedy
        self._resolver = resolver
        self._zones = {PUBLIC}
        self._placing = asyncio.Lock()
        self._allow_all = bool(job and job.allow_private and "allow_private" not in job.foreign)
        self._unplaced_seeds: set[str] = set()
        self._foreign_hosts: set[str] = set()
        self._foreign_seeds = bool(job and "seeds" in job.foreign)
        self._lone_hosts: set[str] = set()
        for key, given in (("seeds", job.seeds), ("sitemap", job.sitemap)) if job else ():
            hosts = {urls.hostname(url).strip("[]") for url in given}
            if not job or key not in job.foreign:
                self._unplaced_seeds |= hosts
            elif key == "seeds":
                self._lone_hosts = set(filter(_names_this_machine, hosts))
            else:
                self._foreign_hosts = hosts
        for host in list(self._unplaced_seeds):
            self._place(host, known_addresses(host))

    @classmethod
    def around(cls, host: str) -> AddressGuard:
        """Allows public addresses, and the zone of a host that needs no look-up."""
        guard = cls(None)
        guard._zones.update(map(zone_of, known_addresses(host)))
        return guard

    def for_another_loop(self) -> AddressGuard:
        """Both know where either has found a seed, so only the first answer counts."""
        twin = copy.copy(self)
        twin._placing = asyncio.Lock()
        return twin

    async def resolve(self, host: str) -> list[str]:
        """The addresses of `host` that may be connected to. Raises AddressRefused or OSError."""
        addresses = known_addresses(host) or await self._look_up(host)
        if not self._allowed(host, addresses):
            await self._place_all_seeds()
        if allowed := self._allowed(host, addresses):
            return allowed
        raise self._refusal(host, addresses[0])

    def check_name(self, host: str) -> None:
        """All that can be checked when an upstream proxy does the look-up: the name itself."""
        addresses = known_addresses(host)
        if addresses and not self._allowed(host, addresses):
            raise self._refusal(host, addresses[0])

    def _allowed(self, host: str, addresses: list[str]) -> list[str]:
        if self._allow_all or host.strip("[]") in self._lone_hosts:
            return addresses
        return [address for address in addresses if zone_of(address) in self._zones]

    async def _look_up(self, host: str) -> list[str]:
        addresses = list(await self._resolver(host))
        self._place(host, addresses)
        return addresses

    def _place(self, host: str, addresses: Sequence[str]) -> None:
        if addresses and host in self._unplaced_seeds:
            zones = {zone_of(address) for address in addresses}
            # A public site gains nothing by listing a private address beside its own.
            if PUBLIC not in zones:
                self._zones |= zones
            self._unplaced_seeds.discard(host)  # Last, since a twin may be on another thread.

    async def _place_all_seeds(self) -> None:
        """A resumed crawl can meet a private address before it has looked up any seed."""
        async with self._placing:
            for host in list(self._unplaced_seeds):
                with suppress(OSError):
                    await self._look_up(host)

    def _refusal(self, host: str, address: str) -> AddressRefused:
        subject = address if host.strip("[]") == address else f"{host} is at {address}, which"
        remedy = self._remedy
        if self._foreign_seeds or host.strip("[]") in self._foreign_hosts:
            remedy = "the job came with someone else's archive, so give the URL on the command line"
        return AddressRefused(f"{subject} is a {zone_of(address)} address; {remedy}")


def _names_this_machine(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
