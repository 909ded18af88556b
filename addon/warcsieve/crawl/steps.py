"""Decides, when a URL's turn has come, what to do about it next."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from warcsieve import urls
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.crawl.claims import candidate_of
from warcsieve.crawl.consulting import Consultant
from warcsieve.crawl.discovery import Discovery
from warcsieve.crawl.downloads import Downloads
from warcsieve.crawl.following import Follower
from warcsieve.crawl.lapse import LOGIN_CHECK, LoginWatch
from warcsieve.crawl.probing import Prober
from warcsieve.crawl.requests import Requests
from warcsieve.crawl.robots import RobotsKeeper
from warcsieve.crawl.setbacks import Setbacks
from warcsieve.crawl.sitemaps import Sitemaps
from warcsieve.crawl.stand_ins import WITNESS, Detours
from warcsieve.media import is_page
from warcsieve.policy import RobotsNeeded
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetcher import Fetcher
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Lanes, Visit
    from warcsieve.crawl.meter import Meter
    from warcsieve.http.cookies import CookieJar
    from warcsieve.policy import Verdict
    from warcsieve.scanning import Scanner

type Work = Callable[[], Coroutine[None, None, Work | None]]


class Step(NamedTuple):
    """`work` may give more work, which is done after its connection has been given back."""

    work: Work
    # A "local" step makes no request. An "exclusive" one has its lane to itself.
    kind: Literal["local", "exclusive", "probe", "download"]


class Planner:
    """Puts the crawl's parts together. The public ones also serve the main loop."""

    def __init__(
        self,
        context: Context,
        lanes: Lanes,
        intake: Intake,
        fetcher: Fetcher,
        scanner: Scanner,
        cookies: CookieJar,
        meter: Meter,
    ) -> None:
        requests = Requests(context.job, cookies)
        consultant = Consultant(fetcher, requests, meter)
        discovery = Discovery(context, scanner)
        self.follower = Follower(context, intake, discovery, cookies)
        self.login_watch = LoginWatch(context, intake, fetcher, requests)
        self._detours = Detours(context, intake, self.follower, discovery, fetcher, requests)
        self.setbacks = Setbacks(context, intake, lanes, self.follower)
        self._context = context
        self._lanes = lanes
        self._intake = intake
        self._robots = RobotsKeeper(context, consultant)
        self._sitemaps = Sitemaps(context, intake, consultant, self.setbacks)
        self._prober = Prober(context, consultant, lanes, intake)
        self._downloads = Downloads(
            context,
            fetcher,
            requests,
            meter,
            intake,
            self.follower,
            self.setbacks,
            self._detours,
            self.login_watch,
        )

    def plan(self, visit: Visit) -> Step | None:
        """The next step, or None if the visit could be settled on the spot."""
        entry = visit.entry
        if entry.kind == "robots":
            if not (robots := self._robots.current(urls.origin(entry.url), visit.lane)):
                return self._robots_step(visit)
            self._sitemaps.take_from_robots(entry, robots)
            return None
        if entry.kind == WITNESS:
            return Step(partial(self._detours.hear_witness, entry), "probe")
        if entry.kind == LOGIN_CHECK:
            return Step(partial(self.login_watch.check, entry), "exclusive")
        if entry.kind != "file":  # One at a time, since a sitemap is read in memory.
            return Step(partial(self._sitemaps.visit, visit), "exclusive")
        held = self._context.writer.latest(entry.url)
        if held and (held.status == 206 or held.truncated):
            held = None
        if held and self._needs_no_fetch(entry, held):
            return Step(partial(self.follower.follow, entry, held), "local")
        if held and not entry.refetch and (stand_in := self._detours.stand_in_for(entry.url)):
            return Step(partial(self._detours.follow_good_copy, entry, held, stand_in), "local")
        return self._judge(visit, held)

    def _needs_no_fetch(self, entry: Entry, held: Capture) -> bool:
        # A page is stored before its scripts run, so a stored one may not have been rendered yet.
        unrendered = not (entry.visits or entry.embedded) and is_page(held.mime or "")
        again = entry.refetch or (self._context.job.browsing.browser and unrendered)
        again |= REDACTED in (held.location or "")  # Such a redirect cannot be followed.
        return held.run_id == self._context.writer.run_id and not again

    def _judge(self, visit: Visit, held: Capture | None) -> Step | None:
        entry, policy = visit.entry, self._context.policy
        if policy.robots:
            self._robots.current(urls.origin(entry.url), visit.lane)
        try:
            verdict = self._intake.judge(entry)
        except RobotsNeeded:
            return self._robots_step(visit)
        if not verdict.accepted:
            return self._refuse(visit, verdict, held)
        visit.verdict = verdict
        if visit.lane.given_up:
            return self._local(
                self.setbacks.fail(visit, "the host has asked for a long break", held)
            )
        if not entry.charged:
            policy.charge(candidate_of(entry))
            entry.charged = True
            self._intake.frontier.put([entry])
        if self._prober.is_due(visit, held):
            return Step(partial(self._prober.probe, visit), "probe")
        return Step(partial(self._downloads.download, visit, held), "download")

    def _refuse(self, visit: Visit, verdict: Verdict, held: Capture | None) -> Step | None:
        entry, candidate = visit.entry, candidate_of(visit.entry)
        if verdict.stage == Stage.ROBOTS_TXT and (
            why := self._robots.obstacle(urls.origin(entry.url))
        ):
            return self._local(self.setbacks.unreachable(visit, why, held))
        self._context.recorder.record_refusal(candidate, verdict)
        if (
            verdict.stage == Stage.RECRAWL
            and held
            and self._context.policy.follows_stored_copy(candidate)
        ):
            follow = partial(self.follower.follow, entry, held, None, "refused", verdict.cause)
            return Step(follow, "local")
        self._intake.settle(entry, "refused", verdict.cause)
        return None

    def _robots_step(self, visit: Visit) -> Step:
        async def fetch_and_come_back() -> None:
            retries = 0 if self.setbacks.is_guess(visit.entry) else self._context.job.crawl.retries
            await self._robots.fetch(urls.origin(visit.entry.url), visit.lane, retries)
            self._lanes.put_back(visit)

        return Step(fetch_and_come_back, "exclusive")

    @staticmethod
    def _local(work: Work | None) -> Step | None:
        return Step(work, "local") if work else None
