"""One queue for each host, and the choice of which goes next.

A queue whose host has to wait holds no connection and no task, so it never holds up another.
"""

from __future__ import annotations

import asyncio
import heapq
import itertools
import random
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


@dataclass(slots=True)
class Lease:
    """An entry that has left the queue, and what has been tried for it so far."""

    entry: FrontierEntry
    queue: HostQueue
    attempts: int = 0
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


class Scheduler:
    """`changed` is set whenever `next_ready` may have a new answer."""

    def __init__(self, context: Context, hosts: Callable[[str], Politeness]) -> None:
        self.changed = asyncio.Event()
        self.waiting = 0
        self.active = 0
        self._context = context
        self._hosts = hosts
        self._queues: dict[str, HostQueue] = {}
        self._ready: list[tuple[float, int, HostQueue]] = []
        self._ticks = itertools.count()
        self._round = 0

    def add(self, host: str, count: int = 1) -> None:
        """Counts entries that the frontier has queued for a host."""
        if not (queue := self._queues.get(host)):
            queue = self._queues[host] = HostQueue(host, self._hosts(host), len(self._queues))
        queue.queued += count
        self.waiting += count
        self.offer(queue)

    def put_back(self, lease: Lease, after: float = 0) -> None:
        """Gives a lease another turn, ahead of its queue's queue."""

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
            if self._has_room(queue) and queue.host.seconds_to_wait() <= 0:
                self.waiting -= 1
                return queue
            self.offer(queue)
        return None

    def begin_request(self, queue: HostQueue, *, exclusive: bool = False) -> None:
        queue.active += 1
        queue.exclusive = exclusive
        self._round = max(self._round, queue.turns)
        queue.turns = self._round + 1
        self.active += 1

    def end_request(self, queue: HostQueue) -> None:
        queue.active -= 1
        queue.exclusive &= queue.active > 0
        self.active -= 1
        self.changed.set()
        self.offer(queue)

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
        job = self._context.job
        width = 1 if queue.exclusive else queue.host.concurrency
        if len(self._queues) > 1:  # One slow host must not take every connection.
            width = min(width, max(1, job.crawl.connections - 1))
        return bool(queue.queued or queue.again) and queue.active < width

    def _rank(self, queue: HostQueue) -> float:
        """Hosts are drained in the order in which they were met, unless they are to take turns."""
        interleave = self._context.policy.interleave
        if not interleave:
            return queue.number
        return max(queue.turns, self._round) + (random.random() if interleave.shuffle else 0)
