"""The benchmarks' own checks, on small inputs. Nothing here looks at a time."""

import pytest

from support.commands import REPOSITORY
from support.origin import Reply

with pytest.MonkeyPatch.context() as patch:
    patch.syspath_prepend(REPOSITORY / "scripts")
    from benchmarks import crawlers, programs

needs_nginx = pytest.mark.skipif(not programs.find("nginx"), reason="nginx is not installed")
PAGES = {f"{number}.html" for number in range(100)}


@pytest.mark.parametrize("crawler", [crawlers.WARCSIEVE, *crawlers.PEERS], ids=lambda c: c.name)
def test_no_crawler_leaves_the_host(crawler, serve, tmp_path):
    if not programs.find(crawler.program):
        pytest.skip(f"{crawler.program} is not installed")
    outside = serve({}, host="127.0.0.2")
    there = outside.url("/a")
    links = f'<a href="{there}.html">a</a><img src="{there}.png"><script src="{there}.js"></script>'
    links += f'<link rel="stylesheet" href="{there}.css"><a href="b.html">b</a>'
    origin = serve({"/index.html": Reply(links), "/b.html": Reply("<p>b")})

    crawler.run(origin.url("/index.html"), tmp_path / "mirror")

    assert crawlers.saved_files(tmp_path / "mirror") >= {"index.html", "b.html"}
    assert not outside.requests
