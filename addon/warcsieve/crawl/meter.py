"""Counts the bytes that a crawl receives, and holds them to a bandwidth and a ceiling."""

import asyncio
import time

# Time left unused is not saved up beyond this, so that a pause is not followed by a burst.
_BURST_SECONDS = 0.1


class CeilingReached(Exception):
    """The transfer must be given up, and left for the next run."""


class Meter:
    def __init__(self, bandwidth: int | None = None, ceiling: int | None = None) -> None:
        self.bandwidth = bandwidth
        self.total = 0
        self._ceiling = ceiling
        self._paid_until = time.monotonic()

    async def count(self, size: int) -> None:
        """Returns once `size` more bytes fit the bandwidth, which all transfers share."""
        self.total += size
        if self._ceiling is not None and self.total > self._ceiling:
            raise CeilingReached
        if self.bandwidth:
            now = time.monotonic()
            self._paid_until = max(self._paid_until, now - _BURST_SECONDS) + size / self.bandwidth
            await asyncio.sleep(self._paid_until - now)
