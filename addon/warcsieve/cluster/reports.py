"""What a batch tells the archive that gathers it. It waits in the database until then."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from warcsieve.archive import ArchiveWriter, Capture
from warcsieve.archive.borrowing import LentCopy
from warcsieve.archive.model import StoredRobots
from warcsieve.capture import Recorder
from warcsieve.cluster.database import decode, encode
from warcsieve.policy import Candidate, Policy, Verdict


class Ruling(Struct, array_like=True):
    """A capture, a refusal, or a failure: that has no `accepted`, and only its `reason`."""

    candidate: Candidate
    accepted: bool | None
    grounds: tuple[str | None, str | None, str | None, str]  # stage, rule, source and reason
    status: int | None = None
    size: int | None = None
    mime: str | None = None
    capture_id: int = 0

    @property
    def verdict(self) -> Verdict:
        return Verdict(bool(self.accepted), *self.grounds)


class BatchReport(Struct):
    worker: str
    files: list[str]
    copies: dict[int, LentCopy]
    rulings: list[Ruling]
    charges: dict[str, int]
    robots: dict[str, StoredRobots]
    entries: list[list[Any]] = []
    refused_by: dict[str, int] = {}  # by how many the entries that stand refused have changed

    def pack(self) -> bytes:
        return zlib.compress(encode(self).encode(), 1)

    @classmethod
    def unpack(cls, packed: bytes) -> BatchReport:
        return decode(zlib.decompress(packed), cls)


class ReportingRecorder(Recorder):
    """Notes each outcome, for the recorder of the real archive to hear it again."""

    def __init__(self, writer: ArchiveWriter, policy: Callable[[], Policy]) -> None:
        super().__init__(writer, policy)
        self.rulings: list[Ruling] = []

    def record_capture(
        self,
        candidate: Candidate,
        capture: Capture,
        verdict: Verdict,
        size: int,
        held: Capture | None = None,
    ) -> None:
        self._note(candidate, verdict, size=size, capture_id=capture.id)
        super().record_capture(candidate, capture, verdict, size, held)

    def record_refusal(self, candidate: Candidate, verdict: Verdict, **facts: Any) -> None:
        self._note(candidate, verdict, **facts)
        super().record_refusal(candidate, verdict, **facts)

    def record_failure(
        self, candidate: Candidate, reason: str, *, status: int | None = None
    ) -> None:
        self.rulings.append(Ruling(candidate, None, (None, None, None, reason), status))
        super().record_failure(candidate, reason, status=status)

    def _note(self, candidate: Candidate, verdict: Verdict, **facts: Any) -> None:
        grounds = verdict.stage, verdict.rule, verdict.source, verdict.reason
        self.rulings.append(Ruling(candidate, verdict.accepted, grounds, **facts))
