"""A foreign capture, apart from its body, and the clues by which a revisit names its original."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from warcsieve.http.messages import Headers, Request, Response
from warcsieve.importing.digests import Digest
from warcsieve.importing.records import Record


@dataclass(frozen=True, slots=True)
class Visit:
    request: Request
    date: str
    ip: str | None
    record_id: str | None
    digest: Digest | None  # as its writer gave it, which is how that writer's revisits name it
    by_warcsieve: bool = False


@dataclass(frozen=True, slots=True)
class Content:
    """A response with a way to its body, wherever that is."""

    response: Response
    size: int
    truncated: str | None
    chunks: Callable[[], Iterator[bytes]]


@dataclass(frozen=True, slots=True)
class Clues:
    url: str
    date: str | None = None
    digest: Digest | None = None
    record_id: str | None = None

    @classmethod
    def of(cls, record: Record, url: str, status: int | None) -> Clues:
        digest = record.payload_digest
        not_modified = status == 304 or "not-modified" in (record.uri("warc-profile") or "")
        if digest and not_modified and digest.of_nothing:
            digest = None
        original_url = record.url("warc-refers-to-target-uri") or url
        date = record.date("warc-refers-to-date")
        if (original_url, date) == (url, record.date()):
            date = None  # A revisit that names itself says only "as it was before".
        return cls(original_url, date, digest, record.uri("warc-refers-to"))

    @property
    def keys(self) -> list[str]:
        """Record IDs, URLs and digests cannot be mistaken for one another."""
        return [str(key) for key in (self.digest or self.url, self.record_id) if key]


@dataclass(frozen=True, slots=True)
class Revisit:
    visit: Visit
    response: Response | None
    clues: Clues


def headers_to_bytes(headers: Headers) -> bytes:
    return b"".join(b"%b: %b\n" % field for field in headers)
