"""A crawl or a mirror as the commands run it: site by site, with progress and summaries."""

import contextlib
import logging
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import click

from warcsieve import dashboard
from warcsieve.capture import Tally
from warcsieve.children import fork_spares
from warcsieve.cli import output
from warcsieve.cli.main import INTERRUPTED
from warcsieve.cli.progress import watch_crawl
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.crawl.summary import CrawlSummary
from warcsieve.errors import WarcsieveError
from warcsieve.export import ExportReport
from warcsieve.export.check_report import CheckReport
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.jobs import mirroring
from warcsieve.jobs.board import JobStage, Wish
from warcsieve.jobs.core import Watcher
from warcsieve.jobs.crawling import crawl_sites
from warcsieve.jobs.drafting import drafting
from warcsieve.jobs.posting import Posting, StopWished, posted
from warcsieve.jobs.sites import sites_to_crawl
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource
from warcsieve.workers import shared_pool

log = logging.getLogger(__name__)

type Crawling = Callable[[list[JobSource], Sequence[Watcher]], Iterator[CrawlSummary]]
type Results = tuple[list[CrawlSummary], Mapping[str, object]]


@dataclass(frozen=True)
class Attendance:
    """Who follows a job: any dashboard through `posting`, and that of `--ui` as a watcher."""

    posting: Posting
    watchers: Sequence[Watcher] = field(default_factory=list)


def run_crawls(source: JobSource) -> None:
    _run(sites_to_crawl(source), None)


def run_mirror(source: JobSource, sources: list[JobSource] | None = None) -> None:
    """`sources` are the sites to crawl, where that is not for the archive to say."""
    target = mirroring.prepare_mirror(source)
    _run(sources or sites_to_crawl(source), target)


def _run(sources: list[JobSource], target: Path | None) -> None:
    job = sources[0].load()
    folder = target if EXPORT_FORMATS[job.export.format].is_folder else None
    if workers := shared_pool().size:
        fork_spares(workers + bool(folder))  # One drafts the folder's files.
    with dashboard.beside(job) as companion:
        if companion and target and mirroring.run_awaiting_export(sources):
            companion.show(sources[-1])
        status = 0
        try:
            with posted(job, folder) as posting:
                attendance = Attendance(posting, [companion.watch] if companion else [])
                results = crawl_and_export(sources, target, attendance)
            _finish(*results)
        except StopWished:
            status = INTERRUPTED
        except click.exceptions.Exit as end:
            if not posting.followed:
                raise
            status = end.exit_code
        except WarcsieveError as error:
            output.complain(str(error))
            status = error.exit_status
        if companion and companion.url and _is_typed_at_terminal():
            print(f"The dashboard stays until Ctrl-C: {companion.url}", file=sys.stderr, flush=True)
            _wait_for_interrupt()
            companion.hurry()
    if status:
        raise click.exceptions.Exit(status)


def _is_typed_at_terminal() -> bool:
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        return False
    try:
        foreground = os.tcgetpgrp(sys.stderr.fileno())
    except OSError:
        return True
    # A script lends its terminal to its commands, but it leads their process group itself.
    return foreground == os.getpid()


def _wait_for_interrupt() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        threading.Event().wait()


def crawl_and_export(
    sources: list[JobSource],
    target: Path | None,
    attendance: Attendance,
    crawl: Crawling = crawl_sites,
) -> Results:
    """Without a target it only crawls."""
    if not target:
        summaries = _crawl(sources, attendance, crawl)
        attendance.posting.note_crawls(summaries)
        return summaries, {}
    with drafting(target) as watch:
        return _mirror(
            sources, target, Attendance(attendance.posting, [*attendance.watchers, watch]), crawl
        )


def _mirror(
    sources: list[JobSource], target: Path, attendance: Attendance, crawl: Crawling
) -> Results:
    posting = attendance.posting
    if crawl is crawl_sites and (run := mirroring.run_awaiting_export(sources)):
        log.log(NOTICE, "Resuming the export of run %d; nothing is fetched", run)
        summaries = [CrawlSummary(sources[-1].load(), run, True, Tally(), 0, 0, 0, None, None)]
    else:
        summaries = _crawl(sources, attendance, crawl)
    posting.note_crawls(summaries)
    usable = [summary for summary in summaries if not summary.problem]
    is_stopped = posting.followed is Wish.STOP
    report = check = None
    remarks: list[str] = []
    if usable and (is_stopped or summaries[-1].stopped_by != "signal"):
        job = usable[-1].job
        with output.progress_bar("Exporting") as shown:
            report = mirroring.export_mirror(job, target, posting.steps(JobStage.EXPORTING, shown))
        if EXPORT_FORMATS[job.export.format].is_folder:
            check = None if is_stopped else _check_mirror(sources, summaries, report, posting)
            unchecked = f"The copy is unchecked: `warcsieve check {_quoted(target)}` looks at it."
            remarks = list(check.lines(target)) if check else [unchecked]
        for line in () if job.display.json else report.lines(remarks):
            output.say(line)
    return summaries, {
        "export": report and report.as_json(),
        "check": check and check.as_json(target),
    }


def _check_mirror(
    sources: list[JobSource], summaries: list[CrawlSummary], report: ExportReport, posting: Posting
) -> CheckReport | None:
    crawled = [
        (source, summary)
        for source, summary in zip(sources[::-1], summaries[::-1], strict=False)
        if not summary.problem and summary.job.export.check
    ]
    if not crawled:
        return None
    from warcsieve.jobs.checking import check_mirror

    try:
        with output.progress_bar("Checking") as shown:
            return check_mirror(crawled, report, posting.steps(JobStage.CHECKING, shown))
    except KeyboardInterrupt:
        advice = f"`warcsieve check {_quoted(report.output)} --repair` goes on"
        log.warning("interrupted: the copy is written, but unchecked; %s", advice)
        raise


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def export_mirror(job: Job, target: Path) -> ExportReport:
    with output.progress_bar("Exporting") as progress:
        return mirroring.export_mirror(job, target, progress)


def _crawl(sources: list[JobSource], attendance: Attendance, crawl: Crawling) -> list[CrawlSummary]:
    summaries: list[CrawlSummary] = []
    watchers = [attendance.posting.watch, *attendance.watchers, watch_crawl]
    while True:
        for summary in crawl(sources[len(summaries) :], watchers):
            summaries.append(summary)
            if not summary.job.display.json:
                say_summary(summary)
        if summaries[-1].stopped_by != "signal":
            attendance.posting.followed = None  # The wish came as the crawl was ending.
        if not attendance.posting.is_resumed():
            return summaries
        summaries.pop()


def _finish(summaries: list[CrawlSummary], facts: Mapping[str, object] | None = None) -> None:
    for summary in summaries:
        if summary.job.display.json:
            output.emit_json(summary.as_json() | dict(facts or {}))
    troubled = [each for each in summaries if each.problem or each.stopped_by == "signal"]
    for summary in troubled[:-1]:
        output.complain(str(summary.problem))
    if troubled:
        exit_unless_usable(troubled[-1])
