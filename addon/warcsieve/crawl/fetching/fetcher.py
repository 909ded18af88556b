"""What the crawler asks of a fetcher: direct, through the proxy, or a browser.

A fetcher makes one attempt at one URL. Redirects, retries, cookies and politeness belong to the
crawler. The fetcher records what is kept or refused; the crawler records a failure, since only it
knows whether there will be another attempt.
"""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from warcsieve.crawl.fetching.partial_files import PartialFile

if TYPE_CHECKING:
    from collections.abc import Callable

    from warcsieve.archive import Capture
    from warcsieve.capture import Recording
    from warcsieve.http.messages import Reply, Request, Response
    from warcsieve.policy import Candidate, Verdict


# Time left unused is not saved up beyond this, so that a pause is not followed by a burst.
_BURST_SECONDS = 0.1


class CeilingReached(Exception):
    """The transfer must be given up, and left for the next run."""


class Meter:
    """Counts the bytes that a crawl receives, and holds them to a bandwidth and a ceiling."""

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


class Link(NamedTuple):
    url: str
    embedded: bool
    action: str | None = None  # The sign, in its markup, that following it acts.


@dataclass(slots=True)
class Download:
    """An admitted URL and the complete request for it.

    A reply whose head is `unwanted` is not recorded: the crawler will deal with it, mostly by
    asking again. The fetcher counts the body's bytes on `meter` as they arrive, and
    adds them to `part`, which may hold the start from an earlier attempt.
    """

    candidate: Candidate
    request: Request
    unwanted: Callable[[Response], bool] = lambda _: False
    admitted_by: Verdict | None = None
    meter: Meter = field(default_factory=Meter)
    part: PartialFile = field(default_factory=PartialFile)
    held: Capture | None = None  # The copy whose validators the request carries.
    unhurried: bool = False  # The fetcher may leave a small, good reply `unstored`.


@dataclass(slots=True)
class FetchResult:
    """What became of a download. It has a `capture`, a `refusal`, or neither if it was unwanted."""

    # The head as the origin sent it, secrets included. None if the origin was never asked.
    response: Response | None = None
    capture: Capture | None = None
    refusal: Verdict | None = None
    # Links that the stored body does not show, such as those of a browser's live DOM.
    links: tuple[Link, ...] = ()
    # Files that were captured along with the page. They are scanned, but not fetched again.
    companions: tuple[Capture, ...] = ()
    # In place of either: a whole reply, which the caller has to `finish`.
    unstored: Recording | None = None


class Fetcher(Protocol):
    async def fetch(self, download: Download) -> FetchResult:
        """Fetches and records. Raises FetchError, or AddressRefused from the address guard."""


class PlainFetcher(Fetcher, Protocol):
    """One that makes a single request for each call."""

    async def look_up(self, request: Request, limit: int) -> Reply:
        """Fetches without judging or recording: robots.txt, a sitemap, a HEAD. Raises the same."""
