"""Attribute values that hold URLs among other things: srcset, lists and refresh."""

import re
from collections.abc import Iterator

_CANDIDATE = re.compile(rb"[ \t\n\f\r,]*+([^ \t\n\f\r]*+)")
_DESCRIPTORS = re.compile(rb"(?:[^,(]++|\([^)]*+\)?)*+")
_REFRESH = re.compile(
    rb"""\s*+[0-9.]++(?=[\s;,])\s*+[;,]?+\s*+(?:url\s*+=\s*+)?+(?:"([^"]*+)|'([^']*+)|(.*))""",
    re.I | re.S,
)


def srcset_spans(value: bytes) -> Iterator[tuple[int, int]]:
    """Where the URLs are. They may contain commas; only those at a URL's end separate."""
    position = 0
    while (candidate := _CANDIDATE.match(value, position)) and candidate[1]:
        start, position = candidate.span(1)
        end = start + len(candidate[1].rstrip(b","))
        yield start, end
        if end == position and (descriptors := _DESCRIPTORS.match(value, position)):
            position = descriptors.end()


def list_spans(value: bytes) -> Iterator[tuple[int, int]]:
    return (item.span() for item in re.finditer(rb"[^\s,]++", value))


def refresh_span(value: bytes) -> tuple[int, int] | None:
    found = _REFRESH.match(value)
    return found.span(found.lastindex or 0) if found else None


def parse_refresh(value: str) -> str | None:
    """The reference in a Refresh header, or None if the page only reloads itself."""
    encoded = value.encode("utf-8", "surrogatepass")
    start, end = refresh_span(encoded) or (0, 0)
    return encoded[start:end].strip().decode("utf-8", "surrogatepass") or None
