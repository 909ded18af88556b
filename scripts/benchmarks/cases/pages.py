"""Mirror 10,000 pages of 5 KB, a dozen links each: the whole process, 8 connections, no delay."""

from pathlib import Path

from benchmarks import nginx
from benchmarks.crawlers import CHECKING, HTTRACK, WGET, WGET2, Crawl
from benchmarks.racing import lead_over_httrack, race
from benchmarks.report import Target
from benchmarks.sites import SMALL_PAGES, write_site

RUNS = 3


def run(work: Path, runs: int) -> list[Target]:
    write_site(work / "pages", SMALL_PAGES)
    others = [CHECKING, HTTRACK, WGET, WGET2]
    with nginx.serve(work / "pages", work) as origin:
        usages = race(others, Crawl([origin.front_page]), origin, work, runs)
    return lead_over_httrack(usages, 2)
