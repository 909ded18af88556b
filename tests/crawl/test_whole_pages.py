"""`+whole:` accepts a page with what it needs."""

from pathlib import Path

import pytest

from support.commands import warcsieve
from support.crawling import PNG, crawl, held, images, links
from support.origin import Reply
from warcsieve.errors import UsageError
from warcsieve.policy import parse_rules


def test_a_page_arrives_with_what_it_needs_and_stays_in_the_copy(serve):
    site = serve(
        {
            "/": images("/old/logo.png", "/old/other.png") + links("/old/go"),
            "/old/go": Reply(status=302, headers={"Location": "/old/page.html"}),
            "/old/page.html": '<link rel="stylesheet" href="a.css">'
            + images("logo.png", "ad.gif")
            + links("next.html"),
            "/old/a.css": Reply("body { background: url(back.png) }", "text/css"),
            "*": PNG,
        }
    )
    rules = f"-*/old/* -*.png*[>900] +whole:{site.url('/old/go')}*[] -*.gif"

    crawl(site.url(), rules=[rules], robots=False, sitemaps=False)

    brought = {"go", "page.html", "a.css", "logo.png", "back.png"}
    assert set(held(site)) == {"/", *(f"/old/{name}" for name in brought)}
    warcsieve("export", "-o", "copy")
    assert {path.name for path in Path("copy").rglob("*")} >= brought - {"go"}
    assert "by rule +whole:" in warcsieve("why", site.url("/old/back.png")).stdout


@pytest.mark.parametrize("rule", ["-whole:h/a", "+whole:h/a*[<5]", "+whole:mime:text/html"])
def test_it_goes_with_a_plus_and_a_url_alone(rule):
    with pytest.raises(UsageError, match="whole: goes with"):
        parse_rules(rule, "rules")
