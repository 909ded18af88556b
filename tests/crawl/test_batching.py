"""What a crawl does for many URLs at once gives what it would give for each alone."""

import asyncio

from support.crawling import crawl, held, links
from warcsieve.archive.frontier import FrontierEntry
from warcsieve.crawl import claims
from warcsieve.crawl.claims import KnownClaims, Referral
from warcsieve.crawl.convoy import CONVOY_PAGES, Convoy


def test_a_full_convoy_leaves_at_once_and_a_short_one_in_time():
    async def travel():
        convoy = Convoy()
        places = [convoy.join() for _ in range(CONVOY_PAGES - 1)]
        places.pop().cancel()
        assert not any(place.done() for place in places)
        assert all(place.done() for place in [convoy.join(), *places])
        late = convoy.join()
        assert not late.done()
        await late

    asyncio.run(travel())


def test_pages_in_a_convoy_lose_no_link_to_a_stop_or_in_an_update(serve):
    count = CONVOY_PAGES + 20
    pages = {f"/{n}": f"Page {n} {links(f'below-{n}')}" for n in range(count)}
    below = {f"/below-{n}": f"Below {n}" for n in range(count)}
    origin = serve({"/": links(*range(count)), **pages, **below})
    everything = sorted(["/", *pages, *below])
    settings = {"concurrency": 8, "robots": False, "exhaustive": True}
    assert crawl(origin.url("/"), max_urls=10, **settings).stopped_by == "max_urls"
    crawl(origin.url("/"), **settings)
    assert sorted(origin.targets) == sorted(held(origin)) == everything
    crawl(origin.url("/"), **settings)
    assert sorted(origin.targets) == sorted(2 * everything)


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
