"""An import as the commands run it: with the job's rules, a progress bar and a summary."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.cli import output
from warcsieve.policy.job import Job
from warcsieve.text import counted, printable

if TYPE_CHECKING:
    from warcsieve.importing import ImportReport, Selector
    from warcsieve.policy import Verdict

_DAMAGE_SHOWN = 20
_NOTES_SHOWN = 5


def selector(job: Job) -> Selector | None:
    """Scan rules and size limits select. Scope and filters steer a crawl, and this one is over."""
    chosen = Job().changed(
        rules=job.rules,
        max_file_size=job.scope.max_file_size,
        max_page_size=job.scope.max_page_size,
    )
    if not job.rules and job.scope.max_file_size is job.scope.max_page_size is None:
        return None
    from warcsieve.policy import Candidate, Policy

    policy = Policy(chosen, crawling=False)

    def select(url: str, status: int | None, size: int | None, mime: str | None) -> Verdict | None:
        candidate = Candidate(url)
        verdict = policy.judge_url(candidate)
        if verdict.accepted and status is not None:
            verdict = policy.judge_headers(candidate, status, size, mime)
        return None if verdict.accepted else verdict

    return select


def import_with_progress(job: Job, archive: Path, files: Sequence[Path]) -> ImportReport:
    from warcsieve.importing import import_files

    with output.progress_bar("Importing") as progress:
        select = selector(job)
        keep_secrets, record = job.requests.keep_secrets, _description_record(job)
        return import_files(
            archive, files, select, keep_secrets=keep_secrets, progress=progress, job=record
        )


def _description_record(job: Job) -> str | None:
    """All that an import remembers of its job: its rules have done their work."""
    from warcsieve.archive.secrets.redaction import redact_text
    from warcsieve.export.single.warc import description_of
    from warcsieve.settings.memory import Memory, Value

    given = description_of(job).given().items()
    values = tuple(Value(key, text, f"--{key}") for key, text in given)
    return Memory(values).record(redact_text) if values else None


def describe(report: ImportReport) -> list[str]:
    counts = {
        "already in the archive": report.duplicates,
        "refused by scan rules": report.refused,
        "left out, having been removed from this archive": report.removed,
        "skipped, not being http or https": report.skipped,
        "skipped, being requests that got no answer": report.unanswered,
    }
    brought = {"run": report.runs, "label": report.labels, "removal": report.removals}
    more = "".join(f", {counted(count, noun)}" for noun, count in brought.items() if count)
    lines = [f"Imported {counted(report.added, 'capture')}{more}."]
    lines += [f"  {count:,} {what}" for what, count in counts.items() if count]
    if report.waiting:
        revisits = counted(report.waiting, "revisit")
        lines.append(f"  {revisits} kept aside until the file with the original is imported")
    return lines


def describe_notes(report: ImportReport, *, in_full: bool = False) -> list[str]:
    shown = report.notes if in_full else report.notes[:_NOTES_SHOWN]
    lines = [f"Note: {printable(str(note))}" for note in shown]
    return [*lines, "More notes are shown with --verbose."] if shown != report.notes else lines


def describe_damage(report: ImportReport, *, in_full: bool = False) -> list[str]:
    shown = report.damage if in_full else report.damage[:_DAMAGE_SHOWN]
    lines = [str(damage) for damage in shown]
    if more := report.damaged - len(shown):
        lines.append(f"and {counted(more, 'more damaged place')}")
    return lines
