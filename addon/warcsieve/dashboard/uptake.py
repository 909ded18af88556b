"""What a saved edit does to a running capture, in this process or another.

A capture notes its job in the archive whenever it reloads. Only what is found there is said to be
in use.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from warcsieve.archive import Archive, Run
from warcsieve.dashboard.editor import Editable
from warcsieve.dashboard.site_rules import SiteRules
from warcsieve.errors import UsageError
from warcsieve.jobs.core import LIVE_KEYS
from warcsieve.jobs.sites import memory_of
from warcsieve.policy import parse_rules
from warcsieve.settings.edits import EDITED, RULE_KEYS
from warcsieve.settings.job_file import read_assignments
from warcsieve.settings.table import SETTINGS

_PATIENCE_SECONDS = 4
_POLL_SECONDS = 0.05
_NEXT = "The next update and export use it."


class Uptake(NamedTuple):
    """`live` says that a running capture uses all of the edit."""

    live: bool
    message: str
    warnings: tuple[str, ...] = ()


def running_run(archive: Archive) -> Run | None:
    return next((run for run in archive.runs() if run.state == "running"), None)


def uptake(archive: Archive, run: Run | None, old: Editable, new: Editable) -> Uptake:
    """`run` is the one that was running before the save. Waits for it to reload."""
    before, after = _values(old), _values(new)
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    if not changed:
        return Uptake(False, "")
    if not run or (isinstance(old, SiteRules) and run.id not in (each.id for each in old.runs)):
        return Uptake(False, _NEXT)
    live = [key for key in changed if key in (*LIVE_KEYS, "preset", *RULE_KEYS)]
    deadline, now = time.monotonic() + _PATIENCE_SECONDS, running_run(archive)
    while live and now and now.job == run.job and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        now = running_run(archive)
    if not now:
        return Uptake(False, f"The capture has ended. {_NEXT}")
    warnings = []
    if later := [key for key in changed if key not in live]:
        warnings.append(f"The change to {_listed(later)} takes effect in the next run.")
    if live and now.job == run.job:
        advice = "" if isinstance(old, SiteRules) else " It follows only the files it started with."
        return Uptake(False, "", (*warnings, f"The running capture has not taken it up.{advice}"))
    if beaten := [key for key in live if _is_overruled(key, new, now)]:
        warnings.append(
            f"The capture was started with its own value for {_listed(beaten)}, which stays in use."
        )
    if "rules" in live and (rivals := _later_rivals(old, new, now)):
        warnings.append(f"The capture was started with {rivals[-1]}, which wins where both match.")
    if not warnings:
        return Uptake(True, "It is in use now.")
    used = [key for key in live if key not in beaten]
    return Uptake(False, f"In use now: {_listed(used)}." if used else "", tuple(warnings))


def _values(text: Editable) -> dict[str, list[object]]:
    """By key. A text that is broken says nothing."""
    found: dict[str, list[object]] = {}
    try:
        if isinstance(text, SiteRules) or not text.is_job_file:
            return {"rules": [rule.text for rule in parse_rules(text.text, EDITED)]}
        for each in read_assignments(text.text, text.name, Path()):
            if each.key == "rules" and each.value is not None:
                rules = parse_rules(str(each.value), EDITED)
                found.setdefault("rules", []).extend(rule.text for rule in rules)
            elif each.value is not None:
                found.setdefault(each.key, []).append((each.value, each.negated))
    except UsageError:
        return {}
    return found


def _is_overruled(key: str, saved: Editable, run: Run) -> bool:
    """Lists add up, but of a single value only the last counts."""
    if SETTINGS[key].many or isinstance(saved, SiteRules):
        return False
    last = [value for value in memory_of(run).settings if value.key == key][-1:]
    return any(value.job_file != saved.path.name for value in last)


def _later_rivals(old: Editable, new: Editable, run: Run) -> list[str]:
    """The rules that come after every file, and have another sign than one that is new."""
    if isinstance(new, SiteRules):
        return []
    before, after = ({str(rule) for rule in _values(text).get("rules", ())} for text in (old, new))
    signs = {rule[0] for rule in after - before}
    given = (v.value for v in memory_of(run).settings if v.key == "rules" and not v.job_file)
    return [rule for rule in given if signs - {rule[0]}]


def _listed(keys: Iterable[str]) -> str:
    return ", ".join(keys)
