"""Decides, when a URL's turn has come, what to do about it next."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import urls
from warcsieve.crawl.intake import candidate_of
from warcsieve.policy import RobotsNeeded

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Visit
    from warcsieve.crawl.robots import RobotsKeeper
    from warcsieve.crawl.setbacks import Setbacks
    from warcsieve.crawl.sitemaps import Sitemaps
    from warcsieve.crawl.transfers import Transfers
    from warcsieve.policy import Verdict

type Work = Callable[[], Coroutine[None, None, Work | None]]


class Step(NamedTuple):
    """`work` may give more work, which is done after its connection has been given back."""

    work: Work
    # "local" makes no request. "robots" has its lane to itself. "download" counts as a URL.
    kind: str


class Planner:
    def __init__(
        self,
        context: Context,
        intake: Intake,
        robots: RobotsKeeper,
        sitemaps: Sitemaps,
        transfers: Transfers,
        follower: Follower,
        setbacks: Setbacks,
    ) -> None:
        self._context = context
        self._intake = intake
        self._robots = robots
        self._sitemaps = sitemaps
        self._transfers = transfers
        self._follower = follower
        self._setbacks = setbacks

    def plan(self, visit: Visit) -> Step | None:
        """The next step, or None if the visit could be settled on the spot."""
        entry = visit.entry
        if entry.kind == "sitemap":
            return Step(partial(self._transfers.sitemap, visit), "consult")
        if entry.kind == "robots":
            if not (robots := self._robots.current(urls.origin(entry.url), visit.lane)):
                return self._robots_step(visit)
            self._sitemaps.add_listed(entry, robots)
            self._intake.settle(entry, "done")
            return None
        held = self._context.writer.latest(entry.url)
        if held and (held.status == 206 or held.truncated):
            held = None
        if held and held.run_id == self._context.writer.run_id and not entry.refetch:
            return Step(partial(self._follower.follow, entry, held), "local")
        return self._judge(visit, held)

    def _judge(self, visit: Visit, held: Capture | None) -> Step | None:
        entry, policy = visit.entry, self._context.policy
        if policy.robots:
            self._robots.current(urls.origin(entry.url), visit.lane)
        try:
            verdict, visit.in_transit = self._intake.judge(entry)
        except RobotsNeeded:
            return self._robots_step(visit)
        if not (verdict.accepted or visit.in_transit):
            return self._refuse(visit, verdict, held)
        visit.verdict = verdict
        if visit.lane.given_up:
            return self._local(
                self._setbacks.fail(visit, "the host has asked for a long break", held)
            )
        if not entry.charged:
            policy.charge(candidate_of(entry))
            entry.charged = True
            self._intake.frontier.put([entry])
        if self._should_probe(visit, held):
            return Step(partial(self._transfers.probe, visit), "consult")
        return Step(partial(self._transfers.download, visit, held), "download")

    def _refuse(self, visit: Visit, verdict: Verdict, held: Capture | None) -> Step | None:
        entry, candidate = visit.entry, candidate_of(visit.entry)
        if verdict.stage == "robots_txt" and (why := self._robots.obstacle(urls.origin(entry.url))):
            return self._local(self._setbacks.unreachable(visit, why, held))
        self._context.recorder.record_refusal(candidate, verdict)
        if (
            verdict.stage == "recrawl"
            and held
            and self._context.policy.follows_stored_copy(candidate)
        ):
            follow = partial(self._follower.follow, entry, held, None, "refused", verdict.cause)
            return Step(follow, "local")
        self._intake.settle(entry, "refused", verdict.cause)
        return None

    def _should_probe(self, visit: Visit, held: Capture | None) -> bool:
        job = self._context.job
        type_is_known = held and job.cached_type_check
        settled = visit.probed or visit.in_transit or visit.lane.rejects_head
        return job.type_check == 0 and not (type_is_known or settled)

    def _robots_step(self, visit: Visit) -> Step:
        return Step(partial(self._transfers.robots, visit), "robots")

    @staticmethod
    def _local(work: Work | None) -> Step | None:
        return Step(work, "local") if work else None
