"""The crawl's cookies: `http.cookiejar`, held to what browsers do (RFC 6265)."""

import functools
import json
import re
import time
from calendar import timegm
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from email.utils import parsedate_tz
from http import cookiejar
from types import SimpleNamespace
from typing import Any, Self
from urllib.parse import unquote
from urllib.request import Request

from warcsieve import urls
from warcsieve.http.addresses import known_addresses
from warcsieve.http.messages import Response

_COOKIE_BYTES = 4096
_COOKIES_PER_SITE = 180
_LONGEST_LIFE_SECONDS = 400 * 86400
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f]")
# Browsers pass over any other attribute, where `http.cookiejar` may drop the cookie for it.
_SCOPE_ATTRIBUTE = re.compile(r"domain=\.?[^.].*|path=/[^\udc80-\udcff]*")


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


def capped_expiry(expires: float) -> float:
    return min(expires, time.time() + _LONGEST_LIFE_SECONDS)


class CookieJar:
    """`revision` grows whenever a cookie is added, changed or removed."""

    def __init__(self, cookies: Iterable[Cookie] = ()) -> None:
        self.revision = 0
        # One for each site, since `http.cookiejar` visits all that it holds for every request.
        self._jars: dict[str, cookiejar.CookieJar] = {}
        for cookie in cookies:
            self.add(cookie)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Reads what `to_text` wrote. Raises ValueError for anything else."""
        try:
            return cls(Cookie(**fields) for fields in json.loads(text))
        except (TypeError, AttributeError):
            raise ValueError("not a list of cookies") from None

    def to_text(self) -> str:
        """All cookies, those of the session too, in ASCII."""
        return json.dumps([asdict(cookie) for cookie in self])

    def __iter__(self) -> Iterator[Cookie]:
        return (stored.cookie for jar in self._jars.values() for stored in _live(jar))

    def add(self, cookie: Cookie) -> None:
        """Stores a cookie. One that has expired removes its namesake."""
        if _CONTROL.search(cookie.name + cookie.value):
            return
        site, new = registered_name(cookie.domain.strip("[]")), _StoredCookie(cookie)
        kept = {stored.key: stored for stored in _live(self._jars.get(site, ()))}
        before = kept[new.key].cookie if new.key in kept else None
        if before == (None if cookie.expired else cookie):
            return
        kept[new.key] = new
        # A new jar, since one that loses cookies goes on visiting their paths.
        jar = self._jars[site] = cookiejar.CookieJar(_POLICY)
        for stored in _live(kept.values())[-_COOKIES_PER_SITE:]:
            jar.set_cookie(stored)
        self.revision += 1

    def learn(self, url: str, response: Response) -> None:
        for name, value in response.headers:
            if name.lower() == b"set-cookie" and (cookie := _parse_set_cookie(url, value)):
                self.add(cookie)

    def header(self, url: str) -> bytes:
        """The value of the Cookie header for a request; empty if no cookie is due."""
        if not self._jars or (jar := self._jars.get(registered_name(_host_of(url)))) is None:
            return b""
        jar.add_cookie_header(request := Request(url))
        return request.get_header("Cookie", "").encode(errors="surrogateescape")


class _StoredCookie(cookiejar.Cookie):
    def __init__(self, cookie: Cookie) -> None:
        self.cookie = cookie
        domain = cookie.domain.strip("[]")
        domain = f"[{domain}]" if ":" in domain else domain
        domain = domain if "." in domain else f"{domain}.local"  # As RFC 2965 names such hosts.
        self.key = (domain, cookie.host_only, cookie.path, cookie.name)
        super().__init__(
            version=0,
            name=cookie.name or cookie.value,
            value=cookie.value if cookie.name else None,
            port=None,
            port_specified=False,
            domain=domain if cookie.host_only else f".{domain}",
            domain_specified=not cookie.host_only,
            domain_initial_dot=False,
            path=unquote(cookie.path),
            path_specified=True,
            secure=cookie.secure,
            expires=None if cookie.expires is None else int(capped_expiry(max(cookie.expires, 0))),
            discard=False,
            comment=None,
            comment_url=None,
            rest={},
        )


def _live(cookies: Iterable[cookiejar.Cookie]) -> list[_StoredCookie]:
    return [each for each in cookies if isinstance(each, _StoredCookie) and not each.cookie.expired]


class _BrowserPolicy(cookiejar.DefaultCookiePolicy):
    def set_ok(self, cookie: cookiejar.Cookie, request: Request) -> bool:
        """A host may name a domain above it, unless strangers share that, as they do co.uk."""
        host, domain = _host_of(request.full_url), cookie.domain.strip("[]").removeprefix(".")
        return 0 < len(cookie.name + (cookie.value or "")) <= _COOKIE_BYTES and (
            not cookie.domain_specified
            or (
                f".{host}".endswith(f".{domain}")
                and registered_name(domain) == registered_name(host)
            )
        )

    def path_return_ok(self, path: str, request: Request) -> bool:
        """Without escapes on both sides: the base class adds some, but only to the request's."""
        asked = unquote(urls.path(request.full_url))
        return asked == path or asked.startswith(path if path.endswith("/") else f"{path}/")


_POLICY = _BrowserPolicy(strict_ns_domain=_BrowserPolicy.DomainStrictNonDomain)


def _parse_set_cookie(url: str, header: bytes) -> Cookie | None:
    """`http.cookiejar` is not shown the expiry: by one in the past, it lets any host delete any
    other's cookie, and it takes a date before 1970 for none."""
    pair, *rest = header.decode(errors="surrogateescape").split(";")
    attributes = {k.strip().lower(): v.strip() for k, _, v in (a.partition("=") for a in rest)}
    scope = filter(_SCOPE_ATTRIBUTE.fullmatch, map("=".join, attributes.items()))
    line = ";".join([pair.lstrip("= \t"), *scope])
    # A real `Message` would mangle bytes that are not UTF-8.
    response: Any = SimpleNamespace(
        info=lambda: SimpleNamespace(get_all={"Set-Cookie": [line]}.get)
    )
    request = Request(url)
    for made in cookiejar.CookieJar(_POLICY).make_cookies(response, request):
        if _POLICY.set_ok(made, request):
            return Cookie(
                "" if made.value is None else made.name,
                made.name if made.value is None else made.value,
                made.domain.removeprefix(".") if made.domain_specified else _host_of(url),
                made.path,
                host_only=not made.domain_specified,
                secure="secure" in attributes,
                http_only="httponly" in attributes,
                expires=_expiry(attributes),
            )
    return None


def _expiry(attributes: dict[str, str]) -> float | None:
    if re.fullmatch(r"-?[0-9]+", age := attributes.get("max-age", "")):
        return capped_expiry(time.time() + float(age))
    moment = http_date(attributes.get("expires", ""))
    return None if moment is None else capped_expiry(moment)


def _host_of(url: str) -> str:
    return urls.hostname(url).strip("[]")


@functools.lru_cache(maxsize=4096)
def registered_name(host: str) -> str:
    """The name that its owner registered. An IP address, or a name without dots, stands alone."""
    if "." not in host or (host[-1].isdigit() and known_addresses(host)):
        return host
    from publicsuffix2 import get_tld

    labels = host.removesuffix(".").split(".")
    return ".".join(labels[-2 - (get_tld(host) or "").count(".") :])


def http_date(text: str) -> float | None:
    """Seconds since the epoch, from a date in any of the forms that headers use."""
    try:
        parts = parsedate_tz(text)
        return timegm(parts[:6]) - (parts[9] or 0) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None
