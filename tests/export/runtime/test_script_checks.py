"""One site is mirrored with a browser. Its scripts must then see from disk what they saw live."""

import json

import pytest

from support.commands import warcsieve
from support.origin import Origin, Reply, redirect
from support.script_pages import (
    checking,
    css,
    data,
    exported,
    html,
    js,
    mirrored,
    png,
    result_of,
    wav,
)

# True only in the copy, for what the crawl must not get to see.
OFFLINE = "if (!globalThis.warcsieve) return;"
POST = "(url, body) => json(url, {method: 'POST', body})"

REQUESTS = {
    "relative": ("return json('near.json')", "near"),
    "by query": ("return Promise.all([json('/echo?n=1'), json('/echo?n=2')])", ["n=1", "n=2"]),
    "from origin": ("return json(location.origin + '/api/top')", "top"),
    "from pathname": ("return json(location.pathname + 'near.json')", "near"),
    "request object": ("return json(new Request('near.json'))", "near"),
    "other host": ("return json(otherHost + '/api/far')", "far"),
    "timestamp": ("return json(`/pick?n=2&when=${Date.now()}`)", "2"),
    "random": ("return json(`/pick?x=${Math.random()}&n=3`)", "3"),
    "added buster": (f"{OFFLINE} return json('near.json?_=' + Date.now())", "near"),
    "no wrong page": (f"{OFFLINE} return json('/echo?n=3')", "failed: TypeError: Failed to fetch"),
    "posts by body": (
        f"return Promise.all(['a', 'b'].map(q => ({POST})('/ask', JSON.stringify("
        "{variables: {q}, requestId: crypto.randomUUID(), sent: new Date()}))))",
        ["a", "b"],
    ),
    "fresh id": (
        f"return ({POST})('/ask', "
        "JSON.stringify({variables: {q: 'd'}, id: crypto.randomUUID()}))",
        "d",
    ),
    "time in text": (
        f"return Promise.all(['a', 'b'].map(q => ({POST})('/first',"
        "`${q} at ${Date.now()}, ${new Date()} or ${new Date().toISOString()}`)))",
        [97, 98],
    ),
    "no wrong day": (
        f"return ({POST})('/first', `c at ${{globalThis.warcsieve ? 1500000000 : 1400000000}}`)"
        ".then(() => 'answered', () => 'missed')",
        "missed",
    ),
    "binary bodies": (
        f"return Promise.all([200, 201].map(n => ({POST})('/first', new Uint8Array([n]))))",
        [200, 201],
    ),
    "form data": (
        "const form = new FormData(); form.set('q', 'multi'); form.set('nonce', Math.random());"
        f"return ({POST})('/form', form)",
        True,
    ),
    "post then redirect": (f"return ({POST})('/submit', new URLSearchParams('a=1'))", "top"),
    "head of reply": (
        "const r = await fetch('/api/gone');"
        "return [r.status, r.ok, r.headers.get('x-total'), await r.clone().json()]",
        [404, False, "7", "gone"],
    ),
    "redirect": (
        "const r = await fetch('/api/old'); return [r.redirected, new URL(r.url).pathname]",
        [True, "/api/top"],
    ),
    "no content": ("return (await fetch('/api/empty')).status", 204),
    "binary": ("return [...await (await fetch('/api/bytes')).bytes()]", [0, 255, 128, 10]),
    "fragment of html": ("return (await fetch('/part.html')).text()", '<img src="/i/9.png">'),
    "abort": (
        "const c = new AbortController(), r = fetch('near.json', c); c.abort();"
        "return r.catch(e => e.name)",
        "AbortError",
    ),
    "xhr": (
        "const r = await xhr('GET', '/api/gone', null, {responseType: 'json'});"
        "return [r.status, r.response, r.getResponseHeader('X-Total')]",
        [404, "gone", "7"],
    ),
    "xhr post": (
        "return (await xhr('POST', '/ask', JSON.stringify({variables: {q: 'c'}}))).responseText",
        '"c"',
    ),
    "xhr charset": ("return (await xhr('GET', '/api/latin')).responseText", "café"),
    "xhr document": ("return (await xhr('GET', '/api/xml')).responseXML.firstChild.tagName", "a"),
    "xhr miss": (f"{OFFLINE} return xhr('GET', '/never')", "failed: error event"),
    "xhr sync": (
        "const r = new XMLHttpRequest(); r.open('GET', '/api/sync', false); r.send();"
        "return r.responseText",
        '"sync"',
    ),
    "jsonp": (
        "const name = 'cb' + Math.random().toString(36).slice(2);"
        "return new Promise(resolve => { window[name] = resolve;"
        "add(make('script', {src: '/jsonp?callback=' + name})) })",
        "padded",
    ),
    "jsonp by xhr": (
        "const name = 'cb' + Date.now(); window[name] = value => value;"
        "return eval((await xhr('GET', '/jsonp?by=xhr&callback=' + name)).responseText)",
        "padded",
    ),
    "worker": (
        "const w = new Worker(`/work/${'classic'}.js`); w.postMessage(2);"
        "return (await awaited(on(w, 'message'))).data",
        [2, "helper", "beside"],
    ),
    "module worker": (
        "const w = new Worker(`/work/${'m'}odule.js`, {type: 'module'});"
        "return (await awaited(on(w, 'message'))).data",
        "dependency",
    ),
    "connections": (
        f"{OFFLINE} new WebSocket('ws://' + location.host).send('x'); new EventSource('/events');"
        "await navigator.serviceWorker.register('/sw.js');"
        "return navigator.sendBeacon(location.origin + '/beacon', 'x')",
        True,
    ),
}

IMAGE = "const image = n => ['', 'i', n + '.png'].join('/');"
BACKGROUND = """
const painted = async (element, n) => {
  const read = () => getComputedStyle(element).backgroundImage;
  await new Promise(resolve => requestAnimationFrame(resolve));
  await until(() => /^url\\("(file|http)/.test(read()));
  return width(make('img', {src: read().slice(5, -2)}));
};
const styled = async element =>
  (await until(() => getComputedStyle(element).zIndex != 'auto'), getComputedStyle(element).zIndex);
"""
ELEMENTS = {
    "property": (
        "const i = make('img', {src: image(1)}); await i.decode();"
        "return [i.naturalWidth, i.getAttribute('src'), i.src == location.origin + image(1)]",
        [1, "/i/1.png", True],
    ),
    "attribute": (
        "const i = add(make('img')); i.setAttribute('src', location.origin + image(2));"
        "await on(i, 'load'); return i.naturalWidth",
        2,
    ),
    "renamed": ("return width(make('img', {src: '../thumb?' + 'w=3'}))", 3),
    "srcset": (
        "const i = add(make('img', {srcset: `${image(4)} 1x,${image(5)} 2x`}));"
        f"{OFFLINE} return [await width(i), await width(make('img', {{src: image(5)}}))]",
        [4, 5],
    ),
    "inner html": (
        "const d = make('div', {innerHTML: `<p><img src='${image(6)}'>`});"
        "return width(add(d).querySelector('img'))",
        6,
    ),
    "template": (
        "const t = make('template', {innerHTML: `<img src='${image(7)}'>`});"
        "return width(add(t.content.firstChild.cloneNode()))",
        7,
    ),
    "shadow root": (
        "const s = add(make('div')).attachShadow({mode: 'closed'});"
        "s.innerHTML = `<img src='${image(8)}'>`; return width(s.firstChild)",
        8,
    ),
    "parsed": (
        "const d = new DOMParser().parseFromString(`<img src='${image(10)}'>`, 'text/html');"
        "return width(add(d.body.firstChild))",
        10,
    ),
    "lazy": ("lazy.src = lazy.dataset.src; return width(lazy)", 11),
    "pixels": (
        "const i = make('img', {crossOrigin: '', src: image(12)}); await on(i, 'load');"
        "const c = make('canvas').getContext('2d'); c.drawImage(i, 0, 0);"
        "return c.getImageData(0, 0, 1, 1).data[3]",
        255,
    ),
    "missing image": (
        f"{OFFLINE} return on(make('img', {{src: otherHost + '/never.png'}}), 'load')",
        "failed: error event",
    ),
    "inline style": (
        "const d = add(make('div'));"
        "d.style.backgroundImage = `url(${location.origin}${image(13)})`;"
        "return painted(d)",
        13,
    ),
    "style element": (
        "add(make('style', {textContent: `#s {background: url('${image(14)}')}`}));"
        "return painted(add(make('div', {id: 's'})))",
        14,
    ),
    "inserted rule": (
        "add(make('style')).sheet.insertRule(`#r {background: url(${image(15)})}`);"
        "return painted(add(make('div', {id: 'r'})))",
        15,
    ),
    "style sheet": (
        "const l = make('link', {href: '/theme?' + 'v=2', rel: 'stylesheet', crossOrigin: ''});"
        "await on(add(l), 'load'); return styled(add(make('div', {id: 'themed'})))",
        "5",
    ),
    "scripts in order": (
        "window.order = []; const all = [3, 1, 2].map(n =>"
        "add(make('script', {async: false, src: `/s/${n}.js`})));"
        "await on(all[2], 'load'); return order",
        [3, 1, 2],
    ),
    "script as jQuery loads it": (
        "const r = new XMLHttpRequest(), options = {async: !true};"
        "r.open('GET', '/lib/' + 'inserted.js', options.async);"
        "r.setRequestHeader('Accept', 'text/javascript'); r.send(); return eval(r.responseText)",
        3,
    ),
    "current script": ("return window.chunk", "/lib/chunk.js"),
    "written": ("return [window.writtenFirst, await width(written)]", [True, 16]),
    "frame": (
        "add(make('iframe', {src: '/frame?' + 'n=1'}));"
        "return (await awaited(on(window, 'message'))).data",
        "top",
    ),
    "audio": (
        f"const a = new Audio('/sound?' + 'n=1'); {OFFLINE}"
        "await on(a, 'loadedmetadata'); return a.duration",
        1,
    ),
    "sprite": (
        "const d = make('div', {innerHTML: `<svg><use href='/sprite${'.svg'}#box'/></svg>`});"
        "const use = add(d).querySelector('use');"
        "await until(() => use.getBBox().width); return use.getBBox().width",
        17,
    ),
}
ELEMENTS_BODY = """<img id=lazy data-src="/thumb?w=11"><script src="/lib/loader.js"></script>
<script>document.write('<script src="/lib/' + 'written.js"><\\/script><img id=written src=' +
  image(16) + '>')</script><script>window.writtenFirst = window.wasWritten</script>"""

READY = "await on(window, 'load');"
MODULES = {
    "order": (f"{READY} return order", ["classic", "main", "deferred", "inline", "ready"]),
    "cycle and live binding": (f"{READY} return seen.cycle", [1, "ab"]),
    "one instance": (f"{READY} return seen.shared", 2),
    "scopes": (f"{READY} return seen.words", ["plain", "scoped"]),
    "meta": (f"{READY} return seen.meta", ["/m/main.js", "/m/lib/x.js", 18]),
    "json and css": (f"{READY} return seen.typed", ["value", 1]),
    "computed import": (f"{READY} return seen.lazy", ["en", "ab"]),
    "import in classic script": ("return (await import('/m/lang/' + 'de.js')).default", "de"),
    "added module": (
        "await on(add(make('script', {src: '/m/added' + '.js', type: 'module'})), 'load');"
        "return seen.added",
        "de",
    ),
    "missing import": (f"{OFFLINE} return import('/never.js').catch(e => e.name)", "TypeError"),
}
IMPORT_MAP = {
    "imports": {"words": "/m/words.js", "lib/": "/m/lib/"},
    "scopes": {"/m/lib/": {"words": "/m/scoped.js"}},
}
MODULES_HEAD = f"""<script>const order = [], seen = {{}};
document.addEventListener('DOMContentLoaded', () => order.push('ready'))</script>
<script type=importmap>{json.dumps(IMPORT_MAP)}</script>
<script type=module src=/m/main.js></script><script defer src=/m/deferred.js></script>
<script type=module>import {{count, bump}} from '/m/lib/a.js'; // Grüße <!--
bump(); seen.shared = count; order.push('inline')</script><script>order.push('classic')</script>"""
MAIN_MODULE = """
import {count, bump, both} from './lib/a.js'; import words from 'words';
import scoped from "lib/x.js"; import value from './v.json' with {type: 'json'};
import sheet from './s.css' with {type: 'css'};
order.push('main'); bump(); seen.cycle = [count, both()]; seen.words = [words, scoped];
seen.typed = [value, sheet.cssRules.length];
const path = url => new URL(url).pathname;
seen.meta = width(make('img', {src: new URL('../i/' + '18.png', import.meta.url)}))
  .then(size => [path(import.meta.url), path(import.meta.resolve('lib/x.js')), size]);
seen.lazy = Promise.all([import(`./lang/${'en'}.js`).then(m => m.default),
  import('./late/' + 'a.js').then(m => m.both())]);
"""
CYCLE_A = """import {b} from './b.js'; export const a = 'a'; export let count = 0;
export function bump() { count++ } export const both = () => b();"""
CYCLE_B = "import {a} from './a.js'; export const b = () => a + 'b';"


def query(seen, name):
    return dict(pair.split("=") for pair in seen.target.partition("?")[2].split("&"))[name]


def routes(other):
    host = f"<script>const otherHost = '{other.url('')}'; {IMAGE} {BACKGROUND}</script>"
    pages = ("requests/", "elements/", "modules")
    sprite = '<symbol id="box"><rect width="17" height="1"/></symbol>'
    return {
        "/": html("".join(f'<a href="/{path}">{path}</a>' for path in pages)),
        "/requests/": checking(REQUESTS, head=host),
        "/elements/": checking(ELEMENTS, ELEMENTS_BODY, host),
        "/modules": checking(MODULES, head=MODULES_HEAD),
        "/requests/near.json": data("near"),
        "/echo": lambda seen: data(seen.target.partition("?")[2]),
        "/pick": lambda seen: data(query(seen, "n")),
        "/ask": lambda seen: data(json.loads(seen.body)["variables"]["q"]),
        "/first": lambda seen: data(seen.body[0]),
        "/form": lambda seen: data(b"multi" in seen.body),
        "/submit": redirect("/api/top", 303),
        "/jsonp": lambda seen: js(f"{query(seen, 'callback')}('padded')"),
        "/part.html": '<img src="/i/9.png">',
        "/api/top": data("top"),
        "/api/sync": data("sync"),
        "/api/gone": data("gone", status=404, headers={"X-Total": "7"}),
        "/api/old": redirect("/api/top"),
        "/api/empty": Reply(status=204),
        "/api/bytes": Reply(bytes([0, 255, 128, 10]), "application/octet-stream"),
        "/api/latin": Reply("café".encode("latin-1"), "text/plain; charset=iso-8859-1"),
        "/api/xml": Reply("<a/>", "text/xml"),
        "/work/classic.js": js("importScripts('help' + 'er.js'); "
                               "onmessage = async e => postMessage("
                               "[e.data, helper, await (await fetch('beside.json')).json()])"),
        "/work/helper.js": js("const helper = 'helper'"),
        "/work/beside.json": data("beside"),
        "/work/module.js": js("import text from './dependency.js'; postMessage(text)"),
        "/work/dependency.js": js("export default 'dependency'"),
        **{f"/i/{n}.png": png(n) for n in range(1, 19)},
        **{f"/s/{n}.js": js(f"order.push({n})") for n in (1, 2, 3)},
        "/thumb": lambda seen: png(int(query(seen, "w"))),
        "/theme": css("#themed { z-index: 5; position: relative }"),
        "/sound": wav(),
        "/sprite.svg": Reply(f'<svg xmlns="http://www.w3.org/2000/svg">{sprite}</svg>',
                             "image/svg+xml"),
        "/frame": html("<script>fetch('/api/top').then(r => r.json())"
                       ".then(text => parent.postMessage(text, '*'))</script>"),
        "/lib/loader.js": js("window.chunk = new Promise(resolve => document.head.append(make("
                             "'script', {src: new URL('chunk.js', document.currentScript.src),"
                             "onload: () => resolve(window.chunkPath)})))"),
        "/lib/chunk.js": js("window.chunkPath = new URL(document.currentScript.src).pathname"),
        "/lib/inserted.js": js("1 + 2"),
        "/lib/written.js": js("window.wasWritten = true"),
        "/m/main.js": js(MAIN_MODULE),
        "/m/deferred.js": js("order.push('deferred')"),
        "/m/words.js": js("export default 'plain'"),
        "/m/scoped.js": js("export default 'scoped'"),
        "/m/lib/x.js": js("export {default} from 'words'"),
        **{f"/m/{folder}/a.js": js(CYCLE_A) for folder in ("lib", "late")},
        **{f"/m/{folder}/b.js": js(CYCLE_B) for folder in ("lib", "late")},
        **{f"/m/lang/{name}.js": js(f"export default '{name}'") for name in ("en", "de")},
        "/m/added.js": js("import text from './lang/de.js'; seen.added = text"),
        "/m/v.json": data("value"),
        "/m/s.css": css("p { color: red }"),
    }  # fmt: skip


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    far = data("far", headers={"Access-Control-Allow-Origin": "*"})
    with Origin({"/api/far": far}) as other, Origin(routes(other)) as origin:
        return mirrored(origin, tmp_path_factory.mktemp("copy"))


PAGES = {"requests/index.html": REQUESTS, "elements/index.html": ELEMENTS, "modules.html": MODULES}


@pytest.mark.parametrize("path", PAGES)
def test_scripts_see_what_they_saw_live(page, copy, path):
    page.goto(copy(path))
    results = {name: result_of(page, name) for name in PAGES[path]}
    assert results == {name: expected for name, (_, expected) in PAGES[path].items()}
    assert (page.escapes, page.errors) == ([], [])


def test_without_the_runtime_modules_still_run(serve, page, tmp_path):
    main = "import text from 'words'; import('./late.js').then(m => document.title = text + m.end)"
    head = """<script type=importmap>{"imports": {"words": "/words.js"}}</script>
    <script type=module src=/main.js></script>"""
    origin = serve(
        {
            "/": html("", head),
            "/main.js": js(main),
            "/words.js": js("export default 'link'"),
            "/late.js": js("export const end = 'ed'"),
        }
    )
    warcsieve("mirror", origin.url(), "-o", "site", "--delay", 0, "--no-runtime", "--no-check")
    page.goto(exported(tmp_path / "site", origin, "index.html"))
    page.wait_for_function("document.title == 'linked'")
    assert not list(tmp_path.rglob("runtime.js"))
    assert (page.escapes, page.errors) == ([], [])
