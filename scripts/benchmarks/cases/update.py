"""Mirror the small pages and the manual again, unchanged: crawl and export."""

import shutil
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import checks, nginx
from benchmarks.crawlers import WARCSIEVE, Crawl, require_manual, saved_files
from benchmarks.measuring import Usage, median_of, size_of
from benchmarks.racing import mirror_and_check
from benchmarks.report import MB, Target, at_most, print_table
from benchmarks.sites import SMALL_PAGES, write_site

RUNS = 3


class Result(NamedTuple):
    """`size` is that of the archive and the folder together."""

    usage: Usage
    size: float


def run(work: Path, runs: int) -> list[Target]:
    write_site(work / "pages", SMALL_PAGES)
    sites = {"small pages": work / "pages", "manual": require_manual()}
    pages, manual = results = [medians(root, work, runs) for root in sites.values()]
    print_table(
        ["Site", "Run", "Time", "CPU", "Archive and folder"],
        (
            [site, name, f"{usage.seconds:.2f} s", f"{usage.cpu:.2f} s", f"{size / MB:.1f} MB"]
            for site, both in zip(sites, results, strict=True)
            for name, (usage, size) in zip(("first", "update"), both, strict=True)
        ),
    )
    return [
        at_most("small pages: the update's share of the time", _share(*pages), 100 / 3, "%"),
        at_most("manual: the update's share of the time", _share(*manual), 50, "%"),
        at_most("manual: the growth", 100 * (manual[1].size / manual[0].size - 1), 2, "%"),
    ]


def medians(root: Path, work: Path, runs: int) -> list[Result]:
    with nginx.serve(root, work) as origin:
        rounds = [mirror_twice(origin, work / "mirror") for _ in range(runs)]
    return [
        Result(median_of([usage for usage, _ in alike]), median(size for _, size in alike))
        for alike in zip(*rounds, strict=True)
    ]


def mirror_twice(origin: nginx.Origin, folder: Path) -> list[Result]:
    crawl = Crawl([origin.front_page])
    usage, files = mirror_and_check(WARCSIEVE, crawl, origin, folder)
    first, saved = Result(usage, size_of(folder / "site")), saved_files(folder)
    second = Result(WARCSIEVE.run(crawl, folder), size_of(folder / "site"))
    confirmed = checks.files_of(checks.served(origin.take_hits(), 304))
    checks.require_all(files, confirmed, "the update got no 304 for")
    checks.require_all(saved, saved_files(folder), "the update deleted")
    shutil.rmtree(folder)
    return [first, second]


def _share(first: Result, update: Result) -> float:
    return 100 * update.usage.seconds / first.usage.seconds
