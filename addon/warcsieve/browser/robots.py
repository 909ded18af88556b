"""Gets robots.txt for a host that a tab reaches before the crawler does."""

import asyncio

from warcsieve import limits
from warcsieve.crawl.consulting import Consultant
from warcsieve.crawl.context import RobotsStore
from warcsieve.crawl.fetcher import Fetcher
from warcsieve.crawl.meter import Meter
from warcsieve.crawl.requests import Requests
from warcsieve.crawl.robots import robots_text
from warcsieve.http.addresses import AddressRefused
from warcsieve.http.errors import FetchError


class RobotsReader:
    def __init__(self, fetcher: Fetcher, requests: Requests, store: RobotsStore) -> None:
        self._consultant = Consultant(fetcher, requests, Meter())
        self._store = store
        self._reading: dict[str, asyncio.Task[None]] = {}

    async def read(self, origin: str) -> None:
        """A page asks a new host for many files at once, and they share one reading."""
        if origin not in self._reading:
            self._reading[origin] = asyncio.create_task(self._read(origin))
        await asyncio.shield(self._reading[origin])

    async def _read(self, origin: str) -> None:
        try:
            reply = await self._consultant.read(f"{origin}/robots.txt", limits.ROBOTS_BYTES)
        except (FetchError, AddressRefused):
            self._store.set_robots(origin, None, b"")
        else:
            self._store.set_robots(origin, reply.response.status, robots_text(reply))
        finally:
            del self._reading[origin]
