"""With --browser, several workers share the pages of one site."""

import json
import threading
from pathlib import Path

import pytest

pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")

from support.cluster import kept_in, links
from support.origin import Reply
from warcsieve.cluster.frontier import lane_of_page


def test_two_workers_render_one_site_at_once_within_its_budget(cluster, serve):
    together, met = threading.Barrier(2), []

    def page(seen):
        if seen.target in firsts:  # Neither is answered until both lanes are at work.
            met.append(together.wait(120))
        return f'<h1>{seen.target}</h1><script src="/app.js"></script>'

    script = Reply('fetch("/data" + location.pathname.replace("/", "-"))', "text/javascript")
    site = serve({"*": page, "/app.js": script, "/robots.txt": None, "/favicon.ico": None})
    lanes = {lane_of_page(site.url(f"/p{n}"), 2): f"/p{n}" for n in range(20)}
    firsts = list(lanes.values())
    for target in firsts:
        site.routes[f"/data-{target[1:]}"] = Reply("{}", "application/json")
    other = serve({"/": links(*(f"q{n}" for n in range(20))), "*": lambda seen: seen.target})
    site.routes["/"] = links(*firsts)
    Path("job.yaml").write_text("filters: [{kind: budget, params: {by: host, limit: 9}}]")
    for _ in range(2):
        cluster.worker()

    options = "--browser", "--concurrency", 2, "--delay", 0, "--timeout", 200, "-c", "job.yaml", "--json"
    summary = json.loads(cluster.run(site.url(), other.url(), *options).stdout)

    kept = {url for url, *_ in kept_in("archive")}
    assert sorted(met) == [0, 1]
    assert kept >= {site.url(f"/data-{target[1:]}") for target in firsts} | {site.url("/app.js")}
    assert len(other.targets) == 9
    assert summary["failed"] == 0
