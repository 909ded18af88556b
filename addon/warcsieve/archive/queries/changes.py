"""What is new, changed and gone between two runs.

A URL is gone only on evidence: the later run finished, and it either got 404 or 410 for the URL,
or got the page that used to lead there and found no link. An error, a refusal or a limit
anywhere on the way is no evidence.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from warcsieve.archive.model import Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.stand_ins.table import GENUINE
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.http.messages import ByteRange
from warcsieve.warc.digests import digest_of

_ABSENT = (404, 410)
# Answers that say what is at a URL. Other errors and stand-ins say nothing about it.
_TELLING = f"""method = 'GET' AND {GENUINE}
    AND (status BETWEEN 200 AND 399 AND status != 304 OR status IN (404, 410))"""
# Leaves out the many URLs that both runs got, and that have only ever given one answer.
_MAY_HAVE_CHANGED = f"""
    SELECT url FROM captures WHERE (run_id <= :old OR run_id = :new) AND {_TELLING} GROUP BY url
    HAVING (max(run_id = :new) OR :tells_losses AND max(run_id = :old)) AND NOT (
        max(run_id = :old) AND max(run_id = :new) AND max(status) != 206
        AND min(status) = max(status) AND min(digest) = max(digest)
        AND min(coalesce(location, '')) = max(coalesce(location, ''))
    ) ORDER BY url
"""


@dataclass(frozen=True, slots=True)
class Change:
    kind: str  # new, changed or gone
    url: str
    before: Capture | None
    after: Capture | None

    def as_json(self) -> dict[str, Any]:
        return {
            "change": self.kind,
            "url": self.url,
            "before": self.before and self.before.as_json(),
            "after": self.after and self.after.as_json(),
        }


def pick_runs(
    archive: Archive, old: int | None = None, new: int | None = None
) -> tuple[Run | None, Run]:
    """By default the last run, and the one before it that went over the same site."""
    runs = {run.id: run for run in archive.runs()}
    for number in (old, new):
        if number is not None and number not in runs:
            raise UsageError(f"there is no run {number}; `warcsieve ls --runs` lists them")
    if not runs:
        raise UsageError(f"{archive.path} has no runs yet")
    later = runs[max(runs) if new is None else new]
    if old is not None:
        if old >= later.id:
            raise UsageError(f"run {old} is not earlier than run {later.id}")
        return runs[old], later
    earlier = [run for run in runs.values() if run.id < later.id]
    seeds = set(later.seeds)
    alike = [run for run in earlier if run.kind == later.kind and not seeds.isdisjoint(run.seeds)]
    return (alike or earlier)[-1] if earlier else None, later


def compare(archive: Archive, old: Run | None, new: Run) -> Iterator[Change]:
    """The changes, in the order of their URLs."""
    old_id = old.id if old else 0
    old_links, new_links = _Links(archive, old), _Links(archive, new)
    values = {"old": old_id, "new": new.id, "tells_losses": _tells_losses(new)}
    for (url,) in archive.db.execute(_MAY_HAVE_CHANGED, values):
        # If the old run did not get to the URL, what was known before it still holds.
        before = _last_answer(archive, url, 0, old_id)
        if before and before.status in _ABSENT:
            before = None
        if before and before.run_id != old_id and old_links.lost(url):
            before = None
        after = _last_answer(archive, url, new.id, new.id)
        if after is None:
            if before and new_links.lost(url):
                yield Change("gone", url, before, None)
        elif after.status in _ABSENT:
            if before and new.state == "finished":
                yield Change("gone", url, before, after)
        elif before is None:
            yield Change("new", url, None, after)
        elif _differ(archive, before, after):
            yield Change("changed", url, before, after)


def _tells_losses(run: Run) -> bool:
    return (run.kind, run.state) == ("crawl", "finished")


def _last_answer(archive: Archive, url: str, first_run: int, last_run: int) -> Capture | None:
    # The plus keeps SQLite on the index of URLs.
    where = f"url = ? AND +run_id BETWEEN ? AND ? AND {_TELLING}"
    found = archive.select(where, (url, first_run, last_run), "captured_at DESC, id DESC LIMIT 1")
    return next(found, None)


def _differ(archive: Archive, before: Capture, after: Capture) -> bool:
    if {before.status, after.status} in ({206}, {200, 206}):
        return _version(before) != _version(after)
    if (before.status, before.location) != (after.status, after.location):
        return True
    if before.digest == after.digest or before.location:
        return False
    if not (before.content_encoding or after.content_encoding):
        return True
    try:  # The same content need not compress to the same bytes twice.
        return digest_of(archive.body(before)) != digest_of(archive.body(after))
    except WarcsieveError:
        return True


def _version(capture: Capture) -> tuple[object, ...]:
    part = ByteRange.parse(capture.content_range)
    return part.total if part else capture.size, capture.etag, capture.last_modified


class _Links:
    """Tells why a run has no answer for a URL, by following the links that once led to it."""

    def __init__(self, archive: Archive, run: Run | None) -> None:
        self._archive = archive
        self._run = run if run and _tells_losses(run) else None
        self._known: dict[str, bool] = {}

    def lost(self, url: str) -> bool:
        """Whether the site no longer leads there."""
        if not self._run:
            return False
        trail: dict[str, None] = {}
        step: str | None = url
        lost = False
        while step and step not in trail:
            if step in self._known:
                lost = self._known[step]
                break
            if _last_answer(self._archive, step, self._run.id, self._run.id):
                lost = bool(trail)
                break
            trail[step] = None
            step = self._linked_from(step, self._run.id)
        self._known.update(dict.fromkeys(trail, lost))
        return lost

    def _linked_from(self, url: str, run_id: int) -> str | None:
        """None for a seed, and for a URL that the run did come to, but refused or failed to get."""
        verdicts = [seen for seen in self._archive.verdicts(url) if seen.first_run_id <= run_id]
        if not verdicts:
            return None
        last = verdicts[-1]
        answered = any(self._archive.captures(url, run_id))
        return (
            None if answered or (last.verdict != "accept" and last.run_id >= run_id) else last.via
        )
