"""A repair fetches what a check has missed."""

from support.crawling import PNG, crawl, links, verdict_on
from support.origin import Raw
from warcsieve.crawl.crawler import Repair
from warcsieve.crawl.repairing import WantedUrl
from warcsieve.jobs import loop
from warcsieve.jobs.crawling import run_repair
from warcsieve.settings import JobSource


def test_misses_join_the_last_run_under_its_rules_and_are_kept_up_to_date(serve):
    routes = {"/": links("/old", "/down"), "/down": Raw(b""), "/new": links("/old", "/deep")}
    robots = "User-agent: *\nDisallow: /private"
    site = serve({**routes, "/robots.txt": robots, "/a.png": PNG, "*": "page"})
    settings = {"rules": ["-*.zip"], "retries": 0}
    first, asked = crawl(site.url(), **settings), len(site.targets)

    misses = [WantedUrl(site.url("/a.png"), site.url(), embedded=True, document=False)] + [
        WantedUrl(site.url(path), site.url(), embedded=False, document=True)
        for path in ("/new", "/old", "/a.zip", "/private", "/logout")
    ]
    source = JobSource({"seeds": [site.url()], "delay": 0, **settings})
    repaired = loop.run(run_repair(source, Repair(misses, first.spent)))
    assert (repaired.run, repaired.state, repaired.spent.downloads) == (first.run, "finished", 6)
    assert sorted(site.targets[asked:]) == ["/a.png", "/deep", "/new"]
    assert verdict_on(site.url("/a.zip")).rule == "-*.zip"

    for run in (2, 3):
        assert crawl(site.url(), **settings).run == run
        assert len(site.seen("/a.png")) == len(site.seen("/deep")) == run
