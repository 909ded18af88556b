"""What the crawler makes of a fetcher that, like a browser, sees more than the stored body."""

from dataclasses import replace

from support.crawling import PNG, held, links
from support.origin import Reply
from warcsieve.crawl.fetching.fetcher import Download, Link
from warcsieve.http.cookies import CookieJar
from warcsieve.jobs import loop
from warcsieve.jobs.core import open_session
from warcsieve.jobs.crawling import crawl_with, direct_fetcher
from warcsieve.policy import Candidate
from warcsieve.settings import JobSource


class Scripted:
    """Has the seed load `loads`, and link to `/prefetched` and `/live`. Notes what it is given."""

    def __init__(self, plain, site, loads):
        self.plain, self.site, self.loads, self.ordered = plain, site, loads, []
        self.look_up = plain.look_up

    async def fetch(self, download):
        self.ordered.append(download.request.url.removeprefix(self.site.url("")))
        outcome = await self.plain.fetch(download)
        if not download.candidate.seed:
            return outcome
        companions = []
        for url in map(self.site.url, self.loads):
            load = Download(Candidate(url, embedded=True), replace(download.request, url=url))
            companions.append((await self.plain.fetch(load)).capture)
        live = [Link(self.site.url(target), False) for target in ("/prefetched", "/live")]
        return replace(outcome, links=tuple(live), companions=tuple(companions))


def test_live_links_are_followed_and_companions_scanned_but_not_fetched_again(serve):
    style = Reply("a:hover { background: url(hover.png) }", "text/css")
    site = serve({"/s.css": style, "/hover.png": PNG, "/prefetched": links("/deep"), "*": "page"})

    async def run():
        source = JobSource({"seeds": [site.url()], "delay": 0, "depth": 1, "browser": True})
        async with (
            open_session(source, "crawl", crawling=True) as session,
            direct_fetcher(session) as plain,
        ):
            fetcher = Scripted(plain, site, ["/s.css", "/prefetched"])
            await crawl_with(session, fetcher, CookieJar())
        return fetcher.ordered

    assert sorted(loop.run(run())) == ["/", "/hover.png", "/live", "/prefetched"]
    assert sorted(held(site)) == ["/", "/hover.png", "/live", "/prefetched", "/s.css"]
