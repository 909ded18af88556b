"""What every kind of filter has in common."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from warcsieve.policy.params import Param
from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState
from warcsieve.policy.verdict import Candidate, Verdict


@dataclass(frozen=True, slots=True)
class FilterSpec:
    """A filter as the job lists it. `params` holds those that were given, checked."""

    kind: str
    params: Mapping[str, Any] = field(hash=False)
    source: Source


class Filter:
    """A subclass takes its source, and then its `params` as keyword arguments."""

    kind: ClassVar[str]
    params: ClassVar[Mapping[str, Param]]
    governs_browsing: ClassVar[bool] = False

    def __init__(self, source: Source | None) -> None:
        self.source = source

    def judge(self, candidate: Candidate, state: PolicyState) -> Verdict:
        raise NotImplementedError

    def mistakes(self) -> Iterator[str]:
        """What is valid in its params but surely unintended."""
        yield from ()

    def verdict(self, accepted: bool, rule: str | None, reason: str) -> Verdict:
        source = str(self.source) if self.source else None
        return Verdict(accepted, None if accepted else self.kind, rule, source, reason)
