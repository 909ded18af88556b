"""Lets the pages of a busy crawl go through a step together.

One page after another through all steps finds each step's code and data gone from the processor's
caches, and so takes much longer than many pages through one step.
"""

from __future__ import annotations

import asyncio

CONVOY_PAGES = 64
_LINGER_SECONDS = 0.05


class Convoy:
    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[None]] = []
        self._timer: asyncio.TimerHandle | None = None

    def join(self) -> asyncio.Future[None]:
        """Done when enough have joined, or the first has waited long enough."""
        loop = asyncio.get_running_loop()
        self._waiting.append(place := loop.create_future())
        if len(self._waiting) >= CONVOY_PAGES:
            self._leave()
        elif not self._timer:
            self._timer = loop.call_later(_LINGER_SECONDS, self._leave)
        return place

    def _leave(self) -> None:
        if self._timer:
            self._timer.cancel()
        waiting, self._waiting, self._timer = self._waiting, [], None
        for place in waiting:
            if not place.cancelled():
                place.set_result(None)
