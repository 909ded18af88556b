"""One attempt to download a URL, the HEAD that may come first, and what is to follow."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import shapes
from warcsieve.archive.frontier import UrlState
from warcsieve.crawl.backlog import BATCH, Backlog
from warcsieve.crawl.claims import candidate_of
from warcsieve.crawl.failures import status_text
from warcsieve.crawl.fetching.fetcher import Download, FetchResult
from warcsieve.crawl.fetching.politeness import RETRY_STATUSES
from warcsieve.crawl.fetching.requests import asks_to_confirm
from warcsieve.crawl.following import warn_of
from warcsieve.crawl.traps.learner import LISTED
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.policy.verdict import Stage, Verdict

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.consent import ConsentWalls
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.failures import FailureHandler
    from warcsieve.crawl.fetching.fetcher import Fetcher
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.login_watch import LoginWatch
    from warcsieve.crawl.scheduler import Lease, Scheduler, Work
    from warcsieve.crawl.stand_ins import StandInFollower
    from warcsieve.http.messages import Response
    from warcsieve.policy import Candidate

log = logging.getLogger(__name__)

# What servers answer over plain HTTP for a site that they serve only over TLS.
_WRONG_SCHEME = frozenset({400, 403, 404, 421, 426, 497})


def _can_wait(lease: Lease) -> bool:
    """Whether the host has enough to do without this page's links, and no trap is on trial."""
    entry = lease.entry
    if lease.queue.queued <= BATCH or entry.rank != LISTED:
        return False
    return shapes.steady(entry.url) == entry.url


class Downloader:
    """Throughout, `held` is the copy that the archive has of the URL, if any."""

    def __init__(
        self,
        context: Context,
        fetcher: Fetcher,
        agent: UserAgent,
        scheduler: Scheduler,
        intake: Intake,
        follower: Follower,
        failures: FailureHandler,
        stand_ins: StandInFollower,
        login_watch: LoginWatch,
        walls: ConsentWalls,
        backlog: Backlog,
    ) -> None:
        self._context = context
        self._fetcher = fetcher
        self._agent = agent
        self._requests = agent.requests
        self._scheduler = scheduler
        self._intake = intake
        self._follower = follower
        self._failures = failures
        self._stand_ins = stand_ins
        self._login_watch = login_watch
        self._walls = walls
        self._backlog = backlog
        # A browser needs each capture at once, and so does the watch on a login.
        self._may_defer = fetcher is agent and not context.job.has_login

    def wants_probe(self, lease: Lease, held: Capture | None) -> bool:
        job = self._context.job
        type_is_known = held and job.crawl.cached_type_check
        no_use = lease.probed or lease.queue.rejects_head
        return job.crawl.type_check == 0 and not (type_is_known or no_use)

    async def probe(self, lease: Lease) -> None:
        """Only a clear answer can refuse. Anything else is left to the GET, which is judged too."""
        lease.probed = True
        try:
            response = await self._agent.head(lease.entry)
        except (FetchError, AddressRefused):
            lease.queue.rejects_head = True
        else:
            lease.queue.host.heed(response, 1)
            lease.queue.rejects_head |= response.status in (405, 501)
            if response.status == 200 and self._refuses_on_head(lease.entry, response):
                return
        self._scheduler.put_back(lease)

    def _refuses_on_head(self, entry: FrontierEntry, response: Response) -> bool:
        # Scripts often answer HEAD with a length of 0, or without a type, whatever they would send.
        size = response.content_length or None
        mime = response.media_type
        candidate = candidate_of(entry)
        verdict = self._context.policy.judge_headers(candidate, 200, size, mime)
        if verdict.accepted or (verdict.stage == Stage.MIME and not mime):
            return False
        self._context.recorder.record_refusal(candidate, verdict, status=200, size=size, mime=mime)
        self._intake.settle(entry, UrlState.DROPPED, verdict.cause)
        return True

    async def download(self, lease: Lease, held: Capture | None) -> Work | None:
        entry = lease.entry
        lease.attempts += 1
        if entry.seed and entry.via and lease.attempts == 1:
            self._warn_of_lost_login(entry.via, entry.url)
        try:
            outcome = await self._fetcher.fetch(self._download_for(lease, held))
        except (FetchError, AddressRefused) as error:
            return self._failures.error(lease, error, held)
        cookies = self._walls.learn_cookies(entry, outcome.response) if outcome.response else set()
        if outcome.response and (outcome.capture or outcome.unstored):
            lease.queue.host.heed(outcome.response, lease.attempts)
        if outcome.unstored:
            stored = self._backlog.add(outcome.unstored)
            return partial(self._await_storing, entry, outcome.response, stored, cookies)
        if outcome.capture:
            return await self._captured(entry, outcome, outcome.capture, cookies)
        if outcome.refusal:
            self._intake.settle(entry, UrlState.DROPPED, outcome.refusal.cause)
            return None
        assert outcome.response, "an unwanted reply has a head"
        return self._not_recorded(lease, outcome.response, held)

    async def _await_storing(
        self,
        entry: FrontierEntry,
        response: Response | None,
        stored: Awaitable[Capture | Verdict],
        cookies: set[str],
    ) -> Work | None:
        if isinstance(result := await stored, Verdict):
            self._intake.settle(entry, UrlState.DROPPED, result.cause)
            return None
        return await self._captured(entry, FetchResult(response, result), result, cookies)

    def _warn_of_lost_login(self, seed: str, target: str) -> None:
        """Or else the site would silently be kept as a stranger sees it."""
        if self._requests.withholds(target, seed):
            advice = "to send them there, give that address as the seed"
            log.warning("%s leads to %s, which gets no login or headers; %s", seed, target, advice)

    def _download_for(self, lease: Lease, held: Capture | None) -> Download:
        entry, candidate = lease.entry, candidate_of(lease.entry)
        copy = held if held and self._may_confirm(entry, candidate, held) else None
        request = self._requests.build(
            entry.url, page=entry.document, referer=entry.referer, held=copy
        )
        return Download(
            candidate,
            request,
            self._unwanted(lease, held),
            lease.verdict,
            self._agent.meter,
            held=copy if copy and asks_to_confirm(request, copy) else None,
            unhurried=self._may_defer and _can_wait(lease),
        )

    def _may_confirm(self, entry: FrontierEntry, candidate: Candidate, held: Capture) -> bool:
        """A 304 passes the size and MIME rules unseen, so the copy has to pass them first."""
        if held.status != 200:
            return False
        # A wall, or a page as a stranger sees it, may well have the real page's date or tag.
        policy = self._context.policy
        is_routine = policy.repeats and not self._context.job.has_login
        if entry.refetch and held.run_id == self._context.writer.run_id and not is_routine:
            return False
        return policy.judge_headers(candidate, 200, held.size, held.mime).accepted

    def _unwanted(self, lease: Lease, held: Capture | None) -> Callable[[Response], bool]:
        # A passing fault is stored only at the last attempt, and never on top of a good copy.
        spare = self._failures.may_retry(lease) or (held and held.status < 400)
        unwanted = RETRY_STATUSES if spare else frozenset()
        if self._failures.has_other_scheme(lease.entry):
            unwanted |= _WRONG_SCHEME
        return lambda response: response.status in unwanted

    async def _captured(
        self, entry: FrontierEntry, outcome: FetchResult, capture: Capture, cookies: set[str]
    ) -> Work:
        response, note = outcome.response, None
        entry.visits += 1
        log.info("%s %s", 304 if capture.not_modified else capture.status, entry.url)
        if capture.status >= 400:
            note = status_text(response) if response else f"HTTP {capture.status}"
            warn_of(self._context, entry, note)
        self._follower.take_extras(entry, outcome)
        if outcome.companions:
            await self._agent.meter.count(sum(companion.size for companion in outcome.companions))
        self._login_watch.note(entry, capture)

        async def lead_on() -> None:
            await self._stand_ins.follow(entry, capture, response, note)
            await self._walls.note(entry, capture, cookies)

        return lead_on

    def _not_recorded(self, lease: Lease, response: Response, held: Capture | None) -> Work | None:
        if response.status not in _WRONG_SCHEME:
            return self._failures.bad_status(lease, response, held)
        self._failures.try_other_scheme(lease.entry, status_text(response))
        return None
