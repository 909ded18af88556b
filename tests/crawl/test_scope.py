"""The scope as people mean it, and everything that must agree with the crawl about it."""

import shlex
from pathlib import Path

import pytest

from support.commands import json_lines, warcsieve
from support.crawling import body_of, crawl, held, links, verdict_on
from support.origin import Reply, redirect
from warcsieve.cli.summary import summary_lines

PDF = Reply(b"%PDF-1.4", "application/pdf")


def is_accepted(url):
    return json_lines("why", url)[0]["verdict"] == "accept"


def test_a_link_in_scope_hands_over_to_a_file_on_any_host_but_not_to_a_page(serve):
    store = serve({"/key7": PDF, "/linked": PDF, "/a.zip": PDF, "/post": links("/x")}, "127.0.0.2")
    targets = ("/key7", "/linked", "/a.zip", "/post", "/post.html")
    page = links(store.url("/linked"), *(f"/get?{target}" for target in targets))
    site = serve({"/": page, "/get": lambda seen: redirect(store.url(seen.target[5:]))})
    summary = crawl(site.url(), rules=["-*2:*.zip"], header=["X-Key: secret"])
    assert held(store) == {"/key7": 200, "/linked": 200}
    assert sorted(store.targets) == ["/key7", "/linked", "/post"]
    assert not any("X-Key" in seen.headers for seen in store.requests)
    assert summary.tally.refused_by == {"out of scope": 2, "-*2:*.zip": 1}
    assert "a page out of the seeds' scope" in verdict_on(store.url("/post")).reason
    assert (is_accepted(store.url("/key7")), is_accepted(store.url("/post"))) == (True, False)


def test_a_page_is_fetched_under_one_name_of_the_site_and_both_lead_to_it(serve):
    bare, www = "http://club.localhost", "http://www.club.localhost"
    paths = ("/a", "/only-bare", "/moved", "/private")
    proxy = serve(
        {
            f"{www}/": links(f"{www}/a", *(bare + path for path in paths)),
            f"{www}/a": "page",
            f"{www}/moved": redirect(f"{bare}/moved"),
            **{bare + path: "bare" for path in paths},
        }
    )
    rules = ["-www.club.localhost/private"]
    crawl(f"{www}/", upstream_proxy=proxy.url(), rules=rules, header=["X-Key: secret"])
    on_twin = [seen for seen in proxy.requests if seen.target.startswith(bare)]
    assert {seen.target.removeprefix(bare) for seen in on_twin} == {
        *("/robots.txt", "/only-bare", "/moved")
    }
    assert not any("X-Key" in seen.headers for seen in on_twin)
    assert len(proxy.seen(f"{www}/a")) == 1
    assert (is_accepted(f"{bare}/a"), is_accepted(f"{bare}/private")) == (True, False)
    warcsieve("export", "-o", "site")
    assert Path("site/www.club.localhost/index.html").read_text().count('href="a.html"') == 2


def test_the_summary_offers_a_rule_that_adds_the_own_host_and_keeps_the_other_rules(serve):
    page = links("/blog/a", "/blog/b.zip", "/news/c", "http://127.0.0.2:9/")
    site = serve({"/docs/": page, "/blog/a": links("d.zip"), "*": "page"})
    *_, counts, advice = summary_lines(crawl(site.url("/docs/"), rules=["-*.zip"]))
    assert counts == "Out of scope: 2 links on the seed's own host, and 1 link to other sites."
    again = crawl(site.url("/docs/"), rules=shlex.split(advice.partition("--rules")[2]))
    assert sorted(held(site)) == ["/blog/a", "/docs/", "/news/c"]
    assert summary_lines(again)[-1] == "Out of scope: 1 link to other sites."


def test_a_seed_that_is_only_a_refresh_has_moved_also_for_a_resumed_run_and_for_why(serve):
    new = serve({"/new/": links("a", "/outside"), "/new/a": links("b"), "*": "page"}, "127.0.0.2")
    old = serve({"/old/": f'<meta http-equiv=refresh content="0; url={new.url("/new/")}">'})
    while crawl(old.url("/old/"), max_urls=1).stopped_by:
        pass
    assert new.targets == ["/new/", "/new/a", "/new/b"]
    assert is_accepted(new.url("/new/unseen"))


def agreed(seen):
    return "ok=1" in seen.headers.get("Cookie", "")


def answer(cookie):
    def set_cookie(seen):
        back = seen.target.partition("?")[2]
        return Reply(status=302, headers={"Set-Cookie": f"{cookie}; Path=/", "Location": back})

    return set_cookie


@pytest.mark.parametrize("in_place", [False, True])
def test_what_a_consent_wall_answered_is_asked_for_again(serve, in_place):
    def wall(back):
        choices = links(f"/d/agree?{back}", f"/d/disagree?{back}")
        return Reply(f"Before you continue, accept cookies. {choices}", headers={"ETag": '"1"'})

    def page(seen):
        if seen.headers.get("If-None-Match"):
            return Reply(status=304)
        if agreed(seen):
            return f"real {seen.target} " * 300 + links("/d/c", "/outside")
        return wall(seen.target) if in_place else redirect(f"/d/gate?{seen.target}")

    routes = {"/d/agree": answer("ok=1"), "/d/disagree": answer("ok=0"), "/robots.txt": ""}
    site = serve({**routes, "/d/gate": lambda seen: wall(seen.target[8:]), "*": page})
    crawl(site.url("/d/a"), site.url("/d/b"))
    assert [body_of(site.url(f"/d/{name}"))[:4] for name in "abc"] == [b"real"] * 3
    assert [len(site.seen(target)) for target in ("/d/a", "/d/c", "/outside")] == [2, 1, 0]
    update = crawl(site.url("/d/a"), site.url("/d/b"))
    assert not update.stand_ins
    assert [body_of(site.url(f"/d/{name}"))[:4] for name in "abc"] == [b"real"] * 3


def test_a_page_is_not_replaced_because_a_link_on_it_sets_a_preference(serve):
    site = serve({"/": links("/set?/"), "/set": answer("lang=de")})
    crawl(site.url())
    assert site.targets == ["/", "/set?/"]
