"""Which runs to compare, and the URLs whose answers differ between them, byte by byte.

A URL is gone only on evidence: the later run finished, and it either got 404 or 410 for the URL,
or got the page that used to lead there and found no link. An error, a refusal or a limit
anywhere on the way is no evidence, and leaves the URL unchecked.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from warcsieve.archive.model import Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.stand_ins.table import GENUINE
from warcsieve.errors import UsageError, WarcsieveError
from warcsieve.http.messages import ByteRange
from warcsieve.warc.digests import digest_of

ABSENT = (404, 410)
# Answers that say what is at a URL. Other errors and stand-ins say nothing about it.
_TELLING = f"""method = 'GET' AND {GENUINE}
    AND (status BETWEEN 200 AND 399 AND status != 304 OR status IN (404, 410))"""
_SPELT_SO = "url IN (SELECT value FROM json_each(?))"
_UNTIL_OLD = "run_id IN (SELECT value FROM json_each(:past))"
_IN_RUNS = "run_id IN (SELECT value FROM json_each(:runs))"
# Leaves out the many URLs that both runs got, and that have only ever given one answer.
_MAY_HAVE_CHANGED = f"""
    SELECT url FROM captures WHERE ({_UNTIL_OLD} OR run_id = :new) AND {_TELLING} GROUP BY url
    HAVING (max(run_id = :new) OR :tells_losses AND max({_IN_RUNS})) AND NOT (
        max(run_id = :old) AND max(run_id = :new) AND max(status) != 206
        AND min(status) = max(status) AND min(digest) = max(digest)
        AND min(coalesce(location, '')) = max(coalesce(location, ''))
    ) ORDER BY url
"""
_NOT_GOT_AGAIN = f"""
    SELECT url FROM captures WHERE {_IN_RUNS} AND {_TELLING}
    EXCEPT SELECT url FROM captures WHERE run_id = :new AND {_TELLING}
"""
_BAD_ANSWERS = f"""
    SELECT url, NOT {GENUINE} FROM captures
    WHERE run_id = :new AND method = 'GET' AND status != 304 AND NOT ({_TELLING})
"""
# A verdict's span of runs also covers those of other sites in between.
_BAD_VERDICTS = f"""
    SELECT url, verdict = 'fail' FROM verdicts
    WHERE verdict != 'accept' AND :new BETWEEN first_run_id AND run_id AND {_IN_RUNS} ORDER BY id
"""


class ChangeKind(StrEnum):
    NEW = "new"
    CHANGED = "changed"
    GONE = "gone"


@dataclass(frozen=True, slots=True)
class Change:
    """`before` has another URL if a token or a cache buster in it was renewed."""

    kind: ChangeKind
    url: str
    before: Capture | None
    after: Capture | None
    bytes_only: bool = False  # A reader sees no difference.

    @property
    def mime(self) -> str | None:
        capture = self.before if self.kind is ChangeKind.GONE else self.after
        return capture.mime if capture else None

    def as_json(self) -> dict[str, Any]:
        return {
            "change": self.kind.value,
            "url": self.url,
            "bytes_only": self.bytes_only,
            "before": self.before and self.before.as_json(),
            "after": self.after and self.after.as_json(),
        }


class Obstacle(StrEnum):
    """Why a run cannot say whether a URL has changed."""

    FAILED = "failed"
    STAND_IN = "got a stand-in"
    CUT_SHORT = "cut short"
    DAMAGED = "damaged"
    REFUSED = "refused"
    NOT_REACHED = "not reached"


class Unchecked(NamedTuple):
    before: Capture
    obstacle: Obstacle


def runs_by_date(archive: Archive) -> list[Run]:
    """A run that came from another archive has a later number than its date suggests."""
    return sorted(archive.runs(), key=lambda run: (run.started_at, run.id))


def same_site(one: Run, other: Run) -> bool:
    shares_seeds = one.seeds == other.seeds or not set(one.seeds).isdisjoint(other.seeds)
    return one.kind == other.kind and shares_seeds


def numbered_run(runs: list[Run], number: int) -> Run:
    for run in runs:
        if run.id == number:
            return run
    raise UsageError(f"there is no run {number}; `warcsieve ls --runs` lists them")


def pick_runs(
    archive: Archive, old: int | None = None, new: int | None = None
) -> tuple[Run | None, Run]:
    """By default the last run, and the one before it that went over the same site."""
    runs = runs_by_date(archive)
    earlier, later = (None if n is None else numbered_run(runs, n) for n in (old, new))
    if not runs:
        raise UsageError(f"{archive.path} has no runs yet")
    if earlier:
        since = runs[runs.index(earlier) + 1 :]
        later = later or ([run for run in since if same_site(run, earlier)] or runs)[-1]
        if later not in since:
            raise UsageError(f"run {earlier.id} is not earlier than run {later.id}")
        return earlier, later
    later = later or runs[-1]
    return run_before(archive, runs[: runs.index(later)], later), later


def run_before(archive: Archive, earlier: list[Run], later: Run) -> Run | None:
    """The last of these runs that is worth comparing with. A site's first crawl has none."""
    if alike := [run for run in earlier if same_site(run, later)]:
        return alike[-1]
    if not earlier:
        return None
    was_seen = (_last_answer(archive, seed, [run.id for run in earlier]) for seed in later.seeds)
    return earlier[-1] if later.kind != "crawl" or any(was_seen) else None


def compare(
    archive: Archive, old: Run | None, new: Run, progress: Callable[[int, int], None] | None = None
) -> Iterator[Change]:
    """The changes, in the order of their URLs."""
    past, new_links = _Past(archive, old, new), _Links(archive, new)
    values = {
        "old": old.id if old else 0,
        "new": new.id,
        "tells_losses": _tells_losses(new),
        "past": json.dumps(past.runs),
        "runs": json.dumps(past.recent),
    }
    suspects = archive.db.execute(_MAY_HAVE_CHANGED, values).fetchall()
    for done, (url,) in enumerate(suspects):
        if progress:
            progress(done, len(suspects))
        before, after = past.copy_of(url), _last_answer(archive, url, [new.id])
        if after is None:
            if before and new_links.lost(url):
                yield Change(ChangeKind.GONE, url, before, None)
        elif after.url != url:  # Its secret is now redacted, and it is listed in that form.
            continue
        elif after.status in ABSENT:
            if before and new.state == "finished":
                yield Change(ChangeKind.GONE, url, before, after)
        elif before is None:
            yield Change(ChangeKind.NEW, url, None, after)
        elif bytes_differ(archive, before, after):
            yield Change(ChangeKind.CHANGED, url, before, after)


def obstacles(archive: Archive, run: Run) -> dict[str, Obstacle]:
    """The URLs that a run came to, but refused or got no good answer for, at least once."""
    site = [each.id for each in archive.runs() if same_site(each, run)]
    values = {"new": run.id, "runs": json.dumps(site)}
    found = {
        url: Obstacle.FAILED if failed else Obstacle.REFUSED
        for url, failed in archive.db.execute(_BAD_VERDICTS, values)
    }
    for url, stood_in in archive.db.execute(_BAD_ANSWERS, values):
        found[url] = Obstacle.STAND_IN if stood_in else Obstacle.FAILED
    return found


def unchecked(
    archive: Archive,
    old: Run | None,
    new: Run,
    met: dict[str, Obstacle],
    progress: Callable[[int, int], None] | None = None,
) -> Iterator[Unchecked]:
    """The copies that the new run neither got again nor found gone. `met` are its obstacles."""
    past, new_links = _Past(archive, old, new), _Links(archive, new)
    values = {"new": new.id, "runs": json.dumps(past.current)}
    missed = {url for (url,) in archive.db.execute(_NOT_GOT_AGAIN, values)}
    # A page that fails week after week stays unchecked. One that is refused was meant to be.
    missed.update(url for url, obstacle in met.items() if obstacle is not Obstacle.REFUSED)
    for done, url in enumerate(sorted(missed)):
        if progress:
            progress(done, len(missed))
        before = past.copy_of(url)
        if before and not (_last_answer(archive, url, [new.id]) or new_links.lost(url)):
            yield Unchecked(before, met.get(url, Obstacle.NOT_REACHED))


def answers(archive: Archive, url: str) -> list[Capture]:
    """The captures that say what was at a URL, oldest first."""
    forms = json.dumps(archive.spellings(url))
    return list(archive.select(f"{_SPELT_SO} AND {_TELLING}", (forms,), "captured_at, id"))


def run_that_lost(archive: Archive, copy: Capture) -> Run | None:
    """The site's last whole crawl, if that came after this copy and found no way to its URL."""
    runs = runs_by_date(archive)
    own = numbered_run(runs, copy.run_id)
    later = [
        run for run in runs[runs.index(own) + 1 :] if same_site(run, own) and _tells_losses(run)
    ]
    return later[-1] if later and _Links(archive, later[-1]).lost(copy.url) else None


def urls_starting(archive: Archive, prefix: str, limit: int = -1) -> list[str]:
    query = "SELECT DISTINCT url FROM captures WHERE url >= ?1 AND url < ?1 || char(1114111)"
    return [url for (url,) in archive.db.execute(f"{query} LIMIT ?2", (prefix, limit))]


class _Past:
    """What was known of the new run's site when the old run ended."""

    def __init__(self, archive: Archive, old: Run | None, new: Run) -> None:
        self._archive = archive
        runs = runs_by_date(archive)
        runs = runs[: runs.index(old) + 1] if old else []
        self.runs = [run.id for run in runs]
        site = [run for run in runs if same_site(run, new)]
        whole = [run for run in site if _tells_losses(run)]
        last_whole = whole[-1] if whole else old
        self._links = _Links(archive, last_whole)
        self._older = set(self.runs[: runs.index(last_whole)] if last_whole else ())
        # The runs whose URLs the new one should get again.
        self.current = [run.id for run in (site[site.index(whole[-1]) :] if whole else site)]
        if old and not site and not new.kind == old.kind == "crawl":
            self.current = [old.id]
        # Those whose URLs may be gone. The last whole run may have failed to get to some.
        self.recent = [*self.runs[-1:], *self.current, *(run.id for run in whole[-2:])]

    def copy_of(self, url: str) -> Capture | None:
        """If the old run did not get to the URL, what was known before it still holds."""
        copy = _last_answer(self._archive, url, self.runs)
        if copy is None or copy.status in ABSENT:
            return None
        return None if copy.run_id in self._older and self._links.lost(url) else copy


def _tells_losses(run: Run) -> bool:
    return (run.kind, run.state) == ("crawl", "finished")


def _last_answer(archive: Archive, url: str, run_ids: list[int]) -> Capture | None:
    # The plus keeps SQLite on the index of URLs.
    where = f"{_SPELT_SO} AND +run_id IN (SELECT value FROM json_each(?)) AND {_TELLING}"
    values = (json.dumps(archive.spellings(url)), json.dumps(run_ids))
    return next(archive.select(where, values, "captured_at DESC, id DESC LIMIT 1"), None)


def bytes_differ(archive: Archive, before: Capture, after: Capture) -> bool:
    """Whether the status, the redirect or the decoded body differs."""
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
            if _last_answer(self._archive, step, [self._run.id]):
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
