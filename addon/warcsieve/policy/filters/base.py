"""What every kind of filter has in common."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar

from warcsieve.policy.rules import Source
from warcsieve.policy.state import PolicyState
from warcsieve.policy.verdict import Candidate, Verdict
from warcsieve.values import Model


class FilterKind(StrEnum):
    REGEX_PATTERNS = "regex_patterns"
    URL_PATTERNS = "url_patterns"
    MAX_DEPTH = "max_depth"
    RECRAWL = "recrawl"
    ROBOTS_TXT = "robots_txt"
    BUDGET = "budget"
    URL_LABELS = "url_labels"
    HOST_LABELS = "host_labels"
    INTERLEAVE = "interleave"


@dataclass(frozen=True, slots=True)
class FilterSpec:
    """A filter as the job lists it. `params` is its kind's `Params`."""

    kind: FilterKind
    params: Any = field(hash=False)
    source: Source


class Filter:
    """A subclass takes its source, and then the fields of its `Params` as keyword arguments."""

    kind: ClassVar[FilterKind]
    Params: ClassVar[type[Model]]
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
