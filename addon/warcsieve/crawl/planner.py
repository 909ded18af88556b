"""Decides, when a URL's turn has come, what to do about it next."""

from __future__ import annotations

from enum import Enum, auto
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import urls
from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.crawl.backlog import Backlog
from warcsieve.crawl.claims import Referral, candidate_of
from warcsieve.crawl.consent import ConsentWalls
from warcsieve.crawl.discovery import Discovery
from warcsieve.crawl.downloads import Downloader
from warcsieve.crawl.failures import FailureHandler
from warcsieve.crawl.following import Follower
from warcsieve.crawl.guessing import Guesser
from warcsieve.crawl.login_watch import LoginWatch
from warcsieve.crawl.recollection import Recollection
from warcsieve.crawl.repairing import Misses
from warcsieve.crawl.sitemaps import Sitemaps
from warcsieve.crawl.stand_ins import StandInFollower
from warcsieve.crawl.twins import defer_to_home
from warcsieve.media import is_page
from warcsieve.policy import RobotsNeeded
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.fetcher import Fetcher
    from warcsieve.crawl.fetching.robots import RobotsKeeper
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.scheduler import Lease, Scheduler, Work
    from warcsieve.policy import Verdict
    from warcsieve.scanning import Scanner


class Need(Enum):
    """What a piece of work needs of its host."""

    NONE = auto()
    EXCLUSIVE = auto()  # Nothing else starts at the host meanwhile.
    PROBE = auto()
    DOWNLOAD = auto()  # counts towards --max-urls


class Operation(NamedTuple):
    work: Work
    need: Need


class Planner:
    """Puts the crawl's parts together. The public ones also serve the main loop."""

    def __init__(
        self,
        context: Context,
        scheduler: Scheduler,
        intake: Intake,
        agent: UserAgent,
        robots: RobotsKeeper,
        fetcher: Fetcher,
        scanner: Scanner,
    ) -> None:
        discovery = Discovery(context, scanner, intake)
        self.misses = Misses(context, intake)
        cookies = agent.requests.cookies
        self.follower = follower = Follower(context, intake, discovery, cookies, self.misses)
        self.login_watch = LoginWatch(context, intake, agent)
        self.failures = failures = FailureHandler(context, intake, scheduler, follower)
        self._stand_ins = stand_ins = StandInFollower(context, intake, follower, discovery, agent)
        self._context = context
        self._scheduler = scheduler
        self._intake = intake
        self._robots = robots
        self._guesser = Guesser(context, intake, agent)
        self._sitemaps = Sitemaps(context, intake, agent, failures)
        self._walls = ConsentWalls(context, intake, discovery, agent.requests)
        self.backlog = Backlog(context.writer)
        self._downloader = Downloader(
            context,
            fetcher,
            agent,
            scheduler,
            intake,
            follower,
            failures,
            stand_ins,
            self.login_watch,
            self._walls,
            self.backlog,
        )

    def recollection(self) -> Recollection:
        return Recollection(
            self._intake.traps.idle.evidence(),
            self._intake.traps.learner.resting,
            dict(self._guesser.wasted),
            dict(self._walls.opened),
            dict(self.login_watch.logins),
        )

    def take_up(self, recollection: Recollection) -> None:
        self._intake.traps.idle.take_up(recollection.idle)
        self._intake.traps.learner.resting |= recollection.resting
        self._guesser.wasted.update(recollection.wrong_guesses)
        self._walls.opened.update(recollection.walls)
        self.login_watch.logins.update(recollection.logins)

    def plan(self, lease: Lease) -> Operation | None:
        """The next step, or None if the lease could be settled on the spot."""
        entry = lease.entry
        if entry.kind is UrlKind.ROBOTS:
            if not (robots := self._robots.current(urls.origin(entry.url))):
                return self._robots_operation(lease)
            self._sitemaps.take_from_robots(entry, robots)
            return None
        if entry.kind is UrlKind.WITNESS:
            return Operation(partial(self._stand_ins.hear_witness, entry), Need.PROBE)
        if entry.kind is UrlKind.LOGIN_CHECK:
            return Operation(partial(self.login_watch.check, entry), Need.EXCLUSIVE)
        if entry.kind is UrlKind.GUESS:
            return self._plan_guess(lease)
        if entry.kind is not UrlKind.FILE:  # One at a time, since a sitemap is read in memory.
            return Operation(partial(self._sitemaps.fetch, lease), Need.EXCLUSIVE)
        held = self._intake.held.take(entry.url)
        if defer_to_home(self._context, self._intake, entry):
            return None
        if held and self._needs_no_fetch(entry, held):
            return Operation(partial(self.follower.follow, entry, held), Need.NONE)
        if held and not entry.refetch and (stand_in := self._stand_ins.stand_in_for(entry.url)):
            return Operation(
                partial(self._stand_ins.follow_good_copy, entry, held, stand_in), Need.NONE
            )
        return self._judge(lease, held)

    def _plan_guess(self, lease: Lease) -> Operation | None:
        if self._context.policy.robots:
            self._robots.current(urls.origin(lease.entry.url))
        try:
            if self._guesser.is_due(lease):
                return Operation(partial(self._guesser.try_once, lease), Need.DOWNLOAD)
        except RobotsNeeded:
            return self._robots_operation(lease)
        self._intake.settle(lease.entry, UrlState.DONE)
        return None

    def _needs_no_fetch(self, entry: FrontierEntry, held: Capture) -> bool:
        # A page is stored before its scripts run, so a stored one may not have been rendered yet.
        unrendered = not (entry.visits or entry.embedded) and is_page(held.mime or "")
        again = entry.refetch or (self._context.job.browsing.browser and unrendered)
        again |= REDACTED in (held.location or "")  # Such a redirect cannot be followed.
        return held.run_id == self._context.writer.run_id and not again

    def _judge(self, lease: Lease, held: Capture | None) -> Operation | None:
        entry, policy = lease.entry, self._context.policy
        candidate = candidate_of(entry)
        if policy.robots:
            self._robots.current(urls.origin(entry.url))
        try:
            verdict = policy.judge_url(candidate, admitted=entry.charged)
        except RobotsNeeded:
            return self._robots_operation(lease)
        if not verdict.accepted:
            return self._refuse(lease, verdict, held)
        if refusal := self._intake.traps.refusal(entry, candidate):
            if refusal.stage == Stage.IDLE_PARAMETER:
                self._intake.offer([self._intake.traps.plain_spelling(entry)], Referral.of(entry))
            return self._refuse(lease, refusal, held)
        lease.verdict = verdict
        if reason := lease.queue.host.refusal_of(entry.url):
            return self._local(self.failures.fail(lease, reason, held))
        if not entry.charged:
            policy.charge(candidate)
            entry.charged = True
            self._intake.save(entry)
        if self._downloader.wants_probe(lease, held):
            return Operation(partial(self._downloader.probe, lease), Need.PROBE)
        return Operation(partial(self._downloader.download, lease, held), Need.DOWNLOAD)

    def _refuse(self, lease: Lease, verdict: Verdict, held: Capture | None) -> Operation | None:
        entry, candidate = lease.entry, candidate_of(lease.entry)
        if verdict.stage == Stage.ROBOTS_TXT and (
            why := self._robots.obstacle(urls.origin(entry.url))
        ):
            return self._local(self.failures.unreachable(lease, why, held))
        self._context.recorder.record_refusal(candidate, verdict)
        if (
            verdict.stage == Stage.RECRAWL
            and held
            and self._context.policy.follows_stored_copy(candidate)
        ):
            follow = partial(
                self.follower.follow, entry, held, None, UrlState.REFUSED, verdict.cause
            )
            return Operation(follow, Need.NONE)
        self._intake.settle(entry, UrlState.REFUSED, verdict.cause)
        return None

    def _robots_operation(self, lease: Lease) -> Operation:
        async def fetch_and_come_back() -> None:
            retries = (
                0
                if self.failures.has_other_scheme(lease.entry)
                else self._context.job.crawl.retries
            )
            await self._robots.fetch(urls.origin(lease.entry.url), retries)
            self._scheduler.put_back(lease)

        return Operation(fetch_and_come_back, Need.EXCLUSIVE)

    @staticmethod
    def _local(work: Work | None) -> Operation | None:
        return Operation(work, Need.NONE) if work else None
