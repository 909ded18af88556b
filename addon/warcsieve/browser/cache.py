"""What this run holds or is getting, so that no file is downloaded twice."""

import asyncio
import contextlib
from collections.abc import Iterator

from warcsieve.archive import ArchiveWriter, Capture
from warcsieve.capture import Outcome
from warcsieve.crawl.fetching.politeness import RETRY_STATUSES
from warcsieve.policy import Candidate, Verdict
from warcsieve.policy.verdict import Stage

_REFUSALS_REMEMBERED = 10_000


class RunCache:
    def __init__(self, writer: ArchiveWriter) -> None:
        self.writer = writer
        self._coming: dict[str, set[asyncio.Future[Outcome | None]]] = {}
        self._refused: set[str] = set()

    async def take(self, url: str) -> Capture | None:
        """This run's good copy of a file, once any download of it has ended."""
        while coming := [future for future in self._coming.get(url, ()) if not future.done()]:
            await asyncio.wait(coming)
        capture = self.writer.latest(url)
        is_fresh = capture and capture.run_id == self.writer.run_id
        return capture if capture and is_fresh and is_settled(capture) else None

    def is_coming(self, url: str) -> bool:
        return url in self._coming

    def was_refused(self, url: str) -> bool:
        return url in self._refused

    @contextlib.contextmanager
    def expecting(self, url: str) -> Iterator[asyncio.Future[Outcome | None]]:
        """Marks a download as under way. The future gets what the proxy reports of it."""
        future: asyncio.Future[Outcome | None] = asyncio.get_running_loop().create_future()
        self._coming.setdefault(url, set()).add(future)
        try:
            yield future
        finally:
            self._coming[url].remove(future)
            if not self._coming[url]:
                del self._coming[url]
            if not future.done():
                future.set_result(None)

    def note(self, candidate: Candidate, outcome: Outcome) -> None:
        """For the proxy to call when one of the browser's requests has ended."""
        if isinstance(outcome, Verdict) and outcome.stage != Stage.RECRAWL:
            if len(self._refused) >= _REFUSALS_REMEMBERED:
                self.forget_refusals()
            self._refused.add(candidate.url)
        for future in self._coming.get(candidate.url, ()):
            if not future.done():
                future.set_result(outcome)

    def forget_refusals(self) -> None:
        self._refused.clear()


def is_settled(capture: Capture) -> bool:
    """Whether asking again would bring nothing better."""
    return not capture.truncated and capture.status not in (206, 304, *RETRY_STATUSES)
