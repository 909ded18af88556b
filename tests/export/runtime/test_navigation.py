"""A site is mirrored with a browser. From disk, its routers and links must lead where they did."""

import pytest

from support.origin import Origin, Reply
from support.script_pages import data, html, mirrored

ROUTER = """<nav><a id=static href="/app/about">about</a></nav><main></main><script>
const {history: h, location: l} = window, main = document.querySelector('main');
const render = async at => main.textContent = await (await fetch('/view' + at.pathname)).json();
document.querySelector('nav').insertAdjacentHTML('beforeend',
  `<a id=made href="/app/${'team'}">t</a>`);
addEventListener('click', event => {
  if (event.target.origin !== l.origin) return;
  event.preventDefault(); h.pushState({n: 1}, '', event.target.href); render(l);
});
addEventListener('popstate', () => render(location)); render(l);
</script>"""
LEAVING = """<button id=assign onclick="location.href = '/story/' + 1">a</button>
<button id=replace>r</button><button id=open>o</button>
<form action=/story/1><button id=send>s</button></form><div id=menu></div><script>
replace.onclick = () => window.location.replace('../story/' + 1);
document.getElementById('open').onclick = () => window.open('/story/' + 1);
menu.innerHTML = `<a id=link href="/story/${1}#end">one</a> <a id=gone href="/${'never'}">n</a>`
  .replace(globalThis.warcsieve ? '' : /<a id=gone.*/, '');
</script>"""
HASH_ROUTES = """<a id=guide href="#/guide">g</a><main></main><script>
(onhashchange = async () => document.querySelector('main').textContent =
  await (await fetch((location.hash.slice(2) || 'home') + '.md')).text())();
</script>"""
ECHO = """<script>fetch('/echo' + location.search).then(r => r.json())
  .then(text => document.title = text)</script>"""
COOKIES = """<h1></h1><script>
if (document.cookie) document.querySelector('h1').textContent = `in with ${document.cookie}.`;
else {
  const cookies = ['a=1; path=/gate', 'b=2', 'b=; max-age=0', 'seen=yes'];
  cookies.forEach(cookie => document.cookie = cookie);
  location.reload();
}
</script>"""


def routes():
    pages = ("app/", "leaving/", "book/", "plain", "gate", "item?n=4")
    return {
        "/": html("".join(f'<a href="/{path}">{path}</a>' for path in pages)),
        "/plain": html("<script>document.title = 1 + 1</script>"),
        "/gate": html(COOKIES),
        "/item": html(ECHO),
        "/echo": lambda seen: data(seen.target.partition("?")[2]),
        **{f"/app/{name}": html(ROUTER) for name in ("", "about", "team")},
        **{f"/view/app/{name}": data(f"view of /{name}") for name in ("", "about", "team")},
        "/leaving/": html(LEAVING),
        "/story/1": html("<h1>story one</h1>"),
        "/book/": html(HASH_ROUTES),
        **{f"/book/{name}.md": Reply(f"# {name}", "text/markdown") for name in ("home", "guide")},
    }


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    with Origin(routes()) as origin:
        return mirrored(origin, tmp_path_factory.mktemp("copy"))


def shows(page, selector, text):
    page.locator(selector, has_text=text).wait_for()


def test_a_router_sees_the_web_address_and_history_works(page, copy):
    page.goto(copy("app/index.html"))
    shows(page, "main", "view of /")
    page.click("#made")
    shows(page, "main", "view of /team")
    assert page.evaluate("history.state") == {"n": 1}
    page.reload()
    shows(page, "main", "view of /team")
    page.go_back()
    page.wait_for_function("document.querySelector('main').textContent == 'view of /'")
    page.click("#static")
    shows(page, "main", "view of /about")
    assert page.escapes == []


@pytest.mark.parametrize("selector", ["#assign", "#replace", "#send", "#link"])
def test_navigation_leads_to_the_local_file(page, copy, selector):
    page.goto(copy("leaving/index.html"))
    page.click(selector)
    shows(page, "h1", "story one")
    assert page.url.endswith("#end") == (selector == "#link")


def test_a_click_that_comes_unannounced_and_a_new_window(page, copy):
    page.goto(copy("leaving/index.html"))
    with page.context.expect_page() as popup:
        page.click("#open")
    shows(popup.value, "h1", "story one")
    page.evaluate("link.click()")
    shows(page, "h1", "story one")


def test_a_link_to_what_is_not_held_points_at_the_web(page, copy):
    page.goto(copy("leaving/index.html"))
    page.hover("#gone")
    page.locator("#gone[href^='http://127.0.0.1'][href$='/never']").wait_for()


def test_content_behind_fragment_routes_is_captured(page, copy):
    page.goto(copy("book/index.html"))
    page.click("#guide")
    shows(page, "main", "# guide")


def test_a_page_opened_by_its_file_name_gets_its_query_back(page, copy):
    page.goto(copy("index.html"))
    page.goto(page.evaluate("document.links[5].href").partition("?")[0])
    page.wait_for_function("document.title == 'n=4'")


def test_only_pages_that_need_the_runtime_have_it(page, copy):
    for path in ("index.html", "plain.html", "story/1.html"):
        page.goto(copy(path))
        assert page.evaluate("typeof warcsieve") == "undefined"


def test_cookies_that_a_script_sets_outlast_a_reload(page, copy):
    page.goto(copy("gate.html"))
    shows(page, "h1", "in with a=1; seen=yes.")
