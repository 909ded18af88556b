"""`warcsieve what-if`: what another job would gain and lose on the traffic on record."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.options import job_command
from warcsieve.settings import JobSource
from warcsieve.text import counted, human_size

if TYPE_CHECKING:
    from warcsieve.analysis import Group, IdleRule, Side, WhatIf

log = logging.getLogger(__name__)

_EXAMPLES = """
warcsieve what-if --rules '-*.zip -*/old/*'
warcsieve what-if -a site/_archive -c stricter.yaml --all
warcsieve what-if --preset no-video --depth 2 --json
"""
_LISTED = 5
_HEADINGS = {
    "refused": "refused by {}",
    "knock-on": "reached only through pages refused by {}",
    "accepted": "accepted by {}",
    "lifted": "no longer refused by {}",
}


@job_command(
    "what-if", groups=("policy", "scope", "user_agent", "allow_private", "run"), examples=_EXAMPLES
)
@click.option(
    "--seed", "seeds", metavar="URL", multiple=True, help="A seed, instead of the recorded ones."
)
@click.option("--all", "everything", is_flag=True, help="List every URL, not just the largest.")
@click.option(
    "--thorough", is_flag=True, help="Search every stored page for depths and other links."
)
def command(source: JobSource, everything: bool, thorough: bool) -> None:
    """Try other rules or another job on the recorded traffic.

    Shows the URLs and bytes that would be gained and lost, by rule, and the rules that never
    fire. Each setting that you give replaces the remembered one, so --rules must repeat the rules
    that should stay.
    Nothing is sent.
    """
    from warcsieve.analysis import what_if
    from warcsieve.archive import Archive
    from warcsieve.jobs.sites import judging
    from warcsieve.policy import warnings

    job = source.load()
    for warning in warnings(job):
        log.warning("%s", warning)
    job = judging(source).load()
    with Archive.open(job.archive) as archive:
        report = what_if(archive, job, job.export.run, thorough)
    if job.display.json:
        output.emit_json(report.as_json())
        return
    for line in _lines(report, None if everything else _LISTED):
        output.show(line)


def _lines(report: WhatIf, listed: int | None) -> Iterator[str]:
    before = f"{report.kept_urls:,} kept ({human_size(report.kept_bytes)})"
    yield f"On record: {counted(report.urls, 'URL')}, {before}."
    gained, lost = report.gained, report.lost
    if gained.urls or lost.urls:
        size = report.kept_bytes + gained.bytes - lost.bytes
        after = _amount(report.kept_urls + gained.urls - lost.urls, size, gained.unknown_sizes)
        yield f"This job would keep {after}."
    else:
        yield "This job would keep the same URLs."
    yield from _side("Lost", lost, listed)
    if not report.exact:
        yield "  Pages that were not searched may link to some of these; --thorough searches all."
    yield from _side("Gained", gained, listed)
    if gained.unknown_sizes:
        yield "  What was never fetched has no known size, and may link to more."
    if report.never_fire:
        yield from ("", f"Never fire: {counted(len(report.never_fire), 'rule')}")
        yield from _idle(report.never_fire, fold_presets=listed is not None)


def _side(title: str, side: Side, listed: int | None) -> Iterator[str]:
    if side.urls:
        yield from ("", f"{title}: {_amount(side.urls, side.bytes, side.unknown_sizes)}")
    for group in side.groups:
        amount = _amount(len(group.changes), group.bytes, group.unknown_sizes)
        yield f"  {_heading(group)}: {amount}"
        for change in group.changes[:listed]:
            size = "?" if change.size is None else human_size(change.size)
            caveat = "  (if its size and type pass)" if change.undecided else ""
            yield f"    {size:>9}  {change.url}{caveat}"
        if listed is not None and len(group.changes) > listed:
            yield f"    {'':>9}  and {len(group.changes) - listed:,} more; --all lists them"


def _heading(group: Group) -> str:
    cause = group.cause
    rule = "the scope" if cause.rule == "out of scope" else cause.rule
    return _HEADINGS[cause.kind].format(f"{rule} ({cause.source})" if cause.source else rule)


def _amount(urls: int, size: int, unknown_sizes: int) -> str:
    if urls and unknown_sizes == urls:
        return f"{counted(urls, 'URL')} of unknown size"
    return f"{counted(urls, 'URL')}, {'at least ' if unknown_sizes else ''}{human_size(size)}"


def _idle(rules: list[IdleRule], fold_presets: bool) -> Iterator[str]:
    """Most of a preset's rules have nothing to do on any one site, so those are only counted."""
    folded: Counter[str] = Counter()
    for rule in rules:
        if fold_presets and rule.source.startswith("preset "):
            folded[rule.source.partition(":")[0]] += 1
        else:
            yield f"  {rule.rule} ({rule.source}) {rule.reason}"
    for preset, count in folded.items():
        yield f"  {counted(count, 'rule')} of {preset}; --all lists them"
