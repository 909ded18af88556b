"""The second half of a mirror: its export, which can be resumed without another crawl."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from warcsieve import export
from warcsieve.archive import Archive
from warcsieve.errors import UsageError
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.jobs import sites
from warcsieve.policy.job import Job
from warcsieve.policy.topics import ExportSettings
from warcsieve.settings import JobSource

# Holds the number of the last run, from the end of a mirror's crawl to the end of its export.
_EXPORT_DUE = "export-due"


def prepare_mirror(source: JobSource) -> Path:
    """Gives the output, and puts the archive in it. Checks it now, as the crawl may take hours."""
    job = source.load()
    if (target := job.export.output) is None:
        raise UsageError("say where the mirror goes, as in: warcsieve mirror URL -o site")
    archive = job.archive
    if EXPORT_FORMATS[job.export.format].is_folder and "archive" not in source.given:
        archive = source.overrides["archive"] = target / "_archive"
    export.check_output(target, job.export.format, archive)
    return target


def run_awaiting_export(sources: list[JobSource]) -> int | None:
    """The last run, if this very mirror was stopped in its export."""
    jobs = [source.load() for source in sources]
    try:
        due = (jobs[0].archive / _EXPORT_DUE).read_text(errors="replace")
    except OSError:
        return None
    if jobs[0].crawl.accept_stand_ins:
        return None
    for source, job in zip(sources, jobs, strict=True):
        if not source.memory.id or sites.changes_of(source, job, ExportSettings.__struct_fields__):
            return None
    with Archive.open(jobs[0].archive) as archive:
        last = archive.runs()[-1]
    is_ours = due == str(last.id) and any(sites.shares_seed(last, job) for job in jobs)
    return last.id if is_ours else None


def export_mirror(
    job: Job, target: Path, progress: Callable[[int, int], None] | None
) -> export.ExportReport:
    """Exports the latest copy of everything, each site by its own job."""
    remembered = sites.judging(JobSource({"archive": job.archive}, default_job_file=False)).load()
    whole = job.changed(run=None, at=None, url=None, sites=remembered.sites)
    due = job.archive / _EXPORT_DUE
    with Archive.open(job.archive) as archive:
        with contextlib.suppress(OSError):
            due.write_text(str(archive.runs()[-1].id))
        try:
            report = export.export_archive(archive, target, whole, progress, mirroring=True)
        except Exception:
            due.unlink(missing_ok=True)  # The next crawl may bring what this export lacked.
            raise
    due.unlink(missing_ok=True)
    return report
