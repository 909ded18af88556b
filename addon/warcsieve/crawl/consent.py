"""Asks again for what a consent wall answered, once the wall's own link has set its cookie."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import dates, limits, urls
from warcsieve.archive.frontier import UrlState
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
_DECLINE = re.compile(r"declin|reject|refus|deny|disagree|ablehn|[/=_-](?:no|false)$", re.I)
# A link that sets one of these changes a page that was real already.
_PREFERENCE = re.compile(r"lang|locale|currency|theme|skin|style|font|mobile|view|sort", re.I)
_LINKS_ON_A_WALL = 4
_WALLS_ON_A_SITE = 4


class _Wall(NamedTuple):
    """`page` and `link` are without their queries, which often name the page behind the wall."""

    page: str
    link: str
    digest: str
    opened_at: str


class ConsentWalls:
    def __init__(
        self, context: Context, intake: Intake, discovery: Discovery, requests: Requests
    ) -> None:
        self._context = context
        self._intake = intake
        self._discovery = discovery
        self._requests = requests
        self._opened: defaultdict[str, list[_Wall]] = defaultdict(list)

    def learn_cookies(self, entry: FrontierEntry, response: Response) -> set[str]:
        """Gives the names of those that are new, or changed, for the page that linked here."""
        page, jar = entry.referer, self._requests.cookies
        if not page or entry.embedded or not response.headers.get("set-cookie"):
            self._requests.learn(entry.url, response)
            return set()
        if _DECLINE.search(_target(entry.url)) and _CONSENT.search(_target(entry.url) + page):
            return set()  # It would undo the link beside it.
        before = {(cookie.name, cookie.value) for cookie in jar}
        self._requests.learn(entry.url, response)
        return {cookie.name for cookie in jar if (cookie.name, cookie.value) not in before}

    async def note(self, entry: FrontierEntry, capture: Capture, cookies: set[str]) -> None:
        """For a fresh capture that has been followed, and the names of the cookies that it set."""
        walls = self._opened[urls.site(entry.url)]
        is_known = any(wall.link == _without_query(entry.url) for wall in walls)
        may_open = cookies and not is_known and len(walls) < _WALLS_ON_A_SITE
        if may_open and (wall := await self._wall_opened_by(entry, capture, cookies)):
            walls.append(wall)
            for listed in self._intake.frontier.in_state(UrlState.DONE):
                if listed.document and listed.visits:
                    self._ask_again(listed.url, wall)
        for wall in walls:
            self._ask_again(entry.url, wall)  # It may have been under way meanwhile.
            if entry.referer and wall.link == _without_query(entry.url):
                self._ask_again(entry.referer, wall, is_wall=True)

    async def _wall_opened_by(
        self, link: FrontierEntry, capture: Capture, cookies: set[str]
    ) -> _Wall | None:
        page = self._intake.get(link.referer or "")
        shown = page and self._context.writer.last_answer(page.url)
        if not page or not shown or shown.location:
            return None
        wall = _Wall(_without_query(page.url), _without_query(link.url), shown.digest, dates.now())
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

    def _ask_again(self, url: str, wall: _Wall, is_wall: bool = False) -> None:
        entry, answer = self._intake.get(url), self._context.writer.last_answer(url)
        if not (entry and answer and entry.state is UrlState.DONE):
            return
        if answer.captured_at > wall.opened_at or entry.visits > _WALLS_ON_A_SITE:
            return
        if not answer.location and (is_wall or answer.digest == wall.digest):
            # A wall at an address of its own hides nothing there.
            is_behind = not (entry.redirects and _CONSENT.search(urls.path(url)))
        else:
            is_behind = _without_query(url) != wall.link and self._leads_to(url, wall)
        if is_behind:
            if entry.seed:
                self._context.policy.seed_redirected(url, url)
            self._intake.requeue(entry, refetch=True)

    def _leads_to(self, url: str, wall: _Wall) -> bool:
        for _ in range(limits.REDIRECTS):
            answer = self._context.writer.last_answer(url)
            if not (target := answer and target_of(url, answer)):
                break
            if _without_query(url := target) == wall.page:
                return True
        return False


def _without_query(url: str) -> str:
    return url.partition("?")[0]


def _target(url: str) -> str:
    return url.removeprefix(urls.origin(url))
