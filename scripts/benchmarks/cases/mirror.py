"""Mirror the Python 3.11 manual: the whole process, 8 connections, no delay."""

import shutil
from collections import defaultdict
from pathlib import Path

from benchmarks import checks, nginx, programs
from benchmarks.crawlers import PEERS, WARCSIEVE, Crawler, require_manual, saved_files
from benchmarks.measuring import Usage, median_of
from benchmarks.report import MB, Target, at_least, print_table

RUNS = 5


def run(work: Path, runs: int) -> list[Target]:
    return compare(require_manual(), work, runs)


def compare(site: Path, work: Path, runs: int) -> list[Target]:
    programs.print_versions([crawler.program for crawler in (WARCSIEVE, *PEERS)], work)
    crawlers = [WARCSIEVE, *(peer for peer in PEERS if programs.find(peer.program))]
    usages: dict[str, list[Usage]] = defaultdict(list)
    files: dict[str, set[str]] = {}
    with nginx.serve(site, work) as origin:
        for _ in range(runs):
            for crawler in crawlers:
                usage, files[crawler.name] = mirror_and_check(crawler, origin, work / "mirror")
                checks.require_same_files(crawler.name, files[crawler.name], files[WARCSIEVE.name])
                usages[crawler.name].append(usage)
                shutil.rmtree(work / "mirror")
    medians = {name: median_of(usages[name]) for name in usages}
    ours = medians[WARCSIEVE.name].seconds
    print_table(
        ["Tool", "Files", "Time", "Range", "Against warcsieve", "CPU", "Memory"],
        (
            [
                name,
                str(len(files[name])),
                f"{usage.seconds:.2f} s",
                f"{min(usages[name]).seconds:.2f}-{max(usages[name]).seconds:.2f} s",
                f"{usage.seconds / ours:.2f}x",
                f"{usage.cpu:.2f} s",
                f"{usage.memory / MB:.0f} MB",
            ]
            for name, usage in medians.items()
        ),
    )
    if "HTTrack" not in medians:
        return []
    return [at_least("the speed against HTTrack", medians["HTTrack"].seconds / ours, 2, "x")]


def mirror_and_check(
    crawler: Crawler, origin: nginx.Origin, folder: Path
) -> tuple[Usage, set[str]]:
    """Also gives the paths of the files that were fetched."""
    usage = crawler.run(f"{origin.url}/index.html", folder)
    targets = checks.served(origin.take_hits())
    checks.require_saved(crawler.name, targets, saved_files(folder))
    if crawler.writes_warc:
        checks.require_recorded(crawler.name, targets, folder)
    return usage, checks.files_of(targets)
