"""Workers, the database, the store and the submitting command all fail, and no URL is lost."""

import itertools
import json
import random
import signal
import threading
import time
from collections import defaultdict
from pathlib import Path

import pytest

pytest.importorskip("procrastinate", reason="the cluster's tests need the cluster extra")

from support.cluster import Cluster, kept_in, links, many_hosts
from support.commands import wait_until, warcsieve

IMPATIENT = "--patience", 3, "--batch-time", 0.1
PAGES = ["/", *(f"/p{n}" for n in range(6))]


class HeldSite:
    """Does not answer for one page until it is released."""

    def __init__(self, serve):
        self.release = threading.Event()
        self.origin = serve({"*": self._answer, "/robots.txt": None})
        self.arguments = self.origin.url(), "--concurrency", 1, "--timeout", 300

    def is_held(self, times=1):
        wait_until(lambda: len(self.origin.seen("/p3")) >= times, "the held page")

    def is_kept_once(self):
        assert [url for url, *_ in kept_in("archive", run=1)] == list(map(self.origin.url, PAGES))
        warcsieve("verify")

    def _answer(self, seen):
        if seen.target == "/p3":
            self.release.wait()
        return links(*PAGES) if seen.target == "/" else f"This is {seen.target}"


@pytest.fixture
def site(serve):
    yield (held := HeldSite(serve))
    held.release.set()


def test_three_workers_under_random_kills_keep_what_one_process_keeps(cluster):
    delay, asked = 0.3, defaultdict(list)

    def page(origin, target):
        asked[origin].append(time.monotonic())
        if target == "/robots.txt":
            return "User-agent: *\nDisallow: /private"
        neighbour = origins[origins.index(origin) - 1]
        onward = links("a", "private", f"{neighbour}/from-next-door") if target == "/" else ""
        return f"{origin} {target} {onward}"

    def new_worker():
        return cluster.worker("--patience", 5, "--batches", 24)

    with many_hosts(200, page) as origins:
        Path("seeds.txt").write_text("\n".join(origins))
        options = "--seeds-file", "seeds.txt", "--concurrency", 1
        warcsieve("crawl", *options, "--delay", 0, "-a", "alone")
        asked.clear()
        workers = [new_worker() for _ in range(3)]
        crawl = cluster.submit(*options, "--delay", delay, "-a", "shared")
        for point in sorted(random.sample(range(50, 750), 3)):
            wait_until(lambda at=point: sum(map(len, list(asked.values()))) >= at, "progress", 200)
            workers.pop(random.randrange(3)).kill()
            workers.append(new_worker())
        crawl.ends()

    assert len(kept_in("alone")) == 600
    assert kept_in("shared") == kept_in("alone")
    gaps = [later - earlier for at in asked.values() for earlier, later in itertools.pairwise(at)]
    assert min(gaps) >= delay


def test_a_frozen_worker_loses_its_turn_and_harms_nothing_when_it_wakes(cluster, site):
    frozen = cluster.worker("--batch-time", 0.1)
    crawl = cluster.submit(*site.arguments)
    site.is_held()

    frozen.send(signal.SIGSTOP)
    other = cluster.worker(*IMPATIENT)
    site.is_held(times=2)
    site.release.set()
    frozen.send(signal.SIGCONT)

    crawl.ends()
    site.is_kept_once()
    assert len(site.origin.seen("/p5")) == 1
    listed = "SELECT 1 FROM workers WHERE name LIKE %s", f"%:{frozen.process.pid}"
    wait_until(lambda: cluster.rows(*listed), "the woken worker to join again")
    other.stop()
    cluster.run(site.origin.url("/p1"), "-a", "second")


def test_the_database_may_crash_and_come_back(cluster, postgres, site):
    worker = cluster.worker("--batch-time", 0.1)
    crawl = cluster.submit(*site.arguments)
    site.is_held()

    postgres.stop()
    try:
        site.release.set()
        worker.says("trying again")
        crawl.says("trying again")
    finally:
        postgres.start()

    assert "hunter2" not in crawl.ends() + worker.stop()
    site.is_kept_once()


def test_the_s3_store_may_go_away_and_come_back(postgres, s3, site, tmp_path):
    store = f"s3://{s3.new_bucket()}/crawl"
    with Cluster(postgres.new_database(), store, tmp_path, s3.environment) as cluster:
        cluster.worker("--batch-time", 0.1)
        crawl = cluster.submit(*site.arguments)
        site.is_held()

        s3.stop()
        try:
            site.release.set()
            crawl.says("cannot use the store")
            done = cluster.rows("SELECT entry FROM urls WHERE state = 'done'")
            assert "/p3" not in str(done)
        finally:
            s3.start()

        assert "hunter2" not in crawl.ends()
        site.is_kept_once()
        assert json.loads(cluster.run(*site.arguments, "--json").stdout)["kept"] == len(PAGES)


def test_workers_go_on_without_the_command_and_it_attaches_again(cluster, site):
    crawl = cluster.submit(*site.arguments)
    assert "warcsieve worker --cluster postgresql://" in crawl.says("Waiting for a worker").output
    worker = cluster.worker("--batch-time", 0.1)
    site.is_held()

    crawl.kill()
    site.release.set()
    wait_until(lambda: cluster.rows("SELECT state FROM jobs") == [("finished",)], "the end")
    worker.stop()
    # As a command leaves them that dies between keeping a batch and saying so.
    cluster.rows("INSERT INTO reports (job, report) SELECT job, report FROM reports ORDER BY id")

    assert "Attached to job 1" in cluster.run(*site.arguments).stderr
    site.is_kept_once()
    assert site.origin.targets == PAGES


def test_ctrl_c_pauses_the_job_and_a_leaving_worker_hands_its_share_back(cluster, site):
    worker = cluster.worker()
    crawl = cluster.submit(*site.arguments)
    site.is_held()

    crawl.send(signal.SIGINT)

    assert "Interrupted, with 3 URLs left" in crawl.ends(130)
    assert len(kept_in("archive")) == 4
    assert cluster.rows("SELECT state FROM jobs") == [("stopped",)]
    assert cluster.rows("SELECT status FROM procrastinate_jobs") == [("todo",)]
    crawl = cluster.submit(*site.arguments)
    site.is_held(times=2)
    worker.stop()
    cluster.worker("--patience", 3600)
    site.is_held(times=3)
    site.release.set()
    crawl.ends()
    site.is_kept_once()
    assert [target for target in site.origin.targets if target != "/p3"] == PAGES[:4] + PAGES[5:]


def test_a_batch_that_keeps_failing_pauses_its_job_and_names_the_cause(cluster, site):
    site.release.set()
    crawl = cluster.submit(*site.arguments).says("Waiting for a worker")
    cluster.rows("INSERT INTO scope_moves (job, move) VALUES (1, 'damaged')")
    cluster.rows("UPDATE turns SET errors = 4")

    worker = cluster.worker()

    assert f"keep failing at {site.origin.authority}, on " in crawl.ends(1)
    assert "JSONDecodeError" in crawl.output
    cluster.rows("DELETE FROM scope_moves")
    cluster.run(*site.arguments)
    site.is_kept_once()
    worker.stop()
