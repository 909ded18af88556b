"""`warcsieve changes`"""

from collections import Counter
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource
from warcsieve.text import counted, human_size

if TYPE_CHECKING:
    from warcsieve.archive.queries.changes import Change

_EXAMPLES = ["warcsieve changes", "warcsieve changes 1 3 --json"]


@job_command("changes", examples=_EXAMPLES)
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
def command(source: JobSource, old: int | None, new: int | None) -> None:
    """List the URLs that are new, changed or gone between two runs.

    OLD and NEW are numbers from `warcsieve ls --runs`. They default to the last run and the
    run of the same site before it.
    """
    from warcsieve.archive import Archive
    from warcsieve.archive.queries.changes import compare, pick_runs
    from warcsieve.archive.stand_ins import table

    job = source.load()
    counts: Counter[str] = Counter()
    with Archive.open(job.archive) as archive:
        earlier, later = pick_runs(archive, old, new)
        stood_in = sum(1 for _ in table.standing(archive.db, later.id))
        for change in compare(archive, earlier, later):
            counts[change.kind] += 1
            if job.display.json:
                output.emit_json(change.as_json())
            else:
                output.show(f"{change.kind:<7}  {change.url}{_detail(change)}")
    if job.display.json:
        return
    runs = f"From run {earlier.id} to run {later.id}" if earlier else f"Run {later.id} is the first"
    found = ", ".join(f"{count:,} {kind}" for kind, count in sorted(counts.items()))
    output.say(f"{runs}: {found or 'no differences'}.")
    if stood_in:
        output.say(
            f"Run {later.id} got a stand-in for {counted(stood_in, 'URL')}, which is no change."
        )
    if later.state != "finished":
        output.say(f"Run {later.id} has not finished, so it cannot tell what has been removed.")


def _detail(change: "Change") -> str:
    before, after = change.before, change.after
    if before is None:
        return ""
    if after is None:
        return "  (no longer linked)"
    if after.location:
        return f"  (redirects to {after.location})"
    if before.status != after.status:
        return f"  (status {before.status} -> {after.status})"
    return f"  ({human_size(before.size)} -> {human_size(after.size)})"
