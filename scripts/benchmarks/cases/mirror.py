"""Mirror the Python 3.11 manual: the whole process, 8 connections, no delay."""

from pathlib import Path

from benchmarks import nginx
from benchmarks.crawlers import CHECKING, PEERS, Crawl, require_manual
from benchmarks.racing import lead_over_httrack, race
from benchmarks.report import Target

RUNS = 3


def run(work: Path, runs: int) -> list[Target]:
    with nginx.serve(require_manual(), work) as origin:
        usages = race([CHECKING, *PEERS], Crawl([origin.front_page]), origin, work, runs)
    return lead_over_httrack(usages, 3.5)
