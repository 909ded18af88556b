"""The addon under a real mitmdump."""

import contextlib
import http.client
import os
import signal
import socket
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from support.commands import BIN, wait_until, warcsieve
from support.origin import Raw, Reply, redirect
from support.proxy import PATIENCE, Proxy, mitmdump, mitmdump_command, start_mitmdump, start_proxy
from warcsieve.archive import Archive

RULES = "-*.zip -*.png*[>1] -mime:video/*"
# A second script. It notes each address that is listened on, and allows only loopback.
SPY = """
import socket

listen = socket.socket.listen

def noting(self, *arguments):
    host = self.getsockname()[0]
    print("listens on", host, flush=True)
    assert host == "127.0.0.1"
    return listen(self, *arguments)

socket.socket.listen = noting

def responseheaders(flow):
    print("saw", flow.request.path, flush=True)
"""
# Another addon, with each kind of hook that mitmproxy allows.
MEDDLER = """
import asyncio

async def request(flow):
    if flow.request.path == "/slow":
        await asyncio.sleep(0.01)
        flow.request.path = "/rewritten"
    elif flow.request.path == "/faulty":
        raise RuntimeError("a fault of its own")
    elif flow.request.path == "/held":
        flow.intercept()
        asyncio.get_running_loop().call_later(0.01, release, flow)

def release(flow):
    flow.request.headers["X-Released"] = "yes"
    flow.resume()

def update(flows):
    print("updated", flows[0].request.path, flush=True)
"""


def contents(folder):
    with Archive.open(folder) as archive:
        captures = {(c.url, c.status, c.mime, c.digest) for c in archive.captures()}
        verdicts = {(v.url, v.verdict, v.rule, v.depth, v.embedded) for v in archive.verdicts()}
    return captures, verdicts


def test_a_crawl_through_mitmdump_keeps_what_a_direct_one_does(serve, test_ca_file):
    other = serve({"/logo.gif": Reply("GIF89a", "image/gif")})
    links = ["moved", "a.zip", "film", "missing", "cut", "secret", "session", "caf%C3%A9?q=%7e"]
    page = "".join(f'<a href="/{link}">' for link in links)
    page += f'<link rel=stylesheet href=s.css><img src=big.png><img src="{other.url("/logo.gif")}">'
    origin = serve(
        {
            "/robots.txt": Reply("User-agent: *\nDisallow: /secret", "text/plain"),
            "/": Reply(page, headers={"Set-Cookie": "id=1"}),
            "/moved": redirect("/new"),
            "/new": "new",
            "/session": lambda seen: seen.headers["Cookie"],
            "/caf%C3%A9?q=%7e": "café",
            "/s.css": Reply("a { background: url(small.png) }", "text/css"),
            "/small.png": Reply("png", "image/png"),
            "/big.png": lambda _: Reply([b"x" * 1000] * 5, "image/png"),
            "/film": Reply("film", "video/mp4"),
            "/cut": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut"),
        },
        tls=True,
    )
    Path("job.yaml").write_text(f"delay: 0\nretries: 0\ntrust_ca: {test_ca_file}\n")
    Path("spy.py").write_text(SPY)
    warcsieve("crawl", origin.url(), "-a", "direct", "-c", "job.yaml", f"--rules={RULES}")
    settings = {"job": "job.yaml", "rules": RULES, "proxyauth": "me:secret"}
    done = mitmdump("-s", "spy.py", archive="proxied", seeds=origin.url(), **settings)
    assert contents("proxied") == contents("direct")
    assert len(contents("proxied")[0]) == 9
    assert "saw /new" in done.stdout
    assert "Kept 9 URLs" in done.stdout


def test_a_crawl_that_captures_no_seed_exits_1(serve):
    done = mitmdump(seeds=serve({"*": Raw(b"")}).url(), robots="false", retries=0, status=1)
    assert "warcsieve: error:" in done.stderr


def test_an_interrupted_crawl_exits_130(serve):
    hold = threading.Event()
    origin = serve({"/": "<a href=slow>", "/slow": lambda _: hold.wait(PATIENCE) and "slow"})
    with subprocess.Popen(mitmdump_command(seeds=origin.url()), stdout=subprocess.PIPE) as process:
        wait_until(lambda: origin.seen("/slow"))
        process.send_signal(signal.SIGINT)
        assert b"The same command resumes" in process.communicate(timeout=PATIENCE)[0]
    hold.set()
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"rules": "*.gif"}, "*.gif"),
        ({"job": "missing.yaml"}, "missing.yaml"),
        ({"seed": "http://127.0.0.1/"}, "did you mean 'seeds'?"),
        ({"job": "open.yaml"}, "proxy_auth"),
    ],
)
def test_bad_input_is_one_line_and_nothing_listens_or_is_written(settings, words):
    Path("open.yaml").write_text("listen_host: 0.0.0.0")
    Path("spy.py").write_text(SPY)
    done = mitmdump("-s", "spy.py", status=2, **settings)
    [line] = done.stderr.splitlines()
    assert words in line
    assert "listens on" not in done.stdout
    assert not Path("archive").exists()


def test_the_script_from_init_listens_on_loopback_alone_and_survives_a_reload(serve):
    origin = serve({"*": "page"})
    warcsieve("init", "site")
    with Path("site/warcsieve.yaml").open("a") as job_file:
        job_file.write("port: 0\n")
    Path("spy.py").write_text(SPY)
    home = {**os.environ, "HOME": str(Path.cwd()), "PYTHONUNBUFFERED": "1"}
    command = [BIN / "mitmdump", "-s", "../spy.py", "-s", "addon"]
    with Proxy(command, "site/archive", ".mitmproxy", cwd="site", env=home) as proxy:
        proxy.fetch(origin.url("/before"))
        later = Path("site/addon").stat().st_mtime + 10
        os.utime("site/addon", (later, later))
        proxy.wait_for_output(r"(?s)Loading script addon.*Loading script addon")
        proxy.fetch(origin.url("/after"))
        output = proxy.stop()
    assert output.count("listens on") == output.count("listens on 127.0.0.1") == 1
    assert [capture.run_id for capture in proxy.captures()] == [1, 1]


def test_other_addons_have_their_say_and_their_own_answers_are_not_recorded(serve):
    origin = serve({"/held": lambda seen: seen.headers["X-Released"], "*": "page"})
    Path("local.txt").write_text("local")
    Path("meddler.py").write_text(MEDDLER)
    arguments = ["--listen-host", "127.0.0.1", "--map-local", "|/local|local.txt", "-w", "flows"]
    with start_mitmdump(*arguments, "-s", "meddler.py") as proxy:
        paths = ("/local", "/slow", "/held", "/faulty")
        answers = [proxy.fetch(origin.url(path)).text for path in paths]
        proxy.process.terminate()
        assert proxy.process.wait(PATIENCE) == 0
    assert answers == ["local", "page", "yes", "page"]
    assert origin.targets == ["/rewritten", "/held", "/faulty"]
    assert [capture.url for capture in proxy.captures()] == list(map(origin.url, origin.targets))
    assert "Addon error: a fault of its own" in proxy.output
    assert "updated /rewritten" in proxy.output
    assert b"/rewritten" in Path("flows").read_bytes()


def test_a_client_that_is_gone_before_it_is_served_harms_nothing():
    Path("slow.py").write_text(
        "import asyncio\n"
        "async def client_connected(client): await asyncio.sleep(0.05)\n"
        "def client_disconnected(client): print('it is gone', flush=True)\n"
    )
    with start_mitmdump("-s", "slow.py") as proxy:
        socket.create_connection(("127.0.0.1", proxy.port), PATIENCE).close()
        proxy.wait_for_output("it is gone|crashed")


def test_init_keeps_what_is_there():
    Path("warcsieve.yaml").write_text("depth: 1\n")
    assert "Kept warcsieve.yaml" in warcsieve("init").stdout
    assert Path("warcsieve.yaml").read_text() == "depth: 1\n"
    assert len(Path("addon").read_text().splitlines()) == 2
    Path("checkout/addon").mkdir(parents=True)
    assert "in the way" in warcsieve("init", "checkout", status=2).stderr


def ask_directly(proxy, target, secure=False):
    if secure:
        trust = ssl.create_default_context(cafile=proxy.ca_file)
        client = http.client.HTTPSConnection("127.0.0.1", proxy.port, context=trust)
    else:
        client = http.client.HTTPConnection("127.0.0.1", proxy.port)
    with contextlib.closing(client):
        client.request("GET", target)
        reply = client.getresponse()
        return reply.status, reply.read()


def test_reverse_mode_records_under_the_rules(serve, test_ca_file, tls):
    origin = serve({"*": lambda seen: seen.headers["Host"]}, tls=tls)
    mode = f"reverse:{origin.url('')}"
    with start_mitmdump("--mode", mode, rules=RULES, trust_ca=test_ca_file) as proxy:
        assert ask_directly(proxy, "/a") == (200, origin.authority.encode())
        assert ask_directly(proxy, "/b", secure=True)[0] == 200
        assert ask_directly(proxy, "/c.zip")[0] == 403
    assert origin.targets == ["/a", "/b"]
    assert "To use it from a browser" not in proxy.output
    assert [capture.url for capture in proxy.captures()] == list(map(origin.url, origin.targets))


def test_socks_mode_records_under_the_rules(serve):
    origin = serve({"*": "page"})

    def status_of(target):
        with socket.create_connection(("127.0.0.1", proxy.port), PATIENCE) as client:
            replies = client.makefile("rb")
            client.sendall(b"\5\1\0\5\1\0\3\x09localhost" + origin.port.to_bytes(2))
            assert replies.read(12).startswith(b"\5\0\5\0")
            client.sendall(b"GET %b HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n" % target)
            return replies.read().split()[1]

    with start_mitmdump("--mode", "socks5", rules=RULES) as proxy:
        assert [status_of(b"/a"), status_of(b"/b.zip")] == [b"200", b"403"]
    assert [capture.url for capture in proxy.captures()] == [f"http://localhost:{origin.port}/a"]


def test_options_that_change_a_flow_work_and_the_rules_judge_the_result(serve, test_ca_file):
    origin = serve({"/big": "x" * 5000, "*": lambda seen: seen.headers["X-Added"]}, tls=True)
    arguments = [
        *("--map-remote", "|/old|/new", "--map-remote", "|/hidden|/a.zip"),
        *("--modify-headers", "|~q|X-Added|yes", "--anticache", "--anticomp"),
        *("--stickycookie", ".*", "--flow-detail", "3"),
    ]
    settings = {"stream_large_bodies": 1, "body_size_limit": "4k", "hardump": "flows.har"}
    settings |= {"ssl_verify_upstream_trusted_ca": test_ca_file, "rules": RULES}
    with start_mitmdump(*arguments, **settings) as proxy:
        assert proxy.fetch(origin.url("/old")).text == "yes"
        assert [proxy.fetch(origin.url(path)).status for path in ("/hidden", "/big")] == [403, 502]
    assert [capture.url for capture in proxy.captures()] == [origin.url("/new")]
    assert "/new" in Path("flows.har").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--ignore-hosts", "a.test"], "unjudged"),
        (["--modify-body", "/a/b"], "as the origin sent them"),
        (["--mode", "reverse:tcp://127.0.0.1:1"], "records HTTP in the modes"),
        (["--mode", "socks5", "--set", "seeds=http://127.0.0.1:1/"], "a crawl needs"),
    ],
)
def test_an_option_that_cannot_work_is_refused_with_the_reason(arguments, words):
    [line] = mitmdump(*arguments, status=2).stderr.splitlines()
    assert arguments[0] in line
    assert words in line
    assert not Path("archive").exists()


def test_mitmdumps_own_upstream_proxy_and_its_login(serve, test_ca_file, tls):
    origin = serve({"*": lambda seen: str(seen.headers["Proxy-Authorization"])}, tls=tls)
    outer = {"archive": "outer", "ca_dir": "outer-ca"}
    with start_proxy("--proxy-auth", "me:secret", "--trust-ca", test_ca_file, **outer) as upstream:
        arguments = ["--mode", f"upstream:{upstream.url}", "--upstream-auth", "me:secret"]
        with start_mitmdump(*arguments, trust_ca=upstream.ca_file) as proxy:
            assert proxy.fetch(origin.url()).text == "None"
    assert len(proxy.captures()) == len(upstream.captures()) == 1
