"""Leads on from a capture: to its redirect's target, or to its links.

Nothing is awaited between queueing the links and settling the entry, so both are committed
together, and a crash cannot leave a page done whose links are lost.
"""

from __future__ import annotations

import json
import logging
from itertools import groupby, starmap
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState
from warcsieve.archive.secrets.redaction import REDACTED
from warcsieve.crawl.claims import Referral, candidate_of
from warcsieve.crawl.discovery import Discovery, Found
from warcsieve.crawl.fetching.fetcher import Link
from warcsieve.crawl.traps.learner import COMPARISON, LISTED
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.media import is_page

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.fetcher import FetchResult
    from warcsieve.crawl.intake import Intake
    from warcsieve.crawl.repairing import Misses
    from warcsieve.http.cookies import CookieJar
    from warcsieve.http.messages import Response

log = logging.getLogger(__name__)

# A site may send a visitor back to the same URL once it has set a cookie.
_VISITS_IN_A_LOOP = 3
# Long chains of imports are real, so only frames are held to the usual limit.
_NESTED_ASSETS = 8 * limits.NESTING


def target_of(url: str, capture: Capture, response: Response | None = None) -> str | None:
    """Where a redirect leads, if to an http or https URL. The capture's own may be redacted."""
    location = capture.location
    if location and REDACTED in location and response:
        location = response.headers.get("location")
    return urls.resolve(url, location) if location else None


def is_only_seed(context: Context, entry: FrontierEntry) -> bool:
    return entry.seed and len(context.job.seeds) == 1


def warn_of(context: Context, entry: FrontierEntry, reason: str) -> None:
    # The job fails with its only seed, and then says why in its last line.
    if not is_only_seed(context, entry):
        log.warning("%s: %s%s", entry.url, reason, f" (from {entry.via})" if entry.via else "")


def report_failure(
    context: Context, entry: FrontierEntry, reason: str, status: int | None = None
) -> None:
    warn_of(context, entry, reason)
    context.recorder.record_failure(candidate_of(entry), reason, status=status)


def _add_live_links(found: Found, live_links: str) -> list[str]:
    """Gives the pages that only the browser has seen links to."""
    written = set(found.pages)
    for link in starmap(Link, json.loads(live_links)):
        if link.action:
            found.actions[link.url] = link.action
        elif link.url not in found.actions:
            (found.assets if link.embedded else found.pages).append(link.url)
    return list(set(found.pages) - written)


class Follower:
    """`scope_moved` turns true when a seed redirects or a rest ends: see `Intake.reconsider`."""

    def __init__(
        self,
        context: Context,
        intake: Intake,
        discovery: Discovery,
        cookies: CookieJar,
        misses: Misses,
    ) -> None:
        self.scope_moved = False
        self._context = context
        self._intake = intake
        self._discovery = discovery
        self._cookies = cookies
        self._misses = misses

    def take_extras(self, entry: FrontierEntry, outcome: FetchResult) -> None:
        """Notes what a browser saw and captured, which the stored page cannot tell again."""
        if outcome.links:
            entry.live_links = json.dumps(outcome.links)
            self._intake.save(entry)
        for capture in outcome.companions:
            document = is_page(capture.mime or "")
            # A linked page that a script has prefetched still needs its own turn in the browser.
            prefetched = document and Link(capture.url, embedded=False) in outcome.links
            is_live = capture.url != entry.url and REDACTED not in capture.url
            if capture.method == "GET" and is_live and not prefetched:
                self._intake.adopt(capture.url, Referral.embedded_in(entry, document=document))

    async def follow(
        self,
        entry: FrontierEntry,
        capture: Capture,
        response: Response | None = None,
        state: UrlState = UrlState.DONE,
        note: str | None = None,
    ) -> None:
        """Queues what the capture leads to, and settles the entry in `state`."""
        entry.status = capture.status
        if capture.status in REDIRECT_STATUSES:
            self._learn(entry, capture, Found(), [])
            self._intake.settle(entry, state, note)
            self._redirect(entry, target_of(entry.url, capture, response))
            return
        found = Found()
        # Of an error page, take only what it needs to look right.
        if capture.status < 400 or not entry.embedded:
            was_document = entry.document
            with_gist = self._intake.traps.wants_gist(entry, capture)
            found = await self._discovery.links_of(entry, capture, response, with_gist)
            if entry.document and not was_document:
                found = await self._discovery.links_of(entry, capture, response, with_gist)
        rendered = _add_live_links(found, entry.live_links) if entry.live_links else []
        may_move = entry.seed and capture.status < 300 and entry.redirects < limits.REDIRECTS
        if may_move and found.moved_to:
            self._move_scope(entry, found.moved_to)
            self._intake.offer([found.moved_to], Referral.redirected_from(entry))
        ranks = self._learn(entry, capture, found, rendered)
        self._misses.ask_again_for(entry)
        self._offer(entry, found, ranks, pages=capture.status < 400)
        if entry.seed and self._context.job.crawl.sitemaps:
            self._intake.offer([f"{urls.origin(entry.url)}/robots.txt"], Referral(UrlKind.ROBOTS))
        self._intake.settle(entry, state, note)

    def _learn(
        self, entry: FrontierEntry, capture: Capture, found: Found, rendered: list[str]
    ) -> dict[str, int]:
        """Gives the ranks of the page's links."""
        intake = self._intake
        lesson = intake.traps.learn(entry, capture, found.gist, found.pages, rendered)
        self.scope_moved |= intake.traps.has_woken()
        if lesson.comparisons:
            comparison = Referral.of(entry)._replace(seed=False, redirects=0, rank=COMPARISON)
            intake.offer(lesson.comparisons, comparison._replace(via=entry.via or entry.url))
        for url in (*lesson.comparisons, entry.via if lesson.has_promoted else None):
            if url and (known := intake.get(url)) and known.state is UrlState.DONE:
                intake.requeue(known)
        return lesson.ranks

    def _offer(
        self, entry: FrontierEntry, found: Found, ranks: dict[str, int], pages: bool
    ) -> None:
        if found.assets and entry.nesting < _NESTED_ASSETS:
            self._intake.offer(found.assets, Referral.embedded_in(entry, document=False))
        if entry.nesting >= limits.NESTING:
            found.pages += found.frames
        elif found.frames and pages:
            self._intake.offer(found.frames, Referral.embedded_in(entry, document=True))
        if self._context.policy.gates.has_whole_rules:
            self._bring(entry, found.assets + found.frames)
        if found.pages and pages:
            for rank, links in groupby(found.pages, ranks.get):
                self._intake.offer(links, Referral.linked_from(entry, rank=rank or LISTED))
        for url, sign in found.actions.items() if pages else ():
            self._intake.offer([url], Referral.linked_from(entry, sign))

    def _bring(self, page: FrontierEntry, needs: list[str]) -> None:
        """What another page was refused gets a new verdict, if a +whole: rule accepts this one."""
        if not self._context.policy.gates.whole_rule(page.url):
            return
        self._context.policy.gates.note_needs((page.url, url) for url in needs)
        for known in filter(None, map(self._intake.get, needs)):
            if known.state is UrlState.REFUSED and known.via != page.url:
                known.via = known.referer = page.url
                self._intake.requeue(known)

    def _redirect(self, entry: FrontierEntry, target: str | None) -> None:
        if not target:
            self._dead_end(entry, "it redirects to no http or https URL")
        elif entry.redirects >= limits.REDIRECTS:
            self._dead_end(entry, f"more than {limits.REDIRECTS} redirects in a row")
        elif not (start := self._loop_start(entry, target)):
            self._move_scope(entry, target)
            self._offer_target(target, Referral.redirected_from(entry))
        elif start.state is not UrlState.DONE or start.status not in REDIRECT_STATUSES:
            self._move_scope(entry, target)
        elif start.visits < _VISITS_IN_A_LOOP and self._cookies.header(target):
            self._move_scope(entry, target)
            self._intake.requeue(start, refetch=True)
        else:
            self._dead_end(entry, "a redirect loop")

    def _offer_target(self, target: str, referral: Referral) -> None:
        """What was refused as a link may yet be a file that a link in scope hands over."""
        if referral.via:
            self._context.policy.gates.note_needs([(referral.via, target)])
        self._intake.offer([target], referral)
        known, is_brought = self._intake.get(target), target in self._context.policy.gates.brought
        if known and known.state is UrlState.REFUSED and (is_brought or not known.redirects):
            known.via, known.referer = referral.via, referral.referer
            known.redirects = referral.redirects
            self._intake.requeue(known)

    def _loop_start(self, entry: FrontierEntry, target: str) -> FrontierEntry | None:
        """The target's entry, if the redirects that led here began there or passed through it."""
        step: FrontierEntry | None = entry
        for _ in range(limits.REDIRECTS + 1):
            if not step or step.url == target:
                return step
            step = self._intake.get(step.via) if step.redirects and step.via else None
        return None

    def _move_scope(self, entry: FrontierEntry, target: str) -> None:
        if entry.seed:
            self._context.policy.seed_redirected(entry.url, target)
            self.scope_moved |= len(self._context.job.seeds) > 1

    def _dead_end(self, entry: FrontierEntry, reason: str) -> None:
        if entry.state is UrlState.DONE:
            report_failure(self._context, entry, reason)
            self._intake.settle(entry, UrlState.DONE, reason)
