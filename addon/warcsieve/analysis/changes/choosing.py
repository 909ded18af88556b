"""Which runs, or which captures of a URL, a person means by OLD and NEW."""

from typing import NamedTuple

from warcsieve import dates
from warcsieve.analysis.changes.versions import Comparer
from warcsieve.archive import Archive, Capture
from warcsieve.archive.model import Run
from warcsieve.archive.queries.changes import (
    numbered_run,
    pick_runs,
    run_before,
    runs_by_date,
    same_site,
)
from warcsieve.archive.removals import Removals
from warcsieve.errors import JobFailed, UsageError

# A run's number, or a date as it was typed.
type When = int | str | None

_FIRST_YEAR = 1990


class ChosenVersions(NamedTuple):
    """`caveats` say why these captures may not be the last word on the URL."""

    before: Capture | None
    after: Capture
    caveats: list[str]


def runs_to_compare(archive: Archive, old: When, new: When) -> list[tuple[Run | None, Run]]:
    """A pair for each site. A run's number names that run's site alone."""
    runs = runs_by_date(archive)
    start, end = _read(runs, old), _read(runs, new)
    if not runs:
        raise UsageError(f"{archive.path} has no runs yet")
    until_start, until_end = _runs_until(runs, start), _runs_until(runs, end)
    for typed, found in ((old, until_start), (new, until_end)):
        if not found:
            first = runs[0].started_at[:16].replace("T", " ")
            raise UsageError(f"no run began by {typed}; the first began on {first}")
    if isinstance(start, Run):
        if isinstance(end, str):
            end = ([run for run in until_end if same_site(run, start)] or until_end)[-1]
        return [pick_runs(archive, start.id, end.id if end else None)]
    if start and len(until_start) >= len(until_end):
        raise UsageError(f"no run began after {old}" + (f" and by {new}" if new else ""))

    def pair(later: Run) -> tuple[Run | None, Run]:
        return run_before(archive, until_start[: runs.index(later)], later), later

    earlier, last = pair(until_end[-1])
    if isinstance(end, Run) or (last.kind != "crawl" and not start):
        return [(earlier, last)]
    # One command updates all the sites of an archive, each in a run of its own.
    since = len(until_start) if start else runs.index(earlier) + 1 if earlier else 0
    latest = [last]
    for run in reversed(until_end[since:]):
        if run.kind == "crawl" and not any(same_site(run, r) for r in latest):
            latest.append(run)
    return [pair(run) for run in reversed(latest)]


def versions_to_compare(
    comparer: Comparer, urls: list[str], old: When, new: When
) -> ChosenVersions:
    """Of the first of `urls` that is held. By default its last capture, and the one before."""
    runs = runs_by_date(comparer.archive)
    start, end = _read(runs, old), _read(runs, new)
    if isinstance(start, Run) and isinstance(end, Run):
        pick_runs(comparer.archive, start.id, end.id)
    if not (versions := next(filter(None, map(comparer.versions, urls)), None)):
        if reason := Removals.of(comparer.archive.path).reason_against(urls[0]):
            raise JobFailed(f"there is no copy of {urls[0]}: {reason}")
        raise JobFailed(f"the archive has no copy of {urls[0]}; `warcsieve why` says why")
    if not (until_end := _captures_until(versions, runs, end)):
        raise JobFailed(f"{urls[0]} was first captured in run {versions[0].run_id}, after {new}")
    after = until_end[-1]
    if start:
        earlier = _captures_until(versions, runs, start)
        if len(earlier) > len(until_end):
            raise UsageError(f"{old} is not earlier than {new}")
    else:
        earlier = [each for each in until_end if each.run_id != after.run_id] or until_end[:-1]
    before = earlier[-1] if earlier else None
    own = numbered_run(runs, after.run_id)
    later = [run for run in _runs_until(runs, end)[runs.index(own) + 1 :] if same_site(run, own)]
    caveats = []
    if later:
        caveats.append(f"Run {later[-1].id} has no good copy; the last is that of run {own.id}.")
    elif before == after:
        caveats.append(f"There is no copy after that of run {own.id}.")
    if before is None and any(run.state == "pruned" for run in runs[: runs.index(own)]):
        caveats.append("Earlier runs were pruned, so it may not be new.")
    if any(each and each.truncated for each in (before, after)):
        caveats.append("A copy is cut short, so its end cannot be compared.")
    return ChosenVersions(before, after, caveats)


def _read(runs: list[Run], typed: When) -> Run | str | None:
    """A run, or the last moment of a date. A number that is a run's is not a year."""
    if typed is None:
        return None
    text = str(typed).strip()
    if text.isascii() and text.isdigit() and len(text) < 19:
        number = int(text)
        if isinstance(typed, int) or number < _FIRST_YEAR or any(r.id == number for r in runs):
            return numbered_run(runs, number)
    try:
        return dates.parse_date(text, end=True)
    except ValueError as error:
        raise UsageError(str(error).replace("expected", "expected a run's number or", 1)) from None


def _runs_until(runs: list[Run], limit: Run | str | None) -> list[Run]:
    if isinstance(limit, Run):
        return runs[: runs.index(limit) + 1]
    return [run for run in runs if limit is None or run.started_at <= limit]


def _captures_until(
    captures: list[Capture], runs: list[Run], limit: Run | str | None
) -> list[Capture]:
    if isinstance(limit, Run):
        ids = {run.id for run in _runs_until(runs, limit)}
        return [capture for capture in captures if capture.run_id in ids]
    return [capture for capture in captures if limit is None or capture.captured_at <= limit]
