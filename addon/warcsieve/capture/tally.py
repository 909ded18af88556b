"""The running totals of one run, for progress displays and summaries."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.policy import Verdict

_FAILURES_REMEMBERED = 20


@dataclass(slots=True)
class Tally:
    """`unchanged` counts those of `kept` that came as a 304. Bytes are bodies as they were sent."""

    kept: int = 0
    unchanged: int = 0
    failed: int = 0
    kept_bytes: int = 0
    received_bytes: int = 0
    refused_by: Counter[str] = field(default_factory=Counter)
    first_failures: list[tuple[str, str]] = field(default_factory=list)

    @property
    def refused(self) -> int:
        return self.refused_by.total()

    def count_refusal(self, verdict: Verdict) -> None:
        self.refused_by[verdict.cause] += 1

    def count_failure(self, url: str, reason: str) -> None:
        self.failed += 1
        if len(self.first_failures) < _FAILURES_REMEMBERED:
            self.first_failures.append((url, reason))

    def as_json(self) -> dict[str, object]:
        return {
            "kept": self.kept,
            "unchanged": self.unchanged,
            "refused": self.refused,
            "failed": self.failed,
            "bytes": self.kept_bytes,
            "refused_by": dict(self.refused_by.most_common()),
            "failures": [{"url": url, "reason": reason} for url, reason in self.first_failures],
        }
