"""Hands a crawl's bodies to the workers, many at a time, since a trip costs as much as a scan.

The crawl's own process scans only the first few bodies, while a worker starts.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits
from warcsieve.archive.side_files.scan_cache import CacheTable, ScanCache
from warcsieve.links.collector import TooManyLinks
from warcsieve.links.leads import REFUSED, Leads, ScanOrder, ScanOutcome, carry_out, unpack_leads
from warcsieve.media.pdf import PDF
from warcsieve.workers import WorkerPool

if TYPE_CHECKING:
    from asyncio import Future, TimerHandle

# Workers start once this much has been scanned, so that a job of a few pages does without.
_WORTH_STARTING = 128 * limits.KIB
_MOST_INLINE = limits.MIB
_BATCH_BODIES = 64
_BATCH_BYTES = 512 * limits.KIB
# For each body of the last batch but one: a busy crawl gets full batches, and a chain no delay.
_LINGER_SECONDS = 0.002
_SHORTEST_LINGER = 0.001
_LONGEST_LINGER = 0.04
_BYTES_UNDER_WAY = 16 * limits.MIB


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
        self._linger = _SHORTEST_LINGER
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
        self._scanned_bytes += len(order.body)
        if not self._pool.ready and self._scanned_bytes >= _WORTH_STARTING:
            self._pool.start(carry_out.__module__)
        # The scan of a PDF waits for a child process, which the event loop must not.
        is_early = not self._pool.ready and self._scanned_bytes < _MOST_INLINE and order.kind != PDF
        if is_early and len(self._waiting) == 1:
            batch, orders, kept = self._take_batch()
            self._deliver(batch, carry_out(orders, kept))
        elif len(self._waiting) >= _BATCH_BODIES or self._waiting_bytes >= _BATCH_BYTES:
            self._send()
        elif not self._timer:
            self._timer = loop.call_later(self._linger, self._send)
        return leads

    def _take_batch(self) -> tuple[list[_Waiting], list[ScanOrder], list[bytes | None]]:
        if self._timer:
            self._timer.cancel()
        batch, self._waiting, self._waiting_bytes, self._timer = self._waiting, [], 0, None
        self._linger = min(_SHORTEST_LINGER + (len(batch) - 1) * _LINGER_SECONDS, _LONGEST_LINGER)
        kept = self._cache.get_all(CacheTable.SCANS, [each.key for each in batch])
        return batch, [each.order for each in batch], kept

    def _send(self) -> None:
        from asyncio import wrap_future

        size = self._waiting_bytes
        batch, orders, kept = self._take_batch()
        job = wrap_future(self._pool.submit(carry_out, orders, kept))
        self._under_way[job] = size
        job.add_done_callback(lambda _: self._receive(job, batch))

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
            if isinstance(outcome, TooManyLinks):
                self._cache.put(CacheTable.SCANS, key, REFUSED)
            if isinstance(outcome, Exception):
                leads.set_exception(outcome)
                continue
            new_scan, packed_leads = outcome
            if new_scan:
                self._cache.put(CacheTable.SCANS, key, new_scan)
            leads.set_result(unpack_leads(packed_leads))
