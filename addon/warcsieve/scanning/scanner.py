"""Looks a scan up by its body's digest, or makes it, on another core when that pays."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Self

from warcsieve import limits, links
from warcsieve.archive.side_files.scan_cache import ScanCache
from warcsieve.links.documents import check_size
from warcsieve.links.leads import leads_of, scan_for_leads
from warcsieve.media.pdf import PDF
from warcsieve.version import VERSION
from warcsieve.workers import shared_pool

# Below this size, handing a body to a worker costs about as much as scanning it.
_WORTH_SENDING = 8 * limits.KIB
# Workers start once this much has been scanned, so that a small job never waits for them.
_WORTH_STARTING = 512 * limits.KIB
# A body of this size would hold up the event loop, so it waits for a worker.
_TOO_SLOW_INLINE = 4 * limits.MIB
_JOBS_PER_WORKER = 12
# Raised whenever a scan comes to hold more, so that older ones are made again.
_SCAN_FORMAT = 3


def read_body(chunks: Iterable[bytes]) -> bytes:
    """Join a body for scanning, giving up as soon as it is too large for that."""
    parts, size = [], 0
    for chunk in chunks:
        size += len(chunk)
        check_size(size)
        parts.append(chunk)
    return b"".join(parts)


class Scanner:
    """`load_body` gives the decoded body, and is called only if no scan of it is kept."""

    def __init__(self, archive_dir: Path) -> None:
        self._cache = ScanCache(archive_dir)
        self._resolver = links.Resolver()
        self._scanned_bytes = 0

    async def leads(
        self,
        url: str,
        digest: str,
        kind: str,
        charset: str | None,
        load_body: Callable[[], bytes],
        with_gist: bool = False,
    ) -> links.Leads:
        """A gist depends on the URL, so it is made anew."""
        key = _key(digest, kind, charset)
        if not with_gist and (kept := self._cache.get(key)):
            return leads_of(links.Scan.from_bytes(kept), url, self._resolver)
        body = load_body()
        # The scan of a PDF waits for a child process, which the event loop must not.
        if kind != PDF and not self._should_send(len(body)):
            scan = self._scan_here(key, body, kind, charset)
            return leads_of(scan, url, self._resolver, body if with_gist else None)
        from asyncio import wrap_future

        job = shared_pool().submit(scan_for_leads, body, kind, charset, url, with_gist)
        packed, leads = await wrap_future(job)
        self._cache.put(key, packed)
        return leads

    def scan_now(
        self, digest: str, kind: str, charset: str | None, load_body: Callable[[], bytes]
    ) -> links.Scan:
        key = _key(digest, kind, charset)
        if kept := self._cache.get(key):
            return links.Scan.from_bytes(kept)
        return self._scan_here(key, load_body(), kind, charset)

    def close(self) -> None:
        self._cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _scan_here(self, key: str, body: bytes, kind: str, charset: str | None) -> links.Scan:
        scan = links.scan(body, kind, charset)
        self._cache.put(key, scan.to_bytes())
        return scan

    def _should_send(self, size: int) -> bool:
        if size < _WORTH_SENDING:
            return False
        pool = shared_pool()
        self._scanned_bytes += size
        if self._scanned_bytes >= _WORTH_STARTING:
            pool.start()
        has_room = pool.ready and pool.pending < _JOBS_PER_WORKER * pool.size
        return has_room or size >= _TOO_SLOW_INLINE


def _key(digest: str, kind: str, charset: str | None) -> str:
    """Another release may find other links, so it does not use this one's scans."""
    return f"{digest} {kind} {charset or ''!a} {VERSION} {_SCAN_FORMAT}"
