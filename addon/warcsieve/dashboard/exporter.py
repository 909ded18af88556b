"""An export from the page: where it goes, what it will hold, and how it is taken back."""

from __future__ import annotations

import contextlib
import os
import threading
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import export, values
from warcsieve.archive import Archive
from warcsieve.archive.queries.finding import last_capture_id
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.dashboard.chores import CalledOff, ChoreProgress
from warcsieve.dashboard.wording import in_page_words
from warcsieve.errors import UsageError
from warcsieve.export.folder.erasing import ExportedFolder
from warcsieve.export.folder.undoing import FolderSnapshot, drop_snapshot
from warcsieve.export.picking import CapturePicker
from warcsieve.export.report import NoteKind, Notes
from warcsieve.export.selection import Selection
from warcsieve.export.site import Site
from warcsieve.export_formats import EXPORT_FORMATS, Contents
from warcsieve.media import is_page
from warcsieve.policy.topics import File

if TYPE_CHECKING:
    from warcsieve.dashboard.routing import Json
    from warcsieve.policy.job import Job

_EXAMPLES = 25
_STEPS_BETWEEN_CHECKS = 2_000


def fresh_output(job: Job) -> Path:
    """A name that nothing has yet, beside the mirror or the archive."""
    archive, form = Path(os.path.abspath(job.archive)), EXPORT_FORMATS[job.export.format]
    is_mirror = archive.name == "_archive"
    start = f"{archive.parent}" if is_mirror else f"{archive.parent}/site"
    start += (
        f"-run-{job.export.run}" if job.export.run else "-copy" * (is_mirror and form.is_folder)
    )
    end = "-bag" if form.is_bag else "".join(form.suffixes[:1])
    names = (f"{start}{f'-{number}' * (number > 1)}{end}" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))


def checked_output(typed: str, job: Job) -> Path:
    try:
        output: Path = values.read(typed, File)
        export.check_output(output, job.export.format, job.archive)
    except (ValueError, OSError):
        raise UsageError("expected the name of a folder or file to write") from None
    except UsageError as error:
        raise UsageError(in_page_words(str(error))) from None
    return output


@dataclass
class ExportForecast:
    """`size` is that of the bodies as they were captured. `dates` go by the redacted URL."""

    count: int = 0
    pages: int = 0
    size: int = 0
    notes: Notes = field(default_factory=Notes)
    dates: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, archive: Archive, job: Job, progress: ChoreProgress) -> ExportForecast:
        found, selection, total = cls(), Selection.of(job, archive), last_capture_id(archive)
        if EXPORT_FORMATS[job.export.format].contents is Contents.CAPTURES:
            for capture in archive.captures(run=job.export.run):
                progress(capture.id, total)
                if rule := selection.refusing_rule(capture):
                    found.notes.add(NoteKind.DESELECTED, rule, capture.url)
                else:
                    found.count += 1
                    found.size += capture.size
            return found
        with contextlib.closing(Site(archive, selection)) as site:
            picker = CapturePicker(site, job.assume)
            for choice in picker.choices():
                progress(found.count, total)
                found.count += 1
                found.pages += is_page(choice.file.type) and not choice.file.is_error
                found.size += choice.file.size
                found.dates[redact_url(choice.file.url)] = choice.capture.captured_at
        found.notes = picker.notes
        return found

    def as_json(self, job: Job, output: Path) -> Json:
        form = EXPORT_FORMATS[job.export.format]
        notes = [
            {
                "title": kind.value,
                "reason": in_page_words(reason),
                "count": group.count,
                "urls": [example.url for example in group.examples],
            }
            for kind in reversed(NoteKind)
            for reason, group in self.notes.of(kind)
        ]
        folder = ExportedFolder.at(output) if form.is_folder else None
        had = folder.dates if folder else {}
        lost = sorted(url for url, date in had.items() if self.dates.get(url, "") < (date or "0"))
        return {
            "noun": "capture" if form.contents is Contents.CAPTURES else "file",
            "count": self.count,
            "pages": self.pages,
            "size": self.size,
            "notes": notes,
            "replaces": bool(folder) or (not form.is_folder and output.exists()),
            "is_mirror": bool(folder and folder.is_mirror),
            "lost": {"count": len(lost), "urls": lost[:_EXAMPLES]},
        }


def write_export(
    job: Job, output: Path, is_cancelled: threading.Event, progress: ChoreProgress
) -> Json:
    """Raises CalledOff once `output` is as it was. A single file is replaced only when whole."""
    snapshot, can_be_undone = None, True
    if EXPORT_FORMATS[job.export.format].is_folder:
        try:
            snapshot = FolderSnapshot(output)
        except OSError:
            can_be_undone = False

    def report(done: int, total: int) -> None:
        try:
            progress(done, total)
        except CalledOff:
            if can_be_undone:  # Or else its end is the only sound state.
                raise

    try:
        with Archive.open(job.archive) as archive:
            if can_be_undone:  # Planning reports no progress, but it does ask the index.
                archive.db.set_progress_handler(is_cancelled.is_set, _STEPS_BETWEEN_CHECKS)
            written = export.export_archive(archive, output, job, report)
        if snapshot and is_cancelled.is_set():
            raise CalledOff("it was cancelled")
    except Exception:
        if not (can_be_undone and is_cancelled.is_set()):
            raise
        if snapshot:
            snapshot.restore()
        raise CalledOff("it was cancelled") from None
    finally:
        if snapshot:
            drop_snapshot(output)
    return {
        "lines": [
            in_page_words(line) for line in written.lines() if line != f"Open {written.entry}"
        ],
        "entry": str(written.entry.absolute()),
        "copy": str(output.absolute()) if EXPORT_FORMATS[written.format].is_folder else None,
    }
