"""Whatever the order of downloads and stops, a crawl takes what the shortest paths allow."""

import random
import time

import pytest

from support.crawling import crawl, held, links
from support.origin import redirect

PAGES, DEPTH = 120, 4


def random_site(chance):
    """For each page, where it leads and how much depth that adds. One target is a redirect."""
    site = {}
    for page in range(PAGES):
        if page and chance.random() < 0.15:
            site[page] = [(chance.randrange(PAGES), 0)]
        else:
            site[page] = [(chance.randrange(PAGES), int(chance.random() < 0.85)) for _ in range(3)]
    return site


def within_reach(site):
    depths, waiting = {0: 0}, [0]
    while waiting:
        page = waiting.pop()
        for target, cost in site[page]:
            if depths[page] + cost < depths.get(target, DEPTH + 1):
                depths[target] = depths[page] + cost
                waiting.append(target)
    return sorted(f"/{page}" for page in depths)


@pytest.mark.parametrize("seed", range(6))
def test_random_sites(serve, seed):
    chance = random.Random(seed)
    site = random_site(chance)
    slow = set(chance.sample(range(PAGES), PAGES // 4))

    def answer(seen):
        page = int(seen.target[1:])
        time.sleep(0.03 * (page in slow))
        if len(site[page]) == 1:
            return redirect(f"/{site[page][0][0]}")
        return "".join(
            links(to) if cost else f"<iframe src={to}></iframe>" for to, cost in site[page]
        )

    origin = serve({"*": answer})
    settings = {"depth": DEPTH, "concurrency": 8, "robots": False, "max_urls": 25}
    while crawl(origin.url("/0"), **settings).stopped_by:
        pass
    assert sorted(origin.targets) == sorted(held(origin)) == within_reach(site)
