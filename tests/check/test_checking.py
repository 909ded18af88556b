"""The check and its repair, through the command. One mirrored site serves most of the cases."""

import json
import os
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.browsing import chromium_path
from support.commands import BIN, json_lines, warcsieve
from support.origin import Origin, Reply

PICTURE = Reply('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>', "image/svg+xml")
# Names are put together at run time, so that only a look at the page can find them.
APP = """
const at = (...parts) => "/" + parts.join("/");
const read = (...parts) => fetch(at(...parts)).then((reply) => reply.text());
const add = (markup) => document.body.insertAdjacentHTML("beforeend", markup);
const failLater = () => Promise.resolve().then(() => null.lateMistake);
const show = (name) => add(`<img src="${at("img", name)}" width=9 height=9>`);
"""
HOME = """<title>Harbour</title><p>Welcome to the harbour of Quarrington</p>
<a href="plain.html">Plain</a> <a href="item/0.html">Items</a> <img src="logo.svg">
<a href="/sure" data-confirm="Really?">Tidy</a>
<button role=tab onclick="show('tab')">Tab</button>
<button onclick="read('list', ++page).then(add).catch(() => {})">Load more</button>
<button onclick="read('gone', 7)">Delete</button>
<button class=zoom-in onclick="show('zoomed')">+</button>
<input type=search oninput="read('words', 'all'); read(`ask?q=${this.value}`).catch(() => {})">
<div style="height: 3000px"></div><p id=end>End</p>
<script src="app.js"></script>
<script>
let page = 0;
new IntersectionObserver(([e]) => e.isIntersecting && show("far")).observe(end);
read("chain", 1).then((next) => read("chain", next));
add(`<a href="${at("built")}">Built</a> <a data-method=post href="${at("marked")}">Marked</a>`);
add(`<a href="${at("cart?action=delete&id=1")}">Drop</a>`);
for (const name of ["refused", "hidden", "absent", "sure"]) read(name).catch(() => {});
fetch(at("posted"), {method: "POST"}).catch(() => {});
alert("hello"); confirm("sure?");
</script>
<script>failLater(); siteOwnMistake()</script>"""
ESCAPES = """<script>
const there = "127.0.0.1:%d", quietly = (act) => { try { act() } catch {} };
const clean = document.body.appendChild(document.createElement("iframe")).contentWindow;
quietly(() => new clean.WebSocket(`ws://${there}/`));
quietly(() => {
  const peer = new clean.RTCPeerConnection({iceServers: [{urls: `stun:${there}`},
    {urls: `turn:${there}?transport=tcp`, username: "a", credential: "b"}]});
  peer.createDataChannel("a");
  peer.setLocalDescription();
});
for (const rel of ["preconnect", "prefetch"]) {
  document.head.append(Object.assign(document.createElement("link"), {rel, href: `http://${there}/`}));
}
new Image().src = `http://${there}/image`;
new Worker(URL.createObjectURL(new Blob([`fetch("http://${there}/worker").catch(() => {})`])));
open(`http://${there}/window`);
setTimeout(() => location.assign(`http://${there}/away`), 300);
</script>"""
ROUTER = """<div id=app></div><script>
async function draw() {
  const name = location.pathname.split("/")[2] ?? "";
  const text = await (await fetch(["", "text", name || "home"].join("/"))).text();
  const links = [..."ab"].map((next) => `<a href="/at/${name + next}">To ${name + next}</a>`);
  app.innerHTML = `<h1>${text}</h1>${links.join(" ")}`;
}
addEventListener("click", (event) => {
  event.preventDefault();
  history.pushState(null, "", event.target.getAttribute("href"));
  draw();
});
draw();
</script>"""
ITEMS = 5


def item(number):
    onward = f'<a href="{number + 1}.html">Next</a>' if number + 1 < ITEMS else ""
    script = f'<script src="../app.js"></script><script>show({number})</script>'
    return f"<p>Item {number}</p>{onward}{script}"


def text(body):
    return Reply(body, "text/plain")


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    chromium_path()
    routes = {
        "/": HOME,
        "/app.js": Reply(APP, "text/javascript"),
        "/logo.svg": PICTURE,
        "/plain.html": "<p>Plain</p>",
        "/built": "<p>Built</p>",
        "/robots.txt": text("User-agent: *\nDisallow: /hidden"),
        "/chain/1": text("2"),
        "/chain/2": text("end"),
        "/list/1": text("<p>More</p>"),
        "/list/2": text(""),
        "/words/all": text("harbour"),
        **{f"/item/{number}.html": item(number) for number in range(ITEMS)},
        **{f"/img/{name}": PICTURE for name in ("tab", "zoomed", "far", *range(ITEMS))},
    }
    place = tmp_path_factory.mktemp("checked")
    with Origin(routes) as origin:
        command = ("mirror", origin.url(), "-o", place / "site", "--delay=0", "--rules=-*/refused")
        [first] = json_lines(*command)
        asked = [(seen.method, seen.target) for seen in origin.requests]
        yield SimpleNamespace(
            origin=origin, root=place / "site", command=command, check=first["check"], asked=asked
        )


def subjects(check, *, broken):
    groups = (group for group in check["findings"] if group["broken"] == broken)
    return {g["cause"]: {each["subject"] for each in g["examples"]} for g in groups}


def without_chromium():
    return os.environ | {"PATH": str(BIN)}


def copy_of(mirror):
    shutil.copytree(mirror.root, "copy é")
    return Path("copy é", mirror.origin.authority.replace(":", "_"))


def test_a_mirror_fetches_what_a_reader_comes_to_need(mirror):
    needed = {"/img/tab", "/img/zoomed", "/img/far", "/chain/2", "/list/2", "/words/all", "/built"}
    needed |= {f"/img/{number}" for number in range(ITEMS)}
    assert needed <= {target for _, target in mirror.asked}
    assert subjects(mirror.check, broken=True) == {}
    assert mirror.check["pages_opened"] == mirror.check["pages_with_scripts"] == ITEMS + 1
    assert "Found nothing broken" in (mirror.root / "index.html").read_text()


def test_the_repair_fetches_nothing_that_acts_or_is_refused(mirror):
    assert {method for method, _ in mirror.asked} == {"GET"}
    forbidden = ("/gone", "/marked", "/cart", "/refused", "/hidden", "/sure", "/posted", "/ask")
    assert [target for _, target in mirror.asked if target.startswith(forbidden)] == []


def test_what_the_site_or_the_job_is_to_blame_for_is_told_apart(mirror):
    url, found = mirror.origin.url, subjects(mirror.check, broken=False)
    assert {url("/refused"), url("/hidden")} <= found["refused"]
    assert url("/posted") in found["needs_server"]
    assert "ReferenceError: siteOwnMistake is not defined" in found["as_captured"]
    late = "TypeError: Cannot read properties of null (reading 'lateMistake')"
    assert late in found["as_captured"]


def test_an_unchanged_update_keeps_the_findings_without_a_browser(mirror):
    [again] = json_lines(*mirror.command, env=without_chromium())
    assert again["check"] == mirror.check | {"fetched": 0}
    assert "Found nothing broken" in (mirror.root / "index.html").read_text()


def test_a_copy_that_is_broken_on_purpose_is_reported(mirror):
    site, url = copy_of(mirror), mirror.origin.url
    (site / "logo.svg").unlink()
    (site / "built.html").unlink()
    (site / "plain.html").write_text("<title>Plain</title>")
    for number, code in (
        (1, "throw Error('<b>bad</b> http://a.test/?access_token=SECRET1234567')"),
        (2, "document.body.replaceChildren()"),
        (3, "document.body.innerHTML = '<h1>404: page not found</h1>'"),
    ):
        with open(site / f"item/{number}.html", "a") as page:
            page.write(f"<script>{code}</script>")
    before = len(mirror.origin.requests)
    done = warcsieve("check", "copy é", "--json", status=1)
    check = json.loads(done.stdout)
    found = subjects(check, broken=True)
    assert found.pop("error").pop().startswith("Error: <b>bad</b>")
    assert found == {
        "deleted": {url("/logo.svg"), url("/built")},
        "blank": {url("/plain.html"), url("/item/2.html")},
        "not_found": {url("/item/3.html")},
    }
    assert len(mirror.origin.requests) == before
    front = Path("copy é/index.html").read_text()
    picture = check["findings"][1]["examples"][0]["screenshot"]
    assert Path("copy é", picture).read_bytes().startswith(b"\xff\xd8")
    assert picture in front
    assert "The copy is broken: 6 faults" in front
    assert "&lt;b&gt;bad" in front
    assert "SECRET1234567" not in front + Path("copy é/_warcsieve/check/report.json").read_text()


def test_without_chromium_or_archive_it_finds_what_it_can_and_says_so(mirror):
    site, no_chromium = copy_of(mirror), without_chromium()
    (site / "app.js").unlink()
    shown = warcsieve("check", "copy é", "--repair", env=no_chromium).stdout
    assert (site / "app.js").exists()
    assert "The copy is unchecked" in shown
    assert "apt install chromium" in shown
    assert "nothing broken" not in shown + Path("copy é/index.html").read_text()

    shutil.rmtree("copy é/_archive")
    (site / "app.js").unlink()
    assert "app.js" in warcsieve("check", "copy é", env=no_chromium, status=1).stdout
    assert "is no archive" in warcsieve("check", "copy é", "--repair", status=2).stderr
    assert "expected a folder that" in warcsieve("check", site, status=2).stderr


def test_pages_without_scripts_need_no_browser(serve):
    origin = serve({"/": '<p>Plain</p><script type="application/ld+json">{}</script>'})
    shown = warcsieve("mirror", origin.url(), "-o", "site", env=without_chromium()).stdout
    assert "Checked the files of 1 page; none has scripts. Found nothing broken." in shown


def test_routes_that_only_a_router_knows_are_filled_as_deep_as_the_job_goes(serve):
    chromium_path()
    texts = {f"/text/{name}": text(f"Text {name}") for name in ("home", "a", "b", "aa", "ba")}
    origin = serve({"/": ROUTER, **texts})
    [summary] = json_lines("mirror", origin.url(), "-o", "site", "--delay=0", "--depth=1")
    fetched = {target for target in origin.targets if target.startswith("/text/")}
    assert fetched == {"/text/home", "/text/a", "/text/b"}
    assert (summary["check"]["routes_opened"], summary["check"]["broken"]) == (2, 0)


def test_an_interrupted_repair_goes_on_and_leaves_what_was_removed_alone(serve):
    chromium_path()
    asked, may_answer = threading.Event(), threading.Event()

    def late(_):
        asked.set()
        may_answer.wait(60)
        return PICTURE

    wants = "<script>for (const n of [1, 2]) new Image().src = 'late' + n</script>"
    origin = serve({"/": f"<p>Wait</p>{wants}", "/late1": late, "/late2": late})
    command = [BIN / "warcsieve", "mirror", origin.url(), "-o", "site", "--delay=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as mirror:
        assert asked.wait(60)
        mirror.send_signal(signal.SIGINT)
        assert "`warcsieve check site --repair` goes on" in mirror.communicate()[1]
    may_answer.set()
    [check] = json_lines("check", "site", "--repair")
    assert (check["fetched"], check["findings"]) == (2, [])

    warcsieve("remove", origin.url("/late1"), "--archive=site/_archive", "--yes")
    before = len(origin.requests)
    warcsieve("check", "site", "--repair")
    assert len(origin.requests) == before
    assert b"/late1" not in Path("site/_archive/index.sqlite").read_bytes()


def test_no_page_reaches_the_network_and_the_repair_keeps_to_the_limit(serve):
    chromium_path()
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        wants = "<script>for (const n of [1, 2, 3]) new Image().src = n + '.svg'</script>"
        origin = serve({"/": f"<p>Away</p>{wants}{ESCAPES % tcp.getsockname()[1]}", "*": PICTURE})
        options = ("--delay=0", "--max-urls=2", "--no-runtime", f"--rules=-* +{origin.authority}/*")
        [summary] = json_lines("mirror", origin.url(), "-o", "site", *options)
        for listener, hear in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                hear()
    assert len(origin.targets) == 2
    assert "--max-urls" in summary["check"]["stopped"]
    assert len(subjects(summary["check"], broken=False)["unfinished"]) == 2
