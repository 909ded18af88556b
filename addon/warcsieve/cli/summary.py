"""The words that end a crawl."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.main import INTERRUPTED
from warcsieve.errors import JobFailed
from warcsieve.text import counted, human_size

if TYPE_CHECKING:
    from warcsieve.crawl.summary import CrawlSummary

_LISTED = 10


def say_summary(summary: CrawlSummary) -> None:
    """Says nothing when the error that follows is the whole story."""
    if not summary.problem or summary.stopped_by or summary.stand_ins:
        for line in summary_lines(summary):
            output.say(line)


def exit_unless_usable(summary: CrawlSummary) -> None:
    """A crawl that has stopped at one of its limits has done what was asked."""
    if summary.stopped_by == "signal":
        raise click.exceptions.Exit(INTERRUPTED)
    if summary.problem:
        raise JobFailed(summary.problem)


def summary_lines(summary: CrawlSummary) -> list[str]:
    tally = summary.tally
    details = [human_size(tally.kept_bytes)]
    if tally.unchanged:
        details.append(f"{tally.unchanged:,} unchanged")
    if summary.errors:
        details.append(counted(summary.errors, "error page"))
    kept = f"Kept {counted(tally.kept, 'URL')} ({', '.join(details)})"
    lines = [f"{kept} in {human_duration(summary.seconds)}. Archive: {summary.job.archive}"]
    if tally.refused:
        causes = [f"{count:>9,}  {cause}" for cause, count in tally.refused_by.most_common()]
        lines += [f"Refused {counted(tally.refused, 'URL')}:", *_shortened(causes, len(causes))]
    lines += _out_of_scope_lines(summary)
    if count := len(summary.rested):
        listed = [f"{shape.urls:>9,}  {shape.rule}" for shape in summary.rested]
        shapes = counted(count, "shape")
        lines += [f"Rested {shapes} of URL that brought nothing new:", *_shortened(listed, count)]
        lines.append("To fetch one, add its rule with --rules. --exhaustive fetches all.")
    if tally.failed:
        failures = [f"  {url}: {reason}" for url, reason in tally.first_failures]
        lines += [f"Failed {counted(tally.failed, 'URL')}:", *_shortened(failures, tally.failed)]
    if count := len(summary.stand_ins):
        listed = [f"  {url}: {kind.description}" for url, kind in summary.stand_ins.items()]
        lines += [f"Got a stand-in for {counted(count, 'URL')}:", *_shortened(listed, count)]
        lines.append("The earlier copies stay in use. --accept-stand-ins replaces them.")
    if summary.stopped_by == "login":
        lines.append(f"Stopped, with {counted(summary.left, 'URL')} left.")
    elif summary.stopped_by:
        flag = summary.stopped_by.replace("_", "-")
        cause = "Interrupted" if flag == "signal" else f"Stopped at the limit --{flag}"
        lines.append(
            f"{cause}, with {counted(summary.left, 'URL')} left. The same command resumes."
        )
    return lines


def _out_of_scope_lines(summary: CrawlSummary) -> list[str]:
    own, others, rules = summary.out_of_scope
    elsewhere = f"{counted(others, 'link')} to other sites"
    if not own:
        return [f"Out of scope: {elsewhere}."] if others else []
    here = f"{counted(own, 'link')} on the seed's own host"
    # The last rule that matches wins, and --rules replaces the remembered ones.
    earlier = [rule.text for rule in summary.job.rules]
    if len(earlier) > _LISTED:
        advice = f"put {' '.join(rules[:_LISTED])} before your other rules"
    else:
        advice = f"run again with --rules {shlex.quote(' '.join([*rules[:_LISTED], *earlier]))}"
    return [
        f"Out of scope: {here}{f', and {elsewhere}' if others else ''}.",
        f"To add those on its own host, {advice}",
    ]


def human_duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(int(seconds // 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {int(seconds % 60)} s"


def _shortened(lines: list[str], total: int) -> list[str]:
    return lines[:_LISTED] + ([f"  and {total - _LISTED:,} more"] if total > _LISTED else [])
