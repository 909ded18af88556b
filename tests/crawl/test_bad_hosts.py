"""Downloads that are cut, hosts that drip, and hosts that fall silent."""

import gzip
import os
import random
import subprocess
import threading
from pathlib import Path

import pytest

from support.commands import WARCSIEVE, wait_until
from support.crawling import body_of, crawl, crawl_through_proxy, held, in_turn, links, verdict_on
from support.origin import Raw, Reply
from warcsieve.archive import Archive
from warcsieve.crawl import scheduler

OLD, NEW = (random.Random(seed).randbytes(200_000) for seed in (1, 2))
PACKED = gzip.compress(OLD)
TAG, DATE = 'ETag: "1"', "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT"
PARTS = Path("archive/partial")


def sent(body, *fields, until=None, start=None):
    """A whole reply, or with `start` a range, of which the bytes from `until` on never come."""
    status = "200 OK" if start is None else "206 Part"
    if start is None:
        fields += ("Content-Type: application/x-iso",)
    else:
        fields += (f"Content-Range: bytes {start}-{len(body) - 1}/{len(body)}",)
    fields += (f"Content-Length: {len(body[start:])}", "Connection: close")
    return Raw("\r\n".join([f"HTTP/1.1 {status}", *fields, "", ""]).encode() + body[start:until])


CUT = sent(OLD, TAG, until=1000)
CHANGED = sent(NEW, 'ETag: "2"')
ZIPPED = (TAG, "Content-Encoding: gzip")
# By name: the replies in turn, the byte from which each request asks, and what is stored.
DOWNLOADS = {
    "cut-often": (
        [
            CUT,
            *(
                sent(OLD, TAG, start=n, until=n + 1000 if n < 3000 else None)
                for n in (1000, 2000, 3000)
            ),
        ],
        [0, 1000, 2000, 3000],
        OLD,
    ),
    "by-date": ([sent(OLD, DATE, until=90_000), sent(OLD, start=90_000)], [0, 90_000], OLD),
    "zipped": ([sent(PACKED, *ZIPPED, until=9), sent(PACKED, *ZIPPED, start=9)], [0, 9], OLD),
    "overlapping": ([CUT, sent(OLD, TAG, start=500)], [0, 1000], OLD),
    "changed": ([CUT, CHANGED], [0, 1000], NEW),
    "ignores-if-range": ([CUT, sent(NEW, 'ETag: "2"', start=1000), CHANGED], [0, 1000, 0], NEW),
    "other-size": ([CUT, sent(NEW + b"x", TAG, start=1000), CHANGED], [0, 1000, 0], NEW),
    "gap": ([CUT, sent(OLD, TAG, start=1001), CHANGED], [0, 1000, 0], NEW),
    "no-such-range": ([CUT, Reply(status=416), CHANGED], [0, 1000, 0], NEW),
    "weak-tag": ([sent(OLD, 'ETag: W/"1"', until=1000), CHANGED], [0, 0], NEW),
    "no-validator": ([sent(OLD, until=1000), CHANGED], [0, 0], NEW),
    "zipped-by-date": ([sent(PACKED, DATE, ZIPPED[1], until=9), CHANGED], [0, 0], NEW),
}


def starts_asked(site, target):
    return [int(seen.headers.get("Range", "bytes=0-")[6:-1]) for seen in site.seen(target)]


@pytest.mark.parametrize("proxied", [False, True])
def test_a_cut_download_goes_on_only_if_it_is_still_the_same_file(serve, proxied):
    routes = {f"/{name}": in_turn(*replies) for name, (replies, _, _) in DOWNLOADS.items()}
    site = serve({"/": links(*routes), **routes})
    if proxied:
        crawl_through_proxy(site.url(), retries=1)
    else:
        crawl(site.url(), retries=1)
    for name, (_, starts, body) in DOWNLOADS.items():
        assert starts_asked(site, f"/{name}") == starts, name
        assert body_of(site.url(f"/{name}")) == body, name
    assert site.seen("/cut-often")[1].headers["If-Range"] == '"1"'
    with Archive.open("archive") as archive:
        (joined,) = (c for c in archive.captures() if c.url.endswith("cut-often"))
    assert (joined.status, joined.mime, joined.content_range) == (200, "application/x-iso", None)
    assert not PARTS.exists()


def test_a_download_goes_on_after_a_kill_and_stale_parts_go(serve):
    over = threading.Event()

    def stall(connection):
        connection.sendall(sent(OLD, TAG, until=150_000).data)
        over.wait(120)

    site = serve({"/big": in_turn(Raw(stall), sent(OLD, TAG, start=150_000))})
    with subprocess.Popen([WARCSIEVE, "crawl", site.url("/big"), "-q"]) as process:
        try:
            wait_until(lambda: any(p.stat().st_size > 150_000 for p in PARTS.glob("*")))
            wait_until(lambda: next(PARTS.glob("*")).read_bytes().endswith(OLD[:150_000]))
        finally:
            process.kill()
    over.set()
    (PARTS / "stale").touch()
    os.utime(PARTS / "stale", (0, 0))
    crawl(site.url("/big"))
    assert starts_asked(site, "/big") == [0, 150_000]
    assert body_of(site.url("/big")) == OLD
    assert not PARTS.exists()


def test_size_rules_judge_the_whole_file_and_not_its_rest(serve):
    site = serve({"/": links("/big"), "/big": in_turn(CUT, sent(OLD, TAG, start=1000))})
    crawl(site.url(), retries=0)
    crawl(site.url(), max_file_size=199_500)
    assert starts_asked(site, "/big") == [0, 1000]
    assert verdict_on(site.url("/big")).rule == "max_file_size"
    assert not PARTS.exists()


@pytest.mark.parametrize(("hosts", "files"), [(2, 4), (4, 1)])
def test_slow_hosts_never_hold_every_connection(serve, monkeypatch, hosts, files):
    monkeypatch.setattr(scheduler, "SLOW_SECONDS", 0.5)
    served = threading.Event()
    slow = [serve({"*": lambda _: str(served.wait(60))}) for _ in range(hosts)]
    quick = serve({"/": links("/last"), "/last": lambda _: str(served.set())})
    seeds = [site.url(f"/{n}") for site in slow for n in range(files)]
    # Hosts go in the order in which they were met, so the quick one is last.
    crawl(*seeds, quick.url(), connections=4, robots=False, timeout=200)
    assert {body_of(seed) for seed in seeds} == {b"True"}


def test_a_silent_host_is_rested_and_given_up_and_the_next_run_tries_again(serve):
    pages = [f"/p{n}" for n in range(60)]
    site = serve({"/": links(*pages), "*": Raw(b""), "/robots.txt": ""})
    summary = crawl(site.url(), timeout=1)
    assert (summary.state, summary.tally.failed) == ("finished", 60)
    assert len(site.targets) < 30
    assert "stopped answering" in verdict_on(site.url("/p59")).reason
    site.routes["*"] = "page"
    assert crawl(site.url()).tally.kept == 61


@pytest.mark.parametrize("rest", ["/other/", "/pages/1"])
def test_a_stretch_of_pages_that_hang_does_not_cost_a_site_the_rest(serve, rest):
    dead, alive = [f"/pages/0{n}" for n in range(14)], [f"{rest}{n}" for n in range(20)]
    site = serve({"/": links(*dead, *alive), **dict.fromkeys(dead, Raw(b"")), "*": "page"})
    summary = crawl(site.url(), timeout=1, retries=0)
    assert held(site).keys() == {"/", *alive}
    assert summary.tally.failed == len(dead)
