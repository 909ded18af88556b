"""Sets a policy up in the world that an archive has on record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from warcsieve import limits, urls
from warcsieve.archive.queries import traffic
from warcsieve.archive.queries.moves import seed_moves
from warcsieve.archive.removals import Removals
from warcsieve.http.messages import REDIRECT_STATUSES
from warcsieve.policy import Policy, Robots
from warcsieve.policy.state import BlankState

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture


class RecordedState(BlankState):
    """The archive's labels and robots.txt files, with budgets that start at nothing."""

    def __init__(self, archive: Archive) -> None:
        super().__init__()
        self._archive = archive
        self._removals = Removals.of(archive.path)
        self._host_labels: dict[str, Mapping[str, str]] = {}
        self._robots: dict[str, Robots | None] = {}

    def url_labels(self, url: str) -> Mapping[str, str]:
        return self._archive.url_labels(url)

    def host_labels(self, host: str) -> Mapping[str, str]:
        if host not in self._host_labels:
            self._host_labels[host] = self._archive.host_labels(host)
        return self._host_labels[host]

    def removal(self, url: str) -> str | None:
        return self._removals.reason_against(url)

    def robots(self, origin: str) -> Robots | None:
        if origin not in self._robots:
            stored = self._archive.robots(origin)
            self._robots[origin] = Robots.from_reply(stored.status, stored.body) if stored else None
        return self._robots[origin]


def redirect_target(capture: Capture | None) -> str | None:
    if capture and capture.location and capture.status in REDIRECT_STATUSES:
        return urls.resolve(capture.url, capture.location)
    return None


def follow_recorded_leads(policy: Policy, archive: Archive) -> None:
    """Moves the scope as the crawl did, and tells the gates what whole pages need."""
    if policy.gates.has_whole_rules:
        policy.gates.note_needs(traffic.needs(archive))
    moves = seed_moves(archive)
    for url in policy.job.seeds:
        for _ in range(limits.REDIRECTS):
            target = redirect_target(archive.latest(url)) or moves.get(url)
            if target is None:
                break
            policy.seed_redirected(url, target)
            url = target
