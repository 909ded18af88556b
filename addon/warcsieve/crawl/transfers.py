"""The steps that use the network. Each makes one attempt, and never waits for the next."""

from __future__ import annotations

import logging
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.capture.addresses import AddressRefused
from warcsieve.crawl.fetcher import FetchError, Order, Outcome, Reply
from warcsieve.crawl.intake import candidate_of
from warcsieve.crawl.retries import BUSY_STATUSES, RETRY_STATUSES
from warcsieve.crawl.setbacks import is_only_seed, status_text, warn_of
from warcsieve.media import media_type
from warcsieve.messages import REDIRECT_STATUSES

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetcher import Fetcher
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.lanes import Lanes, Visit
    from warcsieve.crawl.meter import Meter
    from warcsieve.crawl.requests import Requests
    from warcsieve.crawl.robots import RobotsKeeper
    from warcsieve.crawl.setbacks import Setbacks
    from warcsieve.crawl.sitemaps import Sitemaps
    from warcsieve.crawl.steps import Work
    from warcsieve.messages import Request, Response

log = logging.getLogger(__name__)

_ALL_BUT_REDIRECTS = frozenset(range(200, 1000)) - REDIRECT_STATUSES
# What a server answers when plain HTTP arrives at its TLS port.
_WRONG_SCHEME = frozenset({400, 497})


class Transfers:
    def __init__(
        self,
        context: Context,
        fetcher: Fetcher,
        requests: Requests,
        meter: Meter,
        lanes: Lanes,
        intake: Intake,
        robots: RobotsKeeper,
        sitemaps: Sitemaps,
        follower: Follower,
        setbacks: Setbacks,
    ) -> None:
        self._context = context
        self._fetcher = fetcher
        self._requests = requests
        self._meter = meter
        self._lanes = lanes
        self._intake = intake
        self._robots = robots
        self._sitemaps = sitemaps
        self._follower = follower
        self._setbacks = setbacks

    async def robots(self, visit: Visit) -> None:
        retries = 0 if self._setbacks.is_guess(visit.entry) else self._context.job.retries
        await self._robots.fetch(urls.origin(visit.entry.url), visit, retries)
        self._lanes.put_back(visit)

    async def sitemap(self, visit: Visit) -> Work | None:
        visit.attempts += 1
        try:
            reply = await self._sitemaps.download(visit.entry)
        except (FetchError, AddressRefused) as error:
            return self._setbacks.error(visit, error, None)
        if reply.response.status in BUSY_STATUSES:
            return self._setbacks.bad_status(visit, reply.response, None)
        return partial(self._read_sitemap, visit, reply)

    async def _read_sitemap(self, visit: Visit, reply: Reply) -> None:
        try:
            await self._sitemaps.read(visit.entry, reply)
        except FetchError as error:
            self._setbacks.fail(visit, error.reason, None)
        else:
            self._intake.settle(visit.entry, "done")

    async def probe(self, visit: Visit) -> None:
        """Asks with HEAD. Only a clear answer can refuse; anything else is left to the GET."""
        entry, visit.probed = visit.entry, True
        try:
            response = (await self._fetcher.consult(self._request(entry, "HEAD"), 0)).response
        except (FetchError, AddressRefused):
            visit.lane.rejects_head = True
        else:
            self._requests.learn(entry.url, response)
            self._setbacks.heed(visit, response)
            visit.lane.rejects_head |= response.status in (405, 501)
            if response.status == 200 and self._refused_by_head(entry, response):
                return
        self._lanes.put_back(visit)

    def _refused_by_head(self, entry: Entry, response: Response) -> bool:
        # Scripts often answer HEAD with a length of 0, or without a type, whatever they would send.
        size, mime = (
            response.content_length or None,
            media_type(response.headers.get("content-type")),
        )
        candidate = candidate_of(entry)
        verdict = self._context.policy.judge_headers(candidate, 200, size, mime)
        if verdict.accepted or (verdict.stage == "mime" and not mime):
            return False
        self._context.recorder.record_refusal(candidate, verdict, status=200, size=size, mime=mime)
        self._intake.settle(entry, "dropped", verdict.cause)
        return True

    async def download(self, visit: Visit, held: Capture | None) -> Work | None:
        """`held` is the copy that an earlier run has left, if any."""
        entry = visit.entry
        visit.attempts += 1
        request = self._request(entry, "GET", held if self._may_confirm(entry, held) else None)
        order = Order(
            candidate_of(entry),
            request,
            self._unwanted(visit, held),
            None if visit.in_transit else visit.verdict,
            self._meter,
        )
        try:
            outcome = await self._fetcher.fetch(order)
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

    def _request(self, entry: Entry, method: str, held: Capture | None = None) -> Request:
        return self._requests.build(
            entry.url, method=method, page=entry.document, referer=entry.referer, held=held
        )

    def _may_confirm(self, entry: Entry, held: Capture | None) -> bool:
        """A 304 passes the size and MIME rules unseen, so the copy has to pass them first."""
        if not held or held.status != 200:
            return False
        policy = self._context.policy
        return policy.judge_headers(candidate_of(entry), 200, held.size, held.mime).accepted

    def _unwanted(self, visit: Visit, held: Capture | None) -> frozenset[int]:
        if visit.in_transit:
            return _ALL_BUT_REDIRECTS
        # A passing fault is stored only at the last attempt, and never on top of a good copy.
        spare = self._setbacks.may_retry(visit) or (held and held.status < 400)
        unwanted = RETRY_STATUSES if spare else frozenset()
        return unwanted | _WRONG_SCHEME if self._setbacks.is_guess(visit.entry) else unwanted

    async def _captured(self, visit: Visit, outcome: Outcome, capture: Capture) -> Work:
        entry, response, note = visit.entry, outcome.response, None
        entry.visits += 1
        log.info("%s %s", 304 if capture.not_modified else capture.status, entry.url)
        if response:
            self._setbacks.heed(visit, response)
        if capture.status >= 400:
            note = status_text(response) if response else f"HTTP {capture.status}"
            if not is_only_seed(self._context, entry):
                warn_of(entry, note)
        self._follower.take_extras(entry, outcome)
        if outcome.companions:
            await self._meter.count(sum(companion.size for companion in outcome.companions))
        return partial(self._follower.follow, entry, capture, response, "done", note)

    def _not_recorded(self, visit: Visit, response: Response, held: Capture | None) -> Work | None:
        entry = visit.entry
        if visit.in_transit and response.status not in BUSY_STATUSES:
            # The way ends out of scope. Judged again, the URL is refused unless newly claimed.
            entry.visits += 1
            self._intake.requeue(entry)
        elif response.status in _WRONG_SCHEME:
            self._setbacks.try_other_scheme(entry, status_text(response))
        else:
            return self._setbacks.bad_status(visit, response, held)
        return None
