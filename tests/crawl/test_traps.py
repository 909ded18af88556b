"""Which sites come out whole, and which end. The sites are functions, so each case is quick."""

import hashlib
import random
import re
from calendar import month_name
from itertools import count
from urllib.parse import parse_qsl, urlencode

import pytest

from support.walking import Walk
from warcsieve.crawl.traps.learner import LISTED, Sighting, TrapLearner
from warcsieve.links import scan
from warcsieve.links.gist import gist_of

FRAME = '<nav><a href="/">Home</a> Harbour club</nav>{}<footer>All rights reserved</footer>'
NOINDEX = '<meta name="robots" content="noindex,nofollow">'
_visits = count(1000)


def prose(key, words=6):
    chance = random.Random(str(key))
    return " ".join("".join(chance.choices("aeioubdklmnrst", k=6)) for _ in range(words))


NAMES = [prose(n, 1) for n in range(200)]


def a(href, label="more"):
    return f'<li><a href="{href}">{label}</a>'


def fields(path):
    return dict(parse_qsl(path.partition("?")[2]))


def number(path, name, default=0):
    return int(fields(path).get(name, default))


def token():
    return hashlib.md5(str(next(_visits)).encode()).hexdigest()


def forum(topics, text=lambda t: f"<h1>Topic {t}</h1>", head=""):
    def site(path):
        if path == "/":
            return "Welcome" + a("/forum?page=0")
        if path.startswith("/topic"):
            return head + FRAME.format(text(number(path, "t")))
        page = number(path, "page")
        listed = range(page * 50, min(topics, page * 50 + 50))
        onward = a(f"/forum?page={page + 1}") if listed else ""
        return head + FRAME.format("".join(a(f"/topic?t={t}") for t in listed) + onward)

    return site


def series(length, text, first="/list?page=0"):
    def site(path):
        if path.endswith(".png") or path.startswith("/picture"):
            return 200, "image/png", path.encode()
        if path == "/":
            return a(first)
        if not path.startswith(first[:5]):
            return FRAME.format(prose(path))
        n = int(re.findall(r"\d+", path)[-1])
        onward = a(re.sub(r"\d+(?=\D*$)", str(n + 1), path)) if n + 1 < length else ""
        return FRAME.format(text(n) + onward)

    return site


def calendar(events, spell="/cal?year={}&month={}", extra=lambda: ""):
    def link(month):
        return spell.format(2020 + month // 12, f"{month % 12 + 1:02}")

    def site(path):
        if path == "/":
            return a(link(0)) + extra()
        if path.startswith("/event"):
            return prose(path)
        year, month, *day = map(int, re.findall(r"\d+", path))
        now = (year - 2020) * 12 + month - 1
        if day:
            return f"Nothing on {day[0]} {month_name[month]} {year}" + a(link(now))
        days = "".join(a(f"/day/{year}/{month}/{day}", day) for day in (1, 2))
        event = a(f"/event/{now}", "Meeting") if now in events else "<p>No events</p>"
        heading = f"<h1>{month_name[month]} {year}</h1>"
        return FRAME.format(heading + days + event + a(link(now - 1)) + a(link(now + 1)) + extra())

    return site


def known_items(path):
    """The archive lists what the front page has listed, but its last page lists one more."""
    if path == "/":
        return "".join(a(f"/item/{n}", prose(n)) for n in range(150)) + a("/archive?by=age&page=0")
    if not path.startswith("/archive"):
        return prose(path)
    page = number(path, "page")
    onward = a(f"/archive?by=age&page={page + 1}") if page < 149 else a("/item/oldest")
    return a(f"/item/{page}", prose(page)) + onward


def wiki(path):
    """Every URL is `index.php`, and nothing is marked noindex or nofollow."""
    query = fields(path)
    title = query.get("title", "Main")
    if action := query.get("action"):
        limits = (a(f"{path}&limit={n}") for n in (20, 50) if "limit" not in query)
        return FRAME.format(f"<h1>{action} {title}</h1><p>{prose(title)}</p>{''.join(limits)}")
    names = NAMES
    place = names.index(title) if title in names else -1
    onward = "".join(a(f"/index.php?title={name}", name) for name in names[place + 1 : place + 3])
    tools = "".join(a(f"/index.php?title={title}&action={verb}") for verb in ("edit", "history"))
    return FRAME.format(f"<h1>{title}</h1><p>{prose(title)}</p>{onward}{tools}")


def downloads(path):
    if path == "/":
        return "".join(a(f"/item/{n}", prose(n)) for n in range(120))
    if path.startswith("/item"):
        return prose(path) + f'<a rel="nofollow" href="/get.php?id={path[6:]}">Download</a>'
    if path.startswith("/get.php"):
        return 302, f"/store?file={number(path, 'id')}", b""
    return 200, "application/zip", path.encode()


def shells(path):
    if path == "/":
        return "".join(a(f"/app?view={n}&key={n:016x}") for n in range(100))
    return '<div id="root"></div><script src="/app.js"></script>'


def versions(path):
    """Three versions of one manual, whose last page alone differs."""
    if path == "/":
        return "".join(a(f"/{version}/index.html") for version in ("old", "stable", "latest"))
    names = ["index", *NAMES]
    place = names.index(path.split("/")[2].removesuffix(".html"))
    return prose(place) + a(f"{names[place + 1]}.html") if place < 60 else prose(path)


def shop(path):
    query = fields(path)
    if path.startswith("/product"):
        return prose(path)
    chosen = {name: value for name, value in query.items() if name != "page"}
    products = [n for n in range(60) if random.Random(f"{n}{chosen}").random() < 0.8 ** len(chosen)]
    page = number(path, "page")
    body = "".join(a(f"/product/{n}", prose(n)) for n in products[page * 10 : page * 10 + 10])
    if len(products) > page * 10 + 10:
        body += a("/?" + urlencode({**chosen, "page": page + 1}))
    for name in ("colour", "size", "brand", "sort", "cloth", "fit"):
        for value in ("one", "two", "three"):
            body += a("/?" + urlencode(sorted({**chosen, name: value}.items())), value)
    return FRAME.format(f"<p>{len(products)} results for {' '.join(chosen.values())}</p>{body}")


def catch_all(path):
    relative = "".join(a(f"{name}/") for name in ("news", "about", "shop", "help"))
    return f'<img src="logo.png"><p>Nothing at {path}</p>{relative}'


def private_pages(path):
    place = NAMES.index(path[1:]) if path != "/" else -1
    onward = a(f"/{NAMES[place + 1]}") if place < 59 else ""
    return (NOINDEX if path != "/" else "") + prose(path) + onward


def unindexed_lists(spell, item="/person/{}", shown=lambda place: range(40), empty=()):
    """Forty lists are marked noindex, and nothing else links to their items."""

    def site(path):
        if path == "/":
            return "Welcome" + a(spell.format(NAMES[0]))
        if "person" in path:
            return FRAME.format(prose(path))
        place = NAMES.index(re.split("[=:]", path)[-1])
        lists = "".join(a(spell.format(NAMES[n]), NAMES[n]) for n in shown(place))
        items = (a(item.format(NAMES[50 + 2 * place + n]), prose((path, n), 2)) for n in (0, 1))
        return NOINDEX + FRAME.format(lists + ("Nobody" if place in empty else "".join(items)))

    return site


def unindexed_parts(suffix, words):
    """Each topic has a second part, which is marked noindex."""

    def site(path):
        if path == "/":
            return "Welcome" + "".join(a(f"/read?topic={name}", name) for name in NAMES[:40])
        if path.endswith(suffix):
            return NOINDEX + FRAME.format(prose(path, words))
        return FRAME.format(prose(path) + a(path + suffix))

    return site


def sparse(t):
    return prose(t) if t % 250 == 249 else "No such topic"


WHOLE = {
    "forum": (forum(5000), r"/topic\?t=", 5000),
    "forum that is all noindex": (forum(200, prose, NOINDEX), r"/topic\?t=", 200),
    "short noindex pages": (private_pages, r"/\w", 60),
    "noindex lists": (unindexed_lists("/list?of=people&letter={}"), "/person", 80),
    "noindex categories": (unindexed_lists("/wiki/Category:{}"), "/person", 80),
    "noindex lists of queries": (
        unindexed_lists("/list?of=people&letter={}", "/person?of=crew&name={}"),
        "/person",
        80,
    ),
    "noindex list that is paged by name": (
        unindexed_lists("/list?of=people&from={}", shown=lambda place: [min(place + 1, 39)]),
        "/person",
        80,
    ),
    "noindex lists of one script with their items": (
        unindexed_lists("/?show=list&letter={}", "/?show=person&name={}"),
        ".*person",
        80,
    ),
    "noindex lists, some empty": (
        unindexed_lists("/list?of=people&letter={}", empty=range(1, 6)),
        "/person",
        70,
    ),
    "short noindex second pages": (unindexed_parts("&page=2", 6), ".*page=2", 40),
    "noindex tabs of one long paragraph": (unindexed_parts("&tab=notes", 90), ".*notes", 40),
    "sparse ids": (forum(500, sparse), r"/topic\?t=(249|499)$", 2),
    "paged list": (series(300, lambda n: a(f"/item/{n}", prose(n))), "/item/", 300),
    "pages that only count": (series(300, lambda n: f"Page {n}"), "/list", 300),
    "tables": (
        series(600, lambda n: "".join(f"<td>{n * k}.{k}" for k in (3, 5, 7, 11))),
        "/list",
        600,
    ),
    "gallery": (series(600, lambda n: f'<img src="/{n}.png">', "/photo/0"), r".*\.png", 600),
    "gallery at a query": (
        series(100, lambda n: f'<img src="/picture?id={n}">', "/show?album=x&n=0"),
        "/picture",
        100,
    ),
    "gallery in folders": (series(550, lambda _: '<img src="a.png">', "/photo/0/"), ".*png", 550),
    "calendar": (calendar(range(36)), "/event/", 36),
    "years without events": (calendar({-30, 0, 36, 72}, "/cal/{}/{}/"), "/event/", 4),
    "list of known items": (known_items, "/item/oldest", 1),
    "wiki": (wiki, r"/index\.php\?title=\w+$", 200),
    "files at query URLs": (downloads, "/store", 120),
    "shells": (shells, r"/app\?view=\d+&key", 100),
    "versions of a manual": (versions, r".*\.html", 183),
    "shop": (shop, "/product/", 60),
}
ENDLESS = {
    "calendar": (calendar(range(3)), 150),
    "calendar with a counter": (
        calendar((), "/cal?date={}-{}", lambda: f"<p>Visitor {next(_visits)}</p>"),
        150,
    ),
    "list past its end": (series(10**9, lambda n: prose(n) if n < 5 else "No results"), 60),
    "shop": (shop, 350),
    "catch-all page": (catch_all, 150),
    "wiki": (wiki, 350),
}


@pytest.mark.parametrize(("site", "pattern", "wanted"), WHOLE.values(), ids=WHOLE)
def test_real_content_comes_out_whole(site, pattern, wanted):
    assert sum(bool(re.match(pattern, path)) for path in Walk(site).fetched) == wanted


@pytest.mark.parametrize(("site", "most"), ENDLESS.values(), ids=ENDLESS)
def test_what_only_breeds_is_rested(site, most):
    assert Walk(site, limit=most).rested


@pytest.mark.parametrize("name", ["years without events", "wiki", "shop", "noindex lists"])
def test_the_order_of_downloads_loses_nothing(name):
    site, pattern, wanted = WHOLE[name]
    chance = random.Random(1)
    fetched = Walk(site, order=lambda _: chance.random()).fetched
    assert sum(bool(re.match(pattern, path)) for path in fetched) == wanted


def test_a_lone_tool_on_barren_noindex_pages_is_not_tried():
    lists = unindexed_lists("/list?of=people&letter={}", empty=range(40))
    walk = Walk(lambda path: lists(path) + ("" if path == "/" else a("/api?get=user&part=all")))
    assert walk.entries["http://site.test/api?get=user&part=all"].note


def tagged(spell, pages=30):
    def site(path):
        name = re.split("[?;]", path)[0]
        return prose(name) + "".join(a(spell(f"/p{n}")) for n in range(pages))

    return site


@pytest.mark.parametrize(
    ("spell", "most"),
    [
        (lambda path: f"{path}?PHPSESSID={token()}", 33),
        (lambda path: f"{path};jsessionid={token().upper()}", 33),
        (lambda path: f"{path}?s={token()}", 35),
        (lambda path: f"{path}?utm_source=a{next(_visits)}&utm_medium=mail", 33),
        (lambda path: f"{path}?zz={1_700_000_000_000 + next(_visits)}", 70),
        (lambda path: f"{path}?{random.Random(next(_visits)).random()}", 70),
    ],
)
def test_a_parameter_that_changes_nothing_is_dropped(spell, most):
    walk = Walk(tagged(spell), limit=most)
    assert {f"/p{n}" for n in range(30)} <= set(walk.fetched)


def test_a_tag_that_names_the_linking_page_is_dropped():
    def site(path):
        name = path.partition("?")[0]
        return prose(name) + "".join(a(f"/p{n}?came={prose(name, 1)}") for n in range(30))

    assert {f"/p{n}" for n in range(30)} <= set(Walk(site, limit=200).fetched)


def test_a_session_that_the_site_needs_is_kept():
    session = f"PHPSESSID={token()}"
    inner = tagged(lambda path: f"{path}?{session}")
    walk = Walk(lambda path: inner(path) if session in path or path == "/" else "Log in first")
    assert {f"/p{n}?{session}" for n in range(30)} <= set(walk.fetched)


def test_random_ids_are_not_taken_for_sessions():
    """The first documents are all withdrawn, and look just as the page without an id does."""
    ids = [token() for _ in range(40)]

    def site(path):
        if path == "/":
            return "".join(a(f"/doc?sid={each}") for each in ids)
        return prose(path) if fields(path).get("sid") in ids[30:] else "Withdrawn"

    assert {f"/doc?sid={each}" for each in ids} <= set(Walk(site).fetched)


def test_links_that_scripts_make_count_as_content():
    """Each stored page is the same frame, which is too wordy to pass for a shell."""
    learner, body = TrapLearner(), prose("frame", 80).encode()
    for name in NAMES[:50]:
        url, made = f"http://site.test/{name}", [f"http://site.test/part/{name[::-1]}"]
        gist = gist_of(body, scan(body, "text/html"), [], url)
        page = Sighting(url, LISTED, 200, name, True, gist, made)
        assert learner.ranks(page, learner.observe(page), made) == {made[0]: LISTED}
