"""A job as one worker holds it ready, from one turn to the next."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from warcsieve import urls
from warcsieve.archive import Run
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.cluster.facts import SharedFacts
from warcsieve.cluster.private_hosts import PublicGuard
from warcsieve.cluster.store import Store
from warcsieve.cluster.terms import Machine, Terms
from warcsieve.http.addresses import AddressGuard
from warcsieve.policy import Policy
from warcsieve.policy.filters.crawling import Budget


@dataclass(slots=True)
class _Spare:
    policy: Policy
    last_move: int = 0


class Commission:
    """Any thread may use it. Raises UsageError for terms that make no job, and StoreDown."""

    def __init__(self, terms: Terms, machine: Machine, folder: Path) -> None:
        self.terms = terms
        self.job = terms.job_on(machine, folder)
        self.store = Store(terms.store, terms.folder)
        self.removals = Removals(terms.removals)
        self._machine = machine
        self._guard = AddressGuard(self.job)
        self._spares = [_Spare(Policy(self.job, crawling=True))]
        budgets = (each for each in self._spares[0].policy.filters if isinstance(each, Budget))
        self.budget = min((each.limit for each in budgets), default=None)
        self._seeds: defaultdict[str, list[str]] = defaultdict(list)
        for seed in self.job.seeds:
            self._seeds[urls.authority(seed)].append(seed)

    def run_at(self, host: str) -> Run:
        """As a batch's files describe it."""
        seeds = tuple(map(redact_url, self._seeds.get(host, ())))
        return Run(0, "crawl", self.terms.started_at, None, "running", seeds, self.terms.record)

    def guard(self, on_kept_out: Callable[[], None]) -> AddressGuard:
        """`on_kept_out` hears of refusals that come from this worker, and not from the job."""
        if self._machine.allow_private:
            return self._guard.for_another_loop()
        return PublicGuard(on_kept_out)

    @contextlib.contextmanager
    def policy(self, facts: SharedFacts) -> Iterator[Policy]:
        """One with the scope as it is now. It is used again, unless its batch fails."""
        try:
            spare = self._spares.pop()
        except IndexError:
            spare = _Spare(Policy(self.job, crawling=True))
        for number, move in facts.scope_moves(spare.last_move):
            spare.policy.seed_redirected(*move)
            spare.last_move = number
        spare.policy.gates.scope.redirects.clear()
        spare.policy.gates.brought.clear()
        yield spare.policy
        self._spares.append(spare)
