"""What a writer keeps in memory, within fixed bounds, to spare reading the archive back."""

import mmap
from collections import OrderedDict

from warcsieve.limits import MIB
from warcsieve.warc.spool import Spool

_RECENT_BYTES = 8 * MIB
_RECENT_BODIES = 2048
_SLOTS = 2**21


class RecentBodies:
    """The small bodies that were stored last, since each is about to be scanned."""

    def __init__(self) -> None:
        self._bodies: OrderedDict[str, bytes] = OrderedDict()
        self._size = 0

    def get(self, digest: str) -> bytes | None:
        return self._bodies.get(digest)

    def add(self, body: Spool) -> None:
        bodies = self._bodies
        if body.size and body.digest not in bodies:
            bodies[body.digest] = next(body.chunks())
            self._size += body.size
            while self._size > _RECENT_BYTES or len(bodies) > _RECENT_BODIES:
                self._size -= len(bodies.popitem(last=False)[1])


class Sightings:
    """Tells for certain that a text was never added. The fuller it is, the less often it can."""

    def __init__(self) -> None:
        # Its pages cost nothing until they are used, which matters to a cluster's short batches.
        self._slots = mmap.mmap(-1, _SLOTS, access=mmap.ACCESS_COPY)

    def add(self, text: str) -> None:
        self._slots[hash(text) % _SLOTS] = 1

    def may_hold(self, text: str) -> bool:
        return bool(self._slots[hash(text) % _SLOTS])
