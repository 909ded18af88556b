"""What a reader does in the copy of a plain crawl, in Chromium and in Firefox."""

import pytest

from support.exporting import SITE, export, record
from support.firefox import launched_firefox
from support.origin import Reply
from support.script_pages import data, html, js, png
from warcsieve.archive import Archive
from warcsieve.export.runtime.misses import Miss, Use, remember_misses
from warcsieve.shapes import place_of

SHOW = "const show = text => document.querySelector('main').textContent = text;"
HIDDEN = "5a" + bytes(letter ^ 0x5A for letter in b"desk@club.test").hex()


def scripted(code, body=""):
    return html(f"{body}<main></main><script>{SHOW}{code}</script>")


def routed(text):
    """The server renders each page, and a router takes over from there."""
    links = "".join(f"<a id={name} href=/docs/{name}>{name}</a> " for name in ("b", "c"))
    return html(f"<nav>{links}</nav><main><h1>{text}</h1><p>All about it</p></main>") + (
        "<script type=module src=/docs/router.js></script>"
    )


ROUTER = f"""{SHOW}
const render = () => import(`./${{location.pathname.match(/docs.(\\w)/)[1]}}.js`)
  .then(module => show(module.default), () => show('404 Not found'));
document.querySelector('nav').onclick = event => {{
  event.preventDefault(); history.pushState({{}}, '', '/docs/' + event.target.id); render();
}};
onpopstate = render; render();"""
APP = scripted(
    """const render = () => show('route ' + location.pathname + location.search);
    go.onclick = () => (history.pushState({}, '', '/app/' + 'unseen'), render()); render();""",
    "<button id=go>go</button>",
)
MENU = """<button id=plain onclick="parent.main.location = 'one' + '.asp'">1</button>
<a id=link href="javascript:void(top.frames[1].document.location.href = 'two' + '.asp')">2</a>
<button id=call onclick="load('three')">3</button><script src=menu.js></script>"""
DECODER = """for (const link of document.querySelectorAll('a[href^="/cdn/protection#"]')) {
  const [key, ...rest] = link.href.split('/cdn/protection#')[1].match(/../g).map(h => +`0x${h}`);
  show(link.href = 'mailto:' + String.fromCharCode(...rest.map(code => code ^ key)));
}"""
LINKS = """const add = (id, href) => document.body.append(
  Object.assign(document.createElement('a'), {id, href, textContent: id + ' '}));
add('session', '/item;jsessionid=A1B2C3D4E5?visit=7&n=4');
add('word', '/echo/?h=knot'); add('both', '/item?n=4&h=knot');
add('other', '/item?n=5'); add('paged', '/echo/?page=2'); add('gone', '/gone#top');"""
REQUESTS = """const text = url => fetch(url).then(reply => reply.text());
const worker = new Promise(done => new Worker('/wor' + 'ker.js').onmessage = e => done(e.data));
const pages = [text('/one.asp'), text('notes.md'), worker, fetch('dot.png').then(r => r.status)];
Promise.all(pages).then(all => show(all.join('|').replace(/<.*?>/g, '')));"""
MISSES = """const quiet = () => {};
fetch('https://stats.other.test/collect?v=1').catch(quiet);
fetch('/next.json', {priority: 'low'}).catch(quiet);
fetch('/hit', {method: 'POST'}).catch(quiet);
new Image().src = '/' + 'p.gif';
document.head.append(Object.assign(document.createElement('script'), {src: '//o.test/t' + '.js'}));
document.head.appendChild(document.createElement('style')).textContent =
  ['main', '.unused'].map((name, n) => `${name} {background: url(/${n}.png)}`).join('');
more.onclick = () => fetch('/more?<img src=x onerror=alert(1)>').catch(quiet);"""
ECHO = scripted("show(`${location.href.includes('item') ? 'item' : 'echo'} ${location.search}.`)")

REPLIES = {
    **{f"/docs/{name}": routed(f"served {name}") for name in "abc"},
    "/docs/router.js": js(ROUTER),
    **{f"/docs/{name}.js": js(f"export default 'routed {name}'") for name in "ab"},
    "/app/": APP,
    "/app/deep/route": Reply("no such page", status=404),
    "/frames": '<frameset cols="50%,*"><frame name=menu src=menu.asp><frame name=main src=echo/>',
    "/menu.asp": html(MENU),
    "/menu.js": js("function load(name) { parent.frames['main'].location.replace(name + '.asp') }"),
    **{f"/{name}.asp": html(f"<p>page {name}</p>") for name in ("one", "two", "three")},
    "/map": html(
        "<img src=dot.png usemap=#m width=50 height=50><map name=m>"
        "<area shape=default href=one.asp></map><button onclick=\"location = 'two' + '.asp'\">2"
    ),
    "/dot.png": png(1),
    "/mail": scripted(DECODER, f'<a href="/cdn/protection#{HIDDEN}">mail</a>'),
    "/cdn/protection": "Turn on scripts.",
    "/links": scripted(LINKS, '<a href="/echo/?sort=up">sorted</a>'),
    "/echo/": ECHO,
    "/item": html("<p>no item</p>"),
    "/item?n=4": ECHO,
    "/form": scripted("// location", "<form action=/item><input name=n value=4><button>go</form>"),
    "/choose": html(
        "<form action=item><select name=n><option>4<option>6</select><button>go</form>"
    ),
    "/requests": scripted(REQUESTS),
    "/notes.md": Reply("# n\xf6tes", "application/octet-stream"),
    "/worker.js": js("fetch('w.json').then(reply => reply.json()).then(postMessage)"),
    "/w.json": data("from worker"),
    "/set": scripted("document.cookie = 'size=big; path=/'", "<a href=shop/get>next</a>"),
    "/shop/get": scripted("show(`cookie ${document.cookie}.`)"),
    "/misses": scripted(MISSES, "<button id=more>more</button>"),
}
TASKS = {
    "a reload shows the page that the router moved to": (
        "open docs/a.html; see routed a; click #b; see routed b; reload; see routed b; "
        "file docs/b.html; back; see routed a"
    ),
    "a router that lacks its data opens the file": "open docs/a.html; see routed a; click #c; "
    "see served c",
    "a route has a file": "open app/deep/route.html?n=1; see route /app/deep/route?n=1; reload; "
    "see route /app/deep/route?n=1; click #go; see route /app/unseen; reload; "
    "see route /app/unseen",
    "a menu loads pages into another frame": "open frames.html; "
    + "; ".join(
        f"frame menu; click #{button}; frame main; see page {name}"
        for button, name in (("plain", "one"), ("link", "two"), ("call", "three"))
    ),
    "an image map leads on": "open map.html; point_at img; see page one",
    "a handler assigns to location": "open map.html; click button; see page two",
    "a script decodes a link": "open mail.html; see mailto:desk@club.test",
    "a script adds a query": "open links.html; click #word; see echo ?h=knot.; "
    "open links.html; click #both; see item ?n=4&h=knot.",
    "a script adds what a crawl proved idle": "open links.html; click #session; see item ?n=4.",
    "a drop-down form needs no script": "open choose.html; click button; see item ?n=4.",
    "a form leads to its captured result": "open form.html; click button; see item ?n=4.",
    "scripts read pages, text and what they missed": "open requests.html; "
    "see page one|# n\xf6tes|from worker|200",
    "cookies last from page to page": "open set.html; click a; see cookie size=big.",
}


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reading")
    archive = folder / "archive"
    record(REPLIES, archive)
    with Archive.open(archive) as opened, opened.writing() as db:
        idle = [("h.test", "jsessionid", "tokens"), (place_of(f"{SITE}/item"), "visit", "any")]
        db.executemany("INSERT INTO idle_parameters (place, name, kind) VALUES (?, ?, ?)", idle)
    export(folder / "a copy", archive)
    misses = [
        Miss(Use.ROUTE, f"{SITE}/app/deep/route", f"{SITE}/app/"),
        Miss(Use.DATA, f"{SITE}/dot.png", f"{SITE}/requests"),
    ]
    assert remember_misses(archive, misses)
    assert not remember_misses(archive, misses)
    export(folder / "a copy", archive)
    return lambda path: f"{(folder / 'a copy' / 'h.test').as_uri()}/{path}"


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    with launched_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


class Chromium:
    """A tab with the steps that `Firefox` has."""

    def __init__(self, page):
        self._page = self._place = page
        self.open, self.reload = page.goto, page.reload

    def click(self, selector):
        self._place.click(selector, force=True)

    point_at = click

    def see(self, text):
        self._place.get_by_text(text).wait_for()

    def frame(self, name):
        self._place = self._page.frame(name)

    def back(self):
        self._page.evaluate("setTimeout(() => history.back())")


def do(task, tab, copy, address):
    for step in TASKS[task].split("; "):
        verb, *arguments = step.split(" ", 1)
        if verb == "file":
            assert address() == copy(*arguments)
        else:
            getattr(tab, verb)(*(map(copy, arguments) if verb == "open" else arguments))


@pytest.mark.parametrize("task", TASKS)
def test_in_chromium(page, copy, task):
    do(task, Chromium(page), copy, lambda: page.url)
    assert page.escapes == page.errors == []


@pytest.mark.parametrize("task", TASKS)
def test_in_firefox(firefox, copy, task):
    do(task, firefox, copy, lambda: firefox.call("GetCurrentURL"))


def test_a_page_that_its_scripts_wipe_for_want_of_a_file_is_shown_as_served(page, copy):
    page.goto(copy("docs/c.html"), wait_until="commit")
    page.locator("html:has(warcsieve-notice) h1", has_text="served c").wait_for()
    page.click("#b")
    page.get_by_text("routed b").wait_for()


def test_a_query_that_selects_other_content_is_not_answered_with_the_plain_page(page, copy):
    page.goto(copy("links.html"))
    missing = {f"{SITE}/{path}" for path in ("item?n=5", "echo/?page=2", "echo/?sort=up", "gone")}
    assert set(page.evaluate("warcsieve.missingLinks()")) == missing
    page.goto(copy("choose.html"))
    page.select_option("select", "6")
    page.context.set_offline(True)
    with page.expect_console_message(lambda message: f"page {SITE}/item?n=6 " in message.text):
        page.click("button")
    page.locator("warcsieve-notice").wait_for()
    assert page.url == copy("choose.html")


def test_all_misses_are_reported_and_the_reader_is_told_only_of_those_that_matter(page, copy):
    misses = []
    page.on("console", lambda message: misses.extend(filter(None, [Miss.parse(message.text)])))
    with page.expect_console_message(lambda _: len(misses) == 6):
        page.goto(copy("misses.html"))
    assert {(miss.use, miss.url, miss.is_noticed) for miss in misses} == {
        (Use.DATA, "https://stats.other.test/collect?v=1", False),
        (Use.DATA, f"{SITE}/next.json", False),
        (Use.SENT, f"{SITE}/hit", False),
        (Use.IMAGE, f"{SITE}/p.gif", False),
        (Use.IMAGE, f"{SITE}/0.png", False),
        (Use.SCRIPT, "http://o.test/t.js", False),
    }
    assert page.locator("warcsieve-notice").count() == 0
    look = "[document.body.outerHTML, document.documentElement.scrollHeight]"
    before = page.evaluate(look)
    page.click("#more")
    page.locator("warcsieve-notice").wait_for()
    assert page.evaluate(look) == before
    asked = "/more?%3Cimg%20src=x%20onerror=alert(1)%3E"
    assert misses[-1] == Miss(Use.DATA, SITE + asked, f"{SITE}/misses")
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")
    assert asked in [node.get("name", {}).get("value") for node in tree["nodes"]]
