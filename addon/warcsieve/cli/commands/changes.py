"""`warcsieve changes`"""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click

from warcsieve.cli import output
from warcsieve.cli.arguments import text_argument
from warcsieve.cli.options import job_command
from warcsieve.errors import UsageError
from warcsieve.settings import JobSource

if TYPE_CHECKING:
    from warcsieve.analysis.changes.review import Review
    from warcsieve.archive.queries.changes import Change

_log = logging.getLogger(__name__)
_KINDS = ("new", "changed", "gone")
_CHANGED, _INCOMPLETE = 3, 4
_UNCHECKED_SHOWN = 5
_EXAMPLES = """
    warcsieve changes
    warcsieve changes 1 3 --json
    warcsieve changes 2026-03-01 --type html --url /docs/
    warcsieve changes -o report.html --exit-code
"""

exit_code_option = click.option(
    "--exit-code",
    is_flag=True,
    help=f"Exit with {_CHANGED} for a change, and with {_INCOMPLETE} if one cannot be ruled out.",
)


def exit_by_outcome(changed: bool, complete: bool) -> None:
    if changed or not complete:
        raise click.exceptions.Exit(_CHANGED if changed else _INCOMPLETE)


@job_command("changes", ["compare"], examples=_EXAMPLES)
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option("--bytes", "with_bytes", is_flag=True, help="Also list what differs only in bytes.")
@click.option("--url", "part", metavar="TEXT", help="Only URLs with this text; * is anything.")
@click.option("--type", "--mime", "mime", metavar="TYPE", help="Only this type: pdf, image/*...")
@click.option("--only", metavar="KINDS", help="Only these, of new,changed,gone.")
@click.option(
    "-o", "--output", "report", type=click.Path(path_type=Path, dir_okay=False), metavar="FILE",
    help="Write all the differences as one HTML page.",
)  # fmt: skip
@exit_code_option
def command(
    source: JobSource,
    old: str | None,
    new: str | None,
    with_bytes: bool,
    part: str | None,
    mime: str | None,
    only: str | None,
    report: Path | None,
    exit_code: bool,
) -> None:
    """List the URLs that are new, changed or gone between two runs.

    A page has changed if its text, its links or its embedded files have. OLD and NEW are numbers
    from `warcsieve ls --runs`, or dates. They default to the last run of each site that was just
    updated, and the run before it.
    """
    from warcsieve.analysis.changes.choosing import runs_to_compare
    from warcsieve.analysis.changes.report import write_report
    from warcsieve.analysis.changes.review import ChangeFilter, review
    from warcsieve.analysis.changes.versions import Comparer
    from warcsieve.archive import Archive
    from warcsieve.export import destinations
    from warcsieve.jobs.sites import judging

    if report and report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--output: expected a name that ends in .html, not {str(report)!r}")
    if mime in _KINDS:
        raise UsageError(f"--type takes a type such as text/html; write --only {mime}")
    wanted = ChangeFilter.typed(part and text_argument(part), mime, _kinds(only))
    job = judging(source).load()
    with Archive.open(job.archive) as archive:
        comparer = Comparer(archive, job)
        pairs = runs_to_compare(archive, old, new)
        with output.progress_bar("Comparing") as progress:
            reviews = [review(comparer, *pair, wanted, progress) for pair in pairs]
        if report:
            write_report(report, comparer, reviews, with_bytes, job.collection.title)
            destinations.note(archive.path, report)  # It quotes pages, which may be removed.
    for each in reviews:
        if job.display.json:
            _emit(each, with_bytes)
            continue
        if len(reviews) > 1:
            output.say(f"{each.site}:")
        _show(each, with_bytes)
    if report and not job.display.json:
        output.say(f"Report: {report}")
    if exit_code:
        changed = any(each.listed(with_bytes) for each in reviews)
        exit_by_outcome(changed, complete=not any(each.caveats for each in reviews))


def _kinds(typed: str | None) -> list[str]:
    kinds = _KINDS if typed is None else typed.lower().replace(",", " ").split()
    if not kinds or not set(kinds) <= set(_KINDS):
        raise UsageError(f"--only: expected some of {','.join(_KINDS)}, not {typed!r}")
    return list(kinds)


def _emit(review: "Review", with_bytes: bool) -> None:
    for change in review.listed(with_bytes):
        output.emit_json(change.as_json())
    for caveat in review.caveats:
        _log.warning("%s", caveat)


def _show(review: "Review", with_bytes: bool) -> None:
    for change in review.listed(with_bytes):
        output.show(_line(change))
    output.say(review.summary(with_bytes))
    if review.bytes_only:
        output.say(review.bytes_note + ("." if with_bytes else "; --bytes lists them."))
    # Not even --quiet may make an incomplete comparison look like one that found nothing.
    for caveat in review.caveats:
        output.show(caveat)
    shown = review.unchecked if output.is_verbose() else review.unchecked[:_UNCHECKED_SHOWN]
    for copy, obstacle in shown:
        output.say(f"  {copy.url}  ({obstacle})")
    if more := len(review.unchecked) - len(shown):
        output.say(f"  and {more:,} more, which --verbose lists")


def _line(change: "Change") -> str:
    from warcsieve.analysis.changes.review import detail_of

    detail = detail_of(change)
    return f"{change.kind:<7}  {change.url}" + (f"  ({detail})" if detail else "")
