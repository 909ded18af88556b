"""What differs at every visit though nothing was edited: tokens, hashes and clocks."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus

from warcsieve import media
from warcsieve.archive.secrets.redaction import REDACTED, untagged

_NEVER_CONTENT = re.compile(
    r"_|_t|_ts|_dc|_g[al]|cb|(?:cache)?[-_]?bust(?:er)?|no[-_]?cache|rand(?:om)?|rnd"
    r"|utm_\w+|(?:fb|g|ms)clid|cfid|cftoken"
)
_SESSION_NAME = re.compile(r"s|\w*sid|zenid|\w*sess(?:ion)?[-_]?(?:id)?")
_SESSION_VALUE = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w,-]{16,}")
_SESSION_IN_PATH = re.compile(r"/\((?:[A-Z]\(\w{16,}\))+\)(?=/)|;\w*(?:sessionid|sid)=[^/;]*", re.I)
# These pick the content of a page, as in `watch?v=` and `viewtopic.php?t=`, but not of a file.
_VERSION_NAME = re.compile(r"_?v|ver|version|rev|t|ts|time(?:stamp)?|hash|build|m|mtime|itok")
_PART_OF_SIGNATURE = re.compile(r"x-(?:amz|goog)-.*|expires?|exp|policy|s[et]|sk[et]")
_HASH_IN_NAME = re.compile(r"(?<=\w)[.-](?=[A-Za-z_]*\d)\w{8,64}(?=(?:\.\w+)?\.(?:m?js|css)$)")
_CODE_TYPES = ("text/css", "text/javascript")
_FILE_TYPES = ("image/", "font/", "audio/", "video/", "application/pdf", *_CODE_TYPES)
_EPOCH = re.compile(r"(\d{10})(?:\d{3}|\d{6}|\.\d+)?")
_DATE_VALUE = re.compile(r"\d{4}-?\d\d-?\d\d(?:[T ]?(\d\d):?(\d\d)(?::?\d\d)?[\d.:Z +-]*)?")
# Covers every time zone, and a page that a cache has held for a while.
_ABOUT_NOW = timedelta(hours=36)

_VERSION_IN_CODE = re.compile(r"""((?<=["'])[a-z0-9]{5,64}(?=!?["'])|\b1\d{9}(?:\d{3})?\b)""")
_SURELY_A_VERSION = re.compile(r"[a-z]\d+[a-z].*\d|\d[a-z]+\d|\d{20}")

_TIME = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp]\.?[Mm]\b)?"
_NAME = r"[^\W\d]{2,12}\.?"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}"
    rf"|\d\d?(?:\.|st|nd|rd|th)? {_NAME},? \d{{4}}|{_NAME} \d\d?(?:st|nd|rd|th)?,? \d{{4}}"
)
_DAY = rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{{0,6}},? )?(?:{_DATE})"
_STAMP = re.compile(rf"\b(?:{_TIME},? (?:on )?{_DAY}|{_DAY}(?:T|,? (?:\w{{1,3}} )?){_TIME})")
_CLOCK_FACE = re.compile(r"(\d\d?):(\d\d)(?::[\d.,]+)?\s?([AaPp])?")
_ZONES = [timedelta(minutes=15 * step) for step in range(-48, 57)]
_CLOCK_ERROR = timedelta(minutes=2)


def steady_url(url: str, visited: datetime, mime: str | None = None) -> str:
    """The URL without its tokens, session ids and cache busters, and the time of the visit.

    `mime` is the type that the URL answers with, or that a page embeds it as.
    """
    path, _, query = untagged(url).partition("?")
    path = _HASH_IN_NAME.sub("", _SESSION_IN_PATH.sub("", path))
    named = media.type_for_extension(media.extension_of(path)) or ""
    is_code = media.canonical_type(mime or "") in _CODE_TYPES
    is_file = is_code or named.startswith(_FILE_TYPES)
    is_signed = REDACTED in query

    def is_fleeting(field: str) -> bool:
        name, equals, value = unquote_plus(field).partition("=")
        name = name.lower()
        return bool(
            value == REDACTED
            or _NEVER_CONTENT.fullmatch(name)
            or (_SESSION_NAME.fullmatch(name) and _SESSION_VALUE.fullmatch(value))
            or (is_file and (_VERSION_NAME.fullmatch(name) if equals else re.search(r"\d", name)))
            or (is_signed and _PART_OF_SIGNATURE.fullmatch(name))
            or _is_time_of_visit(value or name.upper(), visited, mime)
        )

    kept = "&".join(field for field in query.split("&") if field and not is_fleeting(field))
    return f"{path}?{kept}" if kept else path


def _is_time_of_visit(value: str, visited: datetime, mime: str | None) -> bool:
    """A day alone counts only in what is embedded: as a page's, it picks that day's content."""
    with suppress(ValueError):
        if epoch := _EPOCH.fullmatch(value):
            return abs(datetime.fromtimestamp(int(epoch[1]), UTC) - visited) < _ABOUT_NOW
        if (date := _DATE_VALUE.fullmatch(value)) and (
            date[1] or (mime or "").startswith(_FILE_TYPES)
        ):
            day = datetime.strptime(value.replace("-", "")[:8], "%Y%m%d").replace(tzinfo=UTC)
            return abs(day + timedelta(hours=12) - visited) < _ABOUT_NOW
    return bool(_STAMP.fullmatch(value) and _zones_of(value, visited))


def only_versions_differ(old: str, new: str) -> bool:
    """Whether two scripts are the same but for hashes and times, such as those of their modules."""
    olds, news = _VERSION_IN_CODE.split(old), _VERSION_IN_CODE.split(new)
    if olds[::2] != news[::2]:
        return False
    # A short hash may happen to be all letters, but then not all of them are.
    differing = (a + b for a, b in zip(olds[1::2], news[1::2], strict=True) if a != b)
    return any(map(_SURELY_A_VERSION.search, differing))


def with_clocks_stopped(old: str, then: datetime, new: str, now: datetime) -> str:
    """The new text, with the old one's date and time wherever both show those of their visit."""
    earlier: list[str] = _STAMP.findall(old)
    if not (clocks := [(stamp, zones) for stamp in earlier if (zones := _zones_of(stamp, then))]):
        return new
    unchanged = set(earlier)

    def stopped(stamp: re.Match[str]) -> str:
        if clocks and stamp[0] not in unchanged and _zones_of(stamp[0], now) & clocks[0][1]:
            return clocks.pop(0)[0]
        return stamp[0]

    still_shown = set(_STAMP.findall(new))
    clocks = [clock for clock in clocks if clock[0] not in still_shown]
    return _STAMP.sub(stopped, new)


def _zones_of(stamp: str, visited: datetime) -> set[timedelta]:
    """The time zones in which a clock showed this during the visit."""
    face = _CLOCK_FACE.search(stamp)
    if not face or str(visited.year) not in stamp:
        return set()
    hour = int(face[1]) % 12 + 12 * (face[3] in "Pp") if face[3] else int(face[1])
    numbers = set(map(int, re.findall(r"\d+", stamp.replace(face[0], " "))))
    shown = timedelta(hours=hour, minutes=int(face[2]))
    midnight = visited.replace(hour=0, minute=0, second=0, microsecond=0)
    days = (midnight + timedelta(days=shift) for shift in (-1, 0, 1))
    offsets = [day + shown - visited for day in days if day.day in numbers]
    return {zone for offset in offsets for zone in _ZONES if abs(offset - zone) < _CLOCK_ERROR}
