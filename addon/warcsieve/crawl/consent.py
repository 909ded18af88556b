"""Asks again for what a consent wall answered, once the wall's own link has set its cookie."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import dates, limits, urls
from warcsieve.archive.frontier import UrlState
from warcsieve.archive.stand_ins import table
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.following import target_of
from warcsieve.http.messages import REDIRECT_STATUSES

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.discovery import Discovery
    from warcsieve.crawl.fetching.requests import Requests
    from warcsieve.crawl.intake import Intake
    from warcsieve.http.messages import Response

_CONSENT = re.compile(
    r"consent|cookie|agree|accept|gdpr|disclaimer|zustimm|over.?(?:18|21)|(?<![a-z])age(?![a-z])",
    re.I,
)
# The address, in a link's query, of the page to return to.
_WAY_BACK = re.compile(r"[?&](?:\w+=)?(?:https?(?::|%3A)|/|%2F)[^&]*", re.I)
_DECLINE = re.compile(r"declin|reject|refus|deny|disagree|ablehn|[/=_-](?:no|false)$", re.I)
# A link that sets one of these changes a page that was real already.
_PREFERENCE = re.compile(r"lang|locale|currency|theme|skin|style|font|mobile|view|sort", re.I)
_ASKED_STATES = (UrlState.DONE, UrlState.QUEUED)
_LINKS_ON_A_WALL = 4
_WALLS_ON_A_SITE = 4


class OpenedWall(NamedTuple):
    """`page` and `link` are without their queries, which often name the page behind the wall."""

    page: str
    link: str
    opened_at: str


class ConsentWalls:
    def __init__(
        self, context: Context, intake: Intake, discovery: Discovery, requests: Requests
    ) -> None:
        self._context = context
        self._intake = intake
        self._discovery = discovery
        self._requests = requests
        self.opened: defaultdict[str, list[OpenedWall]] = defaultdict(list)

    def learn_cookies(self, entry: FrontierEntry, response: Response) -> set[str]:
        """Gives the names of those that a link has set or changed."""
        if "set-cookie" not in response.headers.by_name:
            return set()
        jar = self._requests.cookies
        if not entry.referer or entry.embedded or not response.headers.get("set-cookie"):
            self._requests.learn(entry.url, response)
            return set()
        if _declines(entry):
            return set()  # It would undo the link beside it.
        before = {(cookie.name, cookie.value) for cookie in jar}
        self._requests.learn(entry.url, response)
        return {cookie.name for cookie in jar if (cookie.name, cookie.value) not in before}

    async def note(self, entry: FrontierEntry, capture: Capture, cookies: set[str]) -> None:
        """For a fresh capture that has been followed, and the names of the cookies that it set."""
        if not (cookies or self.opened or self._context.recorder.stand_in_judge.has_suspects):
            return
        walls = self.opened[site := urls.site(entry.url)]
        is_known = any(wall.link == _without_query(entry.url) for wall in walls)
        may_open = cookies and not is_known and len(walls) < _WALLS_ON_A_SITE
        if may_open and (wall := await self._wall_opened_by(entry, capture, cookies)):
            walls.append(wall)
            asked = [
                listed.url
                for state in _ASKED_STATES
                for listed in self._intake.in_state(state)
                if listed.document and listed.visits and urls.site(listed.url) == site
            ]
            for url in asked:
                await self._ask_again(url, wall)
        for wall in walls:
            await self._ask_again(entry.url, wall)  # It may have been under way meanwhile.
        if not walls and self._is_stand_in_page(entry, capture):
            # An update goes on by the good copy's links, and would never get through the wall.
            found = await self._discovery.links_of(entry, capture, None)
            agreeing = [url for url in found.pages if _CONSENT.search(_target(url))]
            self._intake.offer(agreeing[:_LINKS_ON_A_WALL], Referral.linked_from(entry))

    def _is_stand_in_page(self, entry: FrontierEntry, capture: Capture) -> bool:
        if not (entry.document and self._context.recorder.stand_in_judge.suspects(capture)):
            return False
        return not capture.location and bool(table.kind_of(self._context.writer.db, capture))

    async def _wall_opened_by(
        self, link: FrontierEntry, capture: Capture, cookies: set[str]
    ) -> OpenedWall | None:
        page = self._intake.get(link.referer or "")
        shown = page and self._context.writer.last_answer(page.url)
        if not page or not shown or shown.location:
            return None
        wall = OpenedWall(_without_query(page.url), _without_query(link.url), dates.now())
        is_redirect, names = capture.status in REDIRECT_STATUSES, " ".join(cookies)
        says_so = [bool(_CONSENT.search(text)) for text in (_target(link.url), names)]
        if all(says_so) or (any(says_so) and is_redirect):
            return wall
        if not is_redirect or _PREFERENCE.search(f"{names} {_target(link.url)}"):
            return None
        back = target_of(link.url, capture) or ""
        if back != page.url and not self._leads_to(back, wall):
            return None
        found = await self._discovery.links_of(page, shown, None)
        return wall if len(set(found.pages)) <= _LINKS_ON_A_WALL else None

    async def _ask_again(self, url: str, wall: OpenedWall) -> None:
        entry, answer = self._intake.get(url), self._context.writer.last_answer(url)
        if not (entry and answer and entry.document) or answer.captured_at > wall.opened_at:
            return
        if not await self._is_behind(entry, answer, wall):
            return
        if (entry := self._intake.get(url)) and entry.state in _ASKED_STATES:
            if entry.seed:
                self._context.policy.seed_redirected(url, url)
            self._intake.requeue(entry, refetch=True)

    async def _is_behind(self, entry: FrontierEntry, answer: Capture, wall: OpenedWall) -> bool:
        if answer.location:
            is_walls_own = _without_query(entry.url) == wall.link or _declines(entry)
            return not is_walls_own and self._leads_to(entry.url, wall)
        if entry.redirects and _CONSENT.search(urls.path(entry.url)):
            return False  # A wall at an address of its own hides nothing there.
        found = await self._discovery.links_of(entry, answer, None)
        return wall.link in map(_without_query, found.pages)

    def _leads_to(self, url: str, wall: OpenedWall) -> bool:
        for _ in range(limits.REDIRECTS):
            answer = self._context.writer.last_answer(url)
            if not (target := answer and target_of(url, answer)):
                break
            if _without_query(url := target) == wall.page:
                return True
        return False


def _declines(link: FrontierEntry) -> bool:
    action = _WAY_BACK.sub("", _target(link.url))
    context = action + urls.path(link.referer or link.url)
    return bool(_DECLINE.search(action) and _CONSENT.search(context))


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _target(url: str) -> str:
    return url.removeprefix(urls.origin(url))
