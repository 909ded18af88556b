"""The way into the frontier. Each URL enters once, and again only when it has a better claim.

A better claim gives a refused URL a new verdict, and has a fetched one pass the news on to its
links. So the order of downloads does not matter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import EntryKey, FrontierEntry, UrlKind, UrlState
from warcsieve.archive.secrets.redaction import REDACTED, TAGGED
from warcsieve.crawl.claims import (
    DEPTH_SHIFT,
    FLAGS,
    RANK,
    KnownClaims,
    Referral,
    candidate_of,
    claim_of,
    improve,
)
from warcsieve.crawl.held import HeldCopies
from warcsieve.crawl.scheduler import HostQueue, Lease, Scheduler
from warcsieve.crawl.traps.learner import STEP, STRAY
from warcsieve.crawl.traps.watch import TrapWatch
from warcsieve.crawl.worklist import Worklist
from warcsieve.policy import FilterKind, RobotsNeeded, Verdict
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context, Frontier

# These filters' refusals are left to the URL's turn: robots.txt may be stale or out of reach by
# then, and a page that is not fetched again still leads on to others.
_JUDGED_IN_TURN = (Stage.ROBOTS_TXT, Stage.RECRAWL)


class Intake:
    """Offers wait until `admit`, and changes until `flush`. Reading through it sees both."""

    def __init__(self, context: Context, frontier: Frontier, scheduler: Scheduler) -> None:
        self.traps = TrapWatch(context, frontier.lessons)
        self.misses = frontier.misses
        self.held = HeldCopies(context)
        self._frontier = frontier
        self._context = context
        self._scheduler = scheduler
        self._worklist = Worklist(frontier, self._better)
        self._offered: dict[EntryKey, FrontierEntry] = {}
        self.claims = KnownClaims()

    @property
    def unsettled(self) -> int:
        return self._worklist.unsettled

    def offer(self, found: Iterable[str], referral: Referral) -> None:
        """Takes in URLs that were all reached in one way."""
        if referral.kind is UrlKind.FILE:
            if not (referral.seed or referral.redirects):
                found = self.traps.respelt(found)
            if not self._context.policy.repeats:
                found = self.claims.bettered(found, referral)
        for url in found:
            if offered := self._offered.get((url, referral.kind)):
                if referral.kind is UrlKind.FILE:
                    improve(offered, referral)
            # A stored reply may name a URL whose secret is redacted, which no site would know.
            elif REDACTED not in url or not TAGGED.search(url):
                self._offered[url, referral.kind] = referral.entry_for(url)
        if self._context.policy.repeats:  # There it matters what has become of a URL by now.
            self.admit()
        elif self._offered:
            self._scheduler.changed.set()

    def admit(self) -> None:
        """Judges what has been offered, and hands it to the frontier."""
        if not self._offered:
            return
        offered, self._offered = self._offered, {}
        unheld, refusals = [], {}
        for key, entry in offered.items():
            if held := self._worklist.get(key):
                if self._renew(held, entry):
                    self._worklist.save(held)
                continue
            unheld.append(entry)
            if refusal := self._refusal(entry):
                entry.note, refusals[key] = refusal.cause, refusal
            else:
                entry.state = UrlState.QUEUED
        for entry in self._frontier.offer(unheld, self._renew):
            self.claims.remember(entry)
            if entry.state is UrlState.QUEUED:
                self._line_up(entry)
            else:
                refusal = refusals[entry.url, entry.kind]
                self._context.recorder.record_refusal(candidate_of(entry), refusal)

    def flush(self) -> None:
        """Brings the frontier up to date, but for the batches that it has given out."""
        self.admit()
        self._worklist.flush()
        self.traps.flush()

    def hand_back(self) -> None:
        """Brings the frontier wholly up to date."""
        self.admit()
        self._worklist.hand_all_back()
        self.flush()

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None:
        key = self.whole_url(url), kind
        if key in self._offered:
            self.admit()
        return self._worklist.get(key) or self._frontier.get(*key)

    def whole_url(self, url: str) -> str:
        """The URL that a capture's stands for, since that one may have its secret redacted."""
        if REDACTED not in url:
            return url
        self.flush()
        return self._frontier.whole_url(url)

    def in_state(self, state: UrlState) -> Iterator[FrontierEntry]:
        """Copies, which may be out of date by their turn."""
        self.hand_back()
        return self._frontier.in_state(state)

    def seeds(self) -> Iterator[FrontierEntry]:
        self.hand_back()
        return self._frontier.seeds()

    def take(self, queue: HostQueue) -> Lease | None:
        """The queue's next piece of work. Its entry is `active` until it is settled."""
        if queue.again:
            return queue.again.pop(0)
        queue.queued -= 1
        if not self._worklist.has_batch(queue.authority):
            if not (batch := self._worklist.fill(queue.authority)):
                self._scheduler.write_off(queue)  # Another crawler was quicker.
                return None
            self.held.look_ahead(batch)
        return Lease(self._worklist.start(queue.authority), queue)

    def save(self, entry: FrontierEntry) -> None:
        self._worklist.save(entry)

    def settle(self, entry: FrontierEntry, state: UrlState, note: str | None = None) -> None:
        entry.state, entry.note, entry.refetch = state, note, False
        self._worklist.release(entry)

    def requeue(self, entry: FrontierEntry, *, refetch: bool = False) -> None:
        entry.refetch |= refetch
        self._queue(entry)
        self._worklist.release(entry)

    def adopt(self, url: str, referral: Referral) -> None:
        """Takes in a URL that is captured already, so that only its links remain to be followed."""
        entry = self.get(url) or referral.entry_for(url)
        if entry.state not in (UrlState.ACTIVE, UrlState.DONE):
            entry.charged = True
            improve(entry, referral)
            self.claims.remember(entry)
            self.requeue(entry)

    def judge(self, entry: FrontierEntry) -> Verdict:
        """Raises RobotsNeeded."""
        return self._context.policy.judge_url(candidate_of(entry), admitted=entry.charged)

    def reconsider(self) -> Iterator[None]:
        """Judges again what was refused. Yields after each URL, since there may be very many."""
        for listed in self.in_state(UrlState.REFUSED):
            entry = self.get(listed.url, listed.kind)
            is_refused = entry and entry.state is UrlState.REFUSED
            if entry and is_refused and not self._stays_refused(entry):
                self.requeue(entry)
            yield

    def requeue_all(self, state: UrlState) -> Iterator[None]:
        for listed in self.in_state(state):
            if (entry := self.get(listed.url, listed.kind)) and entry.state == state:
                self.requeue(entry)
            yield

    def _renew(self, entry: FrontierEntry, offered: FrontierEntry) -> bool:
        if entry.kind is not UrlKind.FILE:
            return False
        if entry.state is UrlState.DONE and entry.visits == 1 and self._may_repeat(entry, offered):
            improve(entry, offered)
            entry.refetch = True
            self._queue(entry)
            return True
        return self._better(entry, offered)

    def _better(self, entry: FrontierEntry, rival: FrontierEntry) -> bool:
        """Takes over a better claim, and queues the entry again if that makes a difference."""
        before, was_step = claim_of(entry), STEP <= entry.rank < STRAY
        improved = improve(entry, rival)
        self.claims.remember(entry)
        if not improved:
            return False
        if entry.state is UrlState.REFUSED:
            if not self._stays_refused(entry):
                self._queue(entry)
        elif entry.state in (UrlState.DONE, UrlState.FAILED) and entry.status is not None:
            changes = claim_of(entry) ^ before
            is_nearer = changes >> DEPTH_SHIFT and self._depth_matters()
            if changes & FLAGS or is_nearer or (was_step and changes & RANK):
                self._queue(entry)
        elif entry.state is UrlState.QUEUED:
            self._worklist.make_way_for(entry)
        return True

    def _may_repeat(self, entry: FrontierEntry, referral: FrontierEntry) -> bool:
        policy = self._context.policy
        return policy.repeats and referral.via is not None and policy.admits_again(entry.url)

    def _depth_matters(self) -> bool:
        return any(link.kind is FilterKind.MAX_DEPTH for link in self._context.policy.filters)

    def _stays_refused(self, entry: FrontierEntry) -> bool:
        return bool(self._refusal(entry) or self.traps.refusal(entry, candidate_of(entry)))

    def _refusal(self, entry: FrontierEntry) -> Verdict | None:
        """What can be refused at sight. The rest is judged again, and charged, in its turn."""
        if entry.kind is not UrlKind.FILE or entry.seed:
            return None
        try:
            verdict = self.judge(entry)
        except RobotsNeeded:
            return None
        return None if verdict.accepted or verdict.stage in _JUDGED_IN_TURN else verdict

    def _queue(self, entry: FrontierEntry) -> None:
        if entry.state is UrlState.QUEUED:
            return
        refused_by = self._context.recorder.tally.refused_by
        if entry.state in (UrlState.REFUSED, UrlState.DROPPED) and entry.note:
            refused_by -= Counter([entry.note])
        entry.state, entry.note = UrlState.QUEUED, None
        self._line_up(entry)

    def _line_up(self, entry: FrontierEntry) -> None:
        self._worklist.make_way_for(entry)
        self._scheduler.add(entry.host)
