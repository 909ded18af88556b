"""A crawl or a mirror as the commands run it: site by site, with progress and summaries."""

import logging
from pathlib import Path

from warcsieve import dashboard
from warcsieve.capture import Tally
from warcsieve.cli import output
from warcsieve.cli.progress import watch_crawl
from warcsieve.cli.summary import exit_unless_usable, say_summary
from warcsieve.crawl.summary import CrawlSummary
from warcsieve.export import ExportReport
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
    report = None
    if usable and summaries[-1].stopped_by != "signal":
        report = export_mirror(usable[-1].job, target)
        for line in () if usable[-1].job.display.json else report.lines():
            output.say(line)
    _finish(summaries, {"export": report and report.as_json()})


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


def _finish(summaries: list[CrawlSummary], facts: dict[str, object] | None = None) -> None:
    for summary in summaries:
        if summary.job.display.json:
            output.emit_json(summary.as_json() | (facts or {}))
    troubled = [each for each in summaries if each.problem or each.stopped_by == "signal"]
    for summary in troubled[:-1]:
        output.complain(str(summary.problem))
    if troubled:
        exit_unless_usable(troubled[-1])
