"""Holds a URL's new answer against its good copy. No I/O."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple
from urllib.parse import unquote

from warcsieve import limits, media, urls
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.archive.stand_ins.table import StandInKind
from warcsieve.links.fingerprint import Fingerprint, Sign, fingerprint, is_login_url

READ_BYTES = 2 * limits.MIB

# Shares of a good page's words.
_HALF = 0.5
_MOST = 0.75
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
        fingerprint_of: Callable[[bytes, str | None], Fingerprint] = fingerprint,
    ) -> "Appearance":
        """Reads a file only as far as its type shows. Raises what `chunks` raises."""
        body = bytearray()
        while len(body) < media.SNIFF_BYTES and (chunk := next(chunks, None)) is not None:
            body += chunk
        kind = media.real_type(url, mime, bytes(body), media.Assumptions())
        if not (media.is_page(kind) or kind == "text/plain"):
            return cls(url, status, kind, content)
        body += media.first_bytes(chunks, READ_BYTES)
        return cls(url, status, kind, content, fingerprint_of(bytes(body[:READ_BYTES]), charset))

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
    good: Appearance, answer: Appearance, end: Appearance, *, same_run: bool, had_login: bool
) -> Suspicion | None:
    """None for a plain update. `end` is where the answer's redirects lead, as far as is known.

    `had_login` says whether the good copy was made with a login.
    """
    pair = _Comparison(good, answer, end)
    if answer.location and (pair.has_moved or answer.likenesses() == good.likenesses()):
        return None
    kind = pair.evident_kind()
    if not kind and pair.is_signed_out(same_run, had_login):
        kind = StandInKind.SIGNED_OUT
    likenesses = pair.likenesses()
    return Suspicion(kind, likenesses) if kind or likenesses else None


class _Comparison:
    def __init__(self, good: Appearance, answer: Appearance, end: Appearance) -> None:
        self._good, self._answer, self._end = good, answer, end
        self._kept = end.page.share_of(good.page) if end.page and good.page else 0
        self._same_heading = bool(end.page and good.page and end.page.heading == good.page.heading)
        self._is_edit = self._kept >= _HALF and self._same_heading
        self._is_gone = answer.status in (404, 410)
        self._leaves = urls.origin(answer.location or answer.url) != urls.origin(answer.url)

    @property
    def has_moved(self) -> bool:
        if self._end.content and self._end.content == self._good.content:
            return True
        # On one site, any two pages may have their menus in common.
        return self._kept >= (_HALF if self._leaves else _ALL) and not self._end.asks_for_login

    def evident_kind(self) -> StandInKind | None:
        good, answer, end = self._good, self._answer, self._end
        if self._is_gone:
            return None
        if answer.asks_for_login and not (answer.has(Sign.LOGIN_PAGE) or good.asks_for_login):
            return StandInKind.LOGIN
        had_login_form = good.asks_for_login or good.has(Sign.PASSWORD_FIELD)
        if end.asks_for_login and not (had_login_form or self._is_edit):
            return StandInKind.LOGIN
        if self._gained(Sign.NOTICE) and self._kept < (_MOST if self._same_heading else _ALL):
            return StandInKind.NOTICE
        return StandInKind.NOT_THE_FILE if media.is_page(end.type) and _is_file(good) else None

    def is_signed_out(self, same_run: bool, had_login: bool) -> bool:
        good, end = self._good, self._end
        if not (good.page and end.page) or end.has(Sign.SIGNED_IN):
            return False
        if not good.has(Sign.SIGNED_IN):
            is_less = self._kept < 1 and not self._is_gone
            return had_login and is_less and self._gained(Sign.OFFERS_LOGIN)
        # Within one visit, a script may well get a bare part of the page from the page's own URL.
        is_whole_page = media.is_page(end.type) and end.status < 300 and not same_run
        # A 404 may count too, since some sites deny to strangers that a page exists.
        return end.has(Sign.OFFERS_LOGIN) or (is_whole_page and not end.has(Sign.SHELL))

    def likenesses(self) -> dict[Likeness, str]:
        answer, end = self._answer, self._end
        is_own_page = end.has(Sign.SHELL) or (self._is_edit and not self._gained(Sign.NOTICE))
        if not answer.location:
            return {} if is_own_page or self._is_gone else self._taken_on("body", answer)
        if is_own_page or end.status >= 300:
            return self._taken_on("target", answer)
        # A page is no stand-in for being where others lead, so the two are counted apart.
        likenesses = self._taken_on("end", end)
        # Only a seed's redirect is followed to another site, and it must count with the others.
        return likenesses | (self._taken_on("target", answer) if self._leaves and end.page else {})

    def _taken_on(self, part: str, now: Appearance) -> dict[Likeness, str]:
        senses = zip(Sense, now.likenesses(), self._good.likenesses(), strict=True)
        return {Likeness(part, sense, new): old for sense, new, old in senses if new != old}

    def _gained(self, sign: Sign) -> bool:
        return self._end.has(sign) and not self._good.has(sign)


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
