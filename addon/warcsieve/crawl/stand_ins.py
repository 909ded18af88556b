"""Goes on behind a stand-in, by the links of the good copy.

A page that has lost its content may be the only way into the site, so nothing would come to show
whether other URLs now give the same answer. A few of its old links are then asked as witnesses,
without recording. Only those that do give that answer enter the crawl.
"""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.archive.stand_ins import table
from warcsieve.archive.stand_ins.rules import READ_BYTES, Appearance
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.following import target_of
from warcsieve.errors import LimitExceeded
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import DecodeError, decode_chunks
from warcsieve.policy import Candidate, RobotsNeeded
from warcsieve.warc.digests import digest_of

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.discovery import Discovery
    from warcsieve.crawl.fetching.requests import Requests
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.following import Follower
    from warcsieve.crawl.intake import Intake
    from warcsieve.http.messages import Response

_WITNESSES = 3


def may_ask(context: Context, url: str, *, seed: bool = False) -> bool:
    """By the rules and guards. The scope is left out, since a stand-in may have moved it."""
    if REDACTED in url:
        return False
    candidate = Candidate(url, embedded=True, seed=seed)
    try:
        return context.policy.judge_url(candidate, admitted=True).accepted
    except RobotsNeeded:
        return False


async def look_at(url: str, agent: UserAgent, requests: Requests) -> Appearance | None:
    """What a URL shows now, without recording it. None if there is no readable answer."""
    try:
        reply = await agent.look_up(requests.build(url, page=True), READ_BYTES)
        response = reply.response
        requests.learn(url, response)
        if response.status in REDIRECT_STATUSES and (to := response.headers.get("location")):
            return Appearance(url, response.status, location=urls.resolve(url, to))
        chunks = decode_chunks(iter([reply.body]), response.headers.get("content-encoding"))
        content = digest_of([reply.body])
        return Appearance.of_body(
            url, response.status, response.media_type, response.charset, content, chunks
        )
    except (FetchError, AddressRefused, DecodeError, LimitExceeded):
        return None


class StandInFollower:
    def __init__(
        self,
        context: Context,
        intake: Intake,
        follower: Follower,
        discovery: Discovery,
        agent: UserAgent,
    ) -> None:
        self._context = context
        self._intake = intake
        self._follower = follower
        self._discovery = discovery
        self._agent = agent
        self._judge = context.recorder.stand_in_judge
        self._judge.on_stand_in = self._revisit

    def stand_in_for(self, url: str) -> Capture | None:
        """This run's last answer for the URL, if that is a stand-in."""
        if not self._judge.has_suspects:
            return None
        writer = self._context.writer
        last = writer.last_answer(url)
        return last if last and last.run_id == writer.run_id and self._is_stand_in(last) else None

    async def follow(
        self, entry: FrontierEntry, capture: Capture, response: Response | None, note: str | None
    ) -> None:
        """Leads on from a fresh capture."""
        if not self._judge.suspects(capture):
            return await self._follower.follow(entry, capture, response, UrlState.DONE, note)
        good = self._context.writer.before(capture)
        if good and self._is_stand_in(capture) and not capture.location:
            return await self.follow_good_copy(entry, good, capture)
        old_links = await self._links_of(entry, good) if good and entry.document else []
        await self._follower.follow(entry, capture, response, UrlState.DONE, note)
        if self._is_stand_in(capture):
            return self._revisit(entry.url)
        unmet = (url for url in dict.fromkeys(old_links) if self._can_witness(url, entry))
        referral = Referral(UrlKind.WITNESS, depth=entry.depth, via=entry.url)
        return self._intake.offer(list(islice(unmet, _WITNESSES)), referral)

    async def follow_good_copy(
        self, entry: FrontierEntry, good: Capture, stand_in: Capture
    ) -> None:
        if entry.seed and stand_in.location:
            self._take_scope_back(entry)
        note = f"HTTP {stand_in.status}" if stand_in.status >= 400 else None
        await self._follower.follow(entry, good, None, UrlState.DONE, note)
        # Loops and failed seeds are told by what the server did say.
        entry.status = stand_in.status
        self._intake.save(entry)
        if entry.visits == 1 and self._leads_back(entry, stand_in):
            self._intake.requeue(entry, refetch=True)

    async def hear_witness(self, entry: FrontierEntry) -> None:
        page = self._intake.get(entry.via or "")
        capture = page and self._context.writer.last_answer(page.url)
        suspect = capture and self._judge.appearance(capture)
        if page and capture and suspect and not self._intake.get(entry.url):
            seen = await look_at(entry.url, self._agent, self._agent.requests)
            if seen and seen.likenesses()[-1] == suspect.likenesses()[-1]:
                if page.seed and capture.location:
                    self._take_scope_back(page)
                self._intake.offer([entry.url], Referral.linked_from(page))
        self._intake.settle(entry, UrlState.DONE)

    def _is_stand_in(self, capture: Capture) -> bool:
        return table.kind_of(self._context.writer.db, capture) is not None

    def _leads_back(self, entry: FrontierEntry, redirect: Capture) -> bool:
        """A site may renew a login on the way through its login page."""
        writer, hop = self._context.writer, redirect
        for _ in range(limits.REDIRECTS):
            target = target_of(hop.url, hop)
            if target and self._intake.whole_url(target) == entry.url:
                return True
            if not (following := target and writer.last_answer(target)):
                break
            if following.run_id != writer.run_id:
                break
            hop = following
        return False

    def _revisit(self, url: str) -> None:
        if (entry := self._intake.get(url)) and entry.state is UrlState.DONE:
            self._intake.requeue(entry)

    async def _links_of(self, entry: FrontierEntry, good: Capture) -> list[str]:
        if target := target_of(entry.url, good):
            return [target]
        found = await self._discovery.links_of(entry, good, None)
        linked = (*found.pages, *found.frames, *found.assets)
        return [url for url in linked if url not in found.actions]

    def _can_witness(self, url: str, page: FrontierEntry) -> bool:
        if urls.origin(url) != urls.origin(page.url) or self._intake.get(url):
            return False
        held = self._context.writer.latest(url)
        return bool(held and held.status < 400 and may_ask(self._context, url))

    def _take_scope_back(self, seed: FrontierEntry) -> None:
        """A seed takes its scope along to where it redirects, but this is not where it lives."""
        passed = {seed.url}
        for hop in self._intake.seeds():
            if hop.redirects and hop.via in passed and hop.url not in self._context.job.seeds:
                passed.add(hop.url)
                self._context.policy.seed_redirected(hop.url, seed.url)
        self._context.policy.seed_redirected(seed.url, seed.url)
