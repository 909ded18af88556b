"""What a crawl learns about traps, as its user meets it."""

import re
from itertools import count
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.crawling import crawl, links
from support.origin import Reply
from support.policies import job_of
from warcsieve.analysis import what_if, why
from warcsieve.archive import Archive
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.http.messages import Request
from warcsieve.policy import Candidate, Policy, warnings
from warcsieve.policy.resting import lifts_rest
from warcsieve.replay.choosing import Chooser
from warcsieve.settings import load_job


def endless_list(news):
    def answer(seen):
        page = int(seen.target.rpartition("=")[2])
        return Reply(news.get(page, "No results") + links(f"/list?page={page + 1}"))

    return {"/": links("/list?page=1"), "/robots.txt": "", "*": answer}


def test_a_rest_survives_a_stop_is_explained_and_can_be_lifted(serve):
    news = {}
    site = serve(endless_list(news))
    crawl(site.url(), max_urls=30)
    summary = crawl(site.url())
    (shape,) = summary.rested
    last = max(int(target.rpartition("=")[2]) for target in site.targets if "=" in target)
    assert summary.resumed and summary.state == "finished" and last < 50
    rested = site.url(f"/list?page={last + 1}")
    lifting = job_of(shape.rule, seeds=[site.url()])
    with Archive.open("archive") as archive:
        assert shape.rule in why(summary.job, rested, archive).verdict.describe()
        assert why(lifting, rested, archive).verdict.accepted
        assert what_if(archive, summary.job).gained.urls == 0
        assert what_if(archive, lifting).gained.urls == 1

    news[last] = "At last, some news"
    crawl(site.url())
    assert site.seen(f"/list?page={last + 1}")
    assert crawl(site.url(), rules=[shape.rule], max_urls=110).stopped_by == "max_urls"


def test_every_spelling_leads_to_the_one_page(serve):
    sessions = count(10**20)

    def answer(seen):
        name = re.split("[?;]", seen.target)[0]
        spelt = (f"/{each}.html?sid={next(sessions):x}" for each in "abcdefgh")
        return Reply(f"<p>This is {name[1:2] * 5}</p>{links(*spelt)}")

    site = serve({"/robots.txt": Reply(status=404), "*": answer})
    mirror = ("mirror", site.url(), "-o", "site", "--delay", "0", "--no-check")
    warcsieve(*mirror)
    for page in Path("site").glob("127*/*.html"):
        targets = re.findall(r'<a href="([^"]*)"', page.read_text())
        assert targets == [f"{each}.html" for each in "abcdefgh"]
    assert page

    reindex(Path("site/_archive"))
    with Archive.open("site/_archive") as archive:
        request = Request("GET", site.url(f"/h.html?sid={next(sessions):x}"))
        assert next(Chooser(archive, None).candidates(request)).url == site.url("/h.html")
    site.requests.clear()
    crawl(site.url(), archive=Path("site/_archive"))
    assert sorted(t for t in site.targets if "html" in t) == [f"/{n}.html" for n in "abcdefgh"]


@pytest.mark.parametrize(
    ("rule", "lifts"),
    [
        ("+h.test/*", False),
        ("+h.test", False),
        ("+*h.test*", False),
        ("+h.test/site/*", False),
        ("+*.php", False),
        ("+h.test/site/cal/*", True),
        ("+*month=*", True),
        ("+h.test/site/cal/view.php?*", True),
    ],
)
def test_only_a_rule_that_names_a_shape_lifts_its_rest(rule, lifts):
    policy = Policy(job_of(rule, seeds=["http://h.test/site/"]), crawling=True)
    candidate = Candidate("http://h.test/site/cal/view.php?month=3")
    assert lifts_rest(policy, candidate, "h.test/site/cal/view.php?month=*") == lifts


@pytest.mark.parametrize(("rule", "cancels"), [("+h.test/*", True), ("+h.test/*diff=*", False)])
def test_a_rule_that_cancels_a_preset_is_warned_of(rule, cancels):
    job = load_job({"preset": ["no-traps"], "rules": [rule], "seeds": ["http://h.test/"]}, None)
    assert any("cancels preset no-traps" in line for line in warnings(job)) == cancels
