"""The process of a job that a dashboard has started. It does what the commands would."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from warcsieve import urls
from warcsieve.cli import output
from warcsieve.cli.crawling import Attendance, crawl_and_export
from warcsieve.crawl.crawler import Repair
from warcsieve.crawl.summary import CrawlSummary
from warcsieve.errors import WarcsieveError
from warcsieve.jobs import loop, mirroring, supervising
from warcsieve.jobs.board import JobStage, Pigeonhole
from warcsieve.jobs.core import Watcher
from warcsieve.jobs.crawling import crawl_sites, run_repair
from warcsieve.jobs.posting import Posting, holding
from warcsieve.jobs.sites import sites_to_crawl
from warcsieve.jobs.supervising import JobAction, JobOrder
from warcsieve.settings import JobSource


def main() -> None:
    output.set_up(quiet=True)
    order, claim = supervising.received()
    hole = Pigeonhole.of(Path(order.archive))
    with (
        contextlib.suppress(WarcsieveError, KeyboardInterrupt),  # They have been posted.
        holding(hole, claim, waits=False) as posting,
    ):
        if order.log_in:
            _log_in(order, posting)
        if not posting.followed:
            _carry_out(order, posting)


def _source(order: JobOrder, **more: object) -> JobSource:
    settings = order.settings | {"archive": order.archive, "ui": False} | more
    if order.folder:
        settings |= {"output": order.folder, "format": "folder"}
    return JobSource(settings, Path(order.config) if order.config else None, default_job_file=False)


def _log_in(order: JobOrder, posting: Posting) -> None:
    from warcsieve.jobs.browsing import run_browse

    # A login page must work, whatever the rules keep of it.
    sites = sites_to_crawl(_source(order, refused="pass"))
    site = next((each for each in sites if each.memory.login), sites[0])
    seeds = site.load().seeds
    pages = list({urls.origin(seed): seed for seed in reversed(seeds)}.values())[-3:]
    posting.begin(JobStage.LOGIN)
    loop.run(run_browse(site, pages, lambda *_: None, [posting.watch]))
    posting.begin(JobStage.STARTING)


def _carry_out(order: JobOrder, posting: Posting) -> None:
    # The window's cookies take the place of a file of older ones.
    source = _source(order, profile=True, cookies=()) if order.log_in else _source(order)
    folder = mirroring.prepare_mirror(source) if order.folder else None
    if folder and order.action is JobAction.REPAIR:
        from warcsieve.jobs.checking import check_folder

        steps = posting.steps(JobStage.CHECKING, None)
        check_folder(source, folder, steps, repair=True, every_page=False)
    elif folder and order.action is JobAction.EXPORT:
        job = sites_to_crawl(source)[-1].load()
        mirroring.export_mirror(job, folder, posting.steps(JobStage.EXPORTING, None))
    else:
        crawl = _fetch_accepted if order.action is JobAction.FETCH else crawl_sites
        crawl_and_export(sites_to_crawl(source), folder, Attendance(posting), crawl)


def _fetch_accepted(
    sources: list[JobSource], watchers: Sequence[Watcher]
) -> Iterator[CrawlSummary]:
    """A crawl that goes on judges again what it had refused."""
    for source in sources:
        yield (summary := loop.run(run_repair(source, Repair([]), watchers)))
        if summary.stopped_by == "signal":
            return


if __name__ == "__main__":
    main()
