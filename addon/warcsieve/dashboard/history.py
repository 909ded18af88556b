"""The archive over time: its runs, a URL's captures, and what changed between two runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from http import HTTPStatus
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from warcsieve import limits, media
from warcsieve.analysis import Why, why
from warcsieve.analysis.changes.review import Review, review
from warcsieve.analysis.changes.versions import Comparer
from warcsieve.analysis.changes.words import abridged
from warcsieve.archive.queries import overview
from warcsieve.archive.queries.changes import (
    ABSENT,
    ChangeKind,
    Obstacle,
    answers,
    pick_runs,
    run_that_lost,
)
from warcsieve.archive.upkeep import cutting
from warcsieve.dashboard.wording import in_page_words
from warcsieve.errors import ArchiveError, UsageError
from warcsieve.http.messages import header_text

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

_BYTES, _UNCHECKED = "bytes", "unchecked"
CHANGE_KINDS = (*ChangeKind, _BYTES, _UNCHECKED)

_EVENTS = 200
_EXCERPT_BYTES = 32 * limits.KIB


def explain(archive: Archive, job: Job, url: str) -> Why:
    """As a run of the kind that last met the URL would judge it: a crawl has more guards."""
    crawls = {run.id: run.kind == "crawl" for run in archive.runs()}
    met = [event.run_id for event in archive.verdicts(url)]
    return why(job, url, archive, crawling=crawls.get(max(met or crawls, default=0), True))


def of_url(archive: Archive, job: Job, url: str) -> dict[str, Any]:
    found = explain(archive, job, url).as_json()
    captures = found["captures"][-_EVENTS:]
    steps = _timeline(Comparer(archive, job), found["url"], {each["id"] for each in captures})
    last_answers: dict[str, object] = {}
    for capture in captures:
        method, answer = capture["method"], (capture["status"], capture["digest"])
        kind = _UNCHECKED if method == "GET" else _by_bytes(last_answers.get(method), answer)
        last_answers[method] = answer
        capture["change"], capture["before"] = steps.get(capture["id"], (kind, None))
    return found | {
        "gone": _gone(archive, found["url"]),
        "capture_count": len(found["captures"]),
        "captures": captures,
        "history": [_worded(each) for each in found["history"][-_EVENTS:]],
        "trail": [_worded(each) for each in found["trail"]],
    }


def _worded(decision: dict[str, Any]) -> dict[str, Any]:
    return decision | {
        key: in_page_words(text) for key in ("reason", "source") if (text := decision.get(key))
    }


def _by_bytes(before: object, after: object) -> str:
    """For methods other than GET, which Changes does not compare."""
    return "first" if before is None else "same" if before == after else ChangeKind.CHANGED


def _gone(archive: Archive, url: str) -> str | None:
    versions = answers(archive, url)
    if not (copies := [each for each in versions if each.status not in ABSENT]):
        return None
    if versions[-1].status in ABSENT:
        return _why_gone(archive, url, versions[-1], versions[-1].run_id)
    run = run_that_lost(archive, copies[-1])
    return _why_gone(archive, url, None, run.id) if run else None


def _why_gone(archive: Archive, url: str, answer: Capture | None, run: int) -> str:
    if answer:
        return (
            f"In run {run} the server answered {answer.status} ({HTTPStatus(answer.status).phrase})"
        )
    via = [None, *(each.via for each in archive.verdicts(url) if each.via)][-1]
    return f"Run {run} found no link to it" + (f"; it was linked from {via}" if via else "")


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


class _Listed(NamedTuple):
    kind: str
    url: str
    before: Capture | None
    after: Capture | None
    obstacle: Obstacle | None = None

    def as_json(self, archive: Archive, run: int) -> dict[str, Any]:
        before, after = self.before, None if self.kind == ChangeKind.GONE else self.after
        last = after or before
        return {
            "kind": self.kind,
            "url": self.url,
            "mime": last and last.mime,
            "size_before": before and before.size,
            "size_after": after and after.size,
            "before": before and before.id,
            "after": after and after.id,
            "obstacle": self.obstacle,
            "detail": self._detail(archive, run),
        }

    def _detail(self, archive: Archive, run: int) -> str | None:
        if self.obstacle:
            return f"In run {run}: {self.obstacle}"
        if self.kind == ChangeKind.GONE:
            return _why_gone(archive, self.url, self.after, run)
        if self.after and self.after.location:
            return f"Redirects to {self.after.location}"
        if self.before and self.before.location:
            return f"Redirected to {self.before.location} before"
        return None


def _listed(found: Review) -> list[_Listed]:
    changes = [
        _Listed(_BYTES if each.bytes_only else each.kind, each.url, each.before, each.after)
        for each in found.listed(with_bytes=True)
    ]
    return changes + [_Listed(_UNCHECKED, c.url, c, None, why) for c, why in found.unchecked]


def _caveats(found: Review) -> list[str]:
    old = found.old
    if not old or old.state in ("finished", "pruned"):
        return found.caveats
    effect = "What it did not reach is compared with the runs before it, or else counts as new."
    return [f"Run {old.id} did not finish. {effect}", *found.caveats]


class Changes:
    """Keeps the last comparison, so that paging through it costs nothing."""

    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress = progress
        self._subject: object = None
        self._rows: list[_Listed] = []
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
        """Past the end, it gives the last page."""
        earlier, later = pick_runs(archive, *runs)
        ignored = [each.collection for each in job.site_jobs]
        subject = (earlier, later, ignored, overview.revision(archive), cutting.stamp_of(archive))
        if subject != self._subject:
            found = review(Comparer(archive, job), earlier, later, progress=self._progress)
            self._subject, self._rows, self._caveats = subject, _listed(found), _caveats(found)
        wanted = [row for row in self._rows if row.kind in ((kind,) if kind else ChangeKind)]
        if skip >= len(wanted):
            skip = max(len(wanted) - 1, 0) // limit * limit
        return {
            "old": earlier and earlier.id,
            "new": later.id,
            "counts": Counter(row.kind for row in self._rows),
            "caveats": self._caveats,
            "total": len(wanted),
            "skip": skip,
            "page_size": limit,
            "rows": [row.as_json(archive, later.id) for row in wanted[skip : skip + limit]],
        }
