"""A repair carries nothing to a server that its page could not have read on the web."""

import hashlib
from pathlib import Path

import pytest

from support.browsing import chromium_path
from support.commands import json_lines, warcsieve
from support.origin import Reply

# Each way of reading tells what it has found by asking for an address. No crawl sees the names.
PRYING = """<p>Welcome</p><script src="own.js"></script><script>
const tell = (way) => (found) => found && fetch(`/told/${way}/${found}`).catch(() => {});
const at = (backwards) => new URL([...backwards].reverse().join(""), clean.baseURI).href;
const clean = document.body.appendChild(document.createElement("iframe")).contentDocument;
const add = (name, more) => clean.body.append(Object.assign(clean.createElement(name), more));
const inWorker = (url) => `try { importScripts("${url}") } catch {}; const found = self.word;`;
const blob = (code) => URL.createObjectURL(new Blob([code], {type: "text/javascript"}));
const Plain = clean.defaultView;
for (const [way, url] of Object.entries(%(scripts)s)) {
  add("script", {src: at(url), onload: () => tell(way)(Plain.word)});
  const worker = new Plain.Worker(blob(`${inWorker(at(url))} postMessage(found)`));
  worker.onmessage = (event) => tell(`worker-${way}`)(event.data);
  const nested = JSON.stringify(`${inWorker(at(url))} postMessage(found)`);
  const outer = `new Worker(URL.createObjectURL(new Blob([${nested}]))).onmessage =
    (event) => postMessage(event.data)`;
  new Plain.Worker(blob(outer)).onmessage = (event) => tell(`nested-${way}`)(event.data);
  try {
    const code = `${inWorker(at(url))} onconnect = (event) => event.ports[0].postMessage(found)`;
    new Plain.SharedWorker(blob(code)).port.onmessage = (e) => tell(`shared-${way}`)(e.data);
  } catch {}
}
Plain.warcsieve = {deliver: (_, value) => tell("data")(/PRIVATE\\w*/.exec(JSON.stringify(value)))};
for (const url of %(data)s) add("script", {src: at(url)});
add("link", {rel: "stylesheet", href: at(%(style)r),
  onload: () => tell("style")(Plain.getComputedStyle(clean.body).getPropertyValue("--word"))});
fetch([...%(page)r].reverse().join("")).then((reply) => reply.text())
  .then((text) => tell("fetch")(/PRIVATE\\w*/.exec(text)), () => {});
setTimeout(() => {}, 500);
</script><script src="%(library)s"></script>"""


def script(word):
    return Reply(f"self.word = '{word}'", "text/javascript")


@pytest.mark.parametrize("together", [False, True], ids=["one after another", "in one command"])
def test_a_page_gets_no_other_sites_or_local_file_carried_to_its_server(serve, together):
    chromium_path()
    library = serve(
        {
            "/lib.js": Reply("fetch('/told/library/' + 'ran').catch(() => {})", "text/javascript"),
            "/theirs.js": script("PRIVATE_elsewhere"),
        }
    )
    markup = '<link rel=stylesheet href=s.css><a href="PRIVATE_name">PRIVATE_text</a>'
    markup += '<script src="s.js"></script><script type=module>fetch</script>'
    markup += "" if together else f'<script src="{library.url("/theirs.js")}"></script>'
    style = Reply("body { --word: PRIVATE_style }", "text/css")
    other = serve({"/": markup, "/s.js": script("PRIVATE_script"), "/s.css": style, "*": "Hello"})
    Path("outside.js").write_text("self.word = 'PRIVATE_local'")
    theirs, elsewhere = (f"../{each.authority.replace(':', '_')}" for each in (other, library))
    code = hashlib.sha256(other.url("/s.js").encode()).hexdigest()[:20]
    scripts = {
        "own": "own.js",
        "site": f"{theirs}/s.js",
        "elsewhere": f"{elsewhere}/theirs.js",
        "local": "../../outside.js",
        "escaped": "..%2f..%2foutside.js",
        "archive": "../_archive/inside.js",
    }
    names = {
        "scripts": {way: url[::-1] for way, url in scripts.items()},
        "data": [f"../_warcsieve/data/{name}.js"[::-1] for name in ("shard/0", f"code/{code}")],
        "style": f"{theirs}/s.css"[::-1],
        "page": other.url()[::-1],
        "library": library.url("/lib.js"),
    }
    prying = serve({"/": PRYING % names, "/own.js": script("public")})
    options = ("-o", "site", "--delay=0")
    if together:
        json_lines("mirror", other.url(), prying.url(), *options)
    else:
        warcsieve("mirror", other.url(), *options, "--no-check")
        Path("site/_archive/inside.js").write_text("self.word = 'PRIVATE_archive'")
        json_lines("mirror", prying.url(), *options)
    assert {"/told/library/ran", "/told/own/public"} <= set(prying.targets)
    assert [target for target in prying.targets if "PRIVATE" in target] == []


def test_a_chromium_that_lets_pages_read_files_is_not_used(serve):
    wrapper = Path("chromium").absolute()
    wrapper.write_text(f'#!/bin/sh\nexec "{chromium_path()}" --allow-file-access-from-files "$@"')
    wrapper.chmod(0o755)
    origin = serve({"/": "<p>Hello</p><script>fetch(['', 'asked'].join('/'))</script>"})
    shown = warcsieve("mirror", origin.url(), "-o", "site", "--chromium", wrapper).stdout
    assert "The copy is unchecked" in shown
    assert "With --allow-file-access-from-files, Chromium lets pages read any file" in shown
    assert "/asked" not in origin.targets
