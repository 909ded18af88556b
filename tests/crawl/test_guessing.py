import gzip
import json

import cbor2

from support.crawling import PNG, crawl, held, links
from support.origin import Reply, redirect


def script(code):
    return Reply(code, "text/javascript")


def data(value):
    return Reply(json.dumps(value), "application/json")


def test_right_guesses_are_kept_and_wrong_ones_leave_no_trace(serve):
    other = serve({"*": PNG})
    names = ["a.json", "/gone.png", "/broken.png", "/moved.png", "/lost.png", "/no/b.png"]
    names += ["/private/c.png", "/posts/5/delete.xml", "/logout.html", other.url("/d.png")]
    origin = serve(
        {
            "/robots.txt": Reply("User-agent: *\nDisallow: /private/", "text/plain"),
            "/site/": "<script src=js/app.js></script><p data-more=/outside.html>",
            "/site/js/app.js": script(json.dumps(names)),
            "/site/a.json": data({"picture": "e.png"}),
            "/site/e.png": PNG,
            "/broken.png": Reply("", status=500),
            "/moved.png": redirect("/store/moved.png"),
            "/store/moved.png": PNG,
            "/lost.png": redirect("/store/lost.png"),
        }
    )
    summary = crawl(origin.url("/site/"), rules=["-*/no/*"])
    kept = {"/site/", "/site/js/app.js", "/site/a.json", "/site/e.png", "/store/moved.png"}
    assert held(origin).items() - {("/robots.txt", 200)} == {
        *((target, 200) for target in kept),
        ("/moved.png", 302),
    }
    assert (summary.tally.failed, summary.tally.refused) == (0, 0)
    assert len(origin.seen("/broken.png")) == 1
    refused = {"/no/b.png", "/private/c.png", "/posts/5/delete.xml", "/logout.html"}
    assert not {*refused, "/outside.html"} & set(origin.targets)
    assert not other.requests


def test_a_site_that_answers_everything_adds_no_junk(serve):
    origin = serve(
        {
            "/": "<script>f('a.json', 'b.pdf', 'junk.html', 'real.html')</script>",
            "/real.html": "<h1>Tides</h1><p>The moon pulls the water.",
            "*": lambda seen: f"<h1>Sorry</h1><p>We know nothing of {seen.target} here.",
        }
    )
    crawl(origin.url())
    assert held(origin).keys() - {"/robots.txt"} == {"/", "/real.html"}


def test_wrong_guesses_are_bounded(serve, monkeypatch):
    monkeypatch.setattr("warcsieve.crawl.guessing._WRONG_AT_FIRST", 10)
    origin = serve({"/": f"<script>{[f'/{n}/a.png' for n in range(50)]}</script>"})
    crawl(origin.url())
    assert len(origin.targets) == 1 + 10


def split_index(parts):
    """As static search tools write it: a list of languages, each with a packed list of parts."""
    packed = gzip.compress(b"index_v1" + cbor2.dumps(["1.0", [[part, 7] for part in parts]]))
    return {
        "/": "<script src=/find/ui.js></script>",
        "/find/ui.js": script(
            "get(`${base}entry.json`); get(`${base}list.${hash}.meta`); get(`${base}p/${id}.part`)"
        ),
        "/find/entry.json": data({"languages": {"en": {"hash": "en_1f"}}}),
        "/find/list.en_1f.meta": Reply(packed, "application/octet-stream"),
        **{f"/find/p/{part}.part": Reply(b"\0\1", "application/octet-stream") for part in parts},
    }


def test_every_part_of_a_split_index_is_fetched_also_across_restarts(serve):
    routes = split_index([f"en_{n:03x}" for n in range(40)])
    origin = serve(routes)
    stops = 0
    while crawl(origin.url(), max_urls=5 + 4 * stops).stopped_by:
        stops += 1
    assert stops >= 3
    assert held(origin).keys() >= routes.keys()
    assert len(origin.targets) < len(routes) + 20


def test_a_seed_that_is_only_a_refresh_has_moved(serve):
    origin = serve(
        {
            "/old/": "<meta http-equiv=refresh content='0; url=/new/'>" + links("/elsewhere"),
            "/new/": links("more"),
            "/new/more": "<p>",
        }
    )
    crawl(origin.url("/old/"))
    assert origin.targets == ["/old/", "/new/", "/new/more"]
