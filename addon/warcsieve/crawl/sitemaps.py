"""Reads sitemaps, and queues the URLs that they list."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable
from itertools import batched
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import UrlKind, UrlState
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.sitemap_format import Location, locations, sitemap_text
from warcsieve.errors import LimitExceeded
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError
from warcsieve.http.messages import Reply
from warcsieve.media import DecodeError
from warcsieve.policy import Candidate
from warcsieve.text import human_size

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.failures import FailureHandler
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.scheduler import Lease
    from warcsieve.policy import Robots

# The protocol allows no index in an index, but sites have them.
_NESTED_INDEXES = 4
_BATCH = 500


class Sitemaps:
    def __init__(
        self, context: Context, intake: Intake, agent: UserAgent, failures: FailureHandler
    ) -> None:
        self._context = context
        self._intake = intake
        self._agent = agent
        self._failures = failures

    def take_from_robots(self, entry: FrontierEntry, robots: Robots) -> None:
        """Queues the sitemaps that a robots.txt names, and the usual one."""
        listed = (urls.resolve(entry.url, reference) for reference in robots.sitemaps)
        self._offer_sitemaps(filter(None, listed), entry)
        usual = f"{urls.origin(entry.url)}/sitemap.xml"
        obeying = self._context.policy.robots
        forbidden = obeying and not robots.allows(obeying.agent, usual)
        if not (forbidden or self._intake.get(usual, UrlKind.SITEMAP)):
            self._intake.offer([usual], Referral(UrlKind.GUESSED_SITEMAP))
        self._intake.settle(entry, UrlState.DONE)

    async def fetch(self, lease: Lease) -> None:
        lease.attempts += 1
        try:
            reply = await self._agent.read(lease.entry.url, limits.SITEMAP_BYTES)
            if reply.response.status >= 300:
                self._failures.bad_status(lease, reply.response, None)
            else:
                await self._read(lease.entry, reply)
        except (FetchError, AddressRefused) as error:
            self._failures.error(lease, error, None)
        except (DecodeError, LimitExceeded) as error:
            self._failures.fail(lease, f"bad sitemap: {error}", None)

    async def _read(self, entry: FrontierEntry, reply: Reply) -> None:
        if reply.cut:
            raise LimitExceeded(f"larger than {human_size(limits.SITEMAP_BYTES)}")
        headers, count = reply.response.headers, 0
        text = await asyncio.to_thread(sitemap_text, reply.body, headers.get("content-encoding"))
        for batch in batched(locations(text), _BATCH):
            self._take(entry, batch)
            count += len(batch)
            await asyncio.sleep(0)
        if not count and reply.response.media_type == "text/html":
            raise FetchError("this is a page, not a sitemap", transient=False)
        self._intake.settle(entry, UrlState.DONE)

    def _take(self, entry: FrontierEntry, batch: Iterable[Location]) -> None:
        pages: list[str] = []
        sitemaps: list[str] = []
        for reference, is_sitemap in batch:
            if url := urls.resolve(entry.url, reference):
                (sitemaps if is_sitemap else pages).append(url)
        self._intake.offer(pages, Referral(depth=1, via=entry.url))
        if entry.nesting < _NESTED_INDEXES:
            self._offer_sitemaps(sitemaps, entry, entry.nesting + 1)

    def _offer_sitemaps(
        self, sitemaps: Iterable[str], source: FrontierEntry, nesting: int = 0
    ) -> None:
        """A sitemap needs no place in the scope, but a rule can keep the crawl off its host."""
        allowed = []
        for url in sitemaps:
            candidate = Candidate(url, via=source.url)
            verdict = self._context.policy.gates.judge_url(candidate)
            if refusal := self._context.policy.action_guard.judge(candidate):
                self._context.recorder.record_refusal(candidate, refusal)
            elif verdict.accepted or not verdict.rule or urls.authority(url) == source.host:
                allowed.append(url)
            else:
                self._context.recorder.record_refusal(candidate, verdict)
        self._intake.offer(allowed, Referral(UrlKind.SITEMAP, via=source.url, nesting=nesting))
