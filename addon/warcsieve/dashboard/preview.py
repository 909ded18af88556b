"""What one edit gains and loses on the recorded traffic.

`what-if` compares a job with what was kept, which earlier edits may already differ from. The
edit's own effect is the difference between two such comparisons.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from warcsieve.analysis import Side, WhatIf, what_if
from warcsieve.archive.queries import overview

if TYPE_CHECKING:
    from warcsieve.analysis.comparison import Cause, Difference
    from warcsieve.archive import Archive
    from warcsieve.policy.job import Job

_EXAMPLES = 4
_GROUPS = 20


class Previewer:
    """Keeps the saved job's outcome, which each keystroke would need again."""

    def __init__(self) -> None:
        self._baseline: tuple[str, Job, WhatIf] | None = None

    def compare(self, archive: Archive, saved: Job, edited: Job) -> dict[str, Any]:
        with overview.snapshot(archive):
            before = self._outcome(archive, saved)
            after = before if edited == saved else what_if(archive, edited)
        lost = [*_beyond(after.lost, before.lost), *_undone(before.gained, after.gained)]
        gained = [*_beyond(after.gained, before.gained), *_undone(before.lost, after.lost)]
        idle = [rule for rule in after.never_fire if not rule.source.startswith("preset ")]
        return {
            "urls": after.urls,
            "keeps": after.kept_urls + after.gained.urls - after.lost.urls,
            "lost": _as_json(Side.of(lost)),
            "gained": _as_json(Side.of(gained)),
            "never_fire": [asdict(rule) for rule in idle[:_GROUPS]],
            "exact": before.exact and after.exact,
        }

    def _outcome(self, archive: Archive, saved: Job) -> WhatIf:
        revision = overview.revision(archive)
        if self._baseline is None or self._baseline[:2] != (revision, saved):
            self._baseline = revision, saved, what_if(archive, saved)
        return self._baseline[2]


def _beyond(side: Side, other: Side) -> Iterator[tuple[Cause, Difference]]:
    known = {change.url for group in other.groups for change in group.changes}
    for group in side.groups:
        yield from ((group.cause, change) for change in group.changes if change.url not in known)


def _undone(before: Side, after: Side) -> Iterator[tuple[Cause, Difference]]:
    """What the saved job would change and the edited one leaves as it is on record."""
    for cause, change in _beyond(before, after):
        yield cause._replace(kind=f"undone {cause.kind}", source=None), change


def _as_json(side: Side) -> dict[str, Any]:
    found = side.as_json(_EXAMPLES)
    return found | {"by_rule": found["by_rule"][:_GROUPS]}
