"""What a refusal does to the origin, the client and the archive."""

import http.client
import itertools

import pytest

from support.commands import peak_memory
from support.origin import Reply
from support.proxy import PATIENCE, start_proxy
from warcsieve.limits import KIB, MIB

CHUNK = b"x" * (64 * KIB)


def huge(type="application/octet-stream", sized=True):
    headers = {"Content-Length": str(500 * MIB)} if sized else {}
    return lambda _: Reply(itertools.repeat(CHUNK, 8000), type, headers=headers)


def sent_by(origin):
    [seen] = origin.requests
    assert seen.finished.wait(PATIENCE)
    return seen.sent


def test_a_refused_url_gets_403_and_its_origin_is_never_contacted(proxy, serve, tls):
    origin = serve({"*": "secret"}, tls=tls)
    answer = proxy.fetch(origin.url("/a.zip"))
    assert answer.status == 403
    assert "Rule: -*.zip" in answer.text
    assert proxy.judged(origin.url("/a.zip"), "refuse").rule == "-*.zip"
    assert origin.connections == 0


@pytest.mark.parametrize(
    ("path", "type", "rule"),
    [("/sized/a", "image/png", "-*/sized/*[>100]"), ("/film", "video/mp4", "-mime:video/*")],
)
def test_a_refusal_at_the_headers_stops_the_origin(proxy, serve, tls, path, type, rule):
    origin = serve({path: huge(type), "/next": "next"}, tls=tls)
    client = proxy.connect(origin.url())
    answer = proxy.fetch(origin.url(path), client=client)
    assert (answer.status, rule in answer.text) == (403, True)
    assert sent_by(origin) < 20 * MIB
    assert proxy.judged(origin.url(path), "refuse").size == 500 * MIB
    assert proxy.fetch(origin.url("/next"), client=client).text == "next"
    assert proxy.captures(origin.url(path)) == []


def test_a_refusal_mid_body_breaks_the_transfer(proxy, serve, tls):
    origin = serve({"*": huge(sized=False)}, tls=tls)
    with pytest.raises(http.client.IncompleteRead):
        proxy.fetch(origin.url("/sized/a"))
    assert sent_by(origin) < 20 * MIB
    assert proxy.judged(origin.url("/sized/a"), "refuse").stage == "size"
    assert proxy.captures(origin.url("/sized/a")) == []


def test_a_body_that_ends_too_small_is_delivered_and_dropped(proxy, serve):
    origin = serve({"*": lambda _: Reply([b"tiny"])})
    assert proxy.fetch(origin.url("/small/a")).text == "tiny"
    assert proxy.judged(origin.url("/small/a"), "refuse").size == 4
    assert proxy.captures(origin.url("/small/a")) == []


def test_a_part_is_judged_by_the_size_of_the_whole(proxy, serve):
    origin = serve({"*": Reply(b"ab", status=206, headers={"Content-Range": "bytes 0-1/900000"})})
    assert proxy.fetch(origin.url("/sized/a"), headers={"Range": "bytes=0-1"}).status == 403


@pytest.mark.parametrize("path", ["/a.zip", "/film"])
def test_a_refused_head_has_no_body(proxy, serve, path):
    origin = serve({"/film": huge("video/mp4"), "/next": "next"})
    client = proxy.connect(origin.url())
    assert proxy.fetch(origin.url(path), "HEAD", client=client).status == 403
    assert proxy.fetch(origin.url("/next"), client=client).text == "next"


def test_the_host_header_cannot_disguise_a_url(proxy, serve):
    origin = serve({"*": "secret"}, tls=True)
    url = origin.url("/honest")
    proxy.fetch(url, headers={"Host": "other.test"})
    assert proxy.captured(url).status == 200


def test_a_refused_upload_is_not_held_in_memory(proxy, serve):
    origin = serve({"*": "stored"})
    answer = proxy.fetch(origin.url("/up.zip"), "POST", itertools.repeat(CHUNK, 3200))
    assert (answer.status, origin.connections) == (403, 0)
    assert peak_memory(proxy.pid) < 150 * MIB


def test_web_text_stays_text_in_the_403_page(proxy, serve):
    url = serve({}).url("/sized/a?'&amp;\"<script>.zip")
    answer = proxy.fetch(url.replace("?", "/"), headers={"Accept": "text/html"})
    assert (answer.status, answer.headers.get_content_type()) == (403, "text/html")
    assert "&#x27;&amp;amp;%22%3Cscript%3E.zip" in answer.text
    assert "default-src 'none'" in answer.headers["Content-Security-Policy"]


def test_refused_pass_delivers_everything_and_records_what_is_accepted(serve):
    body = CHUNK * 40
    origin = serve(
        {
            "/a.zip": "zip",
            "/film": Reply(body, "video/mp4"),
            "/long": lambda _: Reply([CHUNK] * 40),
            "/page": "page",
        }
    )
    with start_proxy("--rules=-*.zip -*[>100] -mime:video/*", "--refused", "pass") as proxy:
        bodies = [proxy.fetch(origin.url(path)).body for path in origin.routes]
        output = proxy.stop()
    assert bodies == [b"zip", body, body, b"page"]
    assert [capture.url for capture in proxy.captures()] == [origin.url("/page")]
    assert "Kept 1 capture (4 B)" in output
    assert "refused 3, failed 0" in output
