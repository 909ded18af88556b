"""Looks a scan up by its body's digest, or has it made."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from warcsieve import links
from warcsieve.archive.side_files.scan_cache import CacheTable, ScanCache
from warcsieve.links.documents import check_size
from warcsieve.links.leads import ScanOrder, unpack_scan
from warcsieve.scanning.batches import Batches
from warcsieve.version import VERSION
from warcsieve.workers import WorkerPool, shared_pool

# Raised whenever a scan or its leads come to hold more, so that older ones are made again.
_SCAN_FORMAT = 5


class Findings(msgspec.Struct, array_like=True, gc=False):
    """All that a crawl takes from a URL's capture, so that an update need not open its record."""

    grounds: str  # Whatever they depend on, besides the URL.
    kind: str
    leads: links.Leads | None = None
    # The URLs that Link headers embed, and the id of the capture that has those headers.
    embedded_by_head: list[str] = []
    head_id: int = 0


_unpack_findings = msgspec.msgpack.Decoder(Findings).decode


def read_body(chunks: Iterable[bytes]) -> bytes:
    """Join a body for scanning, giving up as soon as it is too large for that."""
    parts, size = [], 0
    for chunk in chunks:
        size += len(chunk)
        check_size(size)
        parts.append(chunk)
    return b"".join(parts)


class Scanner:
    """`load_body` gives the decoded body."""

    def __init__(self, archive_dir: Path, *, with_workers: bool = True) -> None:
        # Another release may find other links, so it does not use this one's scans.
        self._cache = ScanCache(archive_dir, f"{VERSION} {_SCAN_FORMAT}")
        self._batches = Batches(self._cache, shared_pool() if with_workers else WorkerPool(0))

    def findings(self, url: str, grounds: str) -> Findings | None:
        if self._is_update and (packed := self._cache.get(CacheTable.FINDINGS, url)):
            findings = _unpack_findings(packed)
            return findings if findings.grounds == grounds else None
        return None

    def keep(self, url: str, findings: Findings) -> None:
        self._cache.put(CacheTable.FINDINGS, url, msgspec.msgpack.encode(findings))

    async def leads(
        self,
        url: str,
        digest: str,
        kind: str,
        charset: str | None,
        load_body: Callable[[], bytes],
        with_gist: bool = False,
    ) -> links.Leads:
        await self._batches.room()
        order = ScanOrder(load_body(), kind, charset, url, with_gist)
        return await self._batches.add(_key(digest, kind, charset), order)

    def scan_now(
        self, digest: str, kind: str, charset: str | None, load_body: Callable[[], bytes]
    ) -> links.Scan:
        """The body is loaded only if no scan of it is kept."""
        key = _key(digest, kind, charset)
        if kept := self._cache.get(CacheTable.SCANS, key):
            return unpack_scan(kept)
        scan = links.scan(load_body(), kind, charset)
        self._cache.put(CacheTable.SCANS, key, scan.to_bytes())
        return scan

    def flush(self) -> None:
        """Lets other processes find the scans that have been made so far."""
        self._cache.flush()

    def close(self) -> None:
        self._cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @cached_property
    def _is_update(self) -> bool:
        """A first crawl would look in vain for each of its URLs."""
        return not self._cache.is_empty(CacheTable.FINDINGS)


def _key(digest: str, kind: str, charset: str | None) -> str:
    return f"{digest} {kind} {charset or ''!a}"
