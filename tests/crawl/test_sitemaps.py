import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.crawling import crawl, verdict_on
from support.origin import Reply, redirect
from warcsieve import limits
from warcsieve.crawl.sitemap_format import locations, sitemap_text
from warcsieve.errors import LimitExceeded


def listing(item, *references):
    items = "".join(f"<{item}><loc>{escape(text)}</loc></{item}>" for text in references)
    return f'<?xml version="1.0"?><root xmlns="http://www.sitemaps.org/">{items}</root>'


def xml(item, *references):
    return Reply(listing(item, *references), "application/xml")


def test_sitemaps_are_found_and_what_they_list_is_judged(serve):
    site = serve({"*": "page"})
    packed = gzip.compress(listing("url", site.url("/docs/packed"), site.url("/outside")).encode())
    site.routes |= {
        "/robots.txt": f"Sitemap: {site.url('/index')}\nUser-agent: *\nDisallow: /docs/private",
        "/index": xml("sitemap", *map(site.url, ("/a.xml.gz", "/moved", "/index"))),
        "/a.xml.gz": Reply(packed, "application/gzip"),
        "/moved": redirect("/list.txt"),
        "/list.txt": Reply(
            f"{site.url('/docs/text')}\r\n{site.url('/docs/private')}", "text/plain"
        ),
        "/sitemap.xml": xml("url", site.url("/docs/usual?a&b")),
    }
    crawl(site.url("/docs/"))
    assert site.targets == ["/docs/"]
    summary = crawl(site.url("/docs/"), sitemaps=True)
    pages = {target for target in site.targets if target.startswith(("/docs", "/outside"))}
    assert pages == {"/docs/", "/docs/packed", "/docs/text", "/docs/usual?a&b"}
    assert (summary.tally.kept, summary.tally.refused, summary.tally.failed) == (4, 2, 0)
    assert verdict_on(site.url("/docs/packed")).via == site.url("/a.xml.gz")


def test_only_a_sitemap_that_was_named_can_fail(serve):
    site = serve({"/": "page", "/good": xml("url", "/a"), "/a": "page", "/page": "<p>hello"})
    named = [site.url(target) for target in ("/good", "/missing", "/page")]
    summary = crawl(site.url(), sitemaps=True, sitemap=named, robots=False)
    assert summary.tally.kept == 2
    assert dict(summary.tally.first_failures) == {
        site.url("/missing"): "HTTP 404 Not Found",
        site.url("/page"): "this is a page, not a sitemap",
    }


def test_no_sitemap_is_sought_where_robots_txt_or_a_rule_forbids(serve):
    barred, other = serve({}), serve({})
    site = serve({"/docs/": "page", "/own": xml("sitemap", barred.url("/b"), other.url("/c"))})
    site.routes["/robots.txt"] = (
        f"Sitemap: {barred.url('/a')}\nSitemap: /own\nUser-agent: *\nDisallow: /sitemap"
    )
    summary = crawl(site.url("/docs/"), sitemaps=True, rules=[f"-* +{other.authority}/*"])
    assert (site.targets, other.targets, barred.connections) == (["/docs/", "/own"], ["/c"], 0)
    assert summary.tally.refused_by == {"-*": 2}


def test_endless_indexes_end(serve):
    site = serve({"/": "page", "/index": lambda seen: xml("sitemap", f"{seen.target}x")})
    crawl(site.url(), sitemap=[site.url("/index?")])
    assert len(site.targets) == 6


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (
            "\n <urlset><url><loc>\n a?b=1&c=2&copy=3&#38;&#x26; </loc></url>",
            ["a?b=1&c=2&copy=3&&"],
        ),
        ("<url><loc><![CDATA[a&amp;<b>]]></loc></url><!-- <url><loc>x</loc> -->", ["a&amp;<b>"]),
        ("<s:url><image:loc>i</image:loc><s:loc>a</s:loc></s:url><loc>x</loc>", ["a"]),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "file:///x">]><url><loc>a&e;</loc></url>', ["a&e;"]),
        ("# list\nhttp://h/a \n\nnonsense\n HTTPS://h/b", ["http://h/a", "HTTPS://h/b"]),
    ],
)
def test_sitemaps_as_sites_write_them(text, found):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        read = sitemap_text(text.encode(encoding), None)
        assert [location.reference for location in locations(read)] == found


@given(
    st.sampled_from(["url", "sitemap"]), st.lists(st.text(min_size=1).map(str.strip).filter(bool))
)
def test_reads_back_what_was_listed(item, references):
    assert list(locations(listing(item, *references))) == [(r, item != "url") for r in references]


@given(
    st.lists(st.sampled_from(["<url>", "<loc>", "</loc>", "<", "<!--", "&#", "x", "9999999", ";"]))
)
def test_any_markup_is_read_without_an_error(parts):
    assert all(location.reference for location in locations("".join(parts)))


@pytest.mark.parametrize("piece", ["<a", "<a b", "<!--", "<![CDATA[", "<", " ", "\n", "&#1"])
def test_unclosed_markup_takes_linear_time(piece):
    assert list(locations(piece * 500_000)) == list(locations("<url><loc" + piece * 500_000)) == []


def test_limits(monkeypatch):
    with pytest.raises(LimitExceeded):
        sitemap_text(gzip.compress(bytes(limits.MIB)) * 1000, None)
    monkeypatch.setattr(limits, "SITEMAP_URLS", 2)
    with pytest.raises(LimitExceeded):
        list(locations(listing("url", "a", "b", "c")))
