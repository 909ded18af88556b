"""A crawl only reads: what the origin sees."""

import pytest

from support.commands import warcsieve
from support.crawling import crawl, images, links, verdict_on
from support.origin import Reply, redirect


def asked(origin):
    return {seen.target for seen in origin.requests} - {"/robots.txt"}


@pytest.mark.parametrize(
    ("markup", "sign"),
    [
        ('data-method="delete"', "data-method"),
        ("data-turbo-method=POST", "data-turbo-method"),
        ('data-confirm="Sure?"', "data-confirm"),
        ("data-turbo-confirm", "data-turbo-confirm"),
        ("hx-delete=/x", "hx-delete"),
        ("onclick=\"return window.confirm('Sure?')\"", "confirm()"),
        ('onclick="return confirmLink(this)"', "confirm()"),
        ("data-method=get", None),
        ("data-method=push", None),
        ("data-confirm=false", None),
        ("hx-get=/x onclick=\"track('confirm')\"", None),
    ],
)
def test_markup_tells_that_a_link_acts(serve, markup, sign):
    origin = serve({"/": f"<link rel=prefetch href=/x><a href=/x {markup}>x</a>", "/x": "<p>"})
    crawl(origin.url())
    assert verdict_on(origin.url("/x")).rule == (sign and f"link with {sign}")
    assert ("/x" in asked(origin)) == (sign is None)


@pytest.mark.parametrize("lift", [{"follow_actions": True}, {"rules": "+*/posts/1"}])
def test_the_user_can_lift_the_guard(serve, lift):
    origin = serve({"/": "<a href=/posts/1 data-confirm=x>", "/posts/1": redirect("/done")})
    crawl(origin.url(), **lift)
    assert asked(origin) == {"/", "/posts/1", "/done"}


@pytest.mark.parametrize("order", ["plain first", "marked first", "one page"])
def test_a_plain_link_shows_that_a_url_can_be_read(serve, order):
    plain, marked = links("/posts/1"), "<a href=posts/1 data-method=delete>"
    first, second = {
        "plain first": (plain, marked),
        "marked first": (marked, plain),
        "one page": (marked + plain, ""),
    }[order]
    origin = serve({"/": first + links("/next"), "/next": second, "/posts/1": "<p>"})
    summary = crawl(origin.url())
    assert [seen.target for seen in origin.requests].count("/posts/1") == 1
    assert verdict_on(origin.url("/posts/1")).verdict == "accept"
    assert not summary.tally.refused


def test_no_other_way_leads_to_an_action(serve):
    def act(number):
        return f"/posts/{number}/delete"

    origin = serve({})
    sitemap = f"<urlset><url><loc>{origin.url(act(6))}</loc></url></urlset>"
    origin.routes.update(
        {
            "/": images(act(1)) + f"<iframe src={act(2)}></iframe>" + links("/a", "/b", "/c"),
            "/a": redirect(act(3)),
            "/b": f'<meta http-equiv=refresh content="0;url={act(4)}">',
            "/c": Reply("<p>", headers={"Refresh": f"0;url={act(5)}"}),
            "/sitemap.xml": Reply(sitemap, "application/xml"),
            "/robots.txt": Reply(f"Sitemap: {act(7)}\nSitemap: /moved.xml", "text/plain"),
            "/moved.xml": redirect(act(8)),
            "/seed": redirect(act(9)),
        }
    )
    crawl(origin.url(), origin.url("/seed"), sitemaps=True)
    assert asked(origin) == {"/", "/a", "/b", "/c", "/sitemap.xml", "/moved.xml", "/seed"}
    assert {verdict_on(origin.url(act(n))).stage for n in (1, 2, 3, 4, 5, 6, 7, 9)} == {"action"}


def test_robots_txt_cannot_redirect_to_an_action(serve):
    origin = serve({"/": "<p>", "/robots.txt": redirect("/logout")})
    crawl(origin.url())
    assert asked(origin) == {"/"}


def test_why_finds_a_sign_of_the_markup_in_the_archive(serve):
    origin = serve({"/": "<a href=/posts/1 data-method=delete>"})
    crawl(origin.url())
    answer = warcsieve("why", origin.url("/posts/1"), "-a", "archive").stdout.splitlines()[0]
    assert "refused by action (link with data-method)" in answer
    assert f"the rule +{origin.url('/posts/1').removeprefix('http://')} allows it" in answer
