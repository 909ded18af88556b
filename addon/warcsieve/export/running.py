"""Runs the export that a job asks for."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Callable, Container, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive.queries import exporting
from warcsieve.archive.queries.finding import last_capture_id
from warcsieve.errors import JobFailed, UsageError
from warcsieve.export import destinations
from warcsieve.export.picking import CapturePicker
from warcsieve.export.report import ExportProgress, ExportReport, Notes
from warcsieve.export.selection import Selection
from warcsieve.export.single.drafts import holds_other_work
from warcsieve.export.site import SUPPORT, File, Site, avoiding_damage
from warcsieve.export.start_pages import narrow_to_page
from warcsieve.export.temporary import is_temporary
from warcsieve.export_formats import EXPORT_FORMATS, Contents

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job


def export_archive(
    archive: Archive,
    output: Path,
    job: Job,
    progress: ExportProgress | None = None,
    *,
    mirroring: bool = False,
) -> ExportReport:
    """Writes `job.export.format` to `output`. `progress` is told the files done and their total.

    Only with `mirroring` may a selection take files out of a mirror's folder.
    """
    check_output(output, job.export.format, archive.path)
    report = _write(archive, output, job, progress, mirroring)
    if not is_temporary(archive.path):
        destinations.note(archive.path, output)
    return report


def _write(
    archive: Archive, output: Path, job: Job, progress: ExportProgress | None, mirroring: bool
) -> ExportReport:
    selection = Selection.of(job, archive)
    form = EXPORT_FORMATS[job.export.format]
    with _leaving_no_empty_folders(output if form.is_folder else output.parent):
        try:
            if form.is_folder:
                write: Callable[..., ExportReport] = form.writer()
                return write(archive, output, job, selection, progress, mirroring)
            if form.contents is Contents.FILES:
                return _write_files(archive, selection, output, job, progress)
            with contextlib.closing(Site(archive, selection)) as site:
                return _write_captures(site, output, job, progress)
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            advice = "; make room and export again" if full else ""
            raise JobFailed(f"cannot write {output}: {error.strerror or error}{advice}") from None


def check_output(output: Path, format_name: str, archive: Path | None) -> None:
    # First, since merely opening and closing the index would drop this process's locks on it.
    if archive and exporting.is_part_of(archive, output):
        raise UsageError(f"{output} belongs to the archive; export to another place")
    form = EXPORT_FORMATS[format_name]
    if form.is_folder or form.is_bag:
        if output.exists() and not output.is_dir():
            raise UsageError(f"-o {output}: expected a folder, and this is a file")
        if form.is_bag and _holds_more_than_a_bag(output):
            raise UsageError(
                f"{output} holds other files than an earlier {form.label} export; name a new folder"
            )
    elif output.is_dir():
        example = output / f"site{form.suffixes[0]}"
        raise UsageError(f"-o {output}: expected a file name such as {example}, not a folder")
    elif holds_other_work(output, form):
        raise UsageError(
            f"{output} is in the way, and is no earlier {form.label} export; "
            "delete it or choose another name"
        )


def _holds_more_than_a_bag(folder: Path) -> bool:
    from warcsieve.export.single.bag import is_only_our_bag

    try:
        return folder.exists() and any(folder.iterdir()) and not is_only_our_bag(folder)
    except OSError:
        return True


def _write_files(
    archive: Archive, selection: Selection, output: Path, job: Job, progress: ExportProgress | None
) -> ExportReport:
    write: Callable[..., ExportReport] = EXPORT_FORMATS[job.export.format].writer()

    def attempt(suspects: set[str]) -> ExportReport:
        with contextlib.closing(Site(archive, selection)) as site:
            start, notes = _fill(site, job, suspects)
            return write(site, start, output, notes, progress)

    return avoiding_damage(attempt)


def _fill(site: Site, job: Job, suspects: Container[str] = ()) -> tuple[File | None, Notes]:
    picker = CapturePicker(site, job.assume, suspects=suspects)
    for _ in picker.choices():
        pass
    start = narrow_to_page(site, job.export.url) if job.export.url else None
    site.require_files()
    return start, Notes() if start else picker.notes


def _write_captures(
    site: Site, output: Path, job: Job, progress: ExportProgress | None
) -> ExportReport:
    captures = site.selection.captures(site.archive)
    if job.export.url:
        _fill(site, job)
        captures = (c for c in captures if c.url in site.files or c.url in site.redirects)
    if (first := next(captures, None)) is None:
        raise site.nothing_to_export()
    last = last_capture_id(site.archive)

    def reported(capture: Capture) -> Capture:
        if progress:
            progress(capture.id, max(capture.id, last))
        return capture

    written = EXPORT_FORMATS[job.export.format].writer()(
        site.archive, output, map(reported, chain([first], captures)), job
    )
    count = written.captures
    return ExportReport(
        job.export.format, output, output, count, written.pages, written.size, count
    )


@contextlib.contextmanager
def _leaving_no_empty_folders(folder: Path) -> Iterator[None]:
    new = [path for path in (folder / SUPPORT, folder, *folder.parents) if not path.exists()]
    try:
        yield
    except BaseException:
        for path in new:
            with contextlib.suppress(OSError):
                path.rmdir()
        raise
