"""One lane for each host, and the choice of which goes next.

A lane that has to wait holds no connection and no task, so it never holds up another.
"""

from __future__ import annotations

import asyncio
import heapq
import itertools
import math
import random
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from warcsieve.crawl import retries

if TYPE_CHECKING:
    from warcsieve.archive.frontier import Entry
    from warcsieve.crawl.context import Context
    from warcsieve.http.messages import Response
    from warcsieve.policy import Verdict

# After a host says that it is busy, this many requests go one at a time.
_CAUTIOUS_REQUESTS = 20
_LONG_REFUSALS = 3


@dataclass(slots=True)
class Visit:
    """An entry that has left the queue, and what has been tried for it so far."""

    entry: Entry
    lane: Lane
    attempts: int = 0
    probed: bool = False
    verdict: Verdict | None = None


@dataclass(slots=True, eq=False)
class Lane:
    host: str
    number: int
    queued: int = 0
    again: list[Visit] = field(default_factory=list)
    active: int = 0
    turns: int = 0
    last_start: float = -math.inf
    paused_until: float = -math.inf
    crawl_delay: float = 0
    cautious: int = 0
    exclusive: bool = False
    scheduled: bool = False
    rejects_head: bool = False
    long_refusals: int = 0

    @property
    def given_up(self) -> bool:
        """Whether the host keeps asking for a longer break than a crawl can take."""
        return self.long_refusals >= _LONG_REFUSALS

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    def heed(self, response: Response, attempts: int) -> float | None:
        """Leaves a busy host alone. Gives the URL's own wait, or None if it is not to try again."""
        if response.status not in retries.BUSY_STATUSES:
            self.long_refusals = 0
            return retries.backoff(attempts) if response.status in retries.RETRY_STATUSES else None
        self.cautious = _CAUTIOUS_REQUESTS
        wait = retries.busy_wait(response, attempts)
        too_long = wait > retries.LONGEST_WAIT
        self.long_refusals += too_long
        self.pause(retries.backoff(1) if too_long else wait)
        return None if too_long else 0


class Lanes:
    """`changed` is set whenever `next_ready` may have a new answer."""

    def __init__(self, context: Context) -> None:
        self.changed = asyncio.Event()
        self.waiting = 0
        self.active = 0
        self._context = context
        self._lanes: dict[str, Lane] = {}
        self._ready: list[tuple[float, int, Lane]] = []
        self._ticks = itertools.count()
        self._round = 0

    def add(self, host: str, count: int = 1) -> None:
        """Counts entries that the frontier has queued for a host."""
        if not (lane := self._lanes.get(host)):
            lane = self._lanes[host] = Lane(host, len(self._lanes))
        lane.queued += count
        self.waiting += count
        self.offer(lane)

    def put_back(self, visit: Visit, after: float = 0) -> None:
        """Gives a visit another turn, ahead of its lane's queue."""

        def arrive() -> None:
            visit.lane.again.append(visit)
            self.offer(visit.lane)

        self.waiting += 1
        if after:
            asyncio.get_running_loop().call_later(after, arrive)
        else:
            arrive()

    def next_ready(self) -> Lane | None:
        """A lane with work that may start now. The caller takes one piece, then calls `offer`."""
        while self._ready and self.active < self._context.job.crawl.connections:
            lane = heapq.heappop(self._ready)[2]
            lane.scheduled = False
            if self._has_room(lane) and self._wait(lane) <= 0:
                self.waiting -= 1
                return lane
            self.offer(lane)
        return None

    def begin_request(self, lane: Lane, *, exclusive: bool = False) -> None:
        lane.active += 1
        lane.exclusive = exclusive
        lane.last_start = time.monotonic()
        self._round = max(self._round, lane.turns)
        lane.turns = self._round + 1
        self.active += 1

    def end_request(self, lane: Lane) -> None:
        lane.active -= 1
        lane.exclusive &= lane.active > 0
        lane.cautious = max(0, lane.cautious - 1)
        self.active -= 1
        self.changed.set()
        self.offer(lane)

    def offer(self, lane: Lane) -> None:
        """Lines a lane up, at once or when its pause is over, if it has work and room for it."""
        if lane.scheduled or not self._has_room(lane):
            return
        lane.scheduled = True
        if (wait := self._wait(lane)) > 0:
            # In short steps, so that a saved change of the delay takes effect.
            asyncio.get_running_loop().call_later(min(wait + 0.001, 1), self._awaken, lane)
        else:
            heapq.heappush(self._ready, (self._rank(lane), next(self._ticks), lane))
            self.changed.set()

    def _awaken(self, lane: Lane) -> None:
        lane.scheduled = False
        self.offer(lane)

    def _has_room(self, lane: Lane) -> bool:
        job = self._context.job
        width = 1 if lane.cautious or lane.exclusive else job.crawl.concurrency
        if len(self._lanes) > 1:  # One slow host must not take every connection.
            width = min(width, max(1, job.crawl.connections - 1))
        return bool(lane.queued or lane.again) and lane.active < width

    def _wait(self, lane: Lane) -> float:
        job = self._context.job
        gap = max(job.crawl.delay, lane.crawl_delay if job.scope.robots else 0)
        return max(lane.last_start + gap, lane.paused_until) - time.monotonic()

    def _rank(self, lane: Lane) -> float:
        """Hosts are drained in the order in which they were met, unless they are to take turns."""
        interleave = self._context.policy.interleave
        if not interleave:
            return lane.number
        return max(lane.turns, self._round) + (random.random() if interleave.shuffle else 0)
