"""The archive over time: its runs, a URL's captures, and what changed between two runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from warcsieve import limits, media
from warcsieve.analysis import Why, why
from warcsieve.analysis.changes.review import Review, review
from warcsieve.analysis.changes.versions import Comparer
from warcsieve.analysis.changes.words import abridged
from warcsieve.archive.queries import overview
from warcsieve.archive.queries.changes import ABSENT, ChangeKind, pick_runs
from warcsieve.errors import ArchiveError, UsageError
from warcsieve.http.messages import header_text

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

_BYTES, _UNCHECKED = "bytes", "unchecked"
CHANGE_KINDS = (*ChangeKind, _BYTES, _UNCHECKED)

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
    captures = found["captures"][-_EVENTS:]
    steps = _timeline(Comparer(archive, job), found["url"], {each["id"] for each in captures})
    for capture in captures:
        kind = _UNCHECKED if capture["method"] == "GET" else None
        capture["change"], capture["before"] = steps.get(capture["id"], (kind, None))
    return found | {
        "capture_count": len(found["captures"]),
        "captures": captures,
        "history": found["history"][-_EVENTS:],
    }


def _timeline(comparer: Comparer, url: str, ids: set[int]) -> dict[int, tuple[str, int | None]]:
    """By id, what each good capture is to the one before it, and that one's id."""
    versions = comparer.versions(url)
    return {
        after.id: (_step(comparer, before, after), before.id if before else None)
        for before, after in pairwise([None, *versions])
        if after and after.id in ids
    }


def _step(comparer: Comparer, before: Capture | None, after: Capture) -> str:
    if before is None:
        return "first"
    if before.status in ABSENT:
        return "same" if after.status in ABSENT else ChangeKind.NEW
    if after.status in ABSENT:
        return ChangeKind.GONE
    try:
        diff = comparer.diff(before, after)
    except ArchiveError:
        return _UNCHECKED
    if not diff.bytes_differ:
        return "same"
    if before.truncated or after.truncated:
        return _UNCHECKED
    return ChangeKind.CHANGED if diff.differs else _BYTES


def difference(archive: Archive, job: Job, before: int, after: int, source: bool) -> dict[str, Any]:
    captures = _capture(archive, before), _capture(archive, after)
    diff = Comparer(archive, job).diff(*captures, source=source)
    shown, left_out = abridged(diff.passages)
    return diff.as_json() | {"passages": shown, "passages_left_out": left_out}


def _capture(archive: Archive, number: int) -> Capture:
    if (capture := archive.capture(number)) is None:
        raise UsageError(f"there is no capture {number}")
    return capture


def of_capture(archive: Archive, number: int) -> dict[str, Any]:
    """The headers and the start of the body, as data. No route sends a body as itself."""
    capture = _capture(archive, number)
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


def _row(kind: str, url: str, before: Capture | None, after: Capture | None) -> dict[str, Any]:
    last = after or before
    return {
        "kind": kind,
        "url": url,
        "mime": last and last.mime,
        "size_before": before and before.size,
        "size_after": after and after.size,
        "before": before and before.id,
        "after": after and after.id,
    }


def _rows(found: Review) -> list[dict[str, Any]]:
    rows = [
        _row(
            _BYTES if change.bytes_only else change.kind,
            change.url,
            change.before,
            None if change.kind is ChangeKind.GONE else change.after,
        )
        for change in found.listed(with_bytes=True)
    ]
    return rows + [
        _row(_UNCHECKED, copy.url, copy, None) | {"obstacle": obstacle}
        for copy, obstacle in found.unchecked
    ]


class Changes:
    """Keeps the last comparison, so that paging through it costs nothing."""

    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress = progress
        self._subject: object = None
        self._rows: list[dict[str, Any]] = []
        self._caveats: list[str] = []

    def page(
        self,
        archive: Archive,
        job: Job,
        runs: tuple[int | None, int | None],
        kind: str | None,
        skip: int,
        limit: int,
    ) -> dict[str, Any]:
        earlier, later = pick_runs(archive, *runs)
        ignored = [each.collection for each in job.site_jobs]
        subject = (earlier, later, ignored, overview.revision(archive))
        if subject != self._subject:
            found = review(Comparer(archive, job), earlier, later, progress=self._progress)
            self._subject, self._rows, self._caveats = subject, _rows(found), found.caveats
        wanted = [row for row in self._rows if row["kind"] in ((kind,) if kind else ChangeKind)]
        return {
            "old": earlier and earlier.id,
            "new": later.id,
            "counts": Counter(row["kind"] for row in self._rows),
            "caveats": self._caveats,
            "total": len(wanted),
            "page_size": limit,
            "rows": wanted[skip : skip + limit],
        }
