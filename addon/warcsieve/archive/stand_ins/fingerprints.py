"""Has a worker take the fingerprints that the judge is about to need.

The judge rules without an `await`, so that a capture and its ruling are committed together. A
fingerprint costs several times as much as a scan, so it is taken before the capture is stored.
"""

from warcsieve.links.fingerprint import Fingerprint, fingerprint, fingerprints
from warcsieve.workers import shared_pool

_KEPT = 256

type _Markup = tuple[bytes, str | None]  # A decoded body and its charset.


class Fingerprints:
    def __init__(self) -> None:
        self._taken: dict[int, Fingerprint] = {}  # By the hash of a page.

    @property
    def has_worker(self) -> bool:
        return shared_pool().ready

    async def take_ahead(self, pages: list[_Markup]) -> None:
        from asyncio import wrap_future

        taken = await wrap_future(shared_pool().submit(fingerprints, pages))
        self._taken.update(zip(map(hash, pages), taken, strict=True))
        while len(self._taken) > _KEPT:
            del self._taken[next(iter(self._taken))]

    def of(self, body: bytes, charset: str | None) -> Fingerprint:
        return self._taken.get(hash((body, charset))) or fingerprint(body, charset)
