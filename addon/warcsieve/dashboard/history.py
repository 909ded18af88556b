"""The archive over time: its runs, a URL's captures, and what changed between two runs."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

from warcsieve import limits, media
from warcsieve.analysis import Why, why
from warcsieve.archive.queries import changes, overview
from warcsieve.errors import UsageError
from warcsieve.http.messages import header_text

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

CHANGE_KINDS = ("new", "changed", "gone")

_EVENTS = 200
_EXCERPT_BYTES = 32 * limits.KIB


def runs(archive: Archive) -> list[dict[str, Any]]:
    return [asdict(run) | {"seeds": run.seeds[:1], "job": None} for run in archive.runs()]


def explain(archive: Archive, job: Job, url: str) -> Why:
    """As a run of the kind that last met the URL would judge it: a crawl has more guards."""
    crawls = {run.id: run.kind == "crawl" for run in archive.runs()}
    met = [event.run_id for event in archive.verdicts(url)]
    return why(job, url, archive, crawling=crawls.get(max(met or crawls, default=0), True))


def of_url(archive: Archive, job: Job, url: str) -> dict[str, Any]:
    found = explain(archive, job, url).as_json()
    return found | {
        "capture_count": len(found["captures"]),
        "captures": found["captures"][-_EVENTS:],
        "history": found["history"][-_EVENTS:],
    }


def of_capture(archive: Archive, number: int) -> dict[str, Any]:
    """The headers and the start of the body, as data. No route sends a body as itself."""
    if (capture := archive.capture(number)) is None:
        raise UsageError(f"there is no capture {number}")
    headers = archive.response(capture).headers
    head = _start_of_body(archive, capture)
    text = media.decode_text(head[:_EXCERPT_BYTES], capture.charset, capture.mime or "")
    return {
        "headers": [[header_text(name), header_text(value)] for name, value in headers],
        "text": None if "\0" in text else text,
        "cut": len(head) > _EXCERPT_BYTES,
    }


def _start_of_body(archive: Archive, capture: Capture) -> bytes:
    head = b""
    try:
        for chunk in archive.body(capture):
            head += chunk
            if len(head) > _EXCERPT_BYTES:
                break
    except media.DecodeError as error:
        raise UsageError(f"the body cannot be decoded: {error}") from None
    return head


class _Change(NamedTuple):
    kind: str
    url: str
    mime: str | None
    size_before: int | None
    size_after: int | None

    @classmethod
    def of(cls, change: changes.Change) -> _Change:
        before, after = change.before, None if change.kind == "gone" else change.after
        last = after or before
        sizes = (before.size if before else None, after.size if after else None)
        return cls(change.kind, change.url, last.mime if last else None, *sizes)


class Changes:
    """Keeps the last comparison, so that paging through it costs nothing."""

    def __init__(self) -> None:
        self._subject: object = None
        self._found: list[_Change] = []

    def page(
        self,
        archive: Archive,
        old: int | None,
        new: int | None,
        kind: str | None,
        skip: int,
        limit: int,
    ) -> dict[str, Any]:
        earlier, later = changes.pick_runs(archive, old, new)
        subject = (earlier, later, overview.revision(archive) if later.state == "running" else "")
        if subject != self._subject:
            self._found = list(map(_Change.of, changes.compare(archive, earlier, later)))
            self._subject = subject
        wanted = [change for change in self._found if kind in (None, change.kind)]
        return {
            "old": earlier and earlier.id,
            "new": later.id,
            "counts": Counter(change.kind for change in self._found),
            "total": len(wanted),
            "page_size": limit,
            "rows": [change._asdict() for change in wanted[skip : skip + limit]],
        }
