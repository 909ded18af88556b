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
    script = "fetch(new URL('/data' + location.pathname, document.currentScript.src))"
    cdn = serve({"/app.js": Reply(script, "text/javascript"), "*": Reply("{}", "text/plain")})

    def with_script(seen):
        met.append(together.wait(200))  # Neither is answered until both lanes are at work.
        onward = links(*(f"q{n}" for n in range(20)))
        return f'<h1>{seen.target}</h1>{onward}<script src="{cdn.url("/app.js")}"></script>'

    site = serve({"*": lambda seen: seen.target})
    by_lane = {lane_of_page(site.url(f"/p{n}"), 3): f"/p{n}" for n in range(90)}
    del by_lane[lane_of_page(site.url(), 3)]  # The seed's batch has to end first.
    firsts = list(by_lane.values())
    site.routes |= dict.fromkeys(firsts, with_script)
    site.routes["/"] = links(*firsts)
    Path("job.yaml").write_text("filters: [{kind: budget, params: {by: host, limit: 9}}]")
    for _ in range(2):
        cluster.worker()

    options = "--browser", "--concurrency", 3, "--timeout", 200, "-c", "job.yaml"
    summary = json.loads(cluster.run(site.url(), *options, "--json").stdout)

    assert sorted(met) == [0, 1]
    assert {url for url, *_ in kept_in("archive")} >= {cdn.url(f"/data{page}") for page in firsts}
    assert (len(site.targets), summary["failed"]) == (9, 0)
