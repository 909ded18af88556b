"""Mirror generated sites of 10,000 and 1,000,000 pages: crawl and export."""

import shutil
from pathlib import Path

from benchmarks import checks, nginx
from benchmarks.crawlers import WARCSIEVE, Crawl
from benchmarks.measuring import Usage, median_of
from benchmarks.racing import mirror_and_check
from benchmarks.report import MB, Target, at_least, at_most, print_table
from benchmarks.sites import write_site

RUNS = 1
# Pages, and how many times more often to run: one short run may catch a fast or a slow spell.
_SIZES = {10_000: 3, 1_000_000: 1}


def run(work: Path, runs: int) -> list[Target]:
    usages = [mirror_generated(pages, work, runs * times) for pages, times in _SIZES.items()]
    print_table(
        ["Pages", "Time", "Pages a second", "CPU", "Memory"],
        (
            [
                f"{pages:,}",
                f"{seconds:.1f} s",
                f"{pages / seconds:,.0f}",
                f"{cpu:.1f} s",
                f"{memory / MB:.0f} MB",
            ]
            for pages, (seconds, cpu, memory) in zip(_SIZES, usages, strict=True)
        ),
    )
    few, many = (pages / usage.seconds for pages, usage in zip(_SIZES, usages, strict=True))
    return [
        at_least("the rate for the large site against the small", many / few, 2 / 3, "x"),
        at_most("the memory", usages[-1].memory / MB, 500, " MB"),
    ]


def mirror_generated(pages: int, work: Path, runs: int) -> Usage:
    root, folder = work / f"site-{pages}", work / "mirror"
    files, usages = write_site(root, pages), []
    with nginx.serve(root, work) as origin:
        for _ in range(runs):
            usage, fetched = mirror_and_check(WARCSIEVE, Crawl([origin.front_page]), origin, folder)
            checks.require_all(files, fetched, "warcsieve did not fetch")
            usages.append(usage)
            shutil.rmtree(folder)
    return median_of(usages)
