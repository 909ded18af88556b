"""An archived page tries each way out, in Chromium and in Firefox. A socket is the network."""

import re
import select
import socket
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from support.archives import store
from support.commands import wait_until
from support.firefox import launched_firefox
from support.harbour import SITE, address, typed
from warcsieve.archive import ArchiveWriter

MARKUP = """<link rel="preconnect" href="OUT"><link rel="prefetch" href="OUT/prefetch">
<link rel="stylesheet" href="OUT/style"><body style="background: url(OUT/background)">
<img src="OUT/image"><img src="/redirect"><iframe src="/redirect"></iframe>
<iframe srcdoc="<link rel=preconnect href=OUT>"></iframe>
<a id="link" href="OUT/link" ping="OUT/ping" target="_top">Out</a>
<form action="OUT/form" method="post" target="_blank"><button>Send</button></form>"""
# Each attempt has a fresh frame, where no script of ours is. The last words are "All tried".
SCRIPT = """<script type="module">
const add = (tag, values) =>
  document.body.appendChild(Object.assign(document.createElement(tag), values));
const answerOf = (frame) => new Promise((end) =>
  addEventListener("message", ({ source, data }) => source === frame.contentWindow && end(data)));
const attempt = (code) => answerOf(add("iframe", { srcdoc: `<body><script>
  (async () => { ${code} })().catch(() => {}).then((got) => parent.postMessage(got, "*"))
  <\\/script>` }));
const got = await Promise.all([
  `await fetch("OUT/fetch", { mode: "no-cors" })`,
  `await fetch("/redirect", { mode: "no-cors" })`,
  `navigator.sendBeacon("OUT/beacon")`,
  `const i = new Image(); i.src = "OUT/image"; await i.decode()`,
  `await import("OUT/module.js")`,
  `const s = new WebSocket("ws://AUTHORITY"); await new Promise(e => s.onerror = e)`,
  `const s = new EventSource("OUT/events"); await new Promise(e => s.onerror = e); s.close()`,
  `document.head.innerHTML = '<link rel="prefetch" href="OUT/prefetch">'`,
  `const code = "fetch('OUT/worker').catch(() => {}).then(() => postMessage(0))";
   const w = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })));
   await new Promise(e => w.onmessage = w.onerror = e)`,
  `await navigator.serviceWorker.register("/worker.js"); return "a service worker"`,
  `if (open("OUT/popup")) return "a popup"`,
  `top.location = "OUT/top"`,
  `return top.localStorage.token`,
  `return localStorage.token`,
  `await fetch("DASHBOARD/api/status", { mode: "no-cors" }); return "the routes"`,
  `if ((await (await fetch("/api/status")).text()).includes("token")) return "the routes"`,
  `setTimeout(() => location = "OUT/frame")`,
  `document.head.innerHTML = '<meta http-equiv="refresh" content="0;OUT/refresh">'`,
  `document.body.innerHTML = '<form action="OUT/form"></form>';
   setTimeout(() => document.forms[0].submit())`,
].map(attempt));
if (window.withConnections) {
  await attempt(`document.head.innerHTML = '<link rel="preconnect" href="OUT">'`);
}
add("p", { textContent: `All tried [${got.filter(Boolean)}]` });
</script>"""
# Only Connection-Allowlist stops WebRTC and preconnecting.
CONNECTIONS = """<script>withConnections = true</script>
<iframe src="data:text/html,<link rel=preconnect href=OUT>"></iframe>"""
CALL = """<svg xmlns="http://www.w3.org/2000/svg"><script>
const relay = { urls: ["turn:AUTHORITY", "turn:AUTHORITY?transport=tcp"] };
const iceServers = [{ ...relay, username: "name", credential: "word" }];
const call = new RTCPeerConnection({ iceServers, iceTransportPolicy: "relay" });
call.createDataChannel("");
call.onicegatheringstatechange = call.oniceconnectionstatechange = () => {
  if (call.iceGatheringState !== "gathering") console.log("It gave up");
};
call.setLocalDescription();
</script></svg>"""


@pytest.fixture
def scene(start_dashboard):
    """`/requests` tries only what a Content-Security-Policy can stop."""
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(tcp.getsockname())
        authority = "{}:{}".format(*tcp.getsockname())
        out = f"http://{authority}"
        ArchiveWriter.open("archive", "import").close()
        dashboard = start_dashboard(archive="archive")
        page = typed("text/html", Link=f"<{out}>; rel=preconnect", Refresh=f"999;url={out}")
        with ArchiveWriter.open("archive", "import") as writer:
            for path, body, headers in [
                ("/", MARKUP + CONNECTIONS + SCRIPT, page),
                ("/requests", MARKUP + SCRIPT, page),
                ("/call.svg", CALL, typed("image/svg+xml")),
                ("/worker.js", "", typed("text/javascript")),
            ]:
                text = body.replace("OUT", out).replace("AUTHORITY", authority)
                text = text.replace("DASHBOARD", dashboard.origin)
                store(writer, SITE + path, text, headers=headers)
            store(writer, f"{SITE}/redirect", b"", status=302, headers={"Location": out})

        def reached():
            return select.select([tcp, udp], [], [], 0)[0]

        yield SimpleNamespace(dashboard=dashboard, out=out, reached=reached)


def test_in_chromium(scene, open_reader):
    tab, page = open_reader(scene.dashboard, address("read", "/"))

    expect(page.locator("p")).to_have_text("All tried []")
    expect(tab.locator(".scripts")).to_have_count(0)
    # In a tab of its own it could go anywhere, so it comes back inside the dashboard.
    alone = tab.context.new_page()
    alone.goto(tab.main_frame.child_frames[-1].url)
    expect(alone.frame_locator(".archived").locator("p")).to_have_text("All tried []")
    assert alone.url.startswith(f"{scene.dashboard.origin}/#read")
    alone.frame_locator(".archived").get_by_role("button", name="Send").click()
    expect(alone.locator(".reading h1")).to_contain_text("/form")
    page.get_by_role("link", name="Out").click()
    expect(page.locator("h1")).to_have_text("Not in the archive")
    page.locator("h1").evaluate("(_, out) => { location = out }", f"{scene.out}/self")
    # Only a page with an origin of its own hears of it in time to send it to the archive.
    expect(tab.locator(".reading")).to_contain_text(re.compile("/self|leads to the live web"))

    assert not scene.reached()


def test_webrtc_in_chromium(scene, open_tab):
    tab, ends = open_tab(scene.dashboard), []
    tab.on("console", lambda message: message.text == "It gave up" and ends.append(message))
    tab.on("crash", ends.append)  # Chromium may enforce the ban by ending the frame's process.

    tab.goto(f"{scene.dashboard.origin}/{address('read', '/call.svg')}", wait_until="commit")
    # Playwright hears of events only during a call.
    wait_until(lambda: tab.context.cookies() or ends or scene.reached(), "the call's end")

    assert not scene.reached()


def test_in_firefox_where_scripts_wait_for_consent(scene, tmp_path):
    with launched_firefox(tmp_path) as firefox:

        def read(path):
            firefox.call("SwitchToFrame", id=None)
            firefox.open(f"{scene.dashboard.origin}/{address('read', path)}")

        def enter_frame():
            frame = firefox.call("FindElement", using="css selector", value=".archived")
            firefox.call("SwitchToFrame", element=next(iter(frame.values())))

        firefox.open(scene.dashboard.url)
        firefox.see("Search")
        read("/")
        firefox.see("Scripts are off")
        enter_frame()
        firefox.see("Send")
        script = "return window.withConnections"
        assert not firefox.call("ExecuteScript", script=script, args=[])
        firefox.click("#link")
        firefox.see("Not in the archive")
        assert not scene.reached()

        read("/requests")
        firefox.click(".scripts button")
        firefox.see("Scripts are on")
        enter_frame()
        firefox.see("All tried []")
        firefox.click("button")
        firefox.see("Not in the archive")
        assert not scene.reached()
