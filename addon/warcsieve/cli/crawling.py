"""A crawl or a mirror as the commands run it: site by site, with progress and summaries."""

import logging
import shlex
from collections.abc import Mapping
from pathlib import Path

from warcsieve import dashboard
from warcsieve.capture import Tally
from warcsieve.cli import output
from warcsieve.cli.progress import watch_crawl
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.crawl.summary import CrawlSummary
from warcsieve.export import ExportReport
from warcsieve.export.check_report import CheckReport
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.jobs import mirroring
from warcsieve.jobs.crawling import crawl_sites
from warcsieve.jobs.sites import sites_to_crawl
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job
from warcsieve.settings import JobSource

log = logging.getLogger(__name__)


def run_crawls(source: JobSource) -> None:
    _finish(_crawl(sites_to_crawl(source)))


def run_mirror(source: JobSource, sources: list[JobSource] | None = None) -> None:
    """`sources` are the sites to crawl, where that is not for the archive to say."""
    target = mirroring.prepare_mirror(source)
    sources = sources or sites_to_crawl(source)
    if run := mirroring.run_awaiting_export(sources):
        log.log(NOTICE, "Resuming the export of run %d; nothing is fetched", run)
        summaries = [CrawlSummary(sources[-1].load(), run, True, Tally(), 0, 0, 0, None, None)]
    else:
        summaries = _crawl(sources)
    usable = [summary for summary in summaries if not summary.problem]
    report = check = None
    remarks: list[str] = []
    if usable and summaries[-1].stopped_by != "signal":
        job = usable[-1].job
        report = export_mirror(job, target)
        if EXPORT_FORMATS[job.export.format].is_folder:
            check = _check_mirror(sources, summaries, report)
            unchecked = f"The copy is unchecked: `warcsieve check {_quoted(target)}` looks at it."
            remarks = list(check.lines(target)) if check else [unchecked]
        for line in () if job.display.json else report.lines(remarks):
            output.say(line)
    facts = {"export": report and report.as_json(), "check": check and check.as_json(target)}
    _finish(summaries, facts)


def _check_mirror(
    sources: list[JobSource], summaries: list[CrawlSummary], report: ExportReport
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
        with output.progress_bar("Checking") as progress:
            return check_mirror(crawled, report, progress)
    except KeyboardInterrupt:
        advice = f"`warcsieve check {_quoted(report.output)} --repair` goes on"
        log.warning("interrupted: the copy is written, but unchecked; %s", advice)
        raise


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def export_mirror(job: Job, target: Path) -> ExportReport:
    with output.progress_bar("Exporting") as progress:
        return mirroring.export_mirror(job, target, progress)


def _crawl(sources: list[JobSource]) -> list[CrawlSummary]:
    summaries = []
    with dashboard.watchers(sources[0].load()) as watchers:
        for summary in crawl_sites(sources, [*watchers, watch_crawl]):
            summaries.append(summary)
            if not summary.job.display.json:
                say_summary(summary)
    return summaries


def _finish(summaries: list[CrawlSummary], facts: Mapping[str, object] | None = None) -> None:
    for summary in summaries:
        if summary.job.display.json:
            output.emit_json(summary.as_json() | dict(facts or {}))
    troubled = [each for each in summaries if each.problem or each.stopped_by == "signal"]
    for summary in troubled[:-1]:
        output.complain(str(summary.problem))
    if troubled:
        exit_unless_usable(troubled[-1])
