"""One table of sloppy replies, through every way in. Chromium's own reading is the yardstick."""

import contextlib
import http.client
import json
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from support.browsing import chromium_path, launched_chromium
from support.commands import warcsieve
from support.origin import Origin, Raw, Reply
from support.proxy import start_mitmdump
from warcsieve.archive import Archive

RULES = "-mime:video/*"
OK = b"HTTP/1.1 200 OK\r\n"
CSS = b"Content-Type: text/css\r\n"
FIVE = b"Content-Length: 5\r\n\r\nhello"
REST = CSS + FIVE
CHUNKED = OK + CSS + b"Transfer-Encoding: chunked\r\n\r\n"
MOVED = b"HTTP/1.1 302 Found\r\nLocation: /target\r\n"


class Reading(NamedTuple):
    status: int = 200
    type: str | None = "text/css"
    body: bytes = b"hello"


WHOLE, FAILS, REFUSED, FOLLOWED = Reading(), "fails", "refused", "followed"

REPLIES = {
    "plain": (OK + REST, WHOLE),
    "bare-line-feeds": (b"HTTP/1.1 200 OK\nContent-Type: text/css\n\nhello", WHOLE),
    "a-bare-return": (OK + b"X: y\r" + REST, WHOLE),
    "no-reason": (b"HTTP/1.1 200\r\n" + REST, WHOLE),
    "no-status": (b"HTTP/1.1\r\n" + REST, WHOLE),
    "words-for-a-status": (b"HTTP/1.1 OK\r\n" + REST, WHOLE),
    "a-negative-status": (b"HTTP/1.1 -5 No\r\n" + REST, WHOLE),
    "no-version": (b"HTTP 404 Gone\r\n" + REST, Reading(404)),
    "a-later-version": (b"HTTP/2 200\r\n" + REST, WHOLE),
    "lower-case": (b"http/1.0  404  gone\r\n" + REST, Reading(404)),
    "reason-without-a-space": (b"HTTP/1.1 404Gone\r\n" + REST, Reading(404)),
    "a-blank-line-first": (b"\r\n" + OK + REST, WHOLE),
    "a-byte-order-mark": (b"\xef\xbb\xbf" + OK + REST, WHOLE),
    "early-hints": (b"HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hints\r\n\r\n" + OK + REST, WHOLE),
    "no-colon": (OK + b"Warning in line 3\r\n" + REST, WHOLE),
    "odd-names": (OK + b"X Y: 1\r\n: 2\r\n\xff: 3\r\n" + REST, WHOLE),
    "a-space-first": (OK + b" Content-Length: 2\r\n" + REST, WHOLE),
    "a-folded-type": (OK + b"Content-Type:\r\n\ttext/css\r\n" + FIVE, WHOLE),
    "a-space-after-the-type": (OK + b"Content-Type : video/mp4\r\n" + FIVE, REFUSED),
    "a-space-after-the-length": (OK + CSS + b"Content-Length : 5\r\n\r\nhello", WHOLE),
    "two-types": (OK + b"Content-Type: video/mp4\r\n" + REST, WHOLE),
    "two-types-turned": (OK + CSS + b"Content-Type: video/mp4\r\n" + FIVE, REFUSED),
    "a-second-type-that-is-none": (OK + CSS + b"Content-Type: none\r\n" + FIVE, WHOLE),
    "a-null": (OK + b"X: a\0b\r\n" + REST, FAILS),
    "the-length-twice": (OK + b"Content-Length: 5, 5\r\n" + REST, WHOLE),
    "a-length-in-words": (OK + CSS + b"Content-Length: five\r\n\r\nhello", WHOLE),
    "a-signed-length": (OK + CSS + b"Content-Length: +2\r\n\r\nhello", WHOLE),
    "two-lengths": (OK + b"Content-Length: 4\r\n" + REST, FAILS),
    "two-names": (OK + b"Content-Disposition: a\r\nContent-Disposition: b\r\n" + REST, FAILS),
    "two-locations": (MOVED + b"Location: /other\r\n" + REST, FAILS),
    "more-than-declared": (OK + REST + b" and more", WHOLE),
    "less-than-declared": (OK + CSS + b"Content-Length: 9\r\n\r\nhello", FAILS),
    "ended-by-closing": (OK + CSS + b"\r\nhello", WHOLE),
    "no-content": (b"HTTP/1.1 204 None\r\n" + REST, Reading(204, body=b"")),
    "reset-content": (b"HTTP/1.1 205 Reset\r\n" + REST, Reading(205, body=b"")),
    "an-unknown-coding": (OK + b"Transfer-Encoding: 8bit\r\n" + REST, WHOLE),
    "chunks-and-a-length": (
        OK + b"Content-Length: 2\r\n" + CHUNKED[len(OK) :] + b"5\r\nhello\r\n0\r\n\r\n",
        WHOLE,
    ),
    "chunks-named-first": (
        OK + CSS + b"Transfer-Encoding: Chunked, x\r\n\r\n5\r\nhello\r\n0\r\n\r\n",
        WHOLE,
    ),
    "no-chunks-in-1.0": (CHUNKED.replace(b"1.1", b"1.0") + b"hello", WHOLE),
    "sloppy-chunks": (CHUNKED + b"02 ;a=b\nhe\n3 \r\nllo\r\n000\n\n", WHOLE),
    "trailers": (CHUNKED + b"5\r\nhello\r\n0\r\nX-Sum: 1\r\n\r\n", WHOLE),
    "sloppy-trailers": (CHUNKED + b"5\r\nhello\r\n0\r\nno colon\r\n\r\n", WHOLE),
    "no-last-chunk": (CHUNKED + b"5\r\nhello\r\n", FAILS),
    "an-overlong-chunk": (CHUNKED + b"2\r\nhello\r\n0\r\n\r\n", FAILS),
    "a-redirect-cut-short": (MOVED + b"Content-Length: 50\r\n\r\nhello", FOLLOWED),
    "a-redirect-with-bad-chunks": (MOVED + CHUNKED[len(OK) :] + b"<p>moved\r\n", FOLLOWED),
    "a-redirect-with-bad-gzip": (MOVED + b"Content-Encoding: gzip\r\n" + REST, FOLLOWED),
    "a-redirect-that-stalls": (MOVED + b"Content-Length: 50\r\n\r\nhe", FOLLOWED),
}
# A record has an end of its own, and the tools that write one often leave stale framing in it.
# So import drops no bytes, and keeps what a live reply would lose. It applies no rules.
IMPORTED = {
    "a-space-after-the-type": Reading(type="video/mp4"),
    "two-types-turned": Reading(type="video/mp4"),
    "a-null": WHOLE,
    "no-content": Reading(204),
    "reset-content": Reading(205),
    "sloppy-trailers": Reading(body=b"5\r\nhello\r\n0\r\nno colon\r\n\r\n"),
    "two-lengths": WHOLE,
    "two-names": WHOLE,
    "two-locations": FOLLOWED,
    "more-than-declared": Reading(body=b"hello and more"),
    "an-overlong-chunk": Reading(body=b"2\r\nhello\r\n0\r\n\r\n"),
}
EXPECTED = {name: reading for name, (_, reading) in REPLIES.items()}

FETCH_ALL = """async (names) => Object.fromEntries(await Promise.all(names.map(async (name) => {
  try {
    const reply = await fetch(name);
    return [name, [reply.status, reply.redirected, await reply.text()]];
  } catch { return [name, null]; }
})))"""


@pytest.fixture(scope="module")
def origin():
    def stall(connection):
        connection.sendall(REPLIES["a-redirect-that-stalls"][0])
        connection.recv(1)

    routes = {f"/{name}": Raw(data) for name, (data, _) in REPLIES.items()}
    routes |= {
        "/a-redirect-that-stalls": Raw(stall),
        "/target": Reply("there", "text/plain"),
        "/": "a page",
        "/scripted": f"<script>({FETCH_ALL})({json.dumps(list(REPLIES))})</script>",
    }
    with Origin(routes) as site:
        yield site


def readings(origin):
    def reading(url):
        if not (capture := archive.latest(url)) or capture.truncated:
            verdicts = [verdict.verdict for verdict in archive.verdicts(url)]
            return {"refuse": REFUSED, "fail": FAILS}.get(verdicts[-1]) if not capture else FAILS
        if capture.location == origin.url("/target"):
            return FOLLOWED
        return Reading(capture.status, capture.mime, b"".join(archive.raw_body(capture)))

    with Archive.open("archive") as archive:
        return {name: reading(origin.url(f"/{name}")) for name in REPLIES}


def crawl(*arguments):
    warcsieve("crawl", *arguments, f"--rules={RULES}", "--delay=0", "--retries=0", "--no-robots")


def test_chromium_itself(origin):
    types = {}

    def note(event):
        types[event["response"]["url"].rpartition("/")[2]] = event["response"]["mimeType"]

    def reading(name, answer):
        if answer is None:
            return FAILS
        status, redirected, body = answer
        if redirected:
            return FOLLOWED
        video = types[name].startswith("video/")
        return REFUSED if video else Reading(status, types[name], body.encode())

    with launched_chromium() as browser:
        page = browser.new_page()
        page.goto(origin.url())
        devtools = page.context.new_cdp_session(page)
        devtools.on("Network.responseReceived", note)
        devtools.send("Network.enable")
        answers = page.evaluate(FETCH_ALL, list(REPLIES))
        devtools.send("Network.disable")  # Every event comes before its answer.
    assert {name: reading(name, answer) for name, answer in answers.items()} == EXPECTED


def test_a_crawl(origin):
    crawl(*(origin.url(f"/{name}") for name in REPLIES))
    assert readings(origin) == EXPECTED


def test_a_crawl_with_a_browser(origin):
    chromium_path()
    crawl(origin.url("/scripted"), "--browser")
    assert readings(origin) == EXPECTED


def test_mitmdump(origin):
    def seen_by_client(name):
        with contextlib.suppress(http.client.IncompleteRead, ConnectionError):
            reply = proxy.open(origin.url(f"/{name}"))
            with contextlib.closing(reply.client), reply:
                if outcome := {302: FOLLOWED, 403: REFUSED, 502: FAILS}.get(reply.status):
                    return outcome
                return reply.status, reply.read()
        return FAILS

    with start_mitmdump(rules=RULES) as proxy, ThreadPoolExecutor(4) as clients:
        seen = dict(zip(REPLIES, clients.map(seen_by_client, REPLIES), strict=True))
        proxy.captured(origin.url("/a-redirect-that-stalls"))
    assert readings(origin) == EXPECTED
    assert seen == {
        name: (reading.status, reading.body) if isinstance(reading, Reading) else reading
        for name, reading in EXPECTED.items()
    }


def test_import(origin, tmp_path):
    record = (
        b"WARC/1.1\r\nWARC-Type: response\r\nWARC-Record-ID: <urn:test:%b>\r\n"
        b"WARC-Date: 2020-01-01T00:00:00Z\r\nWARC-Target-URI: %b\r\n"
        b"Content-Type: application/http; msgtype=response\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
    )
    with (tmp_path / "sloppy.warc").open("wb") as file:
        for name, (data, _) in REPLIES.items():
            file.write(record % (name.encode(), origin.url(f"/{name}").encode(), len(data), data))
    warcsieve("import", "sloppy.warc")
    assert readings(origin) == EXPECTED | IMPORTED
