"""`what-if`: tries a job against the traffic on record, and compares it with what was kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from warcsieve.analysis.comparison import Cause, Difference, Side, WhatIf
from warcsieve.analysis.simulation import Simulation
from warcsieve.archive.queries import traffic
from warcsieve.errors import UsageError
from warcsieve.policy import FilterKind, Verdict
from warcsieve.policy.verdict import GATES, Stage

if TYPE_CHECKING:
    from warcsieve.analysis.reachability import StoredLinks
    from warcsieve.archive import Archive
    from warcsieve.archive.queries.traffic import UrlHistory
    from warcsieve.policy.job import Job

# How many stored pages a search for depths or for other links may read, unless `thorough`.
PAGES_SEARCHED = 3000
# The share of the progress that goes to judging the URLs. The rest is for that search.
_JUDGING = 0.6


def what_if(
    archive: Archive,
    job: Job,
    run: int | None = None,
    thorough: bool = False,
    *,
    with_queue: bool = False,
    progress: Callable[[float], None] = lambda share: None,
) -> WhatIf:
    """`with_queue` adds what a crawl has yet to fetch. `progress` rises from 0 towards 1."""
    if run is not None and run not in (known.id for known in archive.runs()):
        raise UsageError(f"{archive.path} has no run {run}")
    pages = None if thorough else PAGES_SEARCHED
    visits = traffic.visits(archive, run)
    on_record = len(visits)
    for waiting in traffic.queued(archive) if with_queue else ():
        is_new = waiting.url not in visits or visits[waiting.url].verdict != "accept"
        if is_new and run in (None, waiting.run_id):
            visits[waiting.url] = waiting
    visits, exact_depths = _at_their_depths(archive, job, visits, pages)
    simulation = Simulation(archive, job)
    # What was admitted before goes first, so that the same budget buys the same URLs.
    in_turn = sorted(visits.values(), key=lambda v: v.verdict == "refuse" and v.status is None)
    verdicts = {}
    for done, visit in enumerate(in_turn):
        progress(_JUDGING * done / len(in_turn))
        verdicts[visit.url] = simulation.judge(visit)

    kept = [visit for visit in in_turn if visit.verdict == "accept"]
    at_stake = kept + [visit for visit in in_turn if visit.verdict == traffic.QUEUED]
    losses = {
        visit.url: _cause("refused", verdict)
        for visit in at_stake
        if not (verdict := verdicts[visit.url]).accepted
    }
    wanted = {url: visit for url, visit in visits.items() if verdicts[url].accepted}
    orphans, exact = _orphans(archive, job, simulation, wanted, losses, pages, progress)
    losses |= {url: losses[page]._replace(kind="knock-on") for url, page in orphans.items()}

    lost = Side.of((losses[visit.url], _change(visit)) for visit in at_stake if visit.url in losses)
    gained = Side.of(
        (_cause_of_gain(visit, verdicts[url]), _change(visit, simulation.is_undecided(visit)))
        for url, visit in wanted.items()
        if visit.verdict == "refuse" and visit.stage != Stage.RECRAWL and url not in orphans
    )
    kept_bytes = sum(visit.size or 0 for visit in kept)
    idle = simulation.idle_rules(in_turn)
    return WhatIf(on_record, len(kept), kept_bytes, gained, lost, idle, exact and exact_depths)


def _at_their_depths(
    archive: Archive, job: Job, visits: dict[str, UrlHistory], pages: int | None
) -> tuple[dict[str, UrlHistory], bool]:
    """The visits as deep as this job would find them, and whether that is certain."""
    if not any(
        each.scope.depth is not None
        or any(spec.kind is FilterKind.MAX_DEPTH for spec in each.filters)
        for each in job.site_jobs
    ):
        return visits, True
    from warcsieve.analysis.reachability import with_shortest_depths

    scout = Simulation(archive, job, budgets=False)
    with _stored_links(archive, job) as stored:
        found = with_shortest_depths(
            visits, job.seeds, stored, lambda visit: scout.judge(visit).accepted, pages
        )
    return found or visits, found is not None


def _orphans(
    archive: Archive,
    job: Job,
    simulation: Simulation,
    wanted: dict[str, UrlHistory],
    losses: dict[str, Cause],
    pages: int | None,
    progress: Callable[[float], None],
) -> tuple[dict[str, str], bool]:
    """The URLs that are cut off, each with its lost page, and whether that is certain."""
    if not any(visit.via in losses for visit in wanted.values()):
        return {}, True
    from warcsieve.analysis.reachability import Orphans

    orphans = Orphans(wanted, filter(simulation.is_found_by_links, wanted.values()), losses)

    def report(done: int, total: int) -> None:
        progress(_JUDGING + (1 - _JUDGING) * done / total)

    with _stored_links(archive, job) as stored:
        exact = orphans.search_other_links(stored, simulation.admits_link, pages, report)
    return orphans.lost_page_of, exact


@contextmanager
def _stored_links(archive: Archive, job: Job) -> Iterator[StoredLinks]:
    from warcsieve.analysis.reachability import StoredLinks
    from warcsieve.scanning import Scanner

    with Scanner(archive.path) as scanner:
        yield StoredLinks(archive, scanner, job.assume)


def _change(visit: UrlHistory, undecided: bool = False) -> Difference:
    is_queued = visit.verdict == traffic.QUEUED
    return Difference(visit.url, visit.size, visit.mime, visit.via, undecided, is_queued)


def _cause(kind: str, verdict: Verdict) -> Cause:
    return Cause(kind, verdict.cause, verdict.source, verdict.stage)


def _cause_of_gain(visit: UrlHistory, verdict: Verdict) -> Cause:
    if verdict.rule and visit.stage in GATES:
        return _cause("accepted", verdict)
    return _cause("lifted", Verdict(False, visit.stage, visit.rule, visit.source))
