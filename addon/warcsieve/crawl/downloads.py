"""One attempt to download a URL, and what is to follow it."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve.crawl.claims import candidate_of
from warcsieve.crawl.fetcher import Order, Outcome
from warcsieve.crawl.reporting import status_text, warn_of
from warcsieve.crawl.retries import RETRY_STATUSES
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetcher import Fetcher
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Visit
    from warcsieve.crawl.lapse import LoginWatch
    from warcsieve.crawl.meter import Meter
    from warcsieve.crawl.requests import Requests
    from warcsieve.crawl.setbacks import Setbacks
    from warcsieve.crawl.stand_ins import Detours
    from warcsieve.crawl.steps import Work
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

# What servers answer over plain HTTP for a site that they serve only over TLS.
_WRONG_SCHEME = frozenset({400, 403, 404, 421, 426, 497})


class Downloads:
    """Throughout, `held` is the copy that the archive has of the URL, if any."""

    def __init__(
        self,
        context: Context,
        fetcher: Fetcher,
        requests: Requests,
        meter: Meter,
        intake: Intake,
        follower: Follower,
        setbacks: Setbacks,
        detours: Detours,
        login_watch: LoginWatch,
    ) -> None:
        self._context = context
        self._fetcher = fetcher
        self._requests = requests
        self._meter = meter
        self._intake = intake
        self._follower = follower
        self._setbacks = setbacks
        self._detours = detours
        self._login_watch = login_watch

    async def download(self, visit: Visit, held: Capture | None) -> Work | None:
        entry = visit.entry
        visit.attempts += 1
        if entry.seed and entry.via and visit.attempts == 1:
            self._warn_of_lost_login(entry.via, entry.url)
        try:
            outcome = await self._fetcher.fetch(self._order(visit, held))
        except (FetchError, AddressRefused) as error:
            return self._setbacks.error(visit, error, held)
        if outcome.response:
            self._requests.learn(entry.url, outcome.response)
        if outcome.capture:
            return await self._captured(visit, outcome, outcome.capture)
        if outcome.refusal:
            self._intake.settle(entry, "dropped", outcome.refusal.cause)
            return None
        assert outcome.response, "an unwanted reply has a head"
        return self._not_recorded(visit, outcome.response, held)

    def _warn_of_lost_login(self, seed: str, target: str) -> None:
        """Or else the site would silently be kept as a stranger sees it."""
        if self._requests.withholds(target, seed):
            advice = "to send them there, give that address as the seed"
            log.warning("%s leads to %s, which gets no login or headers; %s", seed, target, advice)

    def _order(self, visit: Visit, held: Capture | None) -> Order:
        entry = visit.entry
        request = self._requests.build(
            entry.url,
            page=entry.document,
            referer=entry.referer,
            held=held if self._may_confirm(entry, held) else None,
        )
        return Order(
            candidate_of(entry), request, self._unwanted(visit, held), visit.verdict, self._meter
        )

    def _may_confirm(self, entry: Entry, held: Capture | None) -> bool:
        """A 304 passes the size and MIME rules unseen, so the copy has to pass them first."""
        if not held or held.status != 200:
            return False
        # What was got while logged out may well have the same date or tag as the real page.
        if (
            entry.refetch
            and self._context.job.has_login
            and held.run_id == self._context.writer.run_id
        ):
            return False
        policy = self._context.policy
        return policy.judge_headers(candidate_of(entry), 200, held.size, held.mime).accepted

    def _unwanted(self, visit: Visit, held: Capture | None) -> frozenset[int]:
        # A passing fault is stored only at the last attempt, and never on top of a good copy.
        spare = self._setbacks.may_retry(visit) or (held and held.status < 400)
        unwanted = RETRY_STATUSES if spare else frozenset()
        return unwanted | _WRONG_SCHEME if self._setbacks.is_guess(visit.entry) else unwanted

    async def _captured(self, visit: Visit, outcome: Outcome, capture: Capture) -> Work:
        entry, response, note = visit.entry, outcome.response, None
        entry.visits += 1
        log.info("%s %s", 304 if capture.not_modified else capture.status, entry.url)
        if response:
            visit.lane.heed(response, visit.attempts)
        if capture.status >= 400:
            note = status_text(response) if response else f"HTTP {capture.status}"
            warn_of(self._context, entry, note)
        self._follower.take_extras(entry, outcome)
        if outcome.companions:
            await self._meter.count(sum(companion.size for companion in outcome.companions))
        self._login_watch.note(entry, capture)
        return partial(self._detours.follow, entry, capture, response, note)

    def _not_recorded(self, visit: Visit, response: Response, held: Capture | None) -> Work | None:
        if response.status not in _WRONG_SCHEME:
            return self._setbacks.bad_status(visit, response, held)
        self._setbacks.try_other_scheme(visit.entry, status_text(response))
        return None
