"""A crawl of a site that is only a function, through the real scan and learners."""

import heapq
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha1
from itertools import count
from types import SimpleNamespace

from warcsieve import links, urls
from warcsieve.archive.frontier import FrontierEntry, UrlState
from warcsieve.crawl.claims import candidate_of
from warcsieve.crawl.traps.learner import COMPARISON, LISTED
from warcsieve.crawl.traps.watch import TrapWatch
from warcsieve.links.leads import leads_of
from warcsieve.policy import Policy
from warcsieve.policy.guards import judge_trap
from warcsieve.policy.job import Job
from warcsieve.policy.verdict import Stage
from warcsieve.shapes import IdleParameters

# From a path and query to a page, or to a status, a type (for a redirect, its target) and a body.
type Site = Callable[[str], str | tuple[int, str, bytes]]


class NoLessons:
    """Starts from nothing, and keeps nothing."""

    records = marks = list
    idle_parameters = IdleParameters

    def save(self, *learnt):
        pass

    save_idle_parameters = save


@dataclass
class Walk:
    """`order` shuffles the URLs of one rank."""

    site: Site
    seed: str = "http://site.test/"
    limit: int = 20_000
    order: Callable[[int], float] = float
    fetched: list[str] = field(default_factory=list)
    entries: dict[str, FrontierEntry] = field(default_factory=dict)

    def __post_init__(self):
        job = Job().changed(seeds=(self.seed,), robots=False)
        writer = SimpleNamespace(latest=lambda url: None)
        context = SimpleNamespace(job=job, policy=Policy(job, crawling=True), writer=writer)
        self.watch = TrapWatch(context, NoLessons())
        self._resolver, self._turns, self._queue = links.Resolver(), count(), []
        self._offer([self.seed], None, LISTED)
        self._work()
        while self.watch.has_woken():
            for entry in [each for each in self.entries.values() if each.note]:
                self._enqueue(entry)
            self._work()

    @property
    def rested(self) -> Counter[str]:
        return Counter(entry.note for entry in self.entries.values() if entry.note)

    def _offer(self, found, via, rank, **facts):
        for url in found if facts.get("redirects") else self.watch.respelt(found):
            if entry := self.entries.get(url):
                if rank < entry.rank:
                    entry.rank = rank
                    if entry.state is not UrlState.DROPPED:
                        self._enqueue(entry)
                continue
            entry = self.entries[url] = FrontierEntry(url, "", via=via, rank=rank, **facts)
            entry.state = UrlState.DROPPED
            is_here = urls.origin(url) == urls.origin(self.seed)
            if is_here and not judge_trap(url):
                self._enqueue(entry)

    def _enqueue(self, entry):
        entry.state, entry.note = UrlState.QUEUED, None
        heapq.heappush(self._queue, (entry.rank, self.order(next(self._turns)), entry.url))

    def _work(self):
        while self._queue:
            entry = self.entries[heapq.heappop(self._queue)[-1]]
            if entry.state is not UrlState.QUEUED:
                continue
            entry.state = UrlState.DONE
            if not (refusal := self.watch.refusal(entry, candidate_of(entry))):
                self._fetch(entry)
            elif refusal.stage == Stage.RESTED:
                entry.note = refusal.rule
            else:
                self._offer([self.watch.plain_spelling(entry)], entry.via, entry.rank)

    def _fetch(self, entry):
        path = entry.url.removeprefix(urls.origin(self.seed))
        if not entry.charged:
            self.fetched.append(path)
        entry.charged = True
        assert len(self.fetched) <= self.limit, f"no end: {self.fetched[-5:]}"
        reply = self.site(path)
        status, kind, body = (200, "text/html", reply.encode()) if isinstance(reply, str) else reply
        capture = SimpleNamespace(status=status, mime=kind, digest=sha1(body).hexdigest())
        capture.last_modified = "a date" if path.endswith(".html") else None
        if status in (301, 302):
            self.watch.learn(entry, capture, None, [])
            self._offer([urls.resolve(entry.url, kind)], entry.url, entry.rank, redirects=1)
            return
        with_gist = kind == "text/html" and entry.document and self.watch.wants_gist(entry, capture)
        scan = links.scan(body if entry.document or kind == "text/css" else b"", kind, "utf-8")
        leads = leads_of(scan, entry.url, self._resolver, body if with_gist else None)
        lesson = self.watch.learn(entry, capture, leads.gist, leads.pages)
        self._offer(lesson.comparisons, entry.via, COMPARISON)
        for url in (*lesson.comparisons, entry.via if lesson.has_promoted else None):
            if url in self.entries and self.entries[url].charged:
                self._enqueue(self.entries[url])
        self._offer(leads.assets, entry.url, LISTED, embedded=True, document=False)
        for url in leads.pages if status < 400 else ():
            self._offer([url], entry.url, lesson.ranks[url])
