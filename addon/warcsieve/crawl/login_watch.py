"""Notices that a crawl's login has stopped working.

An answer that turns the crawl away only raises a doubt, since that page may need more rights.
The doubt is settled by asking again, without recording, for pages that the login used to open.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.archive.stand_ins import table
from warcsieve.archive.stand_ins.table import StandInKind
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.fetching.requests import Requests
from warcsieve.crawl.stand_ins import look_at, may_ask
from warcsieve.http.cookies import CookieJar
from warcsieve.links.fingerprint import Sign, is_login_url

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.archive.stand_ins.rules import Appearance
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.intake import Intake

_PAGES_ASKED = 3
_MOST_DOUBTS = 64
# More than can come in between a lapse and its check.
_RECENT = 200
_ASKED_STATES = (UrlState.DONE, UrlState.QUEUED, UrlState.FAILED, UrlState.POSTPONED)


@dataclass(slots=True)
class WatchedLogin:
    """What is known of the login at one origin."""

    shows_signs: bool = False
    doubts: list[str] = field(default_factory=list)
    doubted_seeds: set[str] = field(default_factory=set)
    # Doubles with each check that finds the login well, so that checks stay few.
    patience: int = 1


class LoginWatch:
    """`lapsed_at` is the origin whose login has lapsed. Without a login, this does nothing."""

    def __init__(self, context: Context, intake: Intake, agent: UserAgent) -> None:
        self.lapsed_at: str | None = None
        self._context = context
        self._intake = intake
        self._agent = agent
        self._whole_url = intake.whole_url
        self._requests = agent.requests
        self._is_on = context.job.has_login and not context.job.crawl.accept_stand_ins
        self._appearance = context.recorder.stand_in_judge.appearance
        self.logins: defaultdict[str, WatchedLogin] = defaultdict(WatchedLogin)
        self._is_ending = False
        # The id of the last capture that is known to have been made with a working login.
        self._good_until = 0

    def note(self, entry: FrontierEntry, capture: Capture) -> None:
        if not self._is_on or not (seen := self._appearance(capture)):
            return
        login = self.logins[origin := urls.origin(entry.url)]
        if seen.has(Sign.SIGNED_IN):
            login.shows_signs = True
        elif (
            (seen.location and login.shows_signs)
            or _looks_shut(seen, login)
            or self._is_stand_in(capture)
        ):
            if entry.seed and seen.asks_for_login and not is_login_url(entry.url):
                login.doubted_seeds.add(entry.url)
            login.doubts.append(entry.url)
            if len(login.doubts) >= login.patience or entry.url in login.doubted_seeds:
                self._queue_check(origin)

    def last_checks(self) -> Iterator[None]:
        """For when all else is done."""
        self._is_ending = True
        for origin, login in list(self.logins.items()):
            if login.doubts or login.doubted_seeds or self._turned_away(origin):
                self._queue_check(origin)
            yield

    async def check(self, entry: FrontierEntry) -> None:
        login = self.logins[origin := urls.origin(entry.url)]
        doubts, login.doubts = login.doubts, []
        login.patience = min(2 * login.patience, _MOST_DOUBTS)
        if self._is_on and await self._has_lapsed(origin, doubts):
            self.lapsed_at = origin
        self._intake.settle(entry, UrlState.DONE)

    def ask_again(self) -> None:
        """Queues anew what this run got in place of the real thing, or without its login."""
        writer = self._context.writer
        again = [each.capture.url for each in table.standing(writer.db, writer.run_id)]
        if self._is_on:
            recent = writer.newest(writer.run_id, _RECENT)
            seen = [(c, looks) for c in recent if (looks := self._appearance(c))]
            for _, looks in seen:
                self.logins[urls.origin(looks.url)].shows_signs |= looks.has(Sign.SIGNED_IN)
            for capture, looks in seen:
                origin = urls.origin(capture.url)
                is_late = origin == self.lapsed_at and capture.id > self._good_until
                if is_late or _looks_shut(looks, self.logins[origin]):
                    again.append(capture.url)
        for url in again:
            if (entry := self._intake.get(url)) and entry.state in _ASKED_STATES:
                entry.status = None
                self._intake.requeue(entry, refetch=True)

    def _queue_check(self, origin: str) -> None:
        if not (entry := self._intake.get(f"{origin}/", UrlKind.LOGIN_CHECK)):
            self._intake.offer([f"{origin}/"], Referral(UrlKind.LOGIN_CHECK, depth=-1))
        elif entry.state is UrlState.DONE:
            self._intake.requeue(entry)

    async def _has_lapsed(self, origin: str, doubts: list[str]) -> bool:
        writer = self._context.writer
        pages = [
            (capture, looks)
            for capture in writer.newest_pages(origin, _RECENT)
            if (looks := self._appearance(capture)) and not _is_shut(looks)
        ]
        if signed_in := [capture for capture, looks in pages if looks.has(Sign.SIGNED_IN)]:
            self.logins[origin].shows_signs = True
            self._good_until = signed_in[0].id
            signed_in.sort(key=lambda capture: self._whole_url(capture.url) in doubts)
            return await self._are_all_signed_out(signed_in)
        # The site does not say who is logged in. Members' pages are likely to lie together.
        opened = [capture for capture, _ in pages if capture.run_id == writer.run_id]
        offer_login = {capture.id for capture, looks in pages if looks.has(Sign.OFFERS_LOGIN)}
        opened.sort(key=lambda page: (page.id in offer_login, -_nearness(page.url, doubts)))
        for capture in islice(self._askable(opened), _PAGES_ASKED):
            if await self._is_shut_now(capture, self._requests):
                self._good_until = capture.id
                return True
        self._good_until = 0
        shut = len(self._turned_away(origin)) if self._is_ending else 0
        if shut >= 3 or shut == 2 >= len(opened) - 2 or await self._is_seed_shut(origin, opened):
            return not await self._login_opens_any(opened)
        return False

    async def _are_all_signed_out(self, pages: list[Capture]) -> bool:
        answered = False
        for capture in islice(self._askable(pages), _PAGES_ASKED):
            now = await self._end_of(capture.url, self._requests)
            if now and now.has(Sign.SIGNED_IN):
                return False
            answered |= bool(
                now and _is_signed_out(now, capture.run_id == self._context.writer.run_id)
            )
        return answered

    async def _is_seed_shut(self, origin: str, opened: list[Capture]) -> bool:
        seeds = set(self._context.job.seeds).intersection(self._turned_away(origin))
        for url in sorted(seeds | self.logins[origin].doubted_seeds):
            last = self._context.writer.last_answer(url)
            # A front page may hold a login form and still lead on. A first 401 is a failed seed.
            is_all = self._is_ending and not opened and last and last.status == 200
            if last and (last.location or is_all or self._is_stand_in(last)):
                now = await self._end_of(url, self._requests, seed=True)
                if now and now.status != 403 and _is_shut(now):
                    return True
        return False

    async def _login_opens_any(self, pages: list[Capture]) -> bool:
        stranger = Requests(self._context.job.changed(header=(), auth=()), CookieJar([]))
        for capture in islice(self._askable(pages), 2 * _PAGES_ASKED):
            if await self._is_shut_now(capture, stranger):
                return True
        return False

    async def _is_shut_now(self, page: Capture, requests: Requests) -> bool:
        then, now = self._appearance(page), await self._end_of(page.url, requests)
        offered_login = not then or then.has(Sign.OFFERS_LOGIN)
        return bool(now and (_is_shut(now) or (now.has(Sign.OFFERS_LOGIN) and not offered_login)))

    def _turned_away(self, origin: str) -> list[str]:
        writer = self._context.writer
        return [
            self._whole_url(capture.url)
            for capture, kind in table.standing(writer.db, writer.run_id)
            if urls.origin(capture.url) == origin
            and kind is not StandInKind.NOTICE
            and (kind in (StandInKind.LOGIN, StandInKind.SIGNED_OUT) or capture.status == 403)
        ]

    def _askable(self, captures: list[Capture]) -> Iterator[Capture]:
        seeds = self._context.job.seeds
        for capture in captures:
            url = self._whole_url(capture.url)
            if may_ask(self._context, url, seed=url in seeds):
                yield capture

    async def _end_of(self, url: str, requests: Requests, seed: bool = False) -> Appearance | None:
        """Follows redirects, since a site may renew a login on the way through its login page."""
        url = self._whole_url(url)
        for _ in range(limits.REDIRECTS):
            now = await look_at(url, self._agent, requests)
            if not (now and now.location and may_ask(self._context, now.location, seed=seed)):
                return now
            url = now.location
        return None

    def _is_stand_in(self, capture: Capture) -> bool:
        return table.kind_of(self._context.writer.db, capture) is not None


def _nearness(url: str, others: list[str]) -> int:
    """How many first characters it shares with the nearest of the others."""
    return max((sum(takewhile(bool, map(str.__eq__, url, other))) for other in others), default=0)


def _is_shut(now: Appearance) -> bool:
    if now.has(Sign.NOTICE):
        return False
    is_form = now.has(Sign.PASSWORD_FIELD) and is_login_url(now.url)
    return now.asks_for_login or is_form or now.status == 403


def _is_signed_out(now: Appearance, in_this_run: bool) -> bool:
    """Of a page that was logged in, and shows no sign of it now."""
    if now.has(Sign.NOTICE | Sign.SHELL) or now.status >= 500 or now.status == 429:
        return False
    return _is_shut(now) or now.has(Sign.OFFERS_LOGIN) or (in_this_run and now.status < 400)


def _looks_shut(seen: Appearance, login: WatchedLogin) -> bool:
    if seen.has(Sign.SIGNED_IN):
        return False
    lacks_signs = login.shows_signs and "html" in seen.type
    return lacks_signs or seen.asks_for_login or seen.status == 403 or seen.has(Sign.OFFERS_LOGIN)
