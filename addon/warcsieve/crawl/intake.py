"""The way into the frontier. Each URL enters once, and again only when it has a better claim.

A claim is how a URL was reached: its depth, and whether as a seed, an embedded file, a document,
or by a link that does not act. A better claim gives a refused URL a new verdict, and has a fetched
one pass the news on to its links. So the result does not depend on the order of downloads.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import Entry
from warcsieve.archive.secrets.redaction import TAGGED
from warcsieve.crawl.claims import FLAG_BITS, FLAGS, Way, candidate_of, claim_of, improve
from warcsieve.crawl.lanes import Lane, Lanes, Visit
from warcsieve.policy import FilterKind, RobotsNeeded, Verdict
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.frontier import Frontier

# These filters' refusals are left to the URL's turn: robots.txt may be stale or out of reach by
# then, and a page that is not fetched again still leads on to others.
_JUDGED_IN_TURN = (Stage.ROBOTS_TXT, Stage.RECRAWL)
_REMEMBERED_CHARACTERS = 24_000_000
_ENTRY_OVERHEAD = 80


class Intake:
    def __init__(self, context: Context, frontier: Frontier, lanes: Lanes) -> None:
        self.frontier = frontier
        self._context = context
        self._lanes = lanes
        self._taken: dict[tuple[str, str], Entry] = {}
        # Most links lead where others have led. This answers for those without any SQL.
        self._claims: dict[str, int] = {}
        self._remembered = 0
        self._remembers_all = not context.writer.resumed

    @property
    def unsettled(self) -> int:
        return len(self._taken)

    def offer(self, found: Iterable[str], way: Way) -> None:
        """Takes in URLs that were all reached in one way."""
        claim, claims = claim_of(way), self._claims
        depth, flags = way.depth, claim & FLAGS
        if way.kind == "file" and not self._context.policy.repeats:
            found = [
                url
                for url in found
                if (known := claims.get(url)) is None
                or known >> FLAG_BITS > depth
                or flags & ~known
            ]
        # A stored reply may name a URL whose secret is redacted, which no site would know.
        live = (url for url in dict.fromkeys(found) if not TAGGED.search(url))
        changed = [entry for url in live if (entry := self._enter(url, way))]
        if changed:
            self.frontier.put(changed)

    def get(self, url: str, kind: str = "file") -> Entry | None:
        return self._taken.get((url, kind)) or self.frontier.get(url, kind)

    def take(self, lane: Lane) -> Visit:
        """The lane's next piece of work. Its entry is `active` until it is settled."""
        if lane.again:
            return lane.again.pop(0)
        entry = self.frontier.first(lane.host)
        assert entry, "a lane counts what the frontier has queued"
        lane.queued -= 1
        entry.state = "active"
        self._taken[entry.url, entry.kind] = entry
        self.frontier.put([entry])
        return Visit(entry, lane)

    def settle(self, entry: Entry, state: str, note: str | None = None) -> None:
        entry.state, entry.note, entry.refetch = state, note, False
        self._taken.pop((entry.url, entry.kind), None)
        self.frontier.put([entry])

    def requeue(self, entry: Entry, *, refetch: bool = False) -> None:
        self._taken.pop((entry.url, entry.kind), None)
        entry.refetch |= refetch
        self._queue(entry)
        self.frontier.put([entry])

    def adopt(self, url: str, way: Way) -> None:
        """Takes in a URL that is captured already, so that only its links remain to be followed."""
        entry = self.get(url) or way.entry_for(url)
        if entry.state not in ("active", "done"):
            entry.charged = True
            improve(entry, way)
            self._remember(entry)
            self.requeue(entry)

    def judge(self, entry: Entry) -> Verdict:
        """Raises RobotsNeeded."""
        return self._context.policy.judge_url(candidate_of(entry), admitted=entry.charged)

    def reconsider(self) -> Iterator[None]:
        """Judges again what was refused. Yields after each URL, since there may be very many."""
        for listed in self.frontier.in_state("refused"):
            entry = self.get(listed.url, listed.kind)
            if entry and entry.state == "refused" and not self._refusal(entry):
                self.requeue(entry)
            yield

    def requeue_all(self, state: str) -> Iterator[None]:
        for listed in self.frontier.in_state(state):
            if (entry := self.get(listed.url, listed.kind)) and entry.state == state:
                self.requeue(entry)
            yield

    def _enter(self, url: str, way: Way) -> Entry | None:
        """The URL's entry, if this offer makes or changes it."""
        is_new = self._remembers_all and way.kind == "file" and url not in self._claims
        entry = None if is_new else self.get(url, way.kind)
        if not entry:
            entry = way.entry_for(url)
            if refusal := self._refusal(entry):
                entry.note = refusal.cause
                self._context.recorder.record_refusal(candidate_of(entry), refusal)
            else:
                self._queue(entry)
        elif way.kind != "file" or not self._renew(entry, way):
            self._remember(entry)
            return None
        self._remember(entry)
        return entry

    def _renew(self, entry: Entry, way: Way) -> bool:
        before = claim_of(entry)
        improved = improve(entry, way)
        if entry.state == "done" and entry.visits == 1 and self._may_repeat(entry, way):
            entry.refetch = True
            self._queue(entry)
            return True
        if not improved:
            return False
        if entry.state == "refused":
            if not self._refusal(entry):
                self._queue(entry)
        elif entry.state in ("done", "failed") and entry.status is not None:
            gained_a_flag = claim_of(entry) & FLAGS != before & FLAGS
            if gained_a_flag or self._depth_matters():
                self._queue(entry)
        return True

    def _may_repeat(self, entry: Entry, way: Way) -> bool:
        policy = self._context.policy
        return policy.repeats and way.via is not None and policy.admits_again(entry.url)

    def _depth_matters(self) -> bool:
        return any(link.kind is FilterKind.MAX_DEPTH for link in self._context.policy.filters)

    def _refusal(self, entry: Entry) -> Verdict | None:
        """What can be refused at sight. The rest is judged again, and charged, in its turn."""
        if entry.kind != "file" or entry.seed:
            return None
        try:
            verdict = self.judge(entry)
        except RobotsNeeded:
            return None
        return None if verdict.accepted or verdict.stage in _JUDGED_IN_TURN else verdict

    def _queue(self, entry: Entry) -> None:
        if entry.state == "queued":
            return
        refused_by = self._context.recorder.tally.refused_by
        if entry.state in ("refused", "dropped") and entry.note:
            refused_by -= Counter([entry.note])
        entry.state, entry.note = "queued", None
        self._lanes.add(entry.host)

    def _remember(self, entry: Entry) -> None:
        if entry.kind != "file":
            return
        self._remembered += len(entry.url) + _ENTRY_OVERHEAD
        if self._remembered > _REMEMBERED_CHARACTERS:
            self._claims.clear()
            self._remembered, self._remembers_all = 0, False
        self._claims[entry.url] = claim_of(entry)
