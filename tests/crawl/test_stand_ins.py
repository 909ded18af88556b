"""Updates on a bad day, and logins that lapse."""

import secrets
from itertools import count
from pathlib import Path

import pytest

from support.commands import json_lines, warcsieve
from support.crawling import PNG, body_of, crawl, images, links
from support.origin import Reply, redirect
from support.proxy import start_proxy
from warcsieve.archive import Archive
from warcsieve.archive.queries.changes import compare, pick_runs

PDF = Reply(b"%PDF-1.4 tides", "application/pdf")
FORM = "<h1>Please</h1><form><input type=password></form>"
OUT, IN = '<a href="/logout">Log out</a>', '<a href="/login">Log in</a>'
_serial = count()


def pages():
    return {
        "/": "Harbour club " + links("/a", "/b", "/c"),
        "/a": "Anchors and chains " + links("/deep"),
        "/b": "Buoys",
        "/c": "Charts",
        "/deep": "Depths",
    }


def change_to(site, routes):
    site.routes.clear()
    site.routes.update({"/robots.txt": Reply(status=404), **routes})


def judged(site, summary):
    return {url.removeprefix(site.url("")): kind for url, kind in summary.stand_ins.items()}


def changes():
    with Archive.open("archive") as archive:
        return list(compare(archive, *pick_runs(archive)))


def foreign_notice(seen):
    return f"<h1>Palaamme pian</h1> {seen.target} 12:{next(_serial):02} {secrets.token_hex(8)}0a"


@pytest.mark.parametrize(
    ("bad", "kind"),
    [
        ({"*": "<h1>Down for maintenance</h1>"}, "notice"),
        ({"*": foreign_notice}, "same_body"),
        ({"*": lambda _: f"Palaamme pian, olet numero {next(_serial)}"}, "same_body"),
        ({"*": ""}, "same_body"),
        ({"*": lambda seen: redirect(f"/login?next={seen.target}"), "/login": FORM}, "login"),
        ({"*": lambda seen: redirect(f"/pois/?from={seen.target}"), "/pois/": "Ei"}, "same_target"),
    ],
)
def test_a_site_that_is_away_keeps_every_page_for_two_days_and_recovers(serve, bad, kind):
    site = serve(pages())
    crawl(site.url())
    change_to(site, bad)
    for _ in range(2):
        summary = crawl(site.url())
        assert (judged(site, summary), summary.problem) == (dict.fromkeys(pages(), kind), None)
        assert {path: body_of(site.url(path)).decode() for path in pages()} == pages()
        assert not [change for change in changes() if change.before]
    change_to(site, pages() | {"/b": "Beacons"})
    assert not crawl(site.url()).stand_ins
    assert [c.url for c in changes() if c.kind == "changed"] == [site.url("/b")]


def test_a_domain_that_is_parked_on_another_host(serve):
    site, lot = serve(pages()), serve({"*": "Related searches"}, host="127.0.0.2")
    crawl(site.url())
    change_to(site, {"*": lambda _: redirect(lot.url(f"/?sid={secrets.token_hex(8)}0a"))})
    assert judged(site, crawl(site.url())) == dict.fromkeys(pages(), "same_target")


@pytest.mark.parametrize(
    "good",
    [
        {"/": "Harbour club " + links("/a"), "/a": "Anchors"},
        {"/": "Harbour club " + images("/i.png"), "/i.png": PNG},
        {
            "/": redirect("/home/"),
            "/home/": "Club " + links("a", "b"),
            "/home/a": "A",
            "/home/b": "B",
        },
    ],
)
def test_a_small_site(serve, good):
    site = serve(good)
    crawl(site.url())
    change_to(site, {"*": foreign_notice})
    assert set(judged(site, crawl(site.url()))) == set(good)


SHELL = '<title>Club</title><div id="root"></div><script src="/app.js?{}"></script>'


@pytest.mark.parametrize(
    "new",
    [
        {"/": "New look " + links("/a", "/b", "/c"), "/a": "Moor", "/b": "Marks", "/c": "Maps"},
        {"/": "New look " + links("/a", "/b", "/c"), "*": redirect("/")},
        {"*": SHELL.format(1), "/app.js": Reply("1", "text/javascript")},
        {"/": "All new " + links("/x"), "/x": "X", "*": Reply("Gone", status=404)},
    ],
)
def test_a_redesign_replaces_the_front_page(serve, new):
    site = serve(pages())
    crawl(site.url())
    change_to(site, new)
    assert "/" not in judged(site, crawl(site.url()))
    assert body_of(site.url()).decode() == new.get("/", new.get("*"))


def test_pages_that_are_merged_or_move_to_a_new_host_are_no_stand_ins(serve):
    site, new = serve(pages()), serve(pages(), host="127.0.0.2")
    crawl(site.url())
    merged = dict.fromkeys(["/a", "/b", "/c"], redirect("/all", 301))
    site.routes |= merged | {"/all": "Anchors and chains link Buoys Charts"}
    assert not crawl(site.url()).stand_ins
    change_to(site, {"*": lambda seen: redirect(new.url(seen.target), 301)})
    assert not crawl(site.url()).stand_ins
    assert body_of(new.url("/deep")) == b"Depths"


def test_a_304_confirms_the_good_copy_and_not_the_stand_in(serve):
    date = "Sun, 06 Nov 1994 08:49:37 GMT"
    site = serve({"/": Reply("Harbour club", headers={"Last-Modified": date})})
    crawl(site.url())
    site.routes["/"] = Reply("Down for maintenance", headers={"ETag": '"down"'})
    crawl(site.url())
    site.routes["/"] = Reply(status=304, type=None)
    summary = crawl(site.url())
    asked = site.seen("/")[-1].headers
    assert (asked["If-Modified-Since"], asked["If-None-Match"]) == (date, None)
    assert (summary.stand_ins, body_of(site.url())) == ({}, b"Harbour club")


def test_a_stopped_run_asks_again_for_what_got_a_stand_in(serve):
    site = serve(pages())
    crawl(site.url())
    change_to(site, {"*": "Down for maintenance"})
    assert len(crawl(site.url(), max_urls=2).stand_ins) == 2
    change_to(site, pages())
    summary = crawl(site.url())
    assert (summary.resumed, summary.stand_ins, changes()) == (True, {}, [])


@pytest.mark.slow
def test_every_way_out_keeps_the_good_copy_until_the_user_overrules(serve):
    site = serve(pages() | {"/b": "Buoys " + links("/t.pdf"), "/t.pdf": PDF})
    mirror = ("mirror", site.url(), "-o", "site", "-a", "archive", "--delay", "0")

    def folder():
        return {file.name: file.read_bytes() for file in Path("site").glob("127*/*")}

    def forget_index():
        for file in Path("archive").glob("index.sqlite*"):
            file.unlink()

    warcsieve(*mirror)
    good = folder()
    change_to(site, {"*": "Palaamme pian"})
    assert "Got a stand-in for 6 URLs" in warcsieve(*mirror).stdout
    assert "the same answer as for other URLs" in Path("site/index.html").read_text()
    forget_index()
    warcsieve("export", "-a", "archive", "-o", "site")
    assert folder() == good
    shown = warcsieve("cat", site.url("/c"))
    assert (shown.stdout, "the site gave" in shown.stderr) == ("Charts", True)
    assert [hit["url"] for hit in json_lines("search", "charts")] == [site.url("/c")]
    [summary] = json_lines(*mirror)
    assert summary["stand_ins"] == 6
    assert {"url": site.url("/t.pdf"), "kind": "not_the_file"} in summary["first_stand_ins"]

    warcsieve(*mirror, "--accept-stand-ins")
    assert b"Palaamme" in folder()["c.html"]
    assert json_lines("search", "charts") == []
    forget_index()
    assert body_of(site.url("/c")) == b"Palaamme pian"


class Club:
    """Eight members' pages in a row, behind a public one. A login lasts for `pages_left`."""

    def __init__(self, serve, refusal, sign):
        self.refusal, self.sign = refusal, sign
        self.pages_left, self.barred = 1000, ()
        self.site = serve({"/robots.txt": Reply(status=404), "/login": FORM, "*": self.answer})

    def answer(self, seen):
        is_in = seen.headers["Cookie"] and self.pages_left > 0
        if seen.target == "/":
            return (self.sign if is_in else IN) + links(*(f"/m/{n}" for n in range(8)))
        if not is_in or seen.target in self.barred:
            return self.refusal
        self.pages_left -= 1
        return f"{self.sign} Minutes {seen.target[-1]}"

    def crawl(self):
        return crawl(self.site.url(), header=["Cookie: id=1"], concurrency=1)

    def is_whole(self):
        return all(b"Minutes" in body_of(self.site.url(f"/m/{n}")) for n in range(8))


CLUBS = pytest.mark.parametrize(
    ("refusal", "sign"),
    [
        (redirect("/login"), OUT),
        (redirect("/login"), ""),
        (f"{IN} Members only", OUT),
        (f"{IN} Members only", "Hello, Ann."),
        (Reply("No", status=401), ""),
        (Reply("No", status=403), ""),
        (Reply(f"{IN} No such page", status=404), OUT),
    ],
)


@CLUBS
@pytest.mark.parametrize("is_update", [False, True])
def test_a_lapse_stops_the_crawl_and_a_new_login_goes_on(serve, refusal, sign, is_update):
    club = Club(serve, refusal, sign)
    if is_update:
        club.crawl()
    club.pages_left = 0 if is_update else 3
    for _ in range(2):
        summary = club.crawl()
        assert (summary.stopped_by, summary.state) == ("login", "interrupted")
        assert "has lapsed" in summary.problem
        assert club.is_whole() if is_update else summary.left >= 5
    club.pages_left = 1000
    summary = club.crawl()
    assert (summary.resumed, summary.state, summary.stand_ins) == (True, "finished", {})
    assert club.is_whole()


@CLUBS
def test_pages_that_need_more_rights_are_no_lapse(serve, refusal, sign):
    club = Club(serve, refusal, sign)
    club.barred = ("/m/0",)
    assert club.crawl().state == "finished"
    club.barred = ("/m/0", "/m/5", "/m/6", "/m/7")
    assert club.crawl().state == "finished"
    assert b"Minutes" in body_of(club.site.url("/m/7"))


def test_a_seed_that_asks_for_a_login_is_a_lapse_only_for_a_crawl_with_one(serve):
    site = serve({"/": redirect("/login?next=/"), "/login": FORM})
    assert crawl(site.url(), archive="public").state == "finished"
    failed = warcsieve("crawl", site.url(), "--header", "Cookie: id=1", status=1)
    assert "has lapsed" in failed.stderr


def test_a_recording_through_the_proxy_keeps_the_good_copy(serve):
    site = serve({"/": f"{OUT} Minutes"})
    with start_proxy() as proxy:
        proxy.fetch(site.url())
        site.routes["/"] = redirect("/login")
        assert proxy.fetch(site.url()).status == 302
        proxy.wait_for_output("gave a stand-in")
    assert b"Minutes" in body_of(site.url())


def test_a_browser_crawl_keeps_what_scripts_loaded(serve):
    page = "<div id=app></div><script>fetch('/minutes.json')</script>"
    site = serve({"/": page, "/minutes.json": Reply("[1]", "application/json")})
    crawl(site.url(), browser=True)
    site.routes["/minutes.json"] = "<h1>Down for maintenance</h1>"
    assert judged(site, crawl(site.url(), browser=True)) == {"/minutes.json": "notice"}
    assert body_of(site.url("/minutes.json")) == b"[1]"


def test_a_login_that_is_renewed_on_the_way_through_the_login_page_is_no_lapse(serve):
    site = serve(pages())
    crawl(site.url(), header=["Cookie: id=1"])
    new = pages() | {"/b": "Beacons"}

    def answer(seen):
        if seen.target.startswith("/login"):
            headers = {"Location": seen.target.partition("=")[2], "Set-Cookie": "fresh=1"}
            return Reply(status=302, headers=headers)
        is_open = "fresh" in seen.headers["Cookie"] or seen.target == "/"
        return new[seen.target] if is_open else redirect(f"/login?next={seen.target}")

    change_to(site, {"*": answer})
    summary = crawl(site.url(), header=["Cookie: id=1"])
    assert (summary.state, summary.stand_ins) == ("finished", {})
    assert body_of(site.url("/b")) == b"Beacons"


def test_a_lapse_is_checked_and_made_good_at_the_whole_url_of_a_seed_with_a_token(serve):
    seed = "/?access_token=abcdef0123456789abcd"
    site = serve({seed: f"{OUT} Minutes", "/login": FORM})
    login = {"header": ["Cookie: id=1"]}
    crawl(site.url(seed), **login)
    site.routes[seed] = redirect("/login")
    assert crawl(site.url(seed), **login).stopped_by == "login"

    site.routes[seed] = f"{OUT} Agenda"
    summary = crawl(site.url(seed), **login)

    assert (summary.resumed, summary.state, summary.stand_ins) == (True, "finished", {})
    assert b"Agenda" in body_of(site.url(seed))
    assert not [target for target in site.targets if "REDACTED" in target]
