"""The crawl's cookies, kept as RFC 6265 says. They live in memory and end with the process."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from warcsieve import urls
from warcsieve.http.addresses import known_addresses
from warcsieve.http.messages import Response

_COOKIE_BYTES = 4096
_COOKIES_PER_DOMAIN = 180
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")


@dataclass(frozen=True, slots=True)
class Cookie:
    """`domain` has no leading dot. Bytes that are not UTF-8 are held as surrogate escapes."""

    name: str
    value: str = field(repr=False)
    domain: str
    path: str = "/"
    host_only: bool = True
    secure: bool = False
    http_only: bool = False
    expires: float | None = None

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()

    def covers(self, path: str) -> bool:
        rest = path[len(self.path) :]
        return path.startswith(self.path) and (self.path.endswith("/") or rest[:1] in ("", "/"))


class CookieJar:
    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self._domains: dict[str, dict[tuple[str, str, bool], Cookie]] = {}
        for cookie in cookies:
            self.add(cookie)

    def __iter__(self) -> Iterator[Cookie]:
        return (c for held in self._domains.values() for c in held.values() if not c.expired)

    def add(self, cookie: Cookie) -> None:
        """Stores a cookie. One that has expired removes its namesake."""
        if _CONTROL.search(cookie.name + cookie.value):
            return
        held = self._domains.setdefault(cookie.domain.strip("[]"), {})
        key = (cookie.name, cookie.path, cookie.host_only)
        held[key] = cookie
        if cookie.expired:
            del held[key]
        elif len(held) > _COOKIES_PER_DOMAIN:
            del held[next(iter(held))]

    def learn(self, url: str, response: Response) -> None:
        for name, value in response.headers:
            if name.lower() == b"set-cookie" and (cookie := parse_set_cookie(url, value)):
                self.add(cookie)

    def header(self, url: str) -> bytes:
        """The value of the Cookie header for a request; empty if no cookie is due."""
        if not self._domains:
            return b""
        host, path = urls.hostname(url).strip("[]"), urls.path(url)
        secure = url.startswith("https:")
        due = [
            cookie
            for domain in _domains_of(host)
            for cookie in self._domains.get(domain, {}).values()
            if (domain == host or not cookie.host_only)
            and (secure or not cookie.secure)
            and cookie.covers(path)
            and not cookie.expired
        ]
        due.sort(key=lambda cookie: -len(cookie.path))
        pairs = (f"{cookie.name}={cookie.value}" if cookie.name else cookie.value for cookie in due)
        return "; ".join(pairs).encode(errors="surrogateescape")


def parse_set_cookie(url: str, header: bytes) -> Cookie | None:
    pair, *rest = header.decode(errors="surrogateescape").split(";")
    name, value = pair.split("=", 1) if "=" in pair else ("", pair)
    name, value = name.strip(" \t"), value.strip(" \t")
    attributes = {k.strip().lower(): v.strip() for k, _, v in (a.partition("=") for a in rest)}
    host = urls.hostname(url).strip("[]")
    domain = attributes.get("domain", "").removeprefix(".").lower()
    if not 0 < len(name + value) <= _COOKIE_BYTES or (domain and not _may_set(host, domain)):
        return None
    path = attributes.get("path", "")
    return Cookie(
        name,
        value,
        domain or host,
        path if path.startswith("/") else urls.path(url).rpartition("/")[0] or "/",
        host_only=not domain,
        secure="secure" in attributes,
        http_only="httponly" in attributes,
        expires=_expiry(attributes),
    )


def _domains_of(host: str) -> list[str]:
    """The host and the domains above it. An IP address has none above it."""
    if host[-1:].isdigit() and known_addresses(host):
        return [host]
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def _may_set(host: str, domain: str) -> bool:
    """A host may set cookies for a domain above it, unless strangers share it, as they do co.uk."""
    if domain == host:
        return True
    if domain not in _domains_of(host):
        return False
    from publicsuffix2 import get_tld

    return "." in domain and get_tld(domain) != domain


def _expiry(attributes: dict[str, str]) -> float | None:
    if re.fullmatch(r"-?[0-9]{1,18}", attributes.get("max-age", "")):
        return time.time() + int(attributes["max-age"])
    return http_date(attributes["expires"]) if "expires" in attributes else None


def http_date(text: str) -> float | None:
    """Seconds since the epoch, from a date in any of the forms that headers use."""
    from calendar import timegm
    from email.utils import parsedate_tz

    try:
        parts = parsedate_tz(text)
        return timegm(parts[:6]) - (parts[9] or 0) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None
