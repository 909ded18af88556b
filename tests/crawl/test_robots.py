import gzip

import pytest

from support.crawling import crawl, filters, held, images, in_turn, links, verdict_on
from support.origin import Raw, Reply, redirect
from warcsieve import limits
from warcsieve.archive import Archive

RULES = "User-agent: *\nDisallow: /private\n"
PAGES = {"/": links("/private", "/public"), "*": "page"}


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        (RULES, ["/", "/public"]),
        ("User-agent: *\nDisallow: /\nUser-agent: WarcSieve\nDisallow: /pu", ["/", "/private"]),
        (
            Reply(gzip.compress(RULES.encode()), headers={"Content-Encoding": "gzip"}),
            ["/", "/public"],
        ),
        ("#" * 500 * 1024 + "\n" + RULES + "#" * limits.ROBOTS_BYTES, ["/", "/public"]),
        (in_turn(Reply(status=503, headers={"Retry-After": "0"}), RULES), ["/", "/public"]),
        (Reply(RULES, status=403), ["/", "/private", "/public"]),
        (Reply(RULES, status=404), ["/", "/private", "/public"]),
        (Raw(b"HTTP/1.1 404 No\r\nContent-Length: 9\r\n\r\n"), ["/", "/private", "/public"]),
        (redirect("/robots.txt"), ["/", "/private", "/public"]),
        (Reply(status=501), []),
        (Raw(b"not a reply\r\n\r\n"), []),
    ],
    ids=lambda value: "" if isinstance(value, str | list) else None,
)
def test_what_each_answer_allows(serve, robots, expected):
    site = serve({**PAGES, "/robots.txt": robots})
    summary = crawl(site.url())
    assert sorted(site.targets) == sorted(held(site)) == expected
    assert bool(summary.problem) == (not expected)


def test_is_fetched_once_and_saved_for_why(serve):
    site = serve({**PAGES, "/robots.txt": RULES})
    crawl(site.url(), site.url("/a"), site.url("/b"))
    assert len(site.seen("/robots.txt")) == 1
    assert verdict_on(site.url("/private")).stage == "robots_txt"
    with Archive.open("archive") as archive:
        assert archive.robots(site.url("")).body == RULES.encode()


def test_five_redirects_across_hosts_speak_for_the_first(serve):
    other = serve({f"/{n}": redirect(f"/{n + 1}") for n in range(4)} | {"/4": RULES})
    site = serve({**PAGES, "/robots.txt": redirect(other.url("/0"))})
    crawl(site.url())
    assert sorted(site.targets) == ["/", "/public"]


def test_no_robots_never_asks(serve):
    site = serve({**PAGES, "/robots.txt": RULES})
    crawl(site.url(), robots=False)
    assert sorted(seen.target for seen in site.requests) == ["/", "/private", "/public"]


def test_a_forbidden_seed_names_the_filter(serve):
    summary = crawl(serve({**PAGES, "/robots.txt": RULES}).url("/private"))
    assert "the robots_txt filter" in summary.problem


def test_a_host_that_is_down_is_a_failure_and_not_a_refusal(serve):
    down = serve({"*": Raw(b"")})
    summary = crawl(serve({"/": images(down.url("/a"), down.url("/b"))}).url(), retries=0)
    assert (summary.tally.failed, summary.tally.refused) == (2, 0)
    assert [seen.target for seen in down.requests] == ["/robots.txt"]


@pytest.mark.parametrize(("ttl", "fetches"), [(None, 2), ("1h", 1), ("0s", 6)])
def test_cache_ttl(serve, ttl, fetches):
    site = serve({**PAGES, "/robots.txt": RULES})
    chain = filters(robots_txt={"cache_ttl": ttl} if ttl else {})
    for _ in range(2):
        crawl(site.url(), filters=chain, concurrency=1)
    assert len(site.seen("/robots.txt")) == fetches
    assert "/private" not in site.targets


def test_known_rules_outlast_a_passing_fault(serve):
    site = serve({**PAGES, "/robots.txt": in_turn(RULES, Reply(status=500))})
    crawl(site.url(), filters=filters(robots_txt={"cache_ttl": "0s"}), retries=0)
    assert sorted(site.targets) == ["/", "/public"]
