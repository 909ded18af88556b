"""Timestamps and durations. A timestamp is UTC text of fixed width, so it sorts as text."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

_DATE = re.compile(r"(\d{4})(?:-?(\d\d)(?:-?(\d\d)(?:[T ]?(\d\d)(?::?(\d\d)(?::?(\d\d))?)?)?)?)?Z?")
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?|\.\d+)\s*(ms|s|m|h|d|w)\s*")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def now() -> str:
    second, nanoseconds = divmod(time.time_ns(), 10**9)
    return f"{_up_to_fraction(second)}{nanoseconds // 1000:06}Z"


@lru_cache(1)
def _up_to_fraction(second: int) -> str:
    return timestamp(datetime.fromtimestamp(second, UTC)).removesuffix("000000Z")


def moment_of(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp)


def seconds_since(stamp: str) -> float:
    return (datetime.now(UTC) - moment_of(stamp)).total_seconds()


def parse_date(text: str, *, end: bool = False) -> str:
    """Reads ISO 8601 or a Wayback timestamp, cut off anywhere after the year; UTC unless it says.

    A coarse date names a period: this gives its first moment, or with `end` its last.
    """
    text = text.strip()
    try:
        if not (found := _DATE.fullmatch(text)):
            moment = datetime.fromisoformat(text)
            return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        given = [int(part) for part in found.groups() if part]
        year, month, day, hour, minute, second = given + [1, 1, 1, 0, 0, 0][len(given) :]
        start = datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        if not end:
            return timestamp(start)
        return timestamp(_next_period(start, len(given)) - timedelta(microseconds=1))
    except (ValueError, OverflowError):
        expected = "a date such as 2026-03-01, 2026-03-01T12:00 or 20260301120000"
        raise ValueError(f"expected {expected}, not {text!r}") from None


def _next_period(start: datetime, parts_given: int) -> datetime:
    if parts_given == 1:
        return start.replace(year=start.year + 1)
    if parts_given == 2:
        return (start + timedelta(days=31)).replace(day=1)
    return start + timedelta(seconds=_SECONDS["dhms"[parts_given - 3]])


def parse_duration(value: object) -> float:
    """Seconds, from `30s`, `1h30m`, `7d` or a bare number of seconds."""
    text = str(value).strip().lower()
    if re.fullmatch(r"\d{1,12}(\.\d*)?|\.\d+", text):
        return float(text)
    if not text or len(text) > 64 or _DURATION_PART.sub("", text):
        raise ValueError(f"expected a duration such as 30s, 1h30m or 7d, not {str(value)!r}")
    return sum(float(count) * _SECONDS[unit] for count, unit in _DURATION_PART.findall(text))
