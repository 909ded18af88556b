"""`--browser` against loopback sites: what the origin sees, and what the archive then holds."""

import base64
import itertools
import os
import signal
import threading

import pytest

from support.browsing import chromium_path
from support.commands import json_lines, warcsieve
from support.origin import Origin, Reply, redirect
from support.script_pages import css, data, html, js, png, wav

PATIENT = ("--browser", "--delay", 0, "--settle", 120)
TALL = '<div style="height:2500px"></div>'
LAZY = """<p id=low>x</p><script>new IntersectionObserver(([seen]) => {
  if (seen.isIntersecting) fetch('/data/' + 'scrolled') }).observe(low)</script>"""
PANEL = f"""<div id=panel style="height:200px;overflow:auto">{TALL}</div>
<script>
panel.addEventListener('scroll', () => fetch('/data/' + 'panel'), {{once: true}})</script>"""
BUILT = """<div id=host></div><iframe src=/frame></iframe><script>
host.attachShadow({mode: 'closed'}).innerHTML = `<a href="/found/${'shadow'}">s</a>`;
const style = document.head.appendChild(document.createElement('style'));
style.sheet.insertRule(`a:hover { background: url(/image/${'hover'}) }`);
style.sheet.insertRule(`@font-face { font-family: x; src: url(/image/${'font'}) }`);
setTimeout(() => fetch('/data/' + 'late'), 700);
</script>"""
UNRULY = """<script>alert(1); confirm(2); prompt(3); onbeforeunload = () => 'stay';
open('/found/' + 'popup'); new EventSource('/events');
document.body.append(new Audio('/sound' + '.wav'));
fetch('/refused' + '.json'); fetch('/log' + 'out'); fetch('/secret/' + 'data');
onload = () => Object.assign(document.createElement('a'), {href: '/file' + '.zip'}).click();
</script>"""
POINTER = """<img id=swap onmouseover="this.src = '/image/' + 'swapped'"><p id=menu>m</p>
<p onclick="location.href = '/found/handler'">h</p><p onclick="location = '/half' + 1">h</p>
<p onclick="if (confirm('Sure?')) location = '/delete'">d</p>
<select onchange="location = this.value"><option value=/found/option>o</select>
<div style="height:99px;overflow:auto" onscroll="fetch('/data/' + 'sideways')">
<p style="width:2000px">w</div><script>
menu.addEventListener('mouseenter', () => menu.innerHTML = `<a href=/found/${'menu'}>m</a>`);
addEventListener('wheel', () => fetch('/data/' + 'wheel'), {once: true})</script>"""
GATE = "<script>document.cookie = 'passed=yes'; location.reload()</script>"
SHARED = '<script src="/shared.js"></script><link rel=stylesheet href="/shared.css">'


def gated(seen):
    return html("<h1>in</h1>" if "passed=yes" in seen.headers.get("Cookie", "") else GATE)


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    chromium_path()
    archive = tmp_path_factory.mktemp("crawl") / "archive"
    pages = ("scrolling", "built", "unruly", "moving", "gate", "private", "file.pdf")
    with Origin({"/away": data(1, headers={"Access-Control-Allow-Origin": "*"})}) as other:
        routes = {
            "/robots.txt": Reply("User-agent: *\nDisallow: /secret/", "text/plain"),
            "/": Reply(
                html("".join(f'<a href="/{path}">x</a>' for path in pages)),
                headers={"Set-Cookie": "first=1"},
            ),
            "/scrolling": html(POINTER + PANEL + TALL + LAZY + TALL, SHARED),
            "/built": html(BUILT, SHARED),
            "/frame": html("<script>document.write(`<a href=/found/${'frame'}>f</a>`)</script>"),
            "/unruly": html(UNRULY, SHARED),
            "/moving": html("<script>location.replace('/found/' + 'moved')</script>"),
            "/gate": gated,
            "/private": html("<script>new Image().src = '/hop'; fetch('/data/private')</script>"),
            "/hop": redirect(other.url("/away")),
            "/shared.js": js("1"),
            "/shared.css": css("p { background: url(/image/tile) }"),
            "/sound.wav": wav(),
            "/file.pdf": Reply(b"%PDF-1.4", "application/pdf"),
            "/file.zip": Reply(b"PK\3\4", "application/zip"),
            "*": lambda seen: png(1) if seen.target.startswith("/image") else data("ok"),
        }
        with Origin(routes) as origin:
            seed = origin.url().replace("://", "://ann:sesame@")
            options = ("--header", "X-Key: k", "--user-agent", "tester", "--rules=-*refused*")
            warcsieve("crawl", seed, "-a", archive, *PATIENT, *options, cwd=archive.parent)
    rows = json_lines("ls", "-a", archive, cwd=archive.parent)
    origin.kept = {row["url"].removeprefix(origin.url("")) for row in rows}
    origin.other, origin.archive = other, archive
    return origin


@pytest.mark.parametrize(
    "path",
    [
        *("/data/scrolled", "/data/panel", "/data/late"),
        *("/found/shadow", "/found/frame", "/found/popup", "/found/moved"),
        *("/data/sideways", "/data/wheel", "/image/swapped"),
        *("/found/menu", "/found/handler", "/found/option"),
        *("/image/hover", "/image/font", "/sound.wav", "/file.zip"),
    ],
)
def test_it_finds_what_only_scripts_know(crawl, path):
    assert path in crawl.kept


@pytest.mark.parametrize(
    "path", ["/built", "/file.pdf", "/file.zip", "/sound.wav", "/shared.js", "/shared.css"]
)
def test_nothing_is_downloaded_twice(crawl, path):
    assert [seen.headers.get("Range") for seen in crawl.seen(path)] == [None]


@pytest.mark.parametrize("path", ["/refused.json", "/logout", "/secret/data", "/events"])
def test_the_policy_governs_what_scripts_ask_for(crawl, path):
    assert not crawl.seen(path)


@pytest.mark.parametrize("path", ["/half", "/delete"])
def test_half_an_address_and_a_guarded_action_are_no_links(crawl, path):
    assert not crawl.seen(path)


def test_a_tab_sends_the_crawls_cookies_headers_and_login(crawl):
    (seen,) = crawl.seen("/data/private")
    assert "first=1" in seen.headers["Cookie"]
    assert (seen.headers["X-Key"], seen.headers["User-Agent"]) == ("k", "tester")
    assert base64.b64decode(seen.headers["Authorization"].split()[1]) == b"ann:sesame"


def test_credentials_do_not_follow_a_redirect_to_another_host(crawl):
    (seen,) = crawl.other.seen("/away")
    assert (seen.headers["X-Key"], seen.headers["Authorization"]) == (None, None)


def test_a_cookie_set_by_script_opens_the_page_behind_it(crawl):
    assert "<h1>in</h1>" in warcsieve("cat", crawl.url("/gate"), "-a", crawl.archive).stdout


def test_the_browsers_own_traffic_is_not_recorded(crawl):
    assert [url for url in crawl.kept if url[0] != "/"] == [crawl.other.url("/away")]


@pytest.mark.slow
def test_a_hung_tab_costs_one_retry_and_a_restless_page_ends(serve):
    chromium_path()
    over = threading.Event()
    # A synchronous request without an answer hangs the page, and keeps no processor busy.
    hang = "const r = new XMLHttpRequest(); r.open('GET', '/stall', false); r.send()"

    def hangs_once(_):
        is_first = len(origin.seen("/hung")) == 1
        return html(f"<script>{hang}</script>" if is_first else "<a href=/behind>b</a>")

    origin = serve(
        {
            "/": html("<a href=/hung>h</a><a href=/restless>r</a>"),
            "/hung": hangs_once,
            "/stall": lambda seen: str(over.wait()),
            "/restless": html("<script>setInterval(() => fetch('/poll'), 200)</script>"),
            "*": "ok",
        }
    )
    try:
        warcsieve("crawl", origin.url(), "--browser", "--delay", 0, "--settle", 3, "--timeout", 300)
    finally:
        over.set()
    assert len(origin.seen("/hung")) == 2
    assert origin.seen("/behind")


@pytest.mark.slow
def test_a_browser_that_dies_is_replaced_and_a_page_gets_two_tries(serve, tmp_path):
    program = tmp_path / "chromium"
    program.write_text(f'#!/bin/sh\necho $$ > {tmp_path}/pid\nexec {chromium_path()} "$@"\n')
    program.chmod(0o755)

    def fatal(_):
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
        return Reply(status=204)

    origin = serve(
        {
            "/": html("<a href=/behind>b</a><script>fetch('/fatal')</script>"),
            "/fatal": fatal,
            "/behind": html("<script>fetch('/last')</script>"),
            "/last": data(1),
        }
    )
    done = warcsieve("crawl", origin.url(), *PATIENT, "--chromium", program)
    assert origin.targets == ["/", "/fatal", "/", "/fatal", "/behind", "/last"]
    assert f"{origin.url()}: kept without what its scripts load" in done.stderr


def test_https_and_the_limit_on_concurrency(serve, test_ca_file):
    chromium_path()
    lock, active, peaks = threading.Lock(), itertools.count(), []
    ended = []

    def counted(_):
        with lock:
            peaks.append(next(active) + 1 - len(ended))
        threading.Event().wait(0.05)
        with lock:
            ended.append(1)
        return data("ok")

    page = html("<script>for (let n = 0; n < 5; n++) fetch('/data?' + n)</script>")
    origin = serve({"/": page, "/data": counted}, tls=True)
    warcsieve("crawl", origin.url(), *PATIENT, "--concurrency", 1, "--trust-ca", test_ca_file)
    assert peaks == [1] * 5


@pytest.mark.parametrize("command", [("crawl", "--browser"), ("browse",)])
def test_a_missing_chromium_is_named_before_anything_is_written(command, tmp_path):
    done = warcsieve(*command, "http://127.0.0.1:1/", "--chromium", "no-such-program", status=2)
    assert "no-such-program" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_program_that_is_no_chromium_fails_the_job(serve):
    seed = serve({"/": "page"}).url()
    done = warcsieve("crawl", seed, "--browser", "--chromium", "false", status=1)
    assert "Chromium did not start" in done.stderr
