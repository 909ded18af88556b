import gzip

import pytest

from support.archives import store
from support.commands import warcsieve
from support.origin import Raw
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.queries.changes import compare, pick_runs

URL = "http://site.test/"
# The home page links to a and b, a links to a1, and a1 to a2.
LINKED_FROM = {"home": None, "a": "home", "b": "home", "a1": "a", "a2": "a1", "c": "home"}
SITE = {name: name for name in ("home", "a", "b", "a1", "a2")}


def run(answers, state="finished", kind="crawl", seed="home"):
    """An answer is a body, a status, the verdict "fail" or "refuse", or details for `store`."""
    with ArchiveWriter.open("archive", kind, [URL + seed]) as writer:
        for name, answer in answers.items():
            verdict = answer if answer in ("fail", "refuse") else "accept"
            via = LINKED_FROM[name] and URL + LINKED_FROM[name]
            writer.record_verdict(URL + name, verdict, via=via)
            if verdict == "accept":
                key = {int: "status", str: "body"}.get(type(answer))
                store(writer, URL + name, **({key: answer} if key else answer))
        writer.finish(state)


def changes(old=None, new=None):
    with Archive.open("archive") as archive:
        found = compare(archive, *pick_runs(archive, old, new))
        return " ".join(f"{change.kind}:{change.url.removeprefix(URL)}" for change in found)


@pytest.mark.parametrize(
    ("update", "expected"),
    [
        (dict.fromkeys(SITE, 304), ""),
        ({**SITE, "b": "edited", "c": "c"}, "changed:b new:c"),
        ({**SITE, "b": {"status": 301, "headers": {"Location": "/a"}}}, "changed:b"),
        ({**SITE, "b": 410, "c": 404}, "gone:b"),
        ({"home": 304, "b": 304, "a": 404}, "gone:a gone:a1 gone:a2"),
        ({"home": "edited", "b": 304}, "gone:a gone:a1 gone:a2 changed:home"),
        ({"home": 304, "b": 304, "a": "fail"}, ""),
        ({"home": 304, "b": 304, "a": 503}, ""),
        ({"home": 304, "b": 304, "a": 403}, ""),
        ({"home": 304, "b": 304, "a": 304, "a1": "refuse"}, ""),
        ({"home": "edited", "a": "fail"}, "gone:b changed:home"),
        ({"home": "fail"}, ""),
    ],
)
def test_an_update(update, expected):
    run(SITE)
    run(update)
    assert changes() == expected


def test_an_unfinished_update_reports_nothing_as_gone_and_hides_nothing_later():
    run(SITE)
    run({"home": "edited", "b": 404}, "interrupted")
    assert changes() == "changed:home"
    run({**SITE, "home": "edited", "b": 404, "a2": "edited"})
    assert changes() == "changed:a2"
    assert changes(1, 3) == "changed:a2 gone:b changed:home"


def test_a_page_is_gone_once_and_new_when_it_returns():
    without_b = {name: body for name, body in SITE.items() if name != "b"}
    for site in (SITE, without_b, without_b, SITE):
        run(site)
    assert [changes(number, number + 1) for number in (1, 2, 3)] == ["gone:b", "", "new:b"]


def test_browsing_and_other_seeds_lose_nothing():
    run(SITE)
    run({"home": 304}, kind="proxy")
    run({"b": 304}, seed="b")
    assert changes(1, 2) == changes(1, 3) == ""
    run({**SITE, "a": "edited"})
    with Archive.open("archive") as archive:
        assert pick_runs(archive)[0].id == 1


def test_with_a_real_crawl_only_what_the_site_dropped_is_gone(serve):
    def links(*names):
        return "".join(f'<a href="/{name}">link</a>' for name in names)

    pages = {"/": links("a", "b", "c"), "/a": links("a1"), "/c": links("c1") + '<img src="/i">'}
    origin = serve({**pages, "*": "a leaf"})

    def update(*options):
        warcsieve("crawl", origin.url(), "--delay", 0, "--retries", 0, *options)
        return changes(1).replace(origin.url(), "/")

    warcsieve("crawl", origin.url(), "--delay", 0)
    assert update("--depth", 1, "--no-requisites") == ""
    origin.routes |= {"/": links("a", "c", "d"), "/a": Raw(b"")}
    assert update() == "changed:/ gone:/b new:/d"


def test_content_is_compared_decoded():
    for time in (1, 2):
        body = gzip.compress(b"same", mtime=time)
        run({"home": {"body": body, "headers": {"Content-Encoding": "gzip"}}})
    assert changes() == ""
