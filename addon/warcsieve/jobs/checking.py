"""Checks a copy, and repairs it through the crawls that it was made by."""

import contextlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from warcsieve import urls
from warcsieve.archive import Archive, opening
from warcsieve.check.checker import check_copy
from warcsieve.check.folder import CopyFolder
from warcsieve.check.lacks import LINK_USES, Records, SiteCrawl
from warcsieve.check.survey import CheckProgress
from warcsieve.crawl.crawler import Repair
from warcsieve.crawl.repairing import WantedUrl
from warcsieve.crawl.summary import CrawlSummary, Spent
from warcsieve.errors import JobFailed, UsageError, WarcsieveError
from warcsieve.export import ExportReport
from warcsieve.export.check_report import CheckReport, Trouble, current_check
from warcsieve.export.folder.front_page import show_check
from warcsieve.export.runtime.misses import Miss, Use, remember_misses
from warcsieve.jobs import loop, sites
from warcsieve.jobs.crawling import run_repair
from warcsieve.jobs.mirroring import export_mirror
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource

log = logging.getLogger(__name__)

# Holds the number of a run whose crawl had finished, and whose repair was interrupted.
_REPAIR_DUE = "repair-due"


@dataclass(slots=True, eq=False)
class _CrawledSite:
    source: JobSource
    job: Job
    may_fetch: bool = False
    is_finished: bool = True
    spent: Spent = field(default_factory=Spent)


def check_mirror(
    crawled: Sequence[tuple[JobSource, CrawlSummary]],
    exported: ExportReport,
    progress: CheckProgress | None,
) -> CheckReport:
    """Repairs only the sites that were just crawled. A copy that is as it was keeps its check."""
    root, job = exported.output, crawled[0][1].job
    last, folder = current_check(root), CopyFolder(root)
    if last and not (last.unchecked or last.stopped or _may_mend(last) or _is_edited(folder)):
        last.fetched = 0
        return last
    known = [_CrawledSite(source, each.job, True, spent=each.spent) for source, each in crawled]
    known += _remembered_sites(JobSource({"archive": job.archive}, default_job_file=False))
    with Archive.open(job.archive) as archive:
        check = _Check(folder, archive, job, known)
        report = check.run(progress, repairs=True, every_page=False)
    if check.exported:
        exported.catch_up(check.exported)
    return report


def check_folder(
    source: JobSource, root: Path, progress: CheckProgress | None, *, repair: bool, every_page: bool
) -> CheckReport:
    folder = CopyFolder(root)
    if "archive" not in source.given:
        source.overrides["archive"] = root / "_archive"
    job = source.load()
    if not opening.exists(job.archive):
        if repair or job.archive != root / "_archive":
            raise UsageError(f"{job.archive} is no archive; name the folder's with --archive DIR")
        return _Check(folder, None, job, []).run(progress, repairs=False, every_page=every_page)
    if not repair:
        known = _remembered_sites(source)
    elif not folder.is_mirror:
        raise UsageError(f"--repair mends a mirror, and {root} is an export; export it again")
    else:
        known = [_CrawledSite(each, each.load(), True) for each in sites.sites_to_crawl(source)]
        job = known[-1].job
        if folder.deleted:
            export_mirror(job, root, None)
            folder.read()
    with Archive.open(job.archive) as archive:
        check = _Check(folder, archive, job, known)
        return check.run(progress, repairs=repair, every_page=every_page)


def _remembered_sites(source: JobSource) -> list[_CrawledSite]:
    """Their jobs only help to say why something is missing, so one that fails is left out."""
    with contextlib.suppress(UsageError):
        return [_CrawledSite(each, each.load()) for each in sites.sites_to_crawl(source)]
    return []


def _may_mend(check: CheckReport) -> bool:
    return any(group.cause in (Trouble.NOT_CAPTURED, Trouble.UNFINISHED) for group in check.groups)


def _is_edited(folder: CopyFolder) -> bool:
    return any("/" in path for path in folder.edited)


class _Check:
    """`exported` is the last export that a repair made."""

    def __init__(
        self, folder: CopyFolder, archive: Archive | None, job: Job, known: list[_CrawledSite]
    ) -> None:
        self.exported: ExportReport | None = None
        self._folder = folder
        self._archive = archive
        self._job = job
        self._records = Records(archive, self._crawl_of)
        self._fetched = 0
        self._stopped = ""
        self._site_of = lru_cache(maxsize=1024)(self._find_site)
        self._by_run: dict[int, _CrawledSite] = {}
        for run in archive.runs() if archive else ():
            site = next((each for each in known if sites.shares_seed(run, each.job)), None)
            if site and run.kind == "crawl":
                self._by_run[run.id], site.is_finished = site, run.state != "interrupted"

    def run(
        self, progress: CheckProgress | None, *, repairs: bool, every_page: bool
    ) -> CheckReport:
        if repairs:
            self._resume_repair()
        report, screenshots = check_copy(
            self._folder,
            self._records,
            self._job.browsing.chromium,
            self._mend if repairs else None,
            every_page=every_page,
            progress=progress,
        )
        report.fetched, report.stopped = self._fetched, self._stopped or report.stopped
        try:
            show_check(self._folder.root, report, screenshots)
        except (OSError, JobFailed) as error:
            log.warning("the findings are not saved in %s: %s", self._folder.root, error)
        return report

    def _resume_repair(self) -> None:
        due = self._job.archive / _REPAIR_DUE
        if not due.exists():
            return
        run = due.read_text(errors="replace")
        site = self._by_run.get(int(run)) if run.isdecimal() else None
        if site and not (site.may_fetch or site.is_finished):
            return
        due.unlink()
        if site and not site.is_finished:
            site.is_finished = True
            self._fetch(site, [])
            self.exported = export_mirror(self._job, self._folder.root, None)
            self._folder.read()

    def _find_site(self, page: str) -> _CrawledSite | None:
        capture = self._archive.latest(page) if self._archive else None
        if capture:
            return self._by_run.get(capture.run_id)
        # A route's file has no capture of its own.
        host, known = urls.authority(page), self._by_run.values()
        return next((site for site in known if host in map(urls.authority, site.job.seeds)), None)

    def _crawl_of(self, page: str) -> SiteCrawl | None:
        site = self._site_of(page)
        return SiteCrawl(site.job, site.is_finished) if site else None

    def _mend(self, misses: Sequence[Miss]) -> None:
        by_site: dict[_CrawledSite | None, list[Miss]] = {}
        for miss in dict.fromkeys(misses):
            by_site.setdefault(self._site_of(miss.page), []).append(miss)
        kept = sum(self._fetch(site, own) for site, own in by_site.items() if site)
        answered = (miss for miss in misses if self._records.has_answer(miss.url))
        if remember_misses(self._job.archive, answered) or kept:
            self.exported = export_mirror(self._job, self._folder.root, None)

    def _fetch(self, site: _CrawledSite, misses: list[Miss]) -> int:
        """Returns how many replies were kept."""
        if not site.may_fetch:
            return 0
        if not site.is_finished:
            self._stopped = "Nothing is fetched before `warcsieve mirror` has finished the crawl."
            return 0
        wanted = [
            WantedUrl(
                miss.url,
                miss.page,
                embedded=miss.use not in LINK_USES,
                document=miss.use in (*LINK_USES, Use.FRAME),
            )
            for miss in misses
        ]
        try:
            summary = loop.run(run_repair(site.source, Repair(wanted, site.spent)))
        except WarcsieveError as error:
            site.may_fetch, self._stopped = False, f"The repair could not fetch: {error}."
            return 0
        if summary.stopped_by == "signal":
            (self._job.archive / _REPAIR_DUE).write_text(str(summary.run))
            raise KeyboardInterrupt
        if summary.stopped_by:
            cause = summary.problem or f"the limit --{summary.stopped_by.replace('_', '-')}"
            self._stopped = f"The repair stopped: {cause}. `warcsieve mirror` goes on."
        site.spent, site.is_finished = summary.spent, not summary.stopped_by
        site.may_fetch = site.is_finished
        self._fetched += summary.tally.kept - summary.tally.unchanged - summary.errors
        return summary.tally.kept
