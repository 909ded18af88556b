"""Redacts what one run stores, with the help of what the archive holds already."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from urllib.parse import unquote_to_bytes

from warcsieve import urls
from warcsieve.archive import frontier
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.login_forms import LoginForms, start_of
from warcsieve.archive.secrets.redaction import (
    has_secret,
    may_hold_secret,
    redact_request,
    redact_response,
    redact_url,
)
from warcsieve.archive.secrets.spellings import is_held
from warcsieve.http.messages import HARMLESS_HEADERS, Headers, Request
from warcsieve.warc.records import Exchange

_CHOICES_KEPT = 20_000


class Redactor:
    """`secret_headers` are the names of the headers that the user gave."""

    def __init__(self, archive: Archive, secret_headers: Iterable[str] = ()) -> None:
        self._archive = archive
        self._forms = LoginForms(archive)
        self._chosen: dict[str, str] = {}
        self._text_of = lru_cache(4)(self._read)
        self._headers: frozenset[bytes] = frozenset()
        self.add_headers(secret_headers)

    def add_headers(self, names: Iterable[str]) -> None:
        secret = {name.lower() for name in names} - HARMLESS_HEADERS
        self._headers |= {name.encode() for name in secret}

    def exchange(self, exchange: Exchange) -> Exchange:
        request, response = exchange.request, exchange.response
        if (
            request.body
            or has_secret(request.url)
            or may_hold_secret(request.headers, self._headers)
        ):
            request = self.request(request)
        elif not may_hold_secret(response.headers, self._headers):
            return exchange
        headers = self._link(response.headers, "Location", request.url)
        if headers is not response.headers:
            response = replace(response, headers=headers)
        response = redact_response(response, self._headers)
        if response is exchange.response and request == exchange.request:
            return exchange
        return replace(exchange, request=request, response=response)

    def consults_archive(self, exchange: Exchange) -> bool:
        """Whether its redaction may depend on the pages that are stored."""
        request = exchange.request
        links = request.headers.get("referer"), exchange.response.headers.get("location")
        return bool(request.body) or any(map(has_secret, filter(None, (request.url, *links))))

    def request(self, request: Request) -> Request:
        url = self.url(request.url, request.headers.get("referer"))
        request = self._forms.redact(request)
        headers = self._link(request.headers, "Referer", url)
        linked = Request(request.method, url, headers, request.body)
        return redact_request(linked, secret_headers=self._headers)

    def url(self, url: str, via: str | None = None) -> str:
        """A short secret gets a tag that anyone can work out only if a stored page shows it.

        Such a tag gives the secret away, but lets that page's link work on any machine.
        """
        if not has_secret(url):
            return url
        shown, hidden = redact_url(url, shown=True), redact_url(url)
        if shown == hidden:
            return shown
        if url not in self._chosen:
            db = self._archive.db
            pages = filter(None, (via, frontier.found_on(db, url)))
            is_shown = is_held(db, shown) or (
                not is_held(db, hidden) and any(self._shows(page, url) for page in pages)
            )
            if len(self._chosen) >= _CHOICES_KEPT:  # What was captured keeps its form anyway.
                self._chosen.clear()
            self._chosen[url] = shown if is_shown else hidden
        return self._chosen[url]

    def _link(self, headers: Headers, name: str, base: str) -> Headers:
        """A header must spell a URL as that URL's own capture does."""
        link = headers.get(name)
        if not (link and has_secret(link) and (url := urls.resolve(base, link))):
            return headers
        if self.url(url) == redact_url(url):
            return headers
        return headers.replacing(name, redact_url(link, shown=True))

    def _shows(self, page_url: str, url: str) -> bool:
        if not (page := self._archive.latest(page_url)):
            return False
        fields, kept = (set((urls.query(each) or "").split("&")) for each in (url, redact_url(url)))
        text, secrets = self._text_of(page), fields - kept
        return bool(secrets) and all(unquote_to_bytes(field) in text for field in secrets)

    def _read(self, page: Capture) -> bytes:
        return unquote_to_bytes(start_of(self._archive, page))
