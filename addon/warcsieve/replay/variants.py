"""Tells apart the answers of a URL that has several at a time, such as a page and its JSON."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import TYPE_CHECKING

from warcsieve import dates
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.http.messages import Request

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

# Replay converts codings and joins ranges itself, and the other values are redacted.
_NOT_COMPARED = frozenset({"", "*", "accept-encoding", "range", "cookie", "authorization"})
# Captures further apart are versions, and the date chooses among those.
_SAME_VISIT = timedelta(days=1)
_COMPARED_AT_MOST = 50


def variant_first(
    archive: Archive, request: Request, ranked: Iterator[Capture]
) -> Iterator[Capture]:
    """`ranked`, led by the capture that agrees best with the request in what `Vary` names."""
    if (best := next(ranked, None)) is None:
        return
    names = _varying(archive, best)
    if _differences(archive, best, request, names):
        others = list(islice(ranked, _COMPARED_AT_MOST))
        rivals = [best, *(other for other in others if _is_rival(best, other))]
        yield min(rivals, key=lambda rival: _differences(archive, rival, request, names))
        yield best
        yield from others
    else:
        yield best
    yield from ranked


def _is_rival(best: Capture, other: Capture) -> bool:
    apart = abs(dates.moment_of(other.captured_at) - dates.moment_of(best.captured_at))
    same_visit = other.run_id == best.run_id and apart <= _SAME_VISIT
    return same_visit and other.url == best.url and not other.truncated


def _varying(archive: Archive, capture: Capture) -> set[str]:
    named = ",".join(archive.response(capture).headers.get_all("vary")).lower().split(",")
    return {name.strip() for name in named} - _NOT_COMPARED


def _differences(archive: Archive, capture: Capture, request: Request, names: set[str]) -> int:
    if not names:
        return 0
    stored = archive.request(capture)
    known = (name for name in names if not (stored.headers.get(name) or "").endswith(REDACTED))
    return sum(_wish(stored, name) != _wish(request, name) for name in known)


def _wish(request: Request, name: str) -> str | None:
    """Browsers agree on what they want most, and differ in the rest of the list."""
    value = request.headers.get(name)
    return value and (value.partition(",")[0] if name.startswith("accept") else value).lower()
