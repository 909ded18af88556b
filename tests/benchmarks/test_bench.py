"""The benchmarks' own checks, on small inputs. Nothing here looks at a time."""

import pytest

from support.commands import REPOSITORY
from support.origin import Reply

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(REPOSITORY / "scripts")
    from benchmarks import checks, crawlers, programs
    from benchmarks.report import Failed

PAGES = {f"{number}.html" for number in range(100)}


@pytest.mark.parametrize("crawler", [crawlers.WARCSIEVE, *crawlers.PEERS], ids=lambda c: c.name)
def test_each_crawler_saves_the_site_and_stays_on_its_host(crawler, serve, tmp_path):
    if not programs.find(crawler.program):
        pytest.skip(f"{crawler.program} is not installed")
    outside = serve({}, host="127.0.0.2")
    there = outside.url("/a")
    links = f'<a href="{there}.html">a</a><img src="{there}.png"><script src="{there}.js"></script>'
    links += f'<link rel="stylesheet" href="{there}.css"><a href="b.html">b</a>'
    origin = serve({"/index.html": Reply(links), "/b.html": Reply("<p>b")})
    folder, targets = tmp_path / "mirror", {"/index.html", "/b.html"}

    crawler.run(crawlers.Crawl([origin.url("/index.html")]), folder)

    checks.require_saved(crawler.name, targets, crawlers.saved_files(folder))
    assert not outside.requests
    if crawler.writes_warc:
        checks.require_recorded(crawler.name, targets, folder)
        with pytest.raises(Failed, match=r"WARCs lack 1 of 3, such as /c\.html"):
            checks.require_recorded(crawler.name, targets | {"/c.html"}, folder)


@pytest.mark.parametrize(
    ("theirs", "ours", "complaint"),
    [
        (PAGES, PAGES - {"7.html"}, "warcsieve lacks 1 of 100, such as 7.html"),
        (PAGES - {"1.html", "2.html", "3.html"}, PAGES, "peer did not fetch 3 of 100"),
        (set(), PAGES, "the origin served nothing"),
    ],
)
def test_tools_that_did_different_work_are_not_compared(theirs, ours, complaint):
    with pytest.raises(Failed, match=complaint):
        checks.require_same_files("peer", theirs, ours)
