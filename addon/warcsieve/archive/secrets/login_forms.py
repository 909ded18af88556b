"""Finds a password field of any name, by looking at the stored page that has its form."""

import contextlib
import re

from warcsieve import urls
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import redact_request
from warcsieve.errors import WarcsieveError
from warcsieve.http.messages import Request
from warcsieve.limits import MIB
from warcsieve.media import is_page

_PAGE_BYTES = 4 * MIB
_PAGES_REMEMBERED = 256
_INPUT = re.compile(rb"""<input\s(?:[^<>"']++|"[^"]{0,999}+"|'[^']{0,999}+')*+>""", re.I)


class LoginForms:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._names: dict[str, frozenset[bytes]] = {}

    def redact(self, request: Request) -> Request:
        """The form is sought on the page in Referer, and on the page that is posted to."""
        if not request.body:
            return request
        referer = urls.resolve(request.url, request.headers.get("referer") or "")
        names = self._fields_on(request.url) | self._fields_on(referer or request.url)
        return redact_request(request, names) if names else request

    def _fields_on(self, url: str) -> frozenset[bytes]:
        page = self._archive.latest(url)
        if not page or not is_page(page.mime or "text/html"):
            return frozenset()
        if page.digest not in self._names:
            if len(self._names) >= _PAGES_REMEMBERED:
                self._names.clear()
            self._names[page.digest] = _password_names(start_of(self._archive, page))
        return self._names[page.digest]


def start_of(archive: Archive, page: Capture) -> bytes:
    body = b""
    with contextlib.suppress(WarcsieveError):  # What could be read may hold what is sought.
        for chunk in archive.body(page):
            if len(body := body + chunk) > _PAGE_BYTES:
                break
    return body


def _password_names(page: bytes) -> frozenset[bytes]:
    from html.parser import HTMLParser

    names = set()

    class PasswordInputs(HTMLParser):
        def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
            values = dict(reversed(attrs))
            name = values.get("name") or values.get("id")
            if name and (values.get("type") or "").lower() == "password":
                names.add(name.encode(errors="surrogateescape"))

    for tag in _INPUT.findall(page):
        if b"password" in tag.lower():
            PasswordInputs().feed(tag.decode(errors="surrogateescape"))
    return frozenset(names)
