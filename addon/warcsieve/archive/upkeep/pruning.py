"""Chooses the old captures that an archive can do without, and drops them."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from warcsieve.archive import index, runs
from warcsieve.archive.model import Capture, Run
from warcsieve.archive.queries.changes import runs_by_date
from warcsieve.archive.queries.finding import last_capture_id
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import untagged
from warcsieve.archive.stand_ins import table
from warcsieve.archive.upkeep import cutting, scrubbing
from warcsieve.archive.upkeep.cutting import CutProgress, CutReport
from warcsieve.archive.upkeep.redrafting import Cut
from warcsieve.errors import ArchiveError, UsageError
from warcsieve.media import is_page
from warcsieve.warc.record_reader import is_sound

log = logging.getLogger(__name__)

_RESOURCE = attrgetter("url", "method", "request_digest")


@dataclass(frozen=True)
class PruningPlan:
    """`spared` counts the old captures that must stay. `freed` is an estimate, in bytes."""

    archive: Path
    cut: Cut
    stamp: str
    runs_kept: int
    spared: int
    freed: int

    @property
    def is_empty(self) -> bool:
        return not (self.cut.captures or self.cut.whole_runs)


def plan_pruning(
    path: Path, keep_runs: int | None, before: str | None, progress: CutProgress | None = None
) -> PruningPlan:
    """Changes nothing. With both limits, a capture goes only if it is past both."""
    if keep_runs is None and before is None:
        raise UsageError("say what is old, with --keep-runs N or --before DATE")
    if keep_runs is not None and keep_runs < 1:
        raise UsageError(f"--keep-runs: expected 1 or more, not {keep_runs}")
    with Archive.open(path) as archive:
        archive.db.execute("BEGIN")
        every_run = runs_by_date(archive)
        whole = _indispensable(every_run) | (_newest(every_run, keep_runs) if keep_runs else set())

        def is_old(run_id: int, at: str) -> bool:
            return run_id not in whole and (before is None or at < before)

        stand_ins = table.kinds(archive.db).keys()
        dropped: set[int] = set()
        losing, left, spared = set(), Counter[int](), 0
        everything = archive.select("1", (), "url, method, request_digest, captured_at, id")
        done, total = 0, last_capture_id(archive)
        for history in (list(each) for _, each in groupby(everything, _RESOURCE)):
            if progress:
                progress(done := done + len(history), total)
            old = {each.id for each in history if is_old(each.run_id, each.captured_at)}
            needed = {each.id for each in _needed(archive, history, old, stand_ins)} if old else old
            spared += len(old & needed)
            dropped |= old - needed
            losing |= {each.run_id for each in history if each.id in dropped}
            left.update(each.run_id for each in history if each.id not in dropped)
        # The highest number stays on record, or the next run would be given it.
        emptied = {
            run.id
            for run in archive.runs()[:-1]
            if not left[run.id] and (run.id in losing or is_old(run.id, run.started_at))
        }
        cut = Cut(dropped, emptied, losing - emptied)
        kept = len(every_run) - len(emptied | losing)
        return PruningPlan(path, cut, cutting.stamp_of(archive), kept, spared, _freed(archive, cut))


def prune(plan: PruningPlan, progress: CutProgress | None = None) -> CutReport:
    with cutting.alone_in(plan.archive) as db:
        if plan.is_empty:
            return CutReport(0, 0, 0, 0, 0)
        report = cutting.apply_cut(db, plan.archive, plan.cut, plan.stamp, progress=progress)
        try:
            scrubbing.compact(db, plan.archive)
        except (ArchiveError, *index.FAULTS) as error:
            log.warning("the index keeps its size for now: %s", error)
    return report


def _sites_of(run: Run) -> list[str]:
    """A run without seeds is counted among the others of its kind."""
    seeds = run.seeds if run.kind == "crawl" else ()
    return [untagged(seed).partition(":")[2] for seed in seeds] or [run.kind]


def _newest(every_run: Sequence[Run], count: int) -> set[int]:
    """Each site's last runs. A crawl that did not finish stays with them, and does not count."""
    newest, counted = set(), Counter[str]()
    for run in reversed(every_run):
        sites = _sites_of(run)
        if any(counted[site] < count for site in sites):
            newest.add(run.id)
        if run.state == "finished" or run.kind != "crawl":
            counted.update(set(sites))
    return newest


def _indispensable(every_run: list[Run]) -> set[int]:
    """Each site's last crawl, the one that holds its remembered job, and runs that may go on."""
    by_date = [run for run in every_run if run.kind == "crawl"]
    crawls = sorted(by_date, key=attrgetter("id"))
    needed: list[Run] = []
    for order in (by_date, runs.by_precedence(crawls)):
        for among in (order, [run for run in order if run.state != "failed"]):
            needed += {site: run for run in among for site in _sites_of(run)}.values()
    resumable = (runs.resumable(crawls, "crawl", seeds) for seeds in {run.seeds for run in crawls})
    running = (run for run in every_run if run.state == "running")
    return {run.id for run in (*needed, *resumable, *running) if run}


def _needed(
    archive: Archive, history: list[Capture], old: Set[int], stand_ins: Set[int]
) -> Iterator[Capture]:
    """Of one resource's captures, oldest first, those that stay however old they are."""
    genuine = [each for each in history if each.id not in stand_ins and each.status != 304]
    copies = [each for each in genuine if each.status < 300]
    redirects = [each for each in genuine if 300 <= each.status < 400]
    yield from _latest_copy(archive, copies)
    if redirects and not (copies and copies[-1].captured_at > redirects[-1].captured_at):
        yield redirects[-1]
    if copies or redirects:
        yield genuine[-1]  # It may say that the URL is gone.
    # A rebuilt index knows a stand-in by the copy that came before it.
    good = None
    for capture in history:
        if capture.id not in stand_ins:
            good = capture if capture.status < 400 and capture.status != 304 else good
        elif good and capture.id not in old:
            yield good


def _latest_copy(archive: Archive, copies: list[Capture]) -> Iterator[Capture]:
    """Back to the last copy that is whole and can be read, with all its ranges and variants."""
    versions_in_parts = set()
    for position in reversed(range(len(copies))):
        copy = copies[position]
        if copy.status == 206:
            if (version := (copy.etag, copy.last_modified)) in versions_in_parts:
                continue
            versions_in_parts.add(version)
        whole = archive.whole(copy)
        yield from (copy, *whole.parts)
        is_whole = whole.complete and (copy.status == 206 or not copy.truncated)
        is_blank = copy.status in (204, 205) and any(each.size for each in copies)
        if is_whole and not is_blank and all(_is_readable(archive, part) for part in whole.parts):
            if copy.method == "GET" and copy.status != 206:
                yield from _variants(copy, copies[:position])
            return


def _variants(copy: Capture, earlier: list[Capture]) -> Iterator[Capture]:
    """One URL may give a browser a page, and that page's script a fragment or JSON."""
    seen = {(copy.mime, is_page(copy.mime) and copy.digest)}
    for other in reversed(earlier):
        variant = (other.mime, is_page(other.mime) and other.digest)
        if other.run_id == copy.run_id and other.status == 200 and variant not in seen:
            seen.add(variant)
            yield other


def _is_readable(archive: Archive, capture: Capture) -> bool:
    places = {(capture.warc_id, capture.offset), (capture.payload_warc_id, capture.payload_offset)}
    return all(is_sound(archive.warc_path(warc_id), offset) for warc_id, offset in places)


def _freed(archive: Archive, cut: Cut) -> int:
    freed, leaving = 0, {}
    for capture in archive.captures():
        place = (capture.payload_warc_id, capture.payload_offset)
        if capture.id in cut.captures:
            freed += capture.offset + capture.length - (capture.request_offset or capture.offset)
            if capture.record_type == "response":
                leaving[place] = capture.length
        else:
            freed -= leaving.pop(place, 0)
    return freed
