"""Holds a URL's new answer against its good copy. No I/O."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from warcsieve import limits, media, urls
from warcsieve.archive.redaction import REDACTED
from warcsieve.archive.stand_ins import StandInKind
from warcsieve.links.fingerprint import Fingerprint, Sign, fingerprint, is_login_url

READ_BYTES = 2 * limits.MIB

# Shares of a good page's words.
_MOST = 0.5
_ALL = 0.95
_NONCE = re.compile(r"\d{10,}(\.\d+)?|(?=.*\d)(?=.*[A-Za-z])[\w.=+~]{8,}|[\da-f-]{36}")


@dataclass(frozen=True, slots=True)
class Appearance:
    """What an answer shows. `content` is whatever tells one file's bytes from another's."""

    url: str
    status: int
    type: str = ""
    content: str = ""
    page: Fingerprint | None = None
    location: str | None = None

    @classmethod
    def of_body(
        cls,
        url: str,
        status: int,
        mime: str | None,
        charset: str | None,
        content: str,
        chunks: Iterator[bytes],
    ) -> "Appearance":
        """Reads a file only as far as its type shows. Raises what `chunks` raises."""
        body = bytearray()
        while len(body) < media.SNIFF_BYTES and (chunk := next(chunks, None)) is not None:
            body += chunk
        kind = media.real_type(url, mime, bytes(body), media.Assumptions())
        if not (media.is_page(kind) or kind == "text/plain"):
            return cls(url, status, kind, content)
        body += media.first_bytes(chunks, READ_BYTES)
        return cls(url, status, kind, content, fingerprint(bytes(body), charset))

    def has(self, sign: Sign) -> bool:
        return bool(self.page and sign & self.page.signs)

    @property
    def asks_for_login(self) -> bool:
        if self.location:
            return is_login_url(self.location) and not is_login_url(self.url)
        return self.status == 401 or self.has(Sign.LOGIN_PAGE)

    def likenesses(self) -> tuple[str, str, str]:
        """What two answers share if they are the same, from the strictest sense to the loosest."""
        if self.page:
            return self.page.exact, self.page.steady, self.page.wording
        same = _steady_target(self.url, self.location) if self.location else self.content
        return same, same, same


class Sense(IntEnum):
    EXACT = 0
    STEADY = 1
    WORDING = 2


class Likeness(NamedTuple):
    """What stand-ins may have in common: their "body", their "target", or the page at its "end"."""

    part: str
    sense: Sense
    value: str

    def __str__(self) -> str:
        return f"{self.part} {self.sense} {self.value}"


class Suspicion(NamedTuple):
    """`kind` is set if the answer gives itself away. If not, others like it may.

    `likenesses` maps each likeness that the answer has newly taken on to the one it had before.
    """

    kind: StandInKind | None
    likenesses: dict[Likeness, str]

    @property
    def telling(self) -> Likeness | None:
        """The likeness by which an evident stand-in gives away others."""
        if self.kind in (None, StandInKind.SIGNED_OUT):
            return None
        return next((each for each in self.likenesses if each.sense is Sense.STEADY), None)


def weigh(
    good: Appearance, answer: Appearance, end: Appearance, same_run: bool = False
) -> Suspicion | None:
    """None for a plain update. `end` is where the answer's redirects lead, as far as is known."""
    kept = end.page.share_of(good.page) if end.page and good.page else 0
    leaves = bool(answer.location) and urls.origin(answer.location or "") != urls.origin(answer.url)
    # On one site, any two pages may have their menus in common.
    has_moved = kept >= (_MOST if leaves else _ALL) or (end.content or None) == good.content
    if answer.location and (has_moved or answer.likenesses() == good.likenesses()):
        return None
    same_heading = bool(end.page and good.page and end.page.heading == good.page.heading)
    is_edit = kept >= _MOST and same_heading
    kind = _evident_kind(good, answer, end, is_edit, same_run)
    is_own_page = end.has(Sign.SHELL) or (is_edit and not _gained(Sign.NOTICE, good, end))
    if not answer.location:
        is_gone = answer.status in (404, 410)
        likenesses = {} if is_own_page or is_gone else _taken_on("body", answer, good)
    elif is_own_page or end.status >= 300:
        likenesses = _taken_on("target", answer, good)
    else:
        # A page is no stand-in for being where others lead, so the two are counted apart.
        likenesses = _taken_on("end", end, good)
        # Only a seed's redirect is followed to another site, and it must count with the others.
        likenesses |= _taken_on("target", answer, good) if leaves else {}
    return Suspicion(kind, likenesses) if kind or likenesses else None


def _taken_on(part: str, now: Appearance, good: Appearance) -> dict[Likeness, str]:
    senses = zip(Sense, now.likenesses(), good.likenesses(), strict=True)
    return {Likeness(part, sense, new): old for sense, new, old in senses if new != old}


def _evident_kind(
    good: Appearance, answer: Appearance, end: Appearance, is_edit: bool, same_run: bool
) -> StandInKind | None:
    is_signed_out = good.has(Sign.SIGNED_IN) and bool(end.page) and not end.has(Sign.SIGNED_IN)
    if answer.status in (404, 410):
        # Some sites deny to strangers that a page exists.
        return StandInKind.SIGNED_OUT if is_signed_out and end.has(Sign.OFFERS_LOGIN) else None
    had_login_form = good.asks_for_login or good.has(Sign.PASSWORD_FIELD)
    if answer.asks_for_login and not answer.has(Sign.LOGIN_PAGE) and not good.asks_for_login:
        return StandInKind.LOGIN
    if end.asks_for_login and not (had_login_form or is_edit):
        return StandInKind.LOGIN
    if _gained(Sign.NOTICE, good, end) and not is_edit:
        return StandInKind.NOTICE
    if media.is_page(end.type) and _is_file(good):
        return StandInKind.NOT_THE_FILE
    # Within one visit, a script may well get a bare part of the page from the page's own URL.
    is_whole_page = media.is_page(end.type) and end.status < 300 and not same_run
    if is_signed_out and (
        end.has(Sign.OFFERS_LOGIN) or (is_whole_page and not end.has(Sign.SHELL))
    ):
        return StandInKind.SIGNED_OUT
    return None


def _gained(sign: Sign, good: Appearance, end: Appearance) -> bool:
    return end.has(sign) and not good.has(sign)


def _is_file(good: Appearance) -> bool:
    """Text and data may share their URL with a page, unless the URL names their type."""
    if good.location or media.is_page(good.type):
        return False
    if good.type == "text/plain" or "json" in good.type:
        return media.type_for_extension(media.extension_of(good.url)) == good.type
    return True


def _steady_target(url: str, location: str) -> str:
    """A redirect's target, without the parameters that lead back or are new each time."""
    place, _, query = location.partition("?")
    source, path = unquote(url), unquote(urls.path(url))
    kept = []
    for parameter in filter(None, query.split("&")):
        value = unquote(parameter.partition("=")[2])
        is_echo = "/" in value and path in value
        is_random = value.startswith(REDACTED) or _NONCE.fullmatch(value)
        if not (is_echo or (is_random and value not in source)):
            kept.append(parameter)
    return f"{place}?{'&'.join(kept)}"
