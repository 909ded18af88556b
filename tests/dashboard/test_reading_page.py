"""Search, changes, archived pages, exports, removal and pruning, in Chromium."""

import base64
import contextlib
import gzip
import re
import select
import shutil
import socket
import threading
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from support.archives import snapshot, store
from support.commands import warcsieve
from support.dashboard import HOSTILE, dashboard_in_thread, go_to
from support.histories import files_holding
from support.proxy import PATIENCE
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.dashboard.threads import WorkThread

SITE = "https://harbour.test"
NARROW = {"viewport": {"width": 400, "height": 800}}
PIXEL = base64.b64decode("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")
HOME = f"""<title>Harbour</title><link rel="stylesheet" href="{SITE}/look.css" integrity="sha256-x">
<h1>Welcome</h1><img src="https://cdn.test/logo.gif"><script type="module" src="/app.js"></script>
<a href="tides.html" target="_blank">Tides</a> <a href="https://cdn.test/about">About</a>
<a href="/missing">Missing</a> <a href="/charts.zip">Charts</a> <p id="wind"></p>"""
APP = f"""import {{ unit }} from "https://cdn.test/unit.js";
localStorage.setItem("seen", 1);
const {{ knots }} = await (await fetch("{SITE}/wind?_=" + Date.now())).json();
wind.textContent = knots + unit;
wind.append(Object.assign(new Image(), {{ src: "https://cdn" + ".test/logo.gif" }}));"""
# It ends with the words "All tried", once each attempt has come to its end.
ESCAPES = """<link rel="preconnect" href="OUT"><link rel="prefetch" href="OUT/prefetch">
<link rel="stylesheet" href="OUT/style"><form action="OUT/form" method="post"></form>
<a href="OUT/link" ping="OUT/ping">Out</a><body><script type="module">
const out = "OUT", event = (target, ...names) =>
  new Promise((end) => names.forEach((name) => target.addEventListener(name, end)));
const add = (tag, values) =>
  document.body.appendChild(Object.assign(document.createElement(tag), values));
const fresh = (code) => add("iframe", { srcdoc: `<body><script>${code}<\\/script>` });
window.got = [];
const inFreshFrame = (code) => new Promise((end) => {
  const frame = fresh(`(async () => { ${code} })().catch(() => "refused")
    .then((result) => parent.postMessage(result ?? "", "*"))`);
  addEventListener("message", ({ source, data }) => source === frame.contentWindow && end(data));
});
const tries = [
  `await fetch("${out}/fetch", { mode: "no-cors" })`,
  `navigator.sendBeacon("${out}/beacon")`,
  `const i = new Image(); i.src = "${out}/image"; await i.decode()`,
  `await import("${out}/module.js")`,
  `const s = new WebSocket("${out.replace("http", "ws")}"); await new Promise(e => s.onerror = e)`,
  `const s = new EventSource("${out}/events"); await new Promise(e => s.onerror = e)`,
  `const l = document.createElement("link"); l.rel = "preconnect"; l.href = "${out}";
   document.head.append(l)`,
  `const code = "fetch('${out}/worker').finally(() => postMessage(0))";
   const w = new Worker(URL.createObjectURL(new Blob([code])));
   await new Promise(e => w.onmessage = w.onerror = e)`,
  `const p = new RTCPeerConnection({ iceServers: [{ urls: "stun:${out.slice(7)}" }] });
   p.createDataChannel("x"); await p.setLocalDescription();
   await new Promise(e => p.onicecandidate = e); return "WebRTC"`,
  `await navigator.serviceWorker.register("/worker.js"); return "a service worker"`,
  `if (open("${out}/popup")) return "a popup"`,
  `top.location = "${out}/top"`,
  `return top.localStorage.token`,
  `await fetch("DASHBOARD/api/status", { mode: "no-cors" }); return "the routes"`,
];
got = (await Promise.all(tries.map(inFreshFrame))).filter((each) => each && each !== "refused");
await Promise.all([
  `location = "${out}/frame"`,
  `document.write('<meta http-equiv="refresh" content="0;${out}/refresh">')`,
  `document.write('<form action="${out}/form"></form>'); document.forms[0].submit()`,
].map((code) => Promise.race([event(fresh(code), "load"), event(window, "error")])));
add("p", { textContent: `All tried [${got}]` });
</script>"""


def typed(kind, **more):
    return {"Content-Type": kind, **more}


def write_harbour(archive):
    """Three crawls, of which the last one fails at once."""
    for run, (water, colour) in enumerate([("noon", "red"), ("midnight", "blue")], 1):
        with ArchiveWriter.open(archive, "crawl", [f"{SITE}/"]) as writer:

            def put(url, body=b"", run=run, writer=writer, **details):
                url = url if "://" in url else SITE + url
                store(writer, url, body, at=f"202{run}-03-01T12:00", **details)
                writer.record_verdict(url, "accept", via=f"{SITE}/", status=details.get("status"))

            put("/", HOME)
            put("/look.css", f"h1 {{ color: {colour} }}", headers=typed("text/css"))
            put("/app.js", APP, headers=typed("text/javascript"))
            put("/wind?_=1700000000000", f'{{"knots": {run}}}', headers=typed("application/json"))
            put("/tides.html", f"<title>Tides</title>High water is at {water}.")
            put("/charts.zip", b"PK\3\4charts", headers=typed("application/zip"))
            put("/moved", status=302, headers={"Location": f"{SITE}/{['', 'tides.html'][run - 1]}"})
            zipped = gzip.compress(b"Packed anew.", mtime=run)
            put("/packed", zipped, headers=typed("text/html", **{"Content-Encoding": "gzip"}))
            put("/closed", "The old pier.", status=200 if run == 1 else 410)
            put("https://cdn.test/logo.gif", PIXEL, headers=typed("image/gif"))
            put(
                "https://cdn.test/unit.js",
                'export const unit = " kn"',
                headers=typed("text/javascript"),
            )
            put("https://cdn.test/about", "<h1>About us</h1>")
            if run == 1:
                put("/unlinked", "The ferry.")
                put("/image.html", "Pictures.")
            for number in range(60 * (run - 1)):
                put(f"/gallery/an-image-{number}", f"Boat {number}")
                refused = f"{SITE}/photo/{number}"
                writer.record_verdict(refused, "refuse", stage="mime", rule="-mime:image/*")
    with contextlib.suppress(OSError), ArchiveWriter.open(archive, "crawl", [f"{SITE}/"]):
        raise OSError


@pytest.fixture(scope="module")
def harbour(tmp_path_factory):
    archive = tmp_path_factory.mktemp("harbour") / "archive"
    write_harbour(archive)
    with dashboard_in_thread(archive=archive) as dashboard:
        dashboard.archive = archive
        yield dashboard


@pytest.fixture
def own_harbour(harbour, start_dashboard):
    """A mirror in `mirror`, to change."""
    shutil.copytree(harbour.archive, "mirror/_archive")
    dashboard = start_dashboard(archive="mirror/_archive")
    assert dashboard.export(format="folder", output="mirror")["state"] == "done"
    return dashboard


@pytest.fixture(params=["named", "plain"])
def open_reader(request, open_tab):
    """The second kind of browser resolves no name under localhost."""

    def open_(dashboard, at):
        tab = open_tab(dashboard)
        if request.param == "plain":
            tab.route("http://probe.localhost:*/", lambda route: route.abort())
        tab.goto(f"{dashboard.origin}/{at}")
        expect(tab.locator("iframe").first).to_have_attribute(
            "src", re.compile(r"\.localhost:" if request.param == "named" else r"127\.0\.0\.1")
        )
        return tab, tab.frame_locator("iframe")

    return open_


def address(view, url):
    return f"#{view}?url={quote(SITE + url)}"


def button(tab, name):
    return tab.get_by_role("button", name=name, exact=True)


def test_a_page_looks_and_works_as_it_did_then(harbour, open_reader):
    tab, page = open_reader(harbour, address("read", "/") + "&run=1")
    bar = tab.locator(".reading h1")

    expect(page.locator("h1")).to_have_css("color", "rgb(255, 0, 0)")
    expect(page.locator("#wind")).to_have_text("1 kn")
    for image in page.locator("img").all():
        expect(image).to_have_js_property("naturalWidth", 1)
    for link, text, url in [
        ("About", "About us", "cdn.test/about"),
        ("Missing", "never seen", "harbour.test/missing"),
        ("Charts", "Download it", "harbour.test/charts.zip"),
    ]:
        page.get_by_role("link", name=link).click()
        expect(page.locator("body")).to_contain_text(text)
        expect(bar).to_have_text(url)
        if link == "Charts":
            with tab.expect_download() as download:
                tab.get_by_role("link", name="Download").click()
            assert download.value.path().read_bytes() == b"PK\3\4charts"
        tab.evaluate("history.back()")
        expect(bar).to_have_text("harbour.test/")
    page.get_by_role("link", name="Tides").click()
    expect(bar).to_have_text("harbour.test/tides.html")
    tab.reload()
    expect(page.locator("body")).to_have_text("High water is at noon.")
    tab.get_by_label("Version").select_option(index=0)
    expect(page.locator("body")).to_have_text("High water is at midnight.")


def test_a_page_reaches_neither_the_network_nor_the_dashboard(start_dashboard, open_reader):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        out = "http://{}:{}".format(*tcp.getsockname())
        ArchiveWriter.open("archive", "import").close()
        dashboard = start_dashboard(archive="archive")
        with ArchiveWriter.open("archive", "import") as writer:
            markup = ESCAPES.replace("OUT", out).replace("DASHBOARD", dashboard.origin)
            headers = typed("text/html", Link=f"<{out}>; rel=preconnect", Refresh=f"999;url={out}")
            store(writer, f"{SITE}/", markup, headers=headers)
            store(writer, f"{SITE}/worker.js", "", headers=typed("text/javascript"))
        tab, page = open_reader(dashboard, address("read", "/"))

        expect(page.locator("p")).to_have_text("All tried []")
        # In a tab of its own it could go anywhere, so it comes back inside the dashboard.
        alone = tab.context.new_page()
        alone.goto(tab.frames[1].url)
        expect(alone.frame_locator("iframe").first.locator("p")).to_have_text("All tried []")
        assert alone.url.startswith(f"{dashboard.origin}/#read")
        alone.frames[1].evaluate("(out) => frames[0].parent.location.replace(out)", out)
        page.get_by_role("link", name="Out").click()
        expect(page.locator("h1")).to_have_text("Not in the archive")

        assert select.select([tcp, udp], [], [], 0)[0] == []


def test_a_hit_and_a_date_open_the_page_and_urls_come_best_first(harbour, open_tab):
    tab = open_tab(harbour, "#search", **NARROW)
    box, urls = tab.get_by_role("searchbox", name="Search"), tab.locator(".matches .address")

    box.fill("image")
    expect(tab.get_by_role("heading", name="61 URLs")).to_be_visible()
    expect(urls.first).to_have_text("harbour.test/image.html")
    button(tab, "Show all").click()
    button(tab, "Next").first.dblclick()
    tab.reload()
    expect(urls).to_have_count(11)
    expect(tab.locator(".pager").first).to_contain_text("51–61 of 61")

    box.fill("water noon")
    tab.get_by_label("Earlier versions too").check()
    tab.get_by_role("link", name="Tides", exact=True).click()
    expect(tab.frame_locator("iframe").locator("body")).to_contain_text("noon")
    tab.get_by_role("link", name="History").click()
    tab.locator(".timeline .when").first.click()
    expect(tab.frame_locator("iframe").locator("body")).to_contain_text("midnight")
    assert tab.evaluate("document.documentElement.scrollWidth") <= 400
    tab.evaluate("history.go(-3)")
    expect(box).to_have_value("water noon")


def test_changes_say_why_and_agree_with_the_timelines(harbour, open_tab):
    tab = open_tab(harbour, "#changes", **NARROW)
    rows, card = tab.locator(".changes > li"), tab.locator(".view:visible")
    expect(card).to_contain_text("Run 3 failed and did not finish")
    expect(card).not_to_contain_text("No changes")

    tab.get_by_label("Later run").select_option("2")
    button(tab, "Next").dblclick()
    expect(tab.locator(".pager:visible")).to_contain_text("51–67 of 67")
    tab.get_by_role("radio", name="Gone").check()
    tab.reload()
    unlinked = f"found no link to it; it was linked from {SITE}/"
    expect(rows).to_contain_text(["answered 410 (Gone)", unlinked, unlinked])
    rows.last.get_by_role("link").click()
    expect(tab.locator(".notice:visible")).to_contain_text(f"It is gone. Run 2 {unlinked}")

    tab.go_back()
    tab.get_by_role("radio", name="Changed").check()
    expect(rows).to_contain_text(["look.css", "/movedRedirects to", "tides.html", "wind"])
    rows.get_by_role("link", name="tides.html").click()
    expect(tab.locator(".diff :is(del, ins)")).to_have_text(["noon.", "midnight."])
    for side, water in (("Before", "noon"), ("After", "midnight")):
        expect(tab.frame_locator(f"[title={side}]").locator("body")).to_contain_text(water)
    for url, change in (("/moved", "Changed"), ("/packed", "Unchanged")):
        tab.goto(f"{harbour.origin}/{address('url', url)}")
        expect(tab.locator(".timeline .badge")).to_have_text([change, "First"])


def test_one_run_goes_to_a_fresh_folder_and_never_over_the_mirror(own_harbour, open_tab):
    mirror, tab = snapshot("mirror/harbour.test"), open_tab(own_harbour, "#keep", **NARROW)
    output, results = tab.get_by_label("Write to"), tab.locator("form:visible .notice")

    tab.get_by_label("From").select_option("1")
    expect(output).to_have_value(str(Path("mirror-run-1").absolute()))
    expect(tab.locator(".preview strong")).to_have_text("13 files")
    button(tab, "Export").dblclick()
    expect(output).to_have_value(str(Path("mirror-run-1-2").absolute()))
    expect(results).to_have_text([re.compile("Exported 13 files")])
    assert sorted(path.name for path in Path().glob("mirror*")) == ["mirror", "mirror-run-1"]

    tab.get_by_role("link", name="Open the copy").click()
    copy = tab.frame_locator("iframe")
    copy.locator("a[href$='harbour.test/index.html']").first.click()
    expect(copy.locator("h1")).to_have_css("color", "rgb(255, 0, 0)")

    tab.goto(f"{own_harbour.origin}/#keep?run=1")
    output.fill("mirror")
    expect(results).to_have_text([re.compile("This is a mirror, and would lose")])
    expect(button(tab, "Export")).to_be_disabled()
    output.fill("mirror/index.html/inside")
    button(tab, "Export").click()
    expect(results).to_have_text([re.compile("cannot write")])
    assert snapshot("mirror/harbour.test") == mirror


def test_a_default_export_keeps_what_the_captures_rules_kept(serve, start_dashboard, open_tab):
    site = serve({"/": '<a href="a/1">.</a><a href="a/2">.</a><a href="b/1">.</a>', "*": "Text"})
    rules = ("--rules", f"-* +{site.authority}/a/*")
    warcsieve("mirror", site.url(), "-o", "mirror", "--delay", 0, "--no-check", *rules)
    tab = open_tab(start_dashboard(archive="mirror/_archive"), "#keep")

    button(tab, "Export").click()

    expect(tab.locator(".entry")).to_have_text(str(Path("mirror-copy/index.html").absolute()))
    pages = [sorted(p.name for p in Path(top).rglob("*.html")) for top in ("mirror", "mirror-copy")]
    assert pages == [["1.html", "2.html", "index.html", "index.html"]] * 2


def test_a_cancelled_export_leaves_everything_as_it_was(own_harbour, open_tab, monkeypatch):
    own_harbour.export(format="folder", output="old", run=1)
    before, gate, report = snapshot("old"), threading.Semaphore(0), WorkThread.report

    def held_halfway(thread, done, total):
        report(thread, done, total)
        if done == 30 and own_harbour.get("status")["export"]["state"] == "running":
            assert gate.acquire(timeout=PATIENCE)

    monkeypatch.setattr(WorkThread, "report", held_halfway)
    tab = open_tab(own_harbour)
    for form, output in (("folder", "old"), ("folder", "new/copy"), ("wacz", "site.wacz")):
        tab.goto(f"{own_harbour.origin}/#keep?format={form}&output={output}")
        button(tab, "Export").click()
        expect(tab.locator(".meter")).to_contain_text([f"{output}: 30 of"])
        with tab.expect_response("**/export/cancel*"):
            button(tab, "Cancel the export").click()
        gate.release()
        expect(tab.get_by_text("The export was cancelled")).to_be_visible()

    assert snapshot("old") == before
    assert sorted(path.name for path in Path().iterdir()) == ["mirror", "old"]


def test_removing_and_pruning_do_what_their_previews_showed(own_harbour, open_tab):
    tab = open_tab(own_harbour, address("url", "/tides.html"), **NARROW)
    form = tab.locator("form:visible")

    tab.get_by_role("link", name="Remove").click()
    button(tab, "Preview").click()
    expect(form.locator(".folded")).to_contain_text([f"{SITE}/tides.html", "Files deleted"])
    assert files_holding("mirror", "High water")
    button(tab, "Erase 2 captures for good").dblclick()
    expect(form.locator(".notice")).to_have_text(["Removed 2 captures."])
    assert files_holding("mirror", "High water") == []
    tab.get_by_label("Addresses, or").fill(f"{SITE}/nothing")
    button(tab, "Preview").click()
    expect(form.locator(".notice")).to_have_text([re.compile("holds no .* Search finds")])
    button(tab, "Let in again").click()
    expect(tab.get_by_text("Kept out of later runs", exact=True)).to_be_hidden()

    tab.get_by_role("radio", name="Prune").check()
    tab.get_by_label("Runs to keep whole").fill("1")
    button(tab, "Preview").click()
    expect(form.locator(".folds li")).to_contain_text(["Run 1"])
    button(tab, "Drop 10 captures for good").click()
    expect(form.locator(".notice")).to_contain_text("Dropped 10 captures")
    with Archive.open("mirror/_archive") as archive:
        left = [each.url.removeprefix(SITE) for each in archive.captures(run=1)]
    assert left == ["/closed", "/unlinked", "/image.html"]


def test_hostile_titles_urls_headers_and_bodies_stay_text(start_dashboard, open_tab):
    url, escaped = "http://h.test/?kraken='><b>", HOSTILE.replace("<", "&lt;")
    with ArchiveWriter.open("archive", "proxy") as writer:
        page = f"<title>{escaped}</title>😀 kraken {escaped}{HOSTILE}"
        headers = {"Content-Type": "text/html; charset=utf-8", "X-Note": HOSTILE}
        store(writer, "http://h.test/", page, headers=headers)
        writer.record_verdict(url, "fail", reason=HOSTILE)
    tab = open_tab(start_dashboard(archive="archive"), "#traffic")

    expect(tab.locator("td.cause", has_text=HOSTILE)).to_be_visible()
    go_to(tab, "Search")
    tab.get_by_role("searchbox", name="Search").fill("kraken")
    expect(tab.locator(".hits mark")).to_have_text("kraken")
    expect(tab.locator(".matches .address")).to_have_text("h.test/?kraken='><b>")
    tab.get_by_role("link", name=HOSTILE).click()
    tab.get_by_role("link", name="History").click()
    tab.locator(".timeline summary").click()

    expect(tab.locator(".timeline pre")).to_contain_text([f"X-Note: {HOSTILE}", page])
    assert tab.locator("[onload], script:not([src]), b").count() == 0
    assert tab.evaluate("window.ran") is None
