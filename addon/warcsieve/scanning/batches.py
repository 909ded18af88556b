"""Hands a crawl's bodies to the workers, many at a time, since a trip costs as much as a scan.

The crawl's own process scans only until a worker has started, and when the workers lag behind.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits
from warcsieve.archive.side_files.scan_cache import CacheTable, ScanCache
from warcsieve.links.leads import Leads, ScanOrder, ScanOutcome, carry_out, unpack_leads
from warcsieve.media.pdf import PDF
from warcsieve.workers import WorkerPool

if TYPE_CHECKING:
    from asyncio import Future, TimerHandle

# Workers start once this much has been scanned, so that a job of a few pages does without.
_WORTH_STARTING = 128 * limits.KIB
_BATCH_BODIES = 32
_BATCH_BYTES = 512 * limits.KIB
_BATCHES_PER_WORKER = 4
# For each body of the last batch: a busy crawl gets full batches, and a chain of pages no delay.
_LINGER_SECONDS = 0.0005
# A body of this size would hold up the event loop, so it waits for a worker.
_TOO_SLOW_INLINE = 2 * limits.MIB
_BYTES_UNDER_WAY = 32 * limits.MIB


class _Waiting(NamedTuple):
    key: str
    order: ScanOrder
    leads: Future[Leads]


class Batches:
    def __init__(self, cache: ScanCache, pool: WorkerPool) -> None:
        self._cache = cache
        self._pool = pool
        self._waiting: list[_Waiting] = []
        self._waiting_bytes = 0
        self._scanned_bytes = 0
        self._linger = _LINGER_SECONDS
        self._timer: TimerHandle | None = None
        self._under_way: dict[Future[list[ScanOutcome]], int] = {}  # With their sizes.

    async def room(self) -> None:
        """Waits until another body may be read into memory."""
        while sum(self._under_way.values()) > _BYTES_UNDER_WAY:
            import asyncio

            await asyncio.wait(self._under_way, return_when=asyncio.FIRST_COMPLETED)

    def add(self, key: str, order: ScanOrder) -> Future[Leads]:
        import asyncio  # An export has a Scanner too, and no loop.

        loop = asyncio.get_running_loop()
        leads: Future[Leads] = loop.create_future()
        self._waiting.append(_Waiting(key, order, leads))
        self._waiting_bytes += len(order.body)
        # The scan of a PDF waits for a child process, which the event loop must not.
        is_slow = order.kind == PDF or len(order.body) >= _TOO_SLOW_INLINE
        is_full = len(self._waiting) >= _BATCH_BODIES or self._waiting_bytes >= _BATCH_BYTES
        if is_slow or is_full or not self._pool.ready:
            self._send(needs_worker=is_slow)
        elif not self._timer:
            self._timer = loop.call_later(self._linger, self._send)
        return leads

    def _send(self, needs_worker: bool = False) -> None:
        if self._timer:
            self._timer.cancel()
        batch, size = self._waiting, self._waiting_bytes
        self._waiting, self._waiting_bytes, self._timer = [], 0, None
        self._linger = len(batch) * _LINGER_SECONDS
        kept = self._cache.get_all(CacheTable.SCANS, [each.key for each in batch])
        orders = [each.order for each in batch]
        pool = self._pool
        self._scanned_bytes += size
        if self._scanned_bytes >= _WORTH_STARTING:
            pool.start(carry_out.__module__)
        if needs_worker or (pool.ready and len(self._under_way) < _BATCHES_PER_WORKER * pool.size):
            from asyncio import wrap_future

            job = wrap_future(pool.submit(carry_out, orders, kept))
            self._under_way[job] = size
            job.add_done_callback(lambda _: self._receive(job, batch))
        else:
            self._deliver(batch, carry_out(orders, kept))

    def _receive(self, job: Future[list[ScanOutcome]], batch: list[_Waiting]) -> None:
        del self._under_way[job]
        try:
            self._deliver(batch, job.result())
        finally:
            for each in batch:  # No one is left waiting for a pool that was closed.
                each.leads.cancel()

    def _deliver(self, batch: list[_Waiting], outcomes: list[ScanOutcome]) -> None:
        for (key, _, leads), outcome in zip(batch, outcomes, strict=True):
            if leads.cancelled():
                continue
            if isinstance(outcome, Exception):
                leads.set_exception(outcome)
                continue
            new_scan, packed_leads = outcome
            if new_scan:
                self._cache.put(CacheTable.SCANS, key, new_scan)
            leads.set_result(unpack_leads(packed_leads))
