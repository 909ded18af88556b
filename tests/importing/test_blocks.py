"""What other writers get wrong in a record's fields and in its HTTP message."""

import base64
import gzip
import hashlib
from pathlib import Path

import brotli
import pytest

from support.foreign import head, held, imported, record, record_id, request, response, sha1
from warcsieve.archive import Archive

URL = "http://a.test/"
TEXT = b"<p>Some text that is long enough to be told from compressed data.</p>"
CHUNKED = {"Transfer-Encoding": "chunked"}
FRAMED = b"5;x=y\r\nhello\r\n6\r\n world\r\n0\r\nExpires: 0\r\n\r\n"


def only_capture():
    with Archive.open("archive") as archive:
        (capture,) = archive.captures()
        return capture, archive.request(capture), archive.response(capture)


@pytest.mark.parametrize(
    ("block", "body", "truncated"),
    [
        (head(200, CHUNKED) + FRAMED, b"hello world", False),
        (head(200, CHUNKED) + b"5\nhello\n0\n", b"hello", False),
        (head(200, CHUNKED) + TEXT, TEXT, False),
        (
            head(200, CHUNKED) + b"2\r\nlooks chunked at first",
            b"2\r\nlooks chunked at first",
            False,
        ),
        (head(200, CHUNKED) + b"0\r\nand more", b"0\r\nand more", False),
        (head(200, CHUNKED) + b"abc", b"abc", False),
        (head(200, CHUNKED) + b"5\r\nhello\r\n20\r\ncut", b"hellocut", True),
        (head(200) + FRAMED, FRAMED, False),
        (head(200, {"Content-Length": 100}) + b"short", b"short", True),
        (head(200, {"Content-Length": 3}) + TEXT, TEXT, False),
        (b"HTTP/2 200\r\ncontent-type: text/html\r\n:status: 200\r\n\r\nh2", b"h2", False),
        (b"HTTP/1.0 200 OK\nServer: old\n\nbare", b"bare", False),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + head() + b"final", b"final", False),
        (head(200, {"Content-Encoding": "gzip"}) + gzip.compress(TEXT, mtime=0), TEXT, False),
        (head(200, {"Content-Encoding": "br"}) + brotli.compress(TEXT), TEXT, False),
        (head(200, CHUNKED) + b"0\n1\n\n", b"0\n1\n\n", False),
        (head(200, CHUNKED) + b"1\n2\n0\n5\n", b"1\n2\n0\n5\n", False),
        (head(200, CHUNKED) + FRAMED + b"more", FRAMED + b"more", False),
        (head(200, CHUNKED) + b"0\r\n\r\n", b"", False),
        (head(200, CHUNKED) + b"5\r\nhello\r\n", b"hello", True),
        (head(200, CHUNKED) + b"1\r\na\r\n" * 99_999 + b"0\r\n\r\n", b"a" * 99_999, False),
        (b"ICY 200 OK\r\nicy-name: radio\r\n\r\nsong", b"song", False),
    ],
    ids=range(22),
)
def test_the_bytes_decide_the_framing(block, body, truncated):
    assert imported([record("response", URL, block)]).damage == []
    capture, _, stored = only_capture()
    assert held() == [(URL, body)]
    assert (capture.status, bool(capture.truncated)) == (200, truncated)
    assert stored.content_length in (None, capture.size)


@pytest.mark.parametrize("coding", ["gzip", "br", "zstd", "deflate"])
def test_a_decoded_body_loses_its_content_encoding(coding):
    imported([response(URL, TEXT, headers={"Content-Encoding": coding, "Content-Length": 99})])
    capture, _, stored = only_capture()
    assert (capture.content_encoding, capture.truncated) == (None, None)
    assert stored.content_length == len(TEXT)


@pytest.mark.parametrize(
    "digest",
    [
        sha1(FRAMED),
        sha1(b"hello world").lower(),
        "SHA-1:" + hashlib.sha1(b"hello world").hexdigest(),
        "sha-256:" + hashlib.sha256(b"hello world").hexdigest(),
        "sha256:" + base64.b32encode(hashlib.sha256(b"hello world").digest()).decode(),
        "sha512:" + base64.b64encode(hashlib.sha512(b"hello world").digest()).decode(),
        "blake9:unheard-of",
    ],
)
def test_digests_in_any_spelling(digest):
    block = head(200, CHUNKED) + FRAMED
    report = imported([record("response", URL, block, Block_Digest=None, Payload_Digest=digest)])
    assert (report.added, report.damage) == (1, [])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2016-01", "2016-01-01T00:00:00.000000Z"),
        ("2016-01-02T03:04Z", "2016-01-02T03:04:00.000000Z"),
        ("2016-01-02T03:04:05.123456789Z", "2016-01-02T03:04:05.123456Z"),
        ("2016-01-02T03:04:05+01:00", "2016-01-02T02:04:05.000000Z"),
    ],
)
def test_dates_and_bracketed_urls(written, expected):
    imported([response("<HTTP://A.test:80/a b#top>", date=written)])
    capture, _, _ = only_capture()
    assert (capture.url, capture.captured_at) == ("http://a.test/a%20b", expected)


def test_header_bytes_stay_exact():
    block = b"HTTP/1.1 302 Trouv\xe9\r\nLocation: /caf\xc3\xa9?a=b\r\nX-Old: \xe9\r\n\tmore\r\n\r\n"
    imported([record("response", URL, block)])
    _, _, stored = only_capture()
    assert stored.reason == b"Trouv\xe9"
    assert stored.headers.fields == ((b"Location", b"/caf\xc3\xa9?a=b"), (b"X-Old", b"\xe9 more"))


@pytest.mark.parametrize(("kind", "content_type"), [("resource", ""), ("response", "text/plain")])
def test_a_body_that_starts_with_the_word_http_is_no_head(kind, content_type):
    text = b"HTTP is a protocol.\n\nIt has heads."
    imported([record(kind, URL, text, content_type=content_type)])
    assert held() == [(URL, text)]


def test_the_last_content_type_counts():
    block = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nContent-Type : video/mp4\r\n\r\nfilm"
    imported([record("response", URL, block)])
    assert only_capture()[0].mime == "video/mp4"


@pytest.mark.parametrize("line_end", [b"\r\n \r\n", b"\r", b"\n"])
def test_odd_line_ends_in_a_warc_header(line_end):
    report = imported(response(URL, TEXT).replace(b"\r\nWARC-Date", line_end + b"WARC-Date"))
    assert (report.damage, held()) == ([], [(URL, TEXT)])


def test_resources_are_captures_and_other_schemes_are_counted():
    report = imported(
        [
            record("resource", URL, b"HTTP/1.1 404 is only text", content_type="text/plain"),
            record("resource", "urn:pageinfo:" + URL, b"{}", content_type="application/json"),
            record("response", "dns:a.test", b"a.test. 1 IN A", content_type="text/dns"),
            record("metadata", URL, b"outlink: x"),
            record("newfangled", URL, b"?"),
        ]
    )
    assert (report.added, report.skipped, report.damage) == (1, 2, [])
    assert held() == [(URL, b"HTTP/1.1 404 is only text")]
    assert only_capture()[0].mime == "text/plain"


@pytest.mark.parametrize("link", ["request to response", "response to request", "none"])
@pytest.mark.parametrize("order", ["alternating", "requests first", "requests in a later file"])
def test_requests_find_their_responses(link, order):
    requests, responses = [], []
    for number, word in enumerate([b"one", b"two"]):
        asked, answered = record_id(10 + number), record_id(20 + number)
        forth = answered if link == "request to response" else None
        back = asked if link == "response to request" else None
        requests.append(request(URL, "POST", word, Record_ID=asked, Concurrent_To=forth))
        responses.append(response(URL, word.upper(), Record_ID=answered, Concurrent_To=back))
    if link != "none":
        requests.reverse()
    files = {
        "alternating": [[responses[0], requests[0], responses[1], requests[1]]],
        "requests first": [requests + responses],
        "requests in a later file": [responses, requests],
    }
    imported(*files[order])
    with Archive.open("archive") as archive:
        pairs = [(archive.request(c).body, b"".join(archive.body(c))) for c in archive.captures()]
    assert pairs == [(b"one", b"ONE"), (b"two", b"TWO")]


def test_an_answer_to_head_is_not_cut_short():
    imported([request(URL, "HEAD"), record("response", URL, head(200, {"Content-Length": 500}))])
    capture, _, stored = only_capture()
    assert (capture.method, capture.truncated, stored.content_length) == ("HEAD", None, 500)


def test_segments_are_joined_across_files():
    block, origin = head(200, {"Content-Length": 9}) + b"abcdefghi", record_id(1)
    digest = sha1(b"abcdefghi")
    first = record(
        "response", URL, block[:-6], Record_ID=origin, Segment_Number="1", Payload_Digest=digest
    )
    second = record("continuation", URL, b"def", Segment_Origin_ID=origin, Segment_Number="2")
    last = {"Segment_Number": "3", "Segment_Total_Length": str(len(block))}
    third = record("continuation", URL, b"ghi", Segment_Origin_ID=origin, **last)
    assert "lacks a part" in imported([first, third]).damage[0].problem
    assert imported([third], [first], [second]).damage == []
    assert held() == [(URL, b"abcdefghi")]


@pytest.mark.parametrize("keep", [False, True])
def test_secrets_are_redacted_unless_kept(keep):
    login = request(URL, "POST", b"user=ann&password=hunter2", {"Cookie": "id=hunter2"})
    cookie = {"Set-Cookie": "id=hunter2"}
    waits = record("revisit", URL + "?password=hunter2", head(200, cookie), Refers_To=record_id(7))
    asked = request(URL + "?password=hunter2", headers={"Authorization": "Basic hunter2"})
    imported([login, response(URL, "hi", headers=cookie), asked, waits], keep_secrets=keep)
    for path in [*Path("archive/warcs").iterdir(), Path("archive/imports.sqlite")]:
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert (b"hunter2" in content) == keep, path
