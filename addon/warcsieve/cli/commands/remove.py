"""`warcsieve remove`"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warcsieve.cli import asking, output
from warcsieve.cli.arguments import text_argument, url_argument
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource
from warcsieve.text import counted

if TYPE_CHECKING:
    from warcsieve.jobs.removing import RemovalPlan, Takedown

_log = logging.getLogger(__name__)

_LISTED = 50


@job_command(
    "remove",
    examples=[
        "warcsieve remove https://www.example.com/people/jane -a site/_archive",
        "warcsieve remove --rules '-www.example.com/people/*' --dry-run",
        "warcsieve remove --undo 2",
    ],
)
@click.argument("targets", nargs=-1, metavar="[URL]...")
@click.option("--rules", multiple=True, metavar="RULES", help="Remove what these rules refuse.")
@click.option("--copies", is_flag=True, help="Also remove every URL that shows the same text.")
@click.option("--exact", is_flag=True, help="Leave the page's print and other views.")
@click.option(
    "-o",
    "--output",
    "folders",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="An exported folder to clean, if it was moved or made elsewhere.",
)
@click.option("--note", default="", metavar="TEXT", help="Kept with the removal, for --list.")
@click.option("--dry-run", is_flag=True, help="Show what would go, and change nothing.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@click.option("--list", "lists", is_flag=True, help="List the remembered removals.")
@click.option("--undo", multiple=True, metavar="N|URL", help="Let a removal's URLs in again.")
@click.option("--finish", is_flag=True, help="Complete a removal that was interrupted.")
def command(
    source: JobSource,
    targets: tuple[str, ...],
    rules: tuple[str, ...],
    copies: bool,
    exact: bool,
    folders: tuple[Path, ...],
    note: str,
    dry_run: bool,
    yes: bool,
    lists: bool,
    undo: tuple[str, ...],
    finish: bool,
) -> None:
    """Erase every capture of these URLs for good, from the archive and its exported folders.

    It shows what will go, and asks. No later crawl, import or export brings them back.
    """
    from warcsieve.jobs.removing import Extent, Takedown
    from warcsieve.policy.rules import parse_rules

    if sum(map(bool, (targets or rules, lists, undo, finish))) != 1:
        raise UsageError("expected URLs or --rules; or else one of --list, --undo and --finish")
    if copies and exact:
        raise UsageError("--copies and --exact exclude each other")
    job = source.load()
    path, as_json = job.archive, job.display.json
    if "archive" not in source.given and not path.exists():
        mirrors = (folder / "_archive" for folder in (*folders, Path()))
        path = next(filter(Path.is_dir, mirrors), path)
    if lists:
        _list(path, as_json)
    elif undo:
        _undo(path, undo, dry_run)
    else:
        parsed = [rule for text in rules for rule in parse_rules(text, "--rules", None)]
        if rules and not parsed:
            raise UsageError("--rules: expected a rule, such as '-www.example.com/people/*'")
        extent = Extent.COPIES if copies else Extent.EXACT if exact or finish else Extent.VIEWS
        urls = [url_argument(each) for each in targets]
        takedown = Takedown(urls, parsed, extent, folders, text_argument(note))
        _remove(path, takedown, dry_run, yes or finish, as_json)


def _remove(path: Path, takedown: Takedown, dry_run: bool, yes: bool, as_json: bool) -> None:
    from warcsieve.jobs.removing import Extent, apply_removal, plan_removal, refuse_if_busy

    def shown_plan(takedown: Takedown) -> RemovalPlan:
        with output.progress_bar("Looking for copies and links") as progress:
            plan = plan_removal(path, takedown, progress)
        if not dry_run:
            refuse_if_busy(plan)
        for line in () if as_json and (yes or dry_run) else _preview(plan):
            (output.say if yes and not dry_run else output.show)(line)
        return plan

    plan = shown_plan(takedown)
    facts = _as_json(plan) | {"dry_run": dry_run}
    if not dry_run:
        if not yes and not asking.can_ask():
            raise UsageError("there is no terminal to ask on, so nothing was changed; add --yes")
        if not yes:
            others = counted(len(plan.copies), "other URL")
            if plan.copies and asking.says_yes(f"Also remove the {others} with its text?"):
                plan = shown_plan(replace(takedown, extent=Extent.COPIES))
            asking.require_consent("Erase this for good?")
        with output.progress_bar("Removing") as progress:
            report = apply_removal(plan, progress)
        facts = _as_json(plan) | {"dry_run": False, **asdict(report.cut)}
        if not as_json:
            rewritten = counted(report.cut.files_rewritten, "WARC file")
            output.say(f"Removed {counted(report.cut.captures, 'capture')}; rewrote {rewritten}.")
        _warn_of_what_stays(plan, report.untouched)
    if as_json:
        output.emit_json(facts)


def _preview(plan: RemovalPlan) -> Iterator[str]:
    counts = Counter(capture.url for capture in plan.captures)
    along = {each.url: f", {each.resemblance}" for each in plan.taken_along}
    going = [f"{url}  ({counted(n, 'capture')}{along.get(url, '')})" for url, n in counts.items()]
    if not (going or plan.files):
        yield "No captures are left to erase."
    yield from _section(f"To be erased from {plan.archive}", sorted(going))
    yield from _section("Files to be deleted", plan.files)
    yield from _section("Folders to be exported again", [each.root for each in plan.folders])
    yield from _section("Not in the archive, and to be kept out", plan.not_held)
    alike = [f"{each.url}  ({each.resemblance})" for each in plan.copies]
    yield from _section("These stay and still show it, unless you add --copies", alike)
    yield from _section("These stay, and a removed URL redirected to them", plan.redirect_targets)
    yield from _section("These stay, and only removed pages embed them", plan.linkage.orphans)
    yield from _section("These stay and link to it", plan.linkage.linking)
    yield from _section("These files stay and may hold it", plan.other_files)


def _section(title: str, items: Sequence[object]) -> Iterator[str]:
    if items:
        yield f"{title} ({len(items):,}):"
        yield from (f"  {item}" for item in items[:_LISTED])
    if len(items) > _LISTED:
        yield f"  and {len(items) - _LISTED:,} more, which --json lists"


def _warn_of_what_stays(plan: RemovalPlan, untouched: Sequence[str]) -> None:
    if plan.copies:
        others, first = counted(len(plan.copies), "other URL"), plan.copies[0].url
        _log.warning(
            "it is still shown by %s, such as %s; name those to remove them", others, first
        )
    if not plan.compared_all:
        _log.warning("there was too much text to look for all of it on other pages")
    if plan.other_files:
        _log.warning("delete these or export them again: %s", ", ".join(map(str, plan.other_files)))
    if untouched:
        _log.warning("edited files and only copies were left as they are: %s", ", ".join(untouched))


def _as_json(plan: RemovalPlan) -> dict[str, object]:
    return {
        "captures": len(plan.captures),
        "urls": sorted({capture.url for capture in plan.captures}),
        "files": plan.files,
        "folders": [folder.root for folder in plan.folders],
        "not_held": plan.not_held,
        "copies": [asdict(each) for each in plan.copies],
        "redirect_targets": plan.redirect_targets,
        "embedded": plan.linkage.orphans,
        "linking": plan.linkage.linking,
        "other_files": plan.other_files,
    }


def _list(path: Path, as_json: bool) -> None:
    from warcsieve.archive import Archive
    from warcsieve.archive.removals import Removals

    with Archive.open(path):
        removals = Removals.of(path)
    for each in removals.all:
        if as_json:
            facts = {"number": each.number, "at": each.at, "rules": each.rules, "note": each.note}
            output.emit_json(facts | {"urls": len(each.hashes)})
            continue
        parts = (each.hashes and counted(len(each.hashes), "URL"), " ".join(each.rules), each.note)
        output.show(f"{each.number}  {each.at[:10]}  {'  '.join(str(p) for p in parts if p)}")
    if not (removals or as_json):
        output.say("No removal is remembered.")


def _undo(path: Path, typed: Sequence[str], dry_run: bool) -> None:
    from warcsieve.jobs.removing import undo_removals

    if dry_run:
        raise UsageError("--undo has no --dry-run; --list shows the removals")
    numbers = [int(each) for each in typed if each.isdecimal()]
    undo_removals(path, numbers, [url_argument(each) for each in typed if not each.isdecimal()])
    output.say("Later crawls and imports may bring it in again. What was erased stays erased.")
