"""What one edit gains and loses on the recorded traffic.

`what-if` compares a job with what was kept, which earlier edits may already differ from. The
edit's own effect is the difference between two such comparisons.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from warcsieve.analysis import Side, WhatIf, what_if
from warcsieve.archive.queries import overview
from warcsieve.dashboard.wording import without_flags

if TYPE_CHECKING:
    from warcsieve.analysis.comparison import Cause, Difference
    from warcsieve.archive import Archive
    from warcsieve.policy.job import Job

_EXAMPLES = 4
_GROUPS = 20


class Previewer:
    """Keeps the saved job's outcome, which each keystroke would need again."""

    def __init__(self) -> None:
        self._baseline: tuple[object, WhatIf] | None = None

    def compare(
        self,
        archive: Archive,
        saved: Job,
        edited: Job,
        thorough: bool = False,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> dict[str, Any]:
        def outcome(job: Job, start: int, end: int) -> WhatIf:
            def report(share: float) -> None:
                progress(start + int(share * (end - start)), 100)

            return what_if(archive, job, thorough=thorough, with_queue=True, progress=report)

        percent = 0
        with overview.snapshot(archive):
            state = (overview.revision(archive), saved)
            known = self._baseline[1] if self._baseline and self._baseline[0] == state else None
            if not known or (thorough and not known.exact):
                percent = 100 if edited == saved else 50
                known = outcome(saved, 0, percent)
                self._baseline = state, known
            before = after = known
            if edited != saved:
                after = outcome(edited, percent, 100)
        lost = [*_beyond(after.lost, before.lost), *_undone(before.gained, after.gained)]
        gained = [*_beyond(after.gained, before.gained), *_undone(before.lost, after.lost)]
        idle = [rule for rule in after.never_fire if not rule.source.startswith("preset ")]
        return {
            "urls": after.urls,
            "keeps": after.kept_urls + after.gained.urls - after.lost.urls + after.lost.queued,
            "lost": _as_json(Side.of(lost)),
            "gained": _as_json(Side.of(gained)),
            "never_fire": [asdict(rule) for rule in idle[:_GROUPS]],
            "exact": before.exact and after.exact,
        }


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
    groups = [
        group | {"rule": without_flags(group["rule"])} for group in found["by_rule"][:_GROUPS]
    ]
    return found | {"by_rule": groups}
