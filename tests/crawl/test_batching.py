"""What a crawl does for many URLs at once gives what it would give for each alone."""

from contextlib import asynccontextmanager

import pytest

from support.crawling import body_of, crawl, held, links, verdict_on
from support.origin import Reply
from warcsieve.archive import ArchiveWriter
from warcsieve.archive.frontier import FrontierEntry
from warcsieve.crawl import claims
from warcsieve.crawl.backlog import BATCH, Backlog
from warcsieve.crawl.claims import KnownClaims, Referral
from warcsieve.errors import ArchiveError

COUNT = BATCH + 30
BUSY = {"concurrency": 8, "robots": False, "exhaustive": True}


@pytest.fixture
def pages():
    """Enough for the first of them to be stored in a batch. Only those lead further."""
    listed = {f"/{n}": f"Page {n} {links(f'below-{n % 20}') * (n < 20)}" for n in range(COUNT)}
    below = {f"/below-{n}": f"Below {n}" for n in range(20)}
    return {"/": links(*range(COUNT)), **listed, **below}


def test_pages_of_a_batch_lose_no_link_to_a_limit_or_in_an_update(serve, pages):
    origin = serve(pages)
    assert crawl(origin.url("/"), max_urls=10, **BUSY).stopped_by == "max_urls"
    assert len(held(origin)) == 10
    crawl(origin.url("/"), **BUSY)
    assert sorted(origin.targets) == sorted(held(origin)) == sorted(pages)
    assert {path: body_of(origin.url(path)).decode() for path in pages} == pages
    crawl(origin.url("/"), **BUSY)
    assert sorted(origin.targets) == sorted([*pages, *pages])


def test_a_stop_stores_the_replies_that_were_waiting(serve, pages, monkeypatch):
    origin, waiting, add = serve(pages), [], Backlog.add

    @asynccontextmanager
    async def stop_at_the_fifth(session):
        def add_and_count(backlog, recording):
            waiting.append(recording.request.url.removeprefix(origin.url("")))
            if len(waiting) == 5:
                session.stop.set()
            return add(backlog, recording)

        with monkeypatch.context() as patch:
            patch.setattr(Backlog, "add", add_and_count)
            yield

    assert crawl(origin.url("/"), watcher=stop_at_the_fifth, **BUSY).stopped_by == "signal"
    assert set(held(origin)) >= set(waiting)
    crawl(origin.url("/"), **BUSY)
    assert sorted(held(origin)) == sorted(pages)
    assert [len(origin.seen(target)) for target in waiting] == [1] * len(waiting)


def test_a_reply_of_a_batch_may_still_be_refused_on_its_final_size(serve, pages):
    origin = serve({**pages, "/3": Reply([b"short"])})
    crawl(origin.url("/"), rules=["-*/3*[<1]"], **BUSY)
    assert "/3" not in held(origin)
    verdict = verdict_on(origin.url("/3"))
    assert (verdict.stage, verdict.size) == ("size", 5)


def test_a_full_disk_under_a_batch_ends_the_crawl(serve, pages, monkeypatch):
    origin, store = serve(pages), ArchiveWriter.store

    async def store_until_full(writer, exchange, *rest):
        if exchange.request.url == origin.url("/5"):
            raise writer.fail(OSError(28, "No space left on device"))
        return await store(writer, exchange, *rest)

    with monkeypatch.context() as patch, pytest.raises(ArchiveError, match=r"space|full"):
        patch.setattr(ArchiveWriter, "store", store_until_full)
        crawl(origin.url("/"), **BUSY)
    crawl(origin.url("/"), **BUSY)
    assert sorted(held(origin)) == sorted(pages)


def test_known_claims_let_only_news_through_and_forget_when_full(monkeypatch):
    monkeypatch.setattr(claims, "_URLS_REMEMBERED", 2)
    known, (a, b, c) = KnownClaims(), (f"http://h.test/{name}" for name in "abc")
    for url in (a, b):
        known.remember(FrontierEntry(url, "h.test", depth=2))
    assert known.bettered([a, b, c], Referral(depth=2)) == [c]
    assert known.bettered([a], Referral(depth=1)) == [a]
    assert known.bettered([a], Referral(depth=3, embedded=True)) == [a]
    known.remember(FrontierEntry(c, "h.test", depth=2))
    assert known.bettered([a, b, c], Referral(depth=2)) == [a, b]
