"""The outcome of `what-if`, as values."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple


class Difference(NamedTuple):
    """A URL that is gained or lost. `undecided` says that a size or type rule may yet refuse it."""

    url: str
    size: int | None
    mime: str | None
    via: str | None
    undecided: bool = False
    queued: bool = False


class Cause(NamedTuple):
    """What lies behind a change, with `rule` as summaries name it.

    `kind` is `refused` or `knock-on` for a loss. For a gain it is `accepted` if a rule of the job
    admits the URL, and `lifted` if what refused it before no longer does.
    """

    kind: str
    rule: str
    source: str | None
    stage: str | None


@dataclass(frozen=True, slots=True)
class Group:
    """The changes that have one cause, largest first."""

    cause: Cause
    changes: list[Difference]
    bytes: int
    unknown_sizes: int

    @classmethod
    def of(cls, cause: Cause, changes: list[Difference]) -> Group:
        sizes = [change.size for change in changes if change.size is not None]
        ordered = sorted(changes, key=lambda change: -(change.size or 0))
        return cls(cause, ordered, sum(sizes), len(changes) - len(sizes))

    def as_json(self, examples: int | None) -> dict[str, Any]:
        return {
            **self.cause._asdict(),
            "urls": len(self.changes),
            "queued": sum(change.queued for change in self.changes),
            "bytes": self.bytes,
            "unknown_sizes": self.unknown_sizes,
            "examples": [change._asdict() for change in self.changes[:examples]],
        }


@dataclass(frozen=True, slots=True)
class Side:
    """All that is gained, or all that is lost, with the largest cause first."""

    groups: list[Group]

    @classmethod
    def of(cls, changes: Iterable[tuple[Cause, Difference]]) -> Side:
        by_cause: dict[Cause, list[Difference]] = {}
        for cause, change in changes:
            by_cause.setdefault(cause, []).append(change)
        groups = [Group.of(cause, members) for cause, members in by_cause.items()]
        return cls(sorted(groups, key=lambda group: (-group.bytes, -len(group.changes))))

    @property
    def urls(self) -> int:
        return sum(len(group.changes) for group in self.groups)

    @property
    def queued(self) -> int:
        return sum(change.queued for group in self.groups for change in group.changes)

    @property
    def bytes(self) -> int:
        return sum(group.bytes for group in self.groups)

    @property
    def unknown_sizes(self) -> int:
        return sum(group.unknown_sizes for group in self.groups)

    def as_json(self, examples: int | None) -> dict[str, Any]:
        return {
            "urls": self.urls,
            "queued": self.queued,
            "bytes": self.bytes,
            "unknown_sizes": self.unknown_sizes,
            "by_rule": [group.as_json(examples) for group in self.groups],
        }


@dataclass(frozen=True, slots=True)
class IdleRule:
    """A scan rule that decides nothing, although it may match some of the URLs on record."""

    rule: str
    source: str
    matches: int
    reason: str


@dataclass(frozen=True, slots=True)
class WhatIf:
    """Unless `exact`, not every page was searched for other links to the knock-on losses."""

    urls: int
    kept_urls: int
    kept_bytes: int
    gained: Side
    lost: Side
    never_fire: list[IdleRule]
    exact: bool

    def as_json(self, examples: int | None = None) -> dict[str, Any]:
        """`examples` caps the URLs that are listed for each rule."""
        return {
            "urls": self.urls,
            "kept": {"urls": self.kept_urls, "bytes": self.kept_bytes},
            "gained": self.gained.as_json(examples),
            "lost": self.lost.as_json(examples),
            "never_fire": [asdict(rule) for rule in self.never_fire],
            "exact": self.exact,
        }
