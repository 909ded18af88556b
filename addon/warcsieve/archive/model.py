"""The values that go into an archive and come out of it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


class Capture(NamedTuple):
    """A row of `captures`. For a 304, every fact of the response is that of the copy held."""

    id: int
    run_id: int
    url: str
    captured_at: str
    method: str
    status: int
    mime: str | None
    size: int
    digest: str
    charset: str | None
    content_encoding: str | None
    location: str | None
    content_range: str | None
    etag: str | None
    last_modified: str | None
    refresh: str | None
    disposition: str | None
    truncated: str | None
    request_digest: str | None
    record_type: str
    record_id: str | None
    held_id: int | None
    warc_id: int
    offset: int
    length: int
    request_offset: int | None
    payload_warc_id: int
    payload_offset: int

    @property
    def not_modified(self) -> bool:
        """Whether the origin answered 304, confirming the capture `held_id`."""
        return self.held_id is not None

    def as_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PUBLIC_FACTS}


CAPTURE_FIELDS = Capture._fields
# The select list that makes `Capture(*row)` work.
CAPTURE_COLUMNS = ", ".join(f'captures."{name}"' for name in CAPTURE_FIELDS)
_PUBLIC_FACTS = (
    "url",
    "status",
    "mime",
    "size",
    "method",
    "captured_at",
    "run_id",
    "digest",
    "location",
    "truncated",
    "record_type",
    "not_modified",
    "id",
)


@dataclass(frozen=True, slots=True)
class Run:
    id: int
    kind: str
    started_at: str
    finished_at: str | None
    state: str  # running, finished, interrupted or failed
    seeds: tuple[str, ...]
    job: str | None = None  # JSON: the settings that may travel with an archive


@dataclass(frozen=True, slots=True)
class RecordedVerdict:
    """A row of `verdicts`: given `times` times in a row, from `first_run_id` to `run_id`."""

    id: int
    run_id: int
    at: str
    url: str
    verdict: str  # accept, refuse or fail
    stage: str | None
    rule: str | None
    source: str | None
    reason: str | None
    via: str | None
    depth: int | None
    embedded: bool
    seed: bool
    status: int | None
    size: int | None
    mime: str | None
    first_run_id: int
    times: int

    @classmethod
    def of_row(cls, row: tuple[Any, ...]) -> RecordedVerdict:
        values: tuple[Any, ...] = (*row[:11], bool(row[11]), bool(row[12]), *row[13:])
        return cls(*values)


class StoredRobots(NamedTuple):
    """An origin's answer for robots.txt. The status is None when it could not be reached."""

    status: int | None
    body: bytes
    fetched_at: str


@dataclass(frozen=True, slots=True)
class Problem:
    """Damage, and where it is."""

    file: str
    reason: str
    offset: int | None = None
    url: str | None = None

    def __str__(self) -> str:
        place = self.file if self.offset is None else f"{self.file} at byte {self.offset}"
        return f"{place}: {self.reason}" + (f" ({self.url})" if self.url else "")
