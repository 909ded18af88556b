"""Tries URLs that no link names. A wrong guess leaves no trace, and a right one becomes a file."""

from __future__ import annotations

import logging
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.crawl.claims import Referral, candidate_of
from warcsieve.crawl.fetching.fetcher import Download
from warcsieve.crawl.stand_ins import look_at, may_ask
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.media import extension_of, is_page, type_for_extension
from warcsieve.policy.guards import may_act

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.archive.stand_ins.rules import Appearance
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.scheduler import Lease
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

# A host may get this many wrong guesses, and a few more for each right one.
_WRONG_AT_FIRST, _WRONG_FOR_EACH_RIGHT = 500, 5
_NO_SUCH_PAGES = ("no-such-page", "nor-this-other-one")
_REDIRECTS = 3


class Guesser:
    def __init__(self, context: Context, intake: Intake, agent: UserAgent) -> None:
        self._context = context
        self._intake = intake
        self._agent = agent
        self.wasted: Counter[str] = Counter()
        # By folder: what it shows for made-up names. Empty if it says that they do not exist.
        self._catch_alls: dict[str, list[Appearance | None]] = {}
        self._unlike_catch_all: set[str] = set()
        # By a guess's URL: the guess that redirects to it.
        self._redirected: dict[str, FrontierEntry] = {}

    def is_due(self, lease: Lease) -> bool:
        """Whether the guess is allowed, and still worth a request. Raises RobotsNeeded."""
        entry = lease.entry
        if self._intake.get(entry.url) or lease.queue.host.given_up:
            return False
        return self.wasted[entry.host] < _WRONG_AT_FIRST and self._intake.judge(entry).accepted

    async def try_once(self, lease: Lease) -> None:
        """Makes one request. A guessed page may need several turns."""
        entry = lease.entry
        self.wasted[entry.host] += 1
        if not _may_be_page(entry) or entry.url in self._unlike_catch_all:
            await self._fetch(lease)
        elif made_up := self._next_made_up_url(entry):
            seen = await look_at(made_up, self._agent, self._agent.requests)
            answers = self._catch_alls.setdefault(_folder_of(entry.url), [])
            answers.append(seen if seen and seen.status == 200 else None)
            return self._intake.requeue(entry)
        elif not any(answers := self._catch_alls.get(_folder_of(entry.url), [])):
            await self._fetch(lease)
        elif await self._stands_out(entry, answers):
            self._unlike_catch_all.add(entry.url)
            return self._intake.requeue(entry)
        return self._intake.settle(entry, UrlState.DONE)

    def _next_made_up_url(self, entry: FrontierEntry) -> str | None:
        """One such name shows whether a folder answers any, and a second whether always alike."""
        folder = _folder_of(entry.url)
        answers = self._catch_alls.get(folder, [])
        if len(answers) >= 2 or (answers and not answers[0]):
            return None
        extension = extension_of(entry.url)
        url = folder + _NO_SUCH_PAGES[len(answers)] + (f".{extension}" if extension else "")
        return url if may_ask(self._context, url) else None

    async def _stands_out(self, entry: FrontierEntry, answers: list[Appearance | None]) -> bool:
        """Where made-up names give pages that differ, no page can be told from such a one."""
        usual = {answer.likenesses()[-1] for answer in answers if answer}
        seen = len(usual) == 1 and await look_at(entry.url, self._agent, self._agent.requests)
        return bool(seen and seen.status == 200 and seen.likenesses()[-1] not in usual)

    async def _fetch(self, lease: Lease) -> None:
        entry, requests = lease.entry, self._agent.requests
        held = self._context.writer.latest(entry.url)
        held = held if held and held.status == 200 and not held.truncated else None
        request = requests.build(entry.url, page=entry.document, referer=entry.referer, held=held)
        unwanted = partial(self._is_unwanted, entry)
        download = Download(candidate_of(entry), request, unwanted, meter=self._agent.meter)
        try:
            result = await self._agent.fetch(download)
        except (FetchError, AddressRefused) as error:
            log.debug("the guess %s: %s", entry.url, error)
            return
        if result.response:
            requests.learn(entry.url, result.response)
            lease.queue.host.heed(result.response, 1)
            if result.response.is_redirect:
                self._guess_target(entry, result.response)
        if result.capture:
            log.info("%s %s", result.capture.status, entry.url)
            self.wasted[entry.host] -= 1 + _WRONG_FOR_EACH_RIGHT
            self._context.policy.charge(candidate_of(entry))
            self._intake.adopt(entry.url, Referral.of(entry))
            if first := self._redirected.pop(entry.url, None):
                self._intake.offer([first.url], Referral.of(first))

    def _guess_target(self, entry: FrontierEntry, redirect: Response) -> None:
        """A redirect is right only if it keeps the name, and its target turns out to exist."""
        target = urls.resolve(entry.url, redirect.headers.get("location") or "")
        if not target or _stem(target) != _stem(entry.url) or may_act(target):
            return
        first = self._redirected.pop(entry.url, entry)
        if (known := self._intake.get(target)) and known.status == 200 and _may_be_page(entry):
            self._intake.offer([first.url], Referral.of(first))
        elif entry.redirects < _REDIRECTS:
            self._redirected[target] = first
            referral = Referral.redirected_from(entry)
            self._intake.offer([target], referral._replace(kind=UrlKind.GUESS))

    def _is_unwanted(self, entry: FrontierEntry, response: Response) -> bool:
        """Many sites answer every URL with a page."""
        if response.status not in (200, 304) or (
            is_page(response.media_type) and not _may_be_page(entry)
        ):
            return True
        size, mime = response.resource_size, response.media_type
        policy = self._context.policy
        return not policy.judge_headers(candidate_of(entry), response.status, size, mime).accepted


def _may_be_page(guess: FrontierEntry) -> bool:
    named = type_for_extension(extension_of(guess.url))
    return guess.document and (named is None or is_page(named))


def _folder_of(url: str) -> str:
    """Of `/a/b/`, which may itself be made up, it is `/a/`."""
    return urls.origin(url) + urls.path(url).rstrip("/").rpartition("/")[0] + "/"


def _stem(url: str) -> str:
    return urls.path(url).rstrip("/").rpartition("/")[2].partition(".")[0]
