"""Runs crawlers in turn on one site, and checks that they all did the same work."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks import checks, nginx, programs
from benchmarks.crawlers import HTTRACK, WARCSIEVE, Crawl, Crawler, saved_files
from benchmarks.measuring import Usage, median_of
from benchmarks.report import MB, Target, in_every_run, print_table


def race(
    others: Sequence[Crawler], crawl: Crawl, origin: nginx.Origin, work: Path, runs: int
) -> dict[str, list[Usage]]:
    """Prints the table. Those that are not installed are left out."""
    programs.print_versions([crawler.program for crawler in (WARCSIEVE, *others)], work)
    crawlers = [WARCSIEVE, *(other for other in others if programs.find(other.program))]
    usages: dict[str, list[Usage]] = defaultdict(list)
    files: dict[str, set[str]] = {}
    for _ in range(runs):
        for crawler in crawlers:
            usage, files[crawler.name] = mirror_and_check(crawler, crawl, origin, work / "mirror")
            if crawler.program != WARCSIEVE.program:
                checks.require_same_files(crawler.name, files[crawler.name], files[WARCSIEVE.name])
            usages[crawler.name].append(usage)
            shutil.rmtree(work / "mirror")
    medians = {name: median_of(usages[name]) for name in usages}
    print_table(
        ["Tool", "Files", "Time", "Range", "Against warcsieve", "CPU", "Memory"],
        (
            [
                name,
                f"{len(files[name]):,}",
                f"{usage.seconds:.2f} s",
                f"{min(usages[name]).seconds:.2f}-{max(usages[name]).seconds:.2f} s",
                f"{usage.seconds / medians[WARCSIEVE.name].seconds:.2f}x",
                f"{usage.cpu:.2f} s",
                f"{usage.memory / MB:.0f} MB",
            ]
            for name, usage in medians.items()
        ),
    )
    return usages


def lead_over_httrack(usages: Mapping[str, list[Usage]], bound: float) -> list[Target]:
    if HTTRACK.name not in usages:
        return []
    pairs = zip(usages[HTTRACK.name], usages[WARCSIEVE.name], strict=True)
    ratios = [theirs.seconds / ours.seconds for theirs, ours in pairs]
    return [in_every_run("the speed against HTTrack", ratios, bound)]


def mirror_and_check(
    crawler: Crawler, crawl: Crawl, origin: nginx.Origin, folder: Path
) -> tuple[Usage, set[str]]:
    """Also gives the paths of the files that were fetched."""
    usage = crawler.run(crawl, folder)
    targets = checks.served(origin.take_hits())
    checks.require_saved(crawler.name, targets, saved_files(folder))
    if crawler.writes_warc:
        checks.require_recorded(crawler.name, targets, folder)
    return usage, checks.files_of(targets)
