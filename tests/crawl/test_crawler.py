"""Links, redirects, depth and seeds, judged by what the origin saw and the archive holds."""

import json
import random
import threading

import pytest

from support.crawling import PNG, crawl, filters, held, images, in_turn, links, verdict_on
from support.origin import Reply, redirect
from warcsieve import limits


def after(event, reply):
    def answer(_):
        assert event.wait(120)
        return reply

    return answer


def announcing(event, reply):
    return lambda _: (event.set(), reply)[1]


def test_takes_the_scope_and_what_its_pages_embed_once_each(serve):
    other = serve({"/logo.png": PNG, "/frame": links("/away") + images("/inner.png"), "*": PNG})
    site = serve(
        {
            "/docs/": links("a.html", "a.html#part", "/outside", other.url("/page"), "mailto:a@b")
            + images(other.url("/logo.png"))
            + f'<iframe src="{other.url("/frame")}"></iframe><link rel=stylesheet href=/s.css>'
            + '<form action="send"></form><link rel=manifest href=/app>',
            "/docs/a.html": links("./", "missing.html"),
            "/s.css": Reply("@import 'more.css';", "text/css"),
            "/more.css": Reply("a { background: url(tile.png) }", "text/css"),
            "/app": Reply(json.dumps({"icons": [{"src": "icon.png"}]}), "application/json"),
            "/tile.png": PNG,
            "/icon.png": PNG,
        }
    )
    summary = crawl(site.url("/docs/"))
    kept = ["/docs/", "/docs/a.html", "/s.css", "/more.css", "/tile.png", "/app", "/icon.png"]
    assert held(site) == dict.fromkeys(kept, 200) | {"/docs/missing.html": 404}
    assert sorted(site.targets) == sorted(held(site))
    assert sorted(other.targets) == ["/frame", "/inner.png", "/logo.png"]
    assert summary.tally.refused_by == {"out of scope": 3}
    assert (summary.state, summary.errors) == ("finished", 1)
    assert verdict_on(site.url("/outside")).via == site.url("/docs/")


def test_follows_links_in_headers(serve):
    link = '</a.css>; rel=stylesheet, </x>; title="a, </y>; rel=icon"; rel=next, <f>; rel="preload"'
    site = serve({"/": Reply(headers={"Link": link, "Refresh": "5; url=/next"}), "*": "hello"})
    crawl(site.url())
    assert sorted(site.targets) == ["/", "/a.css", "/f", "/next"]


def test_a_page_served_in_place_of_an_image_leads_nowhere(serve):
    site = serve({"*": images("a/1.png", "b/2.png"), "/robots.txt": ""})
    crawl(site.url())
    assert sorted(site.targets) == ["/", "/a/1.png", "/b/2.png"]


def test_an_image_that_is_also_linked_is_read_as_a_page(serve):
    site = serve({"/": images("/both") + links("/a"), "/a": links("/both"), "/both": links("/b")})
    crawl(site.url(), concurrency=1)
    assert sorted(site.targets) == ["/", "/a", "/b", "/both"]


def test_endless_paths_and_endless_frames_end(serve):
    def frame(seen):
        return f'<iframe src="/frame?{int(seen.target.partition("?")[2]) + 1}"></iframe>'

    other = serve({"/frame": frame})
    site = serve({"*": links("again/") + f'<iframe src="{other.url("/frame?1")}"></iframe>'})
    crawl(site.url(), robots=False)
    assert len(site.targets) == limits.REPEATED_SEGMENTS + 1
    assert len(other.targets) == limits.NESTING


def test_a_url_refused_as_a_link_is_judged_again_as_an_embed(serve):
    other = serve({"/a.png": redirect("/b.png"), "/b.png": PNG})
    site = serve({"/": links(other.url("/a.png"), "/next"), "/next": images(other.url("/a.png"))})
    summary = crawl(site.url())
    assert held(other) == {"/a.png": 302, "/b.png": 200}
    assert summary.tally.refused == 0


def test_the_shortest_path_counts_whatever_the_download_order(serve):
    deep_page_read = threading.Event()
    site = serve(
        {
            "/": links("/slow", "/1"),
            "/slow": after(deep_page_read, links("/3")),
            "/1": links("/2"),
            "/2": links("/3"),
            "/3": links("/4"),
            "/4": links("/5") + images("/4.png"),
            "/5": links("/6"),
            "/4.png": announcing(deep_page_read, PNG),
        }
    )
    crawl(site.url(), depth=4)
    assert sorted(site.targets) == ["/", "/1", "/2", "/3", "/4", "/4.png", "/5", "/slow"]
    assert (verdict_on(site.url("/6")).stage, verdict_on(site.url("/6")).depth) == ("max_depth", 5)


def test_redirects_and_embedded_files_add_no_depth(serve):
    site = serve(
        {
            "/": redirect("/home"),
            "/home": links("/old"),
            "/old": redirect("/new", 301),
            "/new": links("/deep") + '<iframe src="/frame"></iframe>',
            "/frame": images("/a.png"),
            "/a.png": PNG,
        }
    )
    crawl(site.url(), depth=1)
    assert site.targets == ["/", "/home", "/old", "/new", "/frame", "/a.png"]


def test_a_redirect_out_of_scope_is_not_followed_unless_a_rule_admits_it(serve):
    other, stranger = serve({}, host="127.0.0.2"), serve({})
    site = serve(
        {
            "/docs/": links("there-and-back", "away", "up"),
            "/docs/there-and-back": redirect(other.url("/bounce")),
            "/docs/away": redirect(stranger.url()),
            "/docs/up": redirect("/outside"),
            "/docs/back": "hello",
        }
    )
    other.routes["/bounce"] = redirect(site.url("/docs/back"))
    summary = crawl(site.url("/docs/"), rules=[f"+{other.authority}/*"])
    assert (held(site)["/docs/back"], held(other)) == (200, {"/bounce": 302})
    assert summary.tally.refused_by == {"out of scope": 2}
    assert (stranger.connections, site.seen("/outside")) == (0, [])


def test_the_scope_moves_with_a_seed_that_redirects(serve):
    new = serve({"/site/": links("a", "/b"), "/site/a": "a"}, host="127.0.0.2")
    old = serve({"/": redirect(new.url("/site/"), 301)})
    assert crawl(old.url()).problem is None
    assert new.targets == ["/site/", "/site/a"]


def test_links_refused_before_another_seed_moved_the_scope_are_taken(serve):
    refused = threading.Event()
    new = serve({"*": "page"})
    first = serve({"/": links(new.url("/a")) + images("/i"), "/i": announcing(refused, PNG)})
    second = serve({"/": after(refused, redirect(new.url()))})
    crawl(first.url(), second.url())
    assert sorted(new.targets) == ["/", "/a"]


@pytest.mark.parametrize("gate", ["/docs/", "/gate"])
def test_a_redirect_back_after_setting_a_cookie_is_followed(serve, gate):
    sets_cookie = Reply(status=302, headers={"Location": "/docs/", "Set-Cookie": "ok=1; Path=/"})

    def docs(seen):
        if seen.headers["Cookie"] == "ok=1":
            return links("a", "/outside")
        return sets_cookie if gate == "/docs/" else redirect(gate)

    site = serve({"/gate": sets_cookie, "/docs/": docs, "/docs/a": "a"})
    assert crawl(site.url("/docs/")).problem is None
    assert held(site)["/docs/"] == held(site)["/docs/a"] == 200
    assert "/outside" not in site.targets


def test_redirect_loops_endless_chains_and_file_urls_are_failures(serve):
    site = serve(
        {
            "/": links("/a", "/chain?0", "/local", "file:///etc/hostname"),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/chain": lambda seen: redirect(f"/chain?{int(seen.target[7:]) + 1}"),
            "/local": redirect("file:///etc/hostname"),
        }
    )
    summary = crawl(site.url())
    assert dict(summary.tally.first_failures) == {
        site.url("/b"): "a redirect loop",
        site.url("/chain?20"): "more than 20 redirects in a row",
        site.url("/local"): "it redirects to no http or https URL",
    }
    assert len(site.targets) == len(set(site.targets)) == 25


@pytest.mark.parametrize(
    ("reply", "settings", "cause"),
    [
        (Reply(status=404), {}, "HTTP 404 Not Found"),
        (Reply(status=500), {"retries": 0}, "HTTP 500"),
        (redirect("/"), {}, "a redirect loop"),
        (Reply(headers={"Location": "/"}), {"rules": ["-mime:text/*"]}, "the rule -mime:text/*"),
        ("page", {"filters": filters(regex_patterns={"allow": ["x"]})}, "regex_patterns filter"),
        ("page", {"filters": filters(budget={"by": "host", "limit": 0})}, "budget filter"),
    ],
)
def test_a_crawl_with_no_seed_captured_says_why(serve, reply, settings, cause):
    summary = crawl(serve({"/": reply}).url(), **settings)
    assert summary.state == "failed"
    assert summary.problem.startswith("no seed was captured: http://127.0.0.1")
    assert cause in summary.problem


def test_one_captured_seed_is_enough(serve):
    site = serve({"/a/": "page"})
    assert crawl(site.url("/gone/"), site.url("/a/")).problem is None


@pytest.mark.parametrize("robots", [True, False])
@pytest.mark.parametrize("tls", [False, True])
def test_a_seed_needs_no_scheme(serve, test_ca_file, tls, robots):
    site = serve({"/docs/": links("a", "/b"), "/docs/a": "a"}, tls=tls)
    summary = crawl(f"{site.authority}/docs/", trust_ca=test_ca_file, robots=robots)
    assert held(site) == {"/docs/": 200, "/docs/a": 200}
    assert (summary.problem, summary.tally.failed) == (None, 0)


def test_a_seed_with_a_scheme_is_never_tried_with_the_other(serve, test_ca_file):
    site = serve({"/": "page"}, tls=True)
    assert crawl(f"http://{site.authority}/", trust_ca=test_ca_file, retries=0).problem
    assert site.requests == []


def test_the_budget_is_exact_under_concurrency(serve):
    site = serve({"*": links(*range(60)), "/robots.txt": "User-agent: *\nDisallow: /1"})
    crawl(site.url(), concurrency=16, filters=filters(budget={"by": "host", "limit": 12}))
    assert len(site.targets) == len(held(site)) == 12


def test_recrawl_within_a_run_ends_on_a_cycle(serve):
    site = serve({"/": links("/a"), "/a": links("/", "/a")})
    crawl(site.url(), filters=filters(recrawl={"allow": True}))
    assert site.targets == ["/", "/a", "/", "/a"]
    site.requests.clear()
    crawl(site.url(), filters=filters(recrawl={"allow": True, "minimum_delay": "1h"}))
    assert site.targets == ["/", "/a"]


def test_global_recrawl_reaches_new_pages_behind_old_ones(serve):
    site = serve({"/": links("/old"), "/old": links("/was-refused"), "*": "page"})
    crawl(site.url(), rules=["-*refused"])
    site.requests.clear()
    crawl(site.url(), filters=filters(recrawl={"scope": "global", "exclude_roots": True}))
    assert site.targets == ["/", "/was-refused"]
    summary = crawl(site.url(), filters=filters(recrawl={"scope": "global"}))
    assert "the recrawl filter" in summary.problem


class TestTypeCheckWithHead:
    RULES = ("-mime:video/*", "-*[>1]")

    def seen(self, site):
        return {(seen.method, seen.target) for seen in site.requests if seen.target[1:2].isalpha()}

    def test_refuses_without_a_download_and_asks_once(self, serve):
        page = links("/film", "/big", "/small")
        site = serve({"/": page, "/film": Reply("x", "video/mp4"), "/big": "x" * 2000, "*": "x"})
        crawl(site.url(), type_check=0, rules=self.RULES, robots=False)
        heads = {("HEAD", target) for target in ("/film", "/big", "/small")}
        assert self.seen(site) == heads | {("GET", "/small")}
        site.requests.clear()
        crawl(site.url(), type_check=0, rules=self.RULES, robots=False)
        assert ("HEAD", "/small") not in self.seen(site)
        crawl(site.url(), type_check=0, cached_type_check=0, rules=self.RULES, robots=False)
        assert ("HEAD", "/small") in self.seen(site)

    @pytest.mark.parametrize(
        "head", [Reply(status=405), Reply(status=404), Reply(type=None), Reply(type="text/html")]
    )
    def test_leaves_it_to_the_download_when_head_is_rejected_or_lies(self, serve, head):
        bodies = {"/": links("/film", "/page"), "/film": Reply("x", "video/mp4"), "/page": "page"}
        site = serve({"*": lambda seen: head if seen.method == "HEAD" else bodies.get(seen.target)})
        crawl(site.url(), type_check=0, rules=["-*[<0] -mime:*/* +mime:text/html"])
        assert held(site) == {"/": 200, "/page": 200}


def test_retries_a_passing_fault_and_stores_only_the_last_answer(serve):
    fault = Reply("sorry", status=500)
    site = serve(
        {"/": links("/flaky", "/broken"), "/flaky": in_turn(fault, "ok"), "/broken": fault}
    )
    summary = crawl(site.url(), retries=1)
    assert sorted(site.targets) == ["/", "/broken", "/broken", "/flaky", "/flaky"]
    assert held(site) == {"/": 200, "/flaky": 200, "/broken": 500}
    assert summary.tally.kept == 3


def test_modules_are_found_through_the_import_map_of_their_page(serve):
    imports = '<script type="importmap">{"imports": {"lib/": "./vendor/"}}</script>'
    site = serve(
        {
            "/": imports + '<script type="module" src="main.js"></script>',
            "/main.js": Reply("import 'lib/a.js'; import 'unmapped'", "text/javascript"),
            "/vendor/a.js": Reply("import 'lib/b.js'", "text/javascript"),
        }
    )
    crawl(site.url())
    assert site.targets == ["/", "/main.js", "/vendor/a.js", "/vendor/b.js"]


def test_only_a_frame_of_the_same_origin_inherits_its_page_s_encoding(serve):
    frame = Reply(b'<img src="/\xe4.png">')
    other = serve({"/frame": frame})
    page = "".join(f'<iframe src="{url}"></iframe>' for url in ("/frame", other.url("/frame")))
    site = serve({"/": Reply(page, "text/html; charset=windows-1251"), "/frame": frame})
    crawl(site.url())
    assert (site.targets[-1], other.targets[-1]) == ("/%D0%B4.png", "/%C3%A4.png")


def test_a_frame_s_own_encoding_counts_however_its_body_is_read(serve):
    padding = random.Random(0).randbytes(30_000).hex().encode()
    frame = Reply(b'<style>/*%s*/</style><meta charset=latin1><img src="/\xe4.png">' % padding)
    page = Reply('<iframe src="/frame"></iframe>', "text/html; charset=windows-1251")
    site = serve({"/": page, "/frame": frame})
    crawl(site.url())
    assert site.targets[-1] == "/%C3%A4.png"


def test_prefetching_a_linked_page_does_not_shorten_the_path(serve):
    def page(seen):
        following = int(seen.target[1:]) + 1
        return f'<link rel="prefetch" href="{following}">' + links(following) * (following < 9)

    site = serve({"*": page})
    crawl(site.url("/0"), depth=1, robots=False)
    assert site.targets == ["/0", "/1"]
