"""Mirror the manual again, unchanged: crawl and export."""

import shutil
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import checks, nginx
from benchmarks.cases.mirror import mirror_and_check
from benchmarks.crawlers import WARCSIEVE, require_manual, saved_files
from benchmarks.measuring import Usage, median_of, size_of
from benchmarks.report import MB, Target, at_most, print_table

RUNS = 5


class Sizes(NamedTuple):
    warcs: float
    archive: float
    mirror: float


def run(work: Path, runs: int) -> list[Target]:
    with nginx.serve(require_manual(), work) as origin:
        rounds = [mirror_twice(origin, work / "mirror") for _ in range(runs)]
    (first, before), (second, after) = map(_medians, zip(*rounds, strict=True))
    print_table(
        ["Run", "Time", "CPU", "WARCs", "Archive", "Archive and folder"],
        (
            [
                name,
                f"{usage.seconds:.2f} s",
                f"{usage.cpu:.2f} s",
                *(f"{size / MB:.2f} MB" for size in sizes),
            ]
            for name, usage, sizes in (("first", first, before), ("update", second, after))
        ),
    )
    growth = Sizes(*(100 * (new / old - 1) for old, new in zip(before, after, strict=True)))
    print(f"The WARCs grow by {growth.warcs:.2f}% and the archive by {growth.archive:.2f}%.\n")
    return [
        at_most("the update's share of the time", 100 * second.seconds / first.seconds, 50, "%"),
        at_most("the growth of archive and folder", growth.mirror, 2, "%"),
    ]


def mirror_twice(origin: nginx.Origin, folder: Path) -> list[tuple[Usage, Sizes]]:
    first, files = mirror_and_check(WARCSIEVE, origin, folder)
    before, saved = _sizes(folder), saved_files(folder)
    second = WARCSIEVE.run(f"{origin.url}/index.html", folder)
    confirmed = checks.files_of(checks.served(origin.take_hits(), 304))
    checks.require_all(files, confirmed, "the update got no 304 for")
    checks.require_all(saved, saved_files(folder), "the update deleted")
    after = _sizes(folder)
    shutil.rmtree(folder)
    return [(first, before), (second, after)]


def _sizes(folder: Path) -> Sizes:
    archive = folder / "site" / "_archive"
    return Sizes(size_of(archive / "warcs"), size_of(archive), size_of(folder / "site"))


def _medians(runs: tuple[tuple[Usage, Sizes], ...]) -> tuple[Usage, Sizes]:
    usages, sizes = zip(*runs, strict=True)
    return median_of(usages), Sizes(*map(median, zip(*sizes, strict=True)))
