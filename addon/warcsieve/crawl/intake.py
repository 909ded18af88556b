"""The way into the frontier. Each URL enters once, and again only when it has a better claim.

A claim is how a URL was reached: its depth and rank, and whether as a seed, an embedded file, a
document, or by a link that does not act. A better claim gives a refused URL a new verdict, and has
a fetched one pass the news on to its links. So the order of downloads does not matter.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import urls
from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState
from warcsieve.archive.secrets.redaction import TAGGED
from warcsieve.crawl.scheduler import HostQueue, Lease, Scheduler
from warcsieve.crawl.traps.learner import COMPARISON, LISTED, STEP, STRAY
from warcsieve.crawl.traps.watch import TrapWatch
from warcsieve.policy import Candidate, FilterKind, RobotsNeeded, Verdict
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context, Frontier

# These filters' refusals are left to the URL's turn: robots.txt may be stale or out of reach by
# then, and a page that is not fetched again still leads on to others.
_JUDGED_IN_TURN = (Stage.ROBOTS_TXT, Stage.RECRAWL)
_REMEMBERED_CHARACTERS = 24_000_000
_ENTRY_OVERHEAD = 80
_FLAG_BITS = 4
_FLAGS = (1 << _FLAG_BITS) - 1
_DEPTH_SHIFT = _FLAG_BITS + (STRAY - COMPARISON).bit_length()
_RANK = (1 << _DEPTH_SHIFT) - 1 - _FLAGS


class Referral(NamedTuple):
    """The fields of an entry that its URL gets from what led to it."""

    kind: UrlKind = UrlKind.FILE
    depth: int = 0
    seed: bool = False
    embedded: bool = False
    document: bool = True
    via: str | None = None
    referer: str | None = None
    redirects: int = 0
    nesting: int = 0
    action: str | None = None
    rank: int = LISTED

    @classmethod
    def linked_from(cls, page: FrontierEntry, action: str | None = None) -> Referral:
        return cls(depth=page.depth + 1, via=page.url, referer=page.url, action=action)

    @classmethod
    def embedded_in(cls, page: FrontierEntry, *, document: bool) -> Referral:
        referral = cls(depth=page.depth, embedded=True, document=document, nesting=page.nesting + 1)
        return referral._replace(via=page.url, referer=page.url)

    @classmethod
    def of(cls, entry: FrontierEntry) -> Referral:
        """For a file that is reached just as this entry was."""
        return cls(UrlKind.FILE, *(getattr(entry, name) for name in cls._fields[1:]))

    @classmethod
    def redirected_from(cls, entry: FrontierEntry) -> Referral:
        return cls.of(entry)._replace(via=entry.url, redirects=entry.redirects + 1, action=None)

    def entry_for(self, url: str) -> FrontierEntry:
        return FrontierEntry(
            url, urls.authority(url), *self[:-2], action=self.action, rank=self.rank
        )


def candidate_of(entry: FrontierEntry) -> Candidate:
    return Candidate(
        entry.url,
        entry.depth,
        entry.embedded,
        entry.seed,
        entry.via,
        action=entry.action,
        redirected=entry.redirects > 0,
    )


def _claim_of(referral: Referral | FrontierEntry) -> int:
    """What can change a verdict or the links taken, packed small: depth, rank and flags."""
    flags = (
        (not referral.action) << 3 | referral.seed << 2 | referral.embedded << 1 | referral.document
    )
    return referral.depth << _DEPTH_SHIFT | (referral.rank - COMPARISON) << _FLAG_BITS | flags


def _improve(entry: FrontierEntry, referral: Referral) -> bool:
    """Gives the entry the best of its own claim and the new one. Says whether that changed it."""
    before = _claim_of(entry)
    # The way that a redirect took is kept, since loops are told by it.
    takes_referral = not (entry.seed or entry.redirects) and not (entry.charged and entry.via)
    entry.depth = min(entry.depth, referral.depth)
    entry.nesting = min(entry.nesting, referral.nesting)
    entry.seed |= referral.seed
    entry.embedded |= referral.embedded
    entry.document |= referral.document
    entry.action = entry.action if referral.action else None
    entry.rank = min(entry.rank, referral.rank)
    if not (changes := _claim_of(entry) ^ before):
        return False
    if takes_referral and changes & ~_RANK:
        entry.via, entry.referer, entry.redirects = (
            referral.via,
            referral.referer,
            referral.redirects,
        )
    return True


class Intake:
    def __init__(self, context: Context, frontier: Frontier, scheduler: Scheduler) -> None:
        self.frontier = frontier
        self.traps = TrapWatch(context, frontier.lessons)
        self._context = context
        self._scheduler = scheduler
        self._taken: dict[tuple[str, str], FrontierEntry] = {}
        # Most links lead where others have led. This answers for those without any SQL.
        self._claims: dict[str, int] = {}
        self._remembered = 0
        self._remembers_all = not context.writer.resumed

    @property
    def unsettled(self) -> int:
        return len(self._taken)

    def offer(self, found: Iterable[str], referral: Referral) -> None:
        """Takes in URLs that were all reached in one way."""
        claim, claims = _claim_of(referral), self._claims
        depth, rank, flags = referral.depth, claim & _RANK, claim & _FLAGS
        if referral.kind is UrlKind.FILE and not (referral.seed or referral.redirects):
            found = self.traps.respelt(found)
        if referral.kind is UrlKind.FILE and not self._context.policy.repeats:
            found = [
                url
                for url in found
                if (known := claims.get(url)) is None
                or known >> _DEPTH_SHIFT > depth
                or known & _RANK > rank
                or flags & ~known
            ]
        # A stored reply may name a URL whose secret is redacted, which no site would know.
        live = (url for url in dict.fromkeys(found) if not TAGGED.search(url))
        changed = [entry for url in live if (entry := self._enter(url, referral))]
        if changed:
            self.frontier.put(changed)

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None:
        url = self.frontier.whole_url(url)
        return self._taken.get((url, kind)) or self.frontier.get(url, kind)

    def take(self, queue: HostQueue) -> Lease:
        """The queue's next piece of work. Its entry is `active` until it is settled."""
        if queue.again:
            return queue.again.pop(0)
        entry = self.frontier.first(queue.authority)
        assert entry, "a queue counts what the frontier has queued"
        queue.queued -= 1
        entry.state = UrlState.ACTIVE
        self._taken[entry.url, entry.kind] = entry
        self.frontier.put([entry])
        return Lease(entry, queue)

    def settle(self, entry: FrontierEntry, state: UrlState, note: str | None = None) -> None:
        entry.state, entry.note, entry.refetch = state, note, False
        self._taken.pop((entry.url, entry.kind), None)
        self.frontier.put([entry])

    def requeue(self, entry: FrontierEntry, *, refetch: bool = False) -> None:
        self._taken.pop((entry.url, entry.kind), None)
        entry.refetch |= refetch
        self._queue(entry)
        self.frontier.put([entry])

    def adopt(self, url: str, referral: Referral) -> None:
        """Takes in a URL that is captured already, so that only its links remain to be followed."""
        entry = self.get(url) or referral.entry_for(url)
        if entry.state not in (UrlState.ACTIVE, UrlState.DONE):
            entry.charged = True
            _improve(entry, referral)
            self._remember(entry)
            self.requeue(entry)

    def judge(self, entry: FrontierEntry) -> Verdict:
        """Raises RobotsNeeded."""
        return self._context.policy.judge_url(candidate_of(entry), admitted=entry.charged)

    def reconsider(self) -> Iterator[None]:
        """Judges again what was refused. Yields after each URL, since there may be very many."""
        for listed in self.frontier.in_state(UrlState.REFUSED):
            entry = self.get(listed.url, listed.kind)
            is_refused = entry and entry.state is UrlState.REFUSED
            if entry and is_refused and not self._stays_refused(entry):
                self.requeue(entry)
            yield

    def requeue_all(self, state: UrlState) -> Iterator[None]:
        for listed in self.frontier.in_state(state):
            if (entry := self.get(listed.url, listed.kind)) and entry.state == state:
                self.requeue(entry)
            yield

    def _enter(self, url: str, referral: Referral) -> FrontierEntry | None:
        """The URL's entry, if this offer makes or changes it."""
        is_new = self._remembers_all and referral.kind is UrlKind.FILE and url not in self._claims
        entry = None if is_new else self.get(url, referral.kind)
        if not entry:
            entry = referral.entry_for(url)
            if refusal := self._refusal(entry):
                entry.note = refusal.cause
                self._context.recorder.record_refusal(candidate_of(entry), refusal)
            else:
                self._queue(entry)
        elif referral.kind is not UrlKind.FILE or not self._renew(entry, referral):
            self._remember(entry)
            return None
        self._remember(entry)
        return entry

    def _renew(self, entry: FrontierEntry, referral: Referral) -> bool:
        before, was_step = _claim_of(entry), STEP <= entry.rank < STRAY
        improved = _improve(entry, referral)
        if entry.state is UrlState.DONE and entry.visits == 1 and self._may_repeat(entry, referral):
            entry.refetch = True
            self._queue(entry)
            return True
        if not improved:
            return False
        if entry.state is UrlState.REFUSED:
            if not self._stays_refused(entry):
                self._queue(entry)
        elif entry.state in (UrlState.DONE, UrlState.FAILED) and entry.status is not None:
            changes = _claim_of(entry) ^ before
            is_nearer = changes >> _DEPTH_SHIFT and self._depth_matters()
            if changes & _FLAGS or is_nearer or (was_step and changes & _RANK):
                self._queue(entry)
        return True

    def _may_repeat(self, entry: FrontierEntry, referral: Referral) -> bool:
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
        self._scheduler.add(entry.host)

    def _remember(self, entry: FrontierEntry) -> None:
        if entry.kind is not UrlKind.FILE:
            return
        self._remembered += len(entry.url) + _ENTRY_OVERHEAD
        if self._remembered > _REMEMBERED_CHARACTERS:
            self._claims.clear()
            self._remembered, self._remembers_all = 0, False
        self._claims[entry.url] = _claim_of(entry)
