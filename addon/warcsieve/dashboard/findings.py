"""What the Overview tells of a mirror: its crawls' totals, and what the check found in its copy."""

from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from warcsieve.archive import Archive, Run
from warcsieve.archive.learning import rested_shapes
from warcsieve.archive.queries import overview
from warcsieve.archive.runs import by_precedence
from warcsieve.archive.stand_ins import table
from warcsieve.dashboard import charts
from warcsieve.dashboard.advice import without_advice
from warcsieve.dashboard.standing import of_real_sites
from warcsieve.errors import UsageError
from warcsieve.export.check_report import CHECK_FOLDER, CheckReport, Finding, Trouble, current_check
from warcsieve.export.site import SUPPORT

_LISTED = 10
_REPAIR = "Repair fetches what these pages lack."
_AS_CAPTURED = "Search for the page, and open it from there as it was captured."
_REMEDIES = {
    Trouble.DELETED: "Repair writes these again.",
    Trouble.NOT_CAPTURED: "Repair fetches these.",
    Trouble.FAILED: "Update tries these again.",
    Trouble.LOST_ON_RELOAD: _AS_CAPTURED,
    Trouble.UNREACHABLE: _AS_CAPTURED,
}


def of_crawls(archive: Archive) -> dict[str, Any]:
    """Of each site's last crawl as a whole, however often that was resumed or repaired."""
    runs = _last_runs(archive.runs())
    with overview.snapshot(archive):
        shares = [share for run in runs for share in overview.shares(archive, run.id)]
        rested = [shape for run in runs for shape in rested_shapes(archive.db, run.id)]
        standing = [each for run in runs for each in table.standing(archive.db, run.id)]
    return {
        "runs": [run.id for run in runs],
        "total": charts.summary(shares)["total"],
        "rested": [{**shape._asdict(), "rule": shape.rule} for shape in rested[:_LISTED]],
        "rested_count": len(rested),
        "stand_ins": [
            {"url": capture.url, "kind": kind.description}
            for capture, kind in islice(standing, _LISTED)
        ],
        "stand_in_count": len(standing),
    }


def _last_runs(runs: list[Run]) -> list[Run]:
    crawls = by_precedence(run for run in of_real_sites(runs) if run.kind == "crawl")
    last = {seed: run for run in crawls for seed in run.seeds}
    return sorted(set(last.values()), key=lambda run: run.id) or runs[-1:]


def of_copy(folder: Path | None) -> dict[str, Any]:
    if not folder or not (folder / SUPPORT).is_dir():
        return {"has_copy": False, "check": None}
    check = CheckReport.of(folder)
    if check and not (check.saw_changes or current_check(folder)):
        check = None  # It is about an earlier copy.
    return {"has_copy": True, "check": check and _check_json(check)}


def _check_json(check: CheckReport) -> dict[str, Any]:
    groups = [
        {
            "heading": group.cause.heading,
            "broken": group.cause.is_broken,
            "count": group.count,
            "remedy": _REMEDIES.get(group.cause, _REPAIR) if group.cause.is_broken else None,
            "examples": [_finding_json(group.cause, each) for each in group.examples[:_LISTED]],
        }
        for group in check.groups
    ]
    return {
        "checked_at": check.checked_at,
        "coverage": check.coverage(),
        "broken": check.broken,
        "fetched": check.fetched,
        "unchecked": bool(check.unchecked),
        "remarks": [without_advice(text) for text in (check.unchecked, check.stopped) if text],
        "groups": groups,
    }


def _finding_json(cause: Trouble, finding: Finding) -> dict[str, str]:
    found = msgspec.structs.asdict(finding)
    if cause in (Trouble.FAILED, Trouble.REFUSED):  # The other details may be a page's own words.
        found["detail"] = without_advice(finding.detail)
    return found


def screenshot(folder: Path | None, path: str) -> bytes:
    """The folder may be a stranger's, so no link leads out of it."""
    try:
        if folder:
            file = (folder / path).resolve()
            if file.parent == folder.resolve() / CHECK_FOLDER and file.suffix == ".jpg":
                return file.read_bytes()
    except OSError:
        pass
    raise UsageError("the check has no such screenshot")
