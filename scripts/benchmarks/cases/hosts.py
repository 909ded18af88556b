"""Mirror 50 hosts of 10 small pages over HTTPS, with 50 ms of latency, on 32 connections."""

from pathlib import Path

from benchmarks import latency, nginx
from benchmarks.crawlers import HTTRACK, POLITE, WGET2, Crawl
from benchmarks.racing import lead_over_httrack, race
from benchmarks.report import Target
from benchmarks.sites import write_sites

RUNS = 1  # HTTrack takes minutes.
_HOSTS = 50
_PAGES = 10
_ROUND_TRIP = 0.05


def run(work: Path, runs: int) -> list[Target]:
    hosts = latency.addresses(_HOSTS)
    fronts = write_sites(work / "sites", _HOSTS, _PAGES)
    with nginx.serve(work / "sites", work, tls_for=hosts) as origin:
        assert origin.tls_port
        with latency.relaying(hosts, origin.tls_port, _ROUND_TRIP) as authorities:
            seeds = [f"https://{at}/{front}" for at, front in zip(authorities, fronts, strict=True)]
            crawl = Crawl(seeds, 32, origin.certificate)
            usages = race([POLITE, HTTRACK, WGET2], crawl, origin, work, runs)
    return lead_over_httrack(usages, 1)
