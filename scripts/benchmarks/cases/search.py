"""Search 20,000 small pages for the first time, which builds the index, and then again."""

import shutil
from pathlib import Path

from benchmarks import nginx
from benchmarks.crawlers import WARCSIEVE, Crawl
from benchmarks.measuring import measure, median_of
from benchmarks.programs import WARCSIEVE as PROGRAM
from benchmarks.programs import output_of
from benchmarks.report import Failed, Target, at_most, print_table
from benchmarks.sites import write_site

RUNS = 3
_PAGES = 20_000


def run(work: Path, runs: int) -> list[Target]:
    write_site(work / "pages", _PAGES)
    with nginx.serve(work / "pages", work) as origin:
        WARCSIEVE.run(Crawl([origin.front_page]), work / "mirror")
    last, rounds = _PAGES - 1, []
    command = [PROGRAM, "search", "-a", "archive", f'"Page {last}"']
    for _ in range(runs):
        shutil.copytree(work / "mirror" / "site" / "_archive", work / "archive")
        rounds.append([measure(command, work), measure(command, work)])
        if f"page-{last}.html" not in output_of(command, work):
            raise Failed("the search did not find the last page")
        shutil.rmtree(work / "archive")
    first, second = map(median_of, zip(*rounds, strict=True))
    print_table(
        ["Search", "Time", "CPU"],
        (
            [name, f"{usage.seconds:.2f} s", f"{usage.cpu:.2f} s"]
            for name, usage in (("first", first), ("second", second))
        ),
    )
    return [at_most("the first search's CPU time", first.cpu, 4, " s")]
