"""`warcsieve prune`"""

from dataclasses import asdict

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import moment_argument
from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource
from warcsieve.text import counted, human_size


@job_command(
    "prune",
    examples=[
        "warcsieve prune --keep-runs 4 --dry-run",
        "warcsieve prune --before 2025 -a site/_archive",
    ],
)
@click.option("--keep-runs", type=int, metavar="N", help="Keep each site's last N runs whole.")
@click.option("--before", metavar="DATE", help="Drop only what was captured before this date.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask, even on a terminal.")
def command(
    source: JobSource, keep_runs: int | None, before: str | None, dry_run: bool, yes: bool
) -> None:
    """Drop old captures for good, to free space.

    The latest good copy of every URL stays, however old it is, and so does each site's last crawl.
    """
    from warcsieve.archive.upkeep.pruning import plan_pruning, prune
    from warcsieve.cli.asking import can_ask, require_consent

    job = source.load()
    plan = plan_pruning(job.archive, keep_runs, moment_argument("--before", before, end=False))
    cut, as_json = plan.cut, job.display.json
    facts = {
        "dry_run": dry_run,
        "captures": len(cut.captures),
        "runs_dropped": sorted(cut.whole_runs),
        "runs_thinned": sorted(cut.thinned_runs),
        "spared": plan.spared,
        "freed": plan.freed,
    }
    what = (
        f"{counted(len(cut.captures), 'capture')} and {counted(len(cut.whole_runs), 'whole run')}"
    )
    forecast = f"{what}, which frees about {human_size(plan.freed)}"
    outcome = "Nothing to prune." if plan.is_empty else f"Would drop {forecast}."
    if not (dry_run or plan.is_empty):
        if can_ask() and not yes:
            require_consent(f"Drop {forecast}? This cannot be undone.")
        with output.progress_bar("Pruning") as progress:
            report = prune(plan, progress)
        facts |= asdict(report)
        outcome = f"Dropped {what}, which freed {human_size(max(0, report.freed))}."
    if as_json:
        output.emit_json(facts)
        return
    (output.show if dry_run else output.say)(outcome)
    if plan.spared:
        output.say(f"Old, but still needed as latest copies: {counted(plan.spared, 'capture')}.")
