"""A host's delay, concurrency and pauses, held across all workers and jobs."""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING

from warcsieve.cluster.database import Database, host_name
from warcsieve.cluster.faults import DatabaseDown, TurnLost
from warcsieve.crawl.fetching.politeness import Politeness

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context

_LEAVE = """
    UPDATE gates SET
        holders = holders[:array_position(holders, %(task)s::bigint) - 1]
            || holders[array_position(holders, %(task)s::bigint) + 1:],
        last_start = CASE WHEN %(is_last)s THEN clock_timestamp() ELSE last_start END
    WHERE host = %(host)s AND %(task)s::bigint = ANY(holders)
"""
_PAUSE = """
    INSERT INTO gates (host, paused_until) VALUES (%s, clock_timestamp() + %s * interval '1 s')
    ON CONFLICT (host) DO UPDATE SET
        paused_until = greatest(gates.paused_until, excluded.paused_until)
"""


class SharedPoliteness(Politeness):
    """Each request also passes the host's gate in the database, which knows who has the turn.

    A busy worker may send a request well after it has passed. So unless another has started
    meanwhile, the delay counts from the answer.
    """

    def __init__(self, db: Database, task: int, context: Context, authority: str) -> None:
        super().__init__(context, authority)
        self._db = db
        self._task = task
        self._host = host_name(authority)
        self._at_gate = asyncio.Lock()
        self._passes = 0

    @contextlib.asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with super().turn():
            number = await self._pass()
            try:
                yield
            finally:
                if is_last := number == self._passes:
                    self._last_start = time.monotonic()
                # Not before the caller has heeded the answer, which may ask for a pause.
                asyncio.get_running_loop().call_soon(self._leave, is_last)

    def pause(self, seconds: float) -> None:
        super().pause(seconds)
        self._db.rows(_PAUSE, (self._host, seconds))

    def _leave(self, is_last: bool) -> None:
        with contextlib.suppress(DatabaseDown):  # The batch watches its database.
            self._db.rows(_LEAVE, {"host": self._host, "task": self._task, "is_last": is_last})

    async def _pass(self) -> int:
        job = self._context.job
        gap = float(max(job.crawl.delay, self.crawl_delay if job.scope.robots else 0))
        sql = "SELECT pass_gate(%s, %s, %s, %s)"
        async with self._at_gate:
            while wait := self._db.value(sql, (self._host, self._task, self.concurrency, gap)):
                await asyncio.sleep(wait)
        if wait is None:
            raise TurnLost
        self._last_start = time.monotonic()
        self._passes += 1
        return self._passes
