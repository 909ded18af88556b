"""Builds each request afresh, so that a credential cannot ride a redirect to another host."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits, urls
from warcsieve.archive.secrets.redaction import has_secret
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.http.dialer import basic_authorization
from warcsieve.http.messages import Field, Headers, Request, Response
from warcsieve.http.secret_names import query_holds_secret

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.http.cookies import Cookie, CookieJar
    from warcsieve.policy.job import Job

_ORIGINS_KEPT = 4096
_ACCEPT_PAGE = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
# Several WARC readers cannot decode Brotli or zstd, so those are taken but not asked for.
_ACCEPT_ENCODING = "gzip, deflate"
# Preferences hold no secret, and a site's other hosts should hear them too.
_PUBLIC_HEADERS = frozenset({"accept", "accept-encoding", "accept-language", "from", "user-agent"})


def private_headers(job: Job, url: str) -> list[tuple[str, str]]:
    """The job's own headers and login, as far as they are due to this URL's host."""
    if not job.requests.header and not job.auth:
        return []
    authority = urls.authority(url)
    # What was given for https is never sent in the clear.
    given_for = (f"{urls.origin(url)}/", f"http://{authority}/")
    trusted = any(
        seed.startswith(given_for) and (url.startswith("https:") or seed not in job.bare_seeds)
        for seed in job.seeds
    )
    logins = [
        ("Authorization", basic_authorization(login.user, login.password))
        for login in job.auth
        if trusted and login.authority == authority
    ]
    return logins + [
        pair for pair in job.requests.header if trusted or pair[0].lower() in _PUBLIC_HEADERS
    ]


def needs_https(job: Job, url: str) -> bool:
    """Whether this is a seed without a scheme that carries credentials, so http is not tried."""
    return url in job.bare_seeds and (job.has_login or query_holds_secret(url))


def http_advice(url: str) -> str:
    """For a seed that `needs_https` and got no answer there."""
    plain = "http:" + url.partition(":")[2]
    return f"credentials go unencrypted only if you ask: if the site has only http, type {plain}"


def kept_off_http(job: Job, cookies: Iterable[Cookie]) -> list[Cookie]:
    """The user's cookies, for https alone unless a seed of their site was typed with http://."""
    hosts = _typed_with_http(job)

    def is_for_http(cookie: Cookie) -> bool:
        below = not cookie.host_only and any(host.endswith(f".{cookie.domain}") for host in hosts)
        return below or cookie.domain.strip("[]") in hosts

    return [cookie if is_for_http(cookie) else replace(cookie, secure=True) for cookie in cookies]


def _typed_with_http(job: Job) -> set[str]:
    typed = (seed for seed in job.seeds if seed.startswith("http:") and seed not in job.bare_seeds)
    return {urls.hostname(seed).strip("[]") for seed in typed}


def referer_for(page: str, url: str) -> str | None:
    """What browsers send: the page within its site, its origin to others, nothing in the clear."""
    if page.startswith("https:") and not url.startswith("https:"):
        return None
    origin = urls.origin(page)
    return page if origin == urls.origin(url) and len(page) <= limits.URL_LENGTH else f"{origin}/"


def asks_to_confirm(request: Request, held: Capture) -> bool:
    """Whether the request's validators are that copy's, and not the user's own."""
    sent = request.headers.get("if-none-match"), request.headers.get("if-modified-since")
    return any(sent) and sent == (held.etag, held.last_modified)


def _sendable(pairs: Iterable[tuple[bytes, object]], replaced: frozenset[bytes]) -> list[Field]:
    return [
        (name, value.encode())
        for name, value in pairs
        if isinstance(value, str) and value.isprintable() and name.lower() not in replaced
    ]


class _StandingFields(NamedTuple):
    """Those of every request to an origin. The job's `own` have `replaced` ours of these names."""

    first: list[Field]
    own: tuple[Field, ...]
    replaced: frozenset[bytes]


class Requests:
    def __init__(self, job: Job, cookies: CookieJar) -> None:
        self.cookies = cookies
        self._job = job
        self._http_hosts = _typed_with_http(job)
        self._standing_fields = lru_cache(_ORIGINS_KEPT)(self._fields_for)

    def build(
        self,
        url: str,
        *,
        method: str = "GET",
        page: bool = False,
        referer: str | None = None,
        held: Capture | None = None,
    ) -> Request:
        """With `held`, the request asks for the file only if it differs from that copy."""
        if held and has_secret(url) and not self._is_stored_as(url, held):
            held = None
        first, own, replaced = self._standing_fields(urls.origin(url), page)
        varying = (
            (b"Referer", referer and referer_for(referer, url)),
            (b"If-None-Match", held and held.etag),
            (b"If-Modified-Since", held and held.last_modified),
        )
        headers = Headers((*first, *_sendable(varying, replaced), *own))
        if stored := self.cookies.header(url):
            given = [value.encode() for value in headers.get_all("cookie")]
            cookie = (b"Cookie", b"; ".join([*given, stored]))
            headers = Headers((*headers.without("cookie").fields, cookie))
        return Request(method, url, headers)

    def withholds(self, url: str, given_to: str) -> bool:
        """Whether `url` goes without a login or header that `given_to` gets."""
        return len(private_headers(self._job, url)) < len(private_headers(self._job, given_to))

    def learn(self, url: str, response: Response) -> None:
        if not self._job.requests.cookie_jar:
            return
        is_private = self._job.has_login and url.startswith("https:")
        if is_private and urls.hostname(url).strip("[]") not in self._http_hosts:
            # A site that renews the login's cookie must not thereby open it to http.
            fields = tuple(
                (name, value + b"; Secure" if name.lower() == b"set-cookie" else value)
                for name, value in response.headers
            )
            response = replace(response, headers=Headers(fields))
        self.cookies.learn(url, response)

    def _is_stored_as(self, url: str, held: Capture) -> bool:
        """A 304 can confirm only a copy that is spelt as this run spells it."""
        return (
            held.url in exact_spellings(url)
            and (held.url == url) == self._job.requests.keep_secrets
        )

    def _fields_for(self, origin: str, page: bool) -> _StandingFields:
        own = Headers.of(private_headers(self._job, f"{origin}/")).fields
        replaced = frozenset(name.lower() for name, _ in own)
        first = (
            (b"Host", urls.authority(f"{origin}/")),
            (b"User-Agent", self._job.requests.user_agent),
            (b"Accept", _ACCEPT_PAGE if page else "*/*"),
            (b"Accept-Encoding", _ACCEPT_ENCODING),
        )
        return _StandingFields(_sendable(first, replaced), own, replaced)
