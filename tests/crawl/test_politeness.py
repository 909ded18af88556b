"""Pace, order and limits. Times are only ever checked from below, which no load can break."""

import threading
import time
from email.utils import formatdate

import pytest

from support.crawling import crawl, filters, held, in_turn, links, verdict_on
from support.origin import Reply
from warcsieve.crawl.fetching.politeness import busy_wait
from warcsieve.http.messages import Headers, Response


def test_a_host_gets_as_many_requests_at_once_as_allowed_and_no_more(serve):
    together, under_way, peaks = threading.Barrier(3), [], []

    def page(seen):
        under_way.append(seen.target)
        peaks.append(len(under_way))
        together.wait(120)
        under_way.remove(seen.target)
        return "page"

    site = serve({"/": links(*(f"/p?{n}" for n in range(9))), "/p": page})
    crawl(site.url(), concurrency=3, timeout=200, exhaustive=True)
    assert max(peaks) == 3
    assert site.connections == 3


def test_a_slow_host_does_not_hold_up_another(serve):
    done = threading.Event()
    slow = serve({"/": links(*(f"/p?{n}" for n in range(8))), "/p": lambda _: str(done.wait(120))})
    chain = {f"/{n}": links(f"/{n + 1}") for n in range(20)}
    quick = serve({"/": links("/0"), **chain, "/20": lambda _: str(done.set())})
    crawl(slow.url(), quick.url(), concurrency=4, connections=4, timeout=200)
    assert all(status == 200 for status in held(slow).values())
    assert done.is_set()


@pytest.mark.parametrize(
    ("robots", "settings"), [("", {"delay": 0.15}), ("User-agent: *\nCrawl-delay: 0.15", {})]
)
def test_requests_to_a_host_keep_their_distance(serve, robots, settings):
    site = serve({"/": links("/a", "/b", "/c"), "/robots.txt": robots, "*": "page"})
    assert crawl(site.url(), **settings).seconds >= 4 * 0.15


def test_bandwidth_is_shared_by_all_transfers(serve):
    site = serve({"/": links("/a", "/b", "/c"), "*": Reply(bytes(200_000), "application/pdf")})
    assert crawl(site.url(), bandwidth=1_000_000, robots=False).seconds >= 0.5


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_host_is_left_alone_for_as_long_as_it_asks(serve, status):
    times, busy = [], Reply(status=status, headers={"Retry-After": "0.4"})
    replies = in_turn(busy, "page")

    def page(seen):
        times.append(time.monotonic())
        return replies(seen)

    site = serve({"/": links("/p?a", "/p?b"), "/p": page})
    crawl(site.url(), concurrency=1, exhaustive=True)
    assert site.targets == ["/", "/p?a", "/p?a", "/p?b"]
    assert times[1] - times[0] >= 0.4
    assert set(held(site).values()) == {200}


def test_a_host_that_asks_for_a_day_is_given_up_and_not_waited_for(serve):
    busy = Reply(status=429, headers={"Retry-After": "86400"})
    site = serve({"/": links(*(f"/p?{n}" for n in range(8))), "/p": busy})
    summary = crawl(site.url(), concurrency=1)
    assert site.targets == ["/", "/p?0", "/p?1", "/p?2"]
    assert summary.tally.failed == 8
    assert "long break" in verdict_on(site.url("/p?7")).reason


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"Retry-After": " 7 "}, 7),
        ({"Retry-After": formatdate(1e9 + 30, usegmt=True), "Date": formatdate(1e9)}, 30),
        ({"Retry-After": "Sunday, 06-Nov-94 08:49:37 GMT"}, 0),
        ({"Retry-After": "-5"}, 1),
        ({"Retry-After": "soon"}, 1),
        ({}, 1),
    ],
)
def test_retry_after(headers, wait):
    assert busy_wait(Response(429, headers=Headers.of(headers.items())), 1) == wait


@pytest.mark.parametrize(
    ("interleave", "order"), [(None, "aaaabbbb"), ({}, "abababab"), ({"shuffle": True}, None)]
)
def test_hosts_are_drained_or_taken_in_turn(serve, interleave, order):
    seen = []
    sites = [serve({"*": lambda _, name=name: seen.append(name) or "page"}) for name in "ab"]
    seeds = [site.url(f"/{n}") for site in sites for n in range(4)]
    chain = [] if interleave is None else filters(interleave=interleave)
    crawl(*seeds, connections=1, robots=False, filters=chain)
    if order:
        assert "".join(seen) == order
    else:
        assert all(set(seen[n : n + 2]) == {"a", "b"} for n in range(0, 8, 2))


def test_the_url_limit_is_exact_and_the_next_sitting_goes_on(serve):
    site = serve({"*": links(*range(9))})
    first = crawl(site.url(), max_urls=5, concurrency=8)
    assert (first.state, first.stopped_by, first.left) == ("interrupted", "max_urls", 5)
    assert len(site.targets) == 5
    second = crawl(site.url(), max_urls=5, concurrency=8)
    assert (second.state, second.run) == ("finished", first.run)
    assert len(site.targets) == len(set(site.targets)) == 10


def test_the_byte_limit_starts_nothing_more(serve):
    site = serve({"/": links(*range(9)), "*": Reply(bytes(1000), "application/pdf")})
    summary = crawl(site.url(), max_bytes=2500, concurrency=1, robots=False)
    assert (summary.stopped_by, len(site.targets)) == ("max_bytes", 4)


def test_the_byte_limit_ends_an_endless_body(serve):
    site = serve({"/": links("/big"), "/big": Reply(iter(lambda: bytes(65536), b""), "video/mp4")})
    assert crawl(site.url(), max_bytes="1M").stopped_by == "max_bytes"
    assert held(site) == {"/": 200}


def test_the_time_limit_gives_up_a_transfer(serve):
    over = threading.Event()
    site = serve({"/": lambda _: str(over.wait(120))})
    summary = crawl(site.url(), max_time=0.2, timeout=200)
    over.set()
    assert (summary.stopped_by, summary.state, summary.left) == ("max_time", "interrupted", 1)
    assert "no seed was captured" in summary.problem
