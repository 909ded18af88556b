"""Tries URLs that no link names. A wrong guess leaves no trace, and a right one becomes a file."""

from __future__ import annotations

import logging
from collections import Counter
from functools import partial
from typing import TYPE_CHECKING

from warcsieve import urls
from warcsieve.archive.frontier import UrlState
from warcsieve.crawl.fetching.fetcher import Download
from warcsieve.crawl.intake import Referral, candidate_of
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.media import is_page

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.scheduler import Lease
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

# A host may get this many wrong guesses, and a few more for each right one.
_WRONG_AT_FIRST, _WRONG_FOR_EACH_RIGHT = 100, 5


class Guesser:
    def __init__(self, context: Context, intake: Intake, agent: UserAgent) -> None:
        self._context = context
        self._intake = intake
        self._agent = agent
        self._wasted: Counter[str] = Counter()

    def is_due(self, lease: Lease) -> bool:
        """Whether the guess is allowed, and still worth a request. Raises RobotsNeeded."""
        entry = lease.entry
        if self._intake.get(entry.url) or lease.queue.host.given_up:
            return False
        return self._wasted[entry.host] < _WRONG_AT_FIRST and self._intake.judge(entry).accepted

    async def try_once(self, lease: Lease) -> None:
        entry, requests = lease.entry, self._agent.requests
        held = self._context.writer.latest(entry.url)
        held = held if held and held.status == 200 and not held.truncated else None
        request = requests.build(entry.url, page=entry.document, referer=entry.referer, held=held)
        unwanted = partial(self._is_unwanted, entry)
        download = Download(candidate_of(entry), request, unwanted, meter=self._agent.meter)
        self._wasted[entry.host] += 1
        try:
            result = await self._agent.fetch(download)
        except (FetchError, AddressRefused) as error:
            log.debug("the guess %s: %s", entry.url, error)
        else:
            if result.response:
                requests.learn(entry.url, result.response)
                lease.queue.host.heed(result.response, 1)
            if result.capture:
                log.info("%s %s", result.capture.status, entry.url)
                self._wasted[entry.host] -= 1 + _WRONG_FOR_EACH_RIGHT
                self._context.policy.charge(candidate_of(entry))
                self._intake.adopt(entry.url, Referral.of(entry))
        self._intake.settle(entry, UrlState.DONE)

    def _is_unwanted(self, entry: FrontierEntry, response: Response) -> bool:
        size, mime = response.resource_size, response.media_type
        policy = self._context.policy
        verdict = policy.judge_headers(candidate_of(entry), response.status, size, mime)
        return is_wrong(entry, response) or not verdict.accepted


def is_wrong(guess: FrontierEntry, response: Response) -> bool:
    """Many sites answer every URL with a page, or with a redirect to one."""
    if response.is_redirect:
        target = urls.resolve(guess.url, response.headers.get("location") or "")
        return not target or _last_segment(target) != _last_segment(guess.url)
    if response.status != 200:
        return response.status != 304
    return not guess.document and is_page(response.media_type or "")


def _last_segment(url: str) -> str:
    return urls.path(url).rstrip("/").rpartition("/")[2]
