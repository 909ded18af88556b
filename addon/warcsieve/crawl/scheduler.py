"""One queue for each host, and the choice of which goes next.

A queue whose host has to wait holds no connection and no task, so it never holds up another. A
quarter of the connections is kept from slow hosts, and from those that have one already.
"""

from __future__ import annotations

import asyncio
import heapq
import itertools
import random
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.archive.frontier import FrontierEntry
    from warcsieve.crawl.context import Context
    from warcsieve.crawl.fetching.politeness import Politeness
    from warcsieve.policy import Verdict

# What is done for a lease. It may give more work, for after its connection has been given back.
type Work = Callable[[], Coroutine[None, None, Work | None]]


# A transfer that takes longer marks its host as slow.
SLOW_SECONDS = 5


@dataclass(slots=True, eq=False)
class Lease:
    """An entry that has left the queue, and what has been tried for it so far."""

    entry: FrontierEntry
    queue: HostQueue
    attempts: int = 0
    excused: int = 0  # of the attempts: those that were not wasted, or were ended by us
    kept_bytes: int = 0  # the most that an attempt has left to go on from
    probed: bool = False
    verdict: Verdict | None = None


@dataclass(slots=True, eq=False)
class HostQueue:
    """`queued` counts the host's entries in the frontier, and `again` holds leases put back."""

    authority: str
    host: Politeness
    number: int
    queued: int = 0
    again: list[Lease] = field(default_factory=list)
    active: int = 0
    turns: int = 0
    exclusive: bool = False
    scheduled: bool = False
    rejects_head: bool = False
    slow: bool = False


class Scheduler:
    """`changed` is set whenever `next_ready` may have a new answer."""

    def __init__(self, context: Context, hosts: Callable[[str], Politeness]) -> None:
        self.changed = asyncio.Event()
        self.waiting = 0
        self._context = context
        self._hosts = hosts
        self._queues: dict[str, HostQueue] = {}
        self._ready: list[tuple[float, int, HostQueue]] = []
        self._ticks = itertools.count()
        self._round = 0
        self._started_at: dict[Lease, float] = {}
        self._short_of_connections: dict[HostQueue, None] = {}

    @property
    def active(self) -> int:
        return len(self._started_at)

    def add(self, host: str, count: int = 1) -> None:
        """Counts entries that the frontier has queued for a host."""
        if not (queue := self._queues.get(host)):
            queue = self._queues[host] = HostQueue(host, self._hosts(host), len(self._queues))
        queue.queued += count
        self.waiting += count
        self.offer(queue)

    def write_off(self, queue: HostQueue) -> None:
        """For a host of which the frontier turns out to have nothing more."""
        self.waiting -= queue.queued
        queue.queued = 0

    def put_back(self, lease: Lease, after: float = 0) -> None:
        """Gives a lease another turn, ahead of the host's other work."""

        def arrive() -> None:
            lease.queue.again.append(lease)
            self.offer(lease.queue)

        self.waiting += 1
        if after:
            asyncio.get_running_loop().call_later(after, arrive)
        else:
            arrive()

    def next_ready(self) -> HostQueue | None:
        """A queue with work that may start now. The caller takes one piece, then calls `offer`."""
        while self._ready and self.active < self._context.job.crawl.connections:
            queue = heapq.heappop(self._ready)[2]
            queue.scheduled = False
            if not self._has_room(queue) or queue.host.seconds_to_wait() > 0:
                self.offer(queue)
            elif (queue.active or queue.slow) and self._is_down_to_reserve():
                self._short_of_connections[queue] = None
            else:
                self.waiting -= 1
                return queue
        return None

    def begin_request(self, lease: Lease, *, exclusive: bool = False) -> None:
        queue = lease.queue
        queue.active += 1
        queue.exclusive = exclusive
        self._round = max(self._round, queue.turns)
        queue.turns = self._round + 1
        self._started_at[lease] = time.monotonic()

    def end_request(self, lease: Lease) -> None:
        queue = lease.queue
        queue.slow = time.monotonic() - self._started_at.pop(lease) > SLOW_SECONDS
        queue.active -= 1
        queue.exclusive &= queue.active > 0
        self.changed.set()
        self.offer(queue)
        if self._short_of_connections and not self._is_down_to_reserve():
            waiting, self._short_of_connections = self._short_of_connections, {}
            for other in waiting:
                self.offer(other)

    def in_the_way(self) -> list[Lease]:
        """If slow transfers hold every connection while another host waits: those, newest first."""
        connections, now = self._context.job.crawl.connections, time.monotonic()
        if connections < 2 or self.active < connections:
            return []
        if now - max(self._started_at.values()) <= SLOW_SECONDS:
            return []
        is_wanted = any(not (queue.active or queue.slow) for *_, queue in self._ready)
        return list(reversed(self._started_at)) if is_wanted else []

    def offer(self, queue: HostQueue) -> None:
        """Lines a queue up, at once or when its pause is over, if it has work and room for it."""
        if queue.scheduled or not self._has_room(queue):
            return
        queue.scheduled = True
        if (wait := queue.host.seconds_to_wait()) > 0:
            # In short steps, so that a saved change of the delay takes effect.
            asyncio.get_running_loop().call_later(min(wait + 0.001, 1), self._awaken, queue)
        else:
            heapq.heappush(self._ready, (self._rank(queue), next(self._ticks), queue))
            self.changed.set()

    def _awaken(self, queue: HostQueue) -> None:
        queue.scheduled = False
        self.offer(queue)

    def _has_room(self, queue: HostQueue) -> bool:
        width = 1 if queue.exclusive else queue.host.concurrency
        return bool(queue.queued or queue.again) and queue.active < width

    def _is_down_to_reserve(self) -> bool:
        connections = self._context.job.crawl.connections
        has_reserve = len(self._queues) > 1 and connections > 1
        return has_reserve and self.active >= connections - max(1, connections // 4)

    def _rank(self, queue: HostQueue) -> float:
        """Hosts are drained in the order in which they were met, unless they are to take turns."""
        interleave = self._context.policy.interleave
        if not interleave:
            return queue.number
        return max(queue.turns, self._round) + (random.random() if interleave.shuffle else 0)
