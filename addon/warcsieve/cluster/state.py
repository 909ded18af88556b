"""What a worker's filters know of the world: the job's shared facts, and the batch's own."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from warcsieve import dates
from warcsieve.archive import ArchiveWriter, labels
from warcsieve.archive.model import StoredRobots
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.cluster.facts import SharedFacts
from warcsieve.crawl.fetching.robots import RobotsKeeper
from warcsieve.policy import Robots

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.user_agent import UserAgent


class BatchState:
    """A PolicyState and a RobotsStore.

    With `contested_budget`, other batches may charge the same hosts, and each URL is drawn from the
    database. `was_outbid` then tells of a refusal that may not stand once those have ended.
    """

    def __init__(
        self, writer: ArchiveWriter, facts: SharedFacts, task: int, contested_budget: int | None
    ) -> None:
        self.charges: Counter[str] = Counter()
        self.fetched_robots: dict[str, StoredRobots] = {}
        self.was_outbid = False
        self._writer = writer
        self._facts = facts
        self._task = task
        self._limit = contested_budget
        self._drawn: dict[str, int] = {}
        self._robots: dict[str, Robots] = {}
        self._met_origins: set[str] = set()
        self.shared_robots = cache(facts.robots)
        self._labels = cache(facts.labels)
        self._spent = cache(facts.budget_spent)

    def url_labels(self, url: str) -> Mapping[str, str]:
        shared = (self._labels("url", form) for form in exact_spellings(url))
        return dict(pair for each in shared for pair in each.items()) | self._writer.url_labels(url)

    def host_labels(self, host: str) -> Mapping[str, str]:
        return self._labels("host", host) | self._writer.host_labels(host)

    def removal(self, url: str) -> str | None:
        return self._writer.removals.reason_against(url)

    def budget_used(self, host: str) -> int:
        if self._limit is None:
            return self._spent(host) + self.charges[host]
        if host not in self._drawn:
            self._drawn[host], lent = self._facts.draw_budget(host, self._task, self._limit)
            self.was_outbid |= self._drawn[host] >= self._limit and lent > 0
        return self._drawn[host]

    def charge_budget(self, host: str) -> None:
        self.charges[host] += 1
        self._drawn.pop(host, None)

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        return self._writer.last_fetched(url, this_run_only)

    def robots(self, origin: str) -> Robots | None:
        """The first time, another batch's copy will do, as for a login check or a guess."""
        if origin not in self._met_origins:
            self._met_origins.add(origin)
            if stored := self.shared_robots(origin):
                self.use_robots(origin, stored.status, stored.body)
        return self._robots.get(origin)

    def set_robots(self, origin: str, status: int | None, body: bytes) -> Robots:
        self.fetched_robots[origin] = StoredRobots(status, body, dates.now())
        return self.use_robots(origin, status, body)

    def use_robots(self, origin: str, status: int | None, body: bytes) -> Robots:
        self._met_origins.add(origin)
        self._writer.save_robots(origin, status, body)
        self._robots[origin] = Robots.from_reply(status, body)
        return self._robots[origin]

    def forget_robots(self, origin: str) -> None:
        self._robots.pop(origin, None)

    def commit(self) -> None:
        """Writes into the caller's transaction."""
        self._facts.set_labels(labels.all_labels(self._writer))
        self._facts.spend_budgets(self.charges)
        self._facts.keep_robots(self.fetched_robots)


class SharedRobots(RobotsKeeper):
    """Takes the copy that another batch has fetched."""

    def __init__(self, context: Context, agent: UserAgent, state: BatchState) -> None:
        super().__init__(context, agent)
        self._state = state
        self._looked_up: set[str] = set()

    def current(self, origin: str) -> Robots | None:
        if origin not in self._looked_up:
            self._looked_up.add(origin)
            if stored := self._state.shared_robots(origin):
                self.adopt(origin, stored)
                super().current(origin)  # It has served the URL that it was fetched for.
        return super().current(origin)
