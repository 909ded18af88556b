"""The pages that are open, so that a dashboard can give them the final state before it stops."""

import asyncio
import contextlib
import time

# A tab in the background asks less often than one in front.
_PRESENT_SECONDS = 8
# The totals of a large archive take a while.
_FAREWELL_SECONDS = 60
_POLL_SECONDS = 0.05


class Audience:
    def __init__(self) -> None:
        self.is_closing = False
        self._last_seen: dict[str, float] = {}

    def greet(self, page: str) -> None:
        self._last_seen = self._present() | {page: time.monotonic()}

    def see_off(self, page: str) -> None:
        self._last_seen.pop(page, None)

    async def dismiss(self) -> None:
        """Returns when each page has taken its leave, has fallen silent, or has had time enough."""
        self.is_closing = True
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_FAREWELL_SECONDS):
                while self._present():
                    await asyncio.sleep(_POLL_SECONDS)

    def _present(self) -> dict[str, float]:
        since = time.monotonic() - _PRESENT_SECONDS
        return {page: seen for page, seen in self._last_seen.items() if seen > since}
