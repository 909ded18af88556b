"""Under `--browser` a crawl only reads, whatever a page's scripts try."""

from support.browsing import chromium_path
from support.commands import warcsieve
from support.crawling import links, verdict_on
from support.script_pages import data, html

PAGE = """<a id=asks href=/marked/clicked onclick="return confirm('Sure?') || true">x</a>
<a id=hovered href=/marked/hovered data-method=post>x</a><a href=#/posts/1/delete>x</a>
<a href=#/guide>x</a><a href=/marked/speculated data-confirm=x>x</a><iframe name=f></iframe>
<form method=post action=/posted/frame target=f></form><form method=post action=/posted/top></form>
<script type=speculationrules>{"prefetch": [{"urls": ["/marked/speculated"]}],
  "prerender": [{"urls": ["/marked/speculated"]}]}</script>
<script>
const post = (url, body, method = 'POST') => fetch(url, {method, body});
document.body.insertAdjacentHTML('beforeend', `<a href=/marked/${'live'} data-confirm=x>x</a>
  <a href=/read/${'live'}>x</a><link rel=prefetch href=/marked/${'live'}>`);
hovered.addEventListener('mouseenter', () => fetch(hovered.href));
onhashchange = () => fetch('/route/' + location.hash.length);
fetch('/posts/2/' + 'delete'); new Image().src = '/posts/3/' + 'delete';
post('/items/1', '', 'DELETE'); post('/preferences', 'theme=dark');
post('/graphql', '{"query": "mutation { a }"}'); post('/read/graphql', '{"query": "{ a }"}');
navigator.sendBeacon('/beacon', 'a');
new Worker(URL.createObjectURL(new Blob(
  [`fetch('${origin}/worker', {method: 'DELETE'}).finally(() => postMessage(1))`])));
onpagehide = () => fetch('/leaving', {method: 'POST', keepalive: true});
onload = () => { for (const form of document.forms) form.submit(); setTimeout(() => asks.click()) };
</script>"""


def test_scripts_change_nothing_with_a_login(serve):
    chromium_path()
    origin = serve({"/": html(PAGE), "/read/graphql": data(1), "/read/live": "<p>"})
    warcsieve("crawl", origin.url(), "--browser", "--delay", 0, "--header", "Cookie: sid=1")
    assert {(seen.method, seen.target) for seen in origin.requests} == {
        ("GET", "/robots.txt"),
        ("GET", "/"),
        ("GET", "/read/live"),
        ("GET", f"/route/{len('#/guide')}"),
        ("POST", "/read/graphql"),
    }
    assert verdict_on(origin.url("/marked/live")).rule == "link with data-confirm"
    assert verdict_on(origin.url("/preferences")).rule == "POST request"


def test_a_page_that_posts_until_its_tab_closes_gets_nothing_through(serve):
    chromium_path()
    page = html("<script>setInterval(() => fetch('/preferences', {method: 'POST'}), 10)</script>")
    pages = {f"/{number}": page for number in range(4)}
    origin = serve({"/": links(*pages), **pages})
    login = ("--header", "Cookie: sid=1")
    warcsieve("crawl", origin.url(), "--browser", "--delay", 0, "--settle", 1, *login)
    assert verdict_on(origin.url("/preferences")).verdict == "refuse"
    assert {seen.method for seen in origin.requests} == {"GET"}
