import contextlib
import gzip

import pytest

from support.foreign import imported, record_id, request, response
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.errors import UsageError
from warcsieve.http.messages import Headers, Request
from warcsieve.replay import Replayer, ReplayMiss

URL = "http://a.test/"
DIGITS = b"0123456789"


@pytest.fixture
def replay():
    """Imports records, and gives a function that asks for a URL: (status, body, answer)."""
    with contextlib.ExitStack() as stack:

        def start(*records, at=None, **options):
            if records:
                imported(records, **options)
            replayer = Replayer(stack.enter_context(Archive.open("archive")), at)

            def ask(url=URL, method="GET", body=b"", **headers):
                named = Headers.of((name.replace("_", "-"), v) for name, v in headers.items())
                answer = replayer.answer(Request(method, url, named, body))
                content = b"".join(answer.chunks)
                if method != "HEAD" and not (answer.capture and answer.capture.truncated):
                    assert (answer.response.content_length or 0) == len(content)
                return answer.response.status, content, answer

            return ask

        yield start


def moved(url, location, date):
    return response(url, status=301, headers={"Location": location}, date=date)


def part(first, last, **fields):
    headers = {"Content-Range": f"bytes {first}-{last}/10", "ETag": '"1"'}
    return response(URL, DIGITS[first : last + 1], 206, headers, **fields)


def posted(body, answer, number):
    asked = request(URL, "POST", body, Concurrent_To=record_id(number))
    return asked + response(URL, answer, Record_ID=record_id(number))


@pytest.mark.parametrize(
    ("at", "expected"),
    [
        (None, "2022-03"),
        ("1999", "2019-12-31"),
        ("2020-01-02", "2019-12-31"),
        ("20200501000000", "2020-06"),
        ("2020", "2020-06"),
        ("2021-12-01T00:00Z", "2022-03"),
    ],
)
def test_the_nearest_capture_answers(replay, at, expected):
    dates = ["2022-03", "2019-12-31", "2020-06"]
    ask = replay(*(response(URL, date, date=date) for date in dates), at=at)
    assert ask()[:2] == (200, expected.encode())


def test_a_bad_date_is_a_usage_error(replay):
    with pytest.raises(UsageError, match="--at: expected a date"):
        replay(response(URL), at="yesterday")


@pytest.mark.parametrize("held_as", ["whole", "parts", "gzip"])
def test_ranges(replay, held_as):
    tag = {"ETag": '"1"'}
    records = {
        "whole": [response(URL, DIGITS, headers=tag)],
        "parts": [part(6, 9), part(0, 3), part(2, 6)],
        "gzip": [response(URL, gzip.compress(DIGITS), headers={**tag, "Content-Encoding": "gzip"})],
    }
    ask = replay(*records[held_as])
    for wanted, status, body, content_range in [
        ("bytes=2-7", 206, b"234567", "bytes 2-7/10"),
        ("bytes=7-", 206, b"789", "bytes 7-9/10"),
        ("bytes=-2", 206, b"89", "bytes 8-9/10"),
        ("bytes=-99", 206, DIGITS, "bytes 0-9/10"),
        ("bytes=9-99", 206, b"9", "bytes 9-9/10"),
        ("bytes=10-", 416, b"", "bytes */10"),
        ("bytes=-0", 416, b"", "bytes */10"),
        ("bytes=5-2", 200, DIGITS, None),
        ("bytes=0-1,4-5", 200, DIGITS, None),
        ("pages=1-2", 200, DIGITS, None),
    ]:
        *got, answer = ask(Range=wanted)
        assert (*got, answer.response.headers.get("content-range")) == (status, body, content_range)
    conditions = ['"1"', '"2"', 'W/"1"']
    assert [ask(Range="bytes=0-0", If_Range=tag)[0] for tag in conditions] == [206, 200, 200]
    status, body, answer = ask(method="HEAD")
    assert (status, body, answer.response.content_length) == (200, b"", 10)


def test_a_file_with_holes_gives_only_what_it_has(replay):
    ask = replay(part(0, 3), part(8, 9))
    assert ask(Range="bytes=1-")[:2] == (206, b"123")
    assert ask(Range="bytes=-2")[:2] == (206, b"89")
    assert ask(Range="bytes=5-")[0] == 404
    assert "only parts" in ask()[2].reason


def test_a_truncated_capture_never_looks_whole(replay):
    ask = replay(
        response(URL, "cut", headers={"Content-Length": 50}, Truncated="time"),
        response(URL + "unsized", "cut", headers={"Content-Length": None}, Truncated="length"),
        response(URL + "twice", "whole", date="2001"),
        response(URL + "twice", "wh", date="2002", Truncated="disconnect"),
    )
    assert ask(Range="bytes=0-")[2].response.content_length == 50
    assert ask(URL + "unsized")[2].response.content_length > len("cut")
    assert ask(URL + "twice")[1] == b"whole"


def test_a_coding_is_undone_only_for_a_client_that_lacks_it(replay):
    packed = gzip.compress(DIGITS)
    ask = replay(response(URL, packed, headers={"Content-Encoding": "gzip"}))
    for offer, body in [("br, gzip", packed), ("*", packed), ("br", DIGITS), ("gzip;q=0", DIGITS)]:
        _, content, answer = ask(Accept_Encoding=offer)
        assert content == body
        assert bool(answer.response.headers.get("content-encoding")) == (body == packed)


@pytest.mark.parametrize("keep", [False, True])
def test_headers(replay, keep):
    stored = {"Set-Cookie": "id=1; Path=/", "Connection": "close", "Alt-Svc": "h3", "X-É": "x"}
    stored |= {"Transfer-Encoding": "chunked", "X-Name": "café"}
    headers = replay(response(URL, "hello", headers=stored), keep_secrets=keep)()[
        2
    ].response.headers
    assert {name.decode(): value.decode() for name, value in headers} == {
        "Content-Type": "text/html",
        "X-Name": "café",
        "Memento-Datetime": "Wed, 01 Jan 2020 00:00:00 GMT",
        "Accept-Ranges": "bytes",
        "Content-Length": "5",
        **({"Set-Cookie": "id=1; Path=/"} if keep else {}),
    }


def test_post_is_matched_by_its_body(replay):
    ask = replay(
        posted(b'{"id": 1, "cb": "a"}', "one a", 1),
        posted(b'{"id": 1, "cb": "b"}', "one b", 2),
        posted(b'{"id": 2, "cb": "c"}', "two", 3),
        posted(b"user=ann&password=old", "welcome", 4),
        posted(b"\x00\x01", "binary", 5),
    )
    for body, expected in [
        (b'{"id": 1, "cb": "a"}', b"one a"),
        (b'{"cb":"a","id":1}', b"one a"),
        (b'{"id": 2, "cb": "a"}', b"two"),
        (b"user=ann&password=new", b"welcome"),
        (b"password=new&user=ann", b"welcome"),
        (b"\x00\x01", b"binary"),
    ]:
        assert ask(URL, "POST", body)[1] == ask(URL + "?_=1", "POST", body)[1] == expected
    assert "none with this body" in ask(URL, "POST", b'{"id": 3}')[2].reason
    assert "only with POST" in ask()[2].reason


def test_vary_picks_among_the_captures_of_one_visit(replay):
    def fetched(number, date, body, **asked):
        named = {name.replace("_", "-"): value for name, value in asked.items()}
        vary = {"Vary": "Accept, X-Requested-With, Cookie"}
        asking = request(URL, headers=named, Concurrent_To=record_id(number))
        return asking + response(URL, body, headers=vary, date=date, Record_ID=record_id(number))

    ask = replay(
        fetched(1, "2019-01-01", "old feed", Accept="application/rss+xml"),
        fetched(2, "2020-01-01T10:00Z", "page", Accept="text/html,*/*", Cookie="a=1"),
        fetched(3, "2020-01-01T10:01Z", "part", Accept="text/html", X_Requested_With="ajax"),
        fetched(4, "2020-01-01T10:02Z", "data", Accept="application/json"),
    )
    assert ask(Accept="text/html,image/avif", Cookie="a=2")[1] == b"page"
    assert ask(Accept="text/html", X_Requested_With="ajax")[1] == b"part"
    assert ask(Accept="application/json")[1] == ask(Accept="application/rss+xml")[1] == b"data"


def test_a_password_that_only_its_form_names(replay):
    records = [response(URL, "<input type=password name=k7>"), posted(b"u=ann&k7=old", "hi", 1)]
    ask = replay(*records)
    assert ask(URL, "POST", b"u=ann&k7=new")[1] == b"hi"
    assert ask(URL, "POST", b"u=bob&k7=old")[0] == 404
    assert imported(records).added == 0


def test_a_url_that_differs_only_in_noise(replay):
    targets = ["a?id=1&_=1", "a?id=2&_=2", "app.js", "caf%c3%a9", "x.css?v=1", "x.css?v=2"]
    ask = replay(*(response(URL + target, target) for target in [*targets, "in?password=secret"]))
    for target, expected in [
        ("a?_=2&id=1", "a?id=1&_=1"),
        ("app.js?v=3", "app.js"),
        ("caf%C3%A9", "caf%c3%a9"),
        ("x.css?v=1&_=5", "x.css?v=1"),
        ("in?password=other", "in?password=secret"),
    ]:
        assert ask(URL + target)[1] == expected.encode()
    assert ask("https://a.test/app.js")[0] == 200
    assert ask(URL + "a?id=3&_=1")[0] == 404
    imported([response(URL + "a?id=3", "new")])
    assert ask(URL + "a?id=3&_=1")[1] == b"new"


@pytest.mark.parametrize(
    ("records", "end"),
    [
        ([moved(URL, "https://a.test/", "2020")], 404),
        ([moved(URL, URL + "b", "2020"), moved(URL + "b", URL, "2020")], 404),
        ([response(URL, date="2019"), moved(URL, "https://a.test/", "2020")], 200),
        ([response(URL, date="2019"), moved(URL, URL + "#again", "2020")], 200),
        ([response(URL + "?_=1", date="2019"), moved(URL, URL + "?_=2", "2020")], 200),
        (
            [
                *(moved(URL, "https://a.test/", "2020"), response("https://a.test/", date="2020")),
                *(moved("https://a.test/", URL, "2021"), response(URL, date="2019")),
            ],
            200,
        ),
        (
            [
                *(moved(URL, URL + "b", "2020"), response(URL + "b", date="2020")),
                moved(URL + "b", URL, "2021"),
            ],
            200,
        ),
    ],
    ids=["scheme", "real loop", "older page", "itself", "noise", "both schemes", "dates"],
)
def test_redirects_never_loop(replay, records, end):
    ask, url = replay(*records), URL
    for _ in range(3):
        status, _, answer = ask(url)
        url = (answer.response.headers.get("location") or url).partition("#")[0]
    assert status == end


def test_a_preflight_is_approved_only_for_what_is_held(replay):
    ask = replay(posted(b"a=1", "ok", 1))
    asking = {"Origin": "http://b.test", "Access_Control_Request_Headers": "x-token"}
    status, _, answer = ask(URL + "?_=1", "OPTIONS", Access_Control_Request_Method="POST", **asking)
    assert status == 204
    assert answer.response.headers.get("access-control-allow-origin") == "http://b.test"
    assert answer.response.headers.get("access-control-allow-headers") == "x-token"
    assert ask(URL, "OPTIONS", Access_Control_Request_Method="DELETE", **asking)[0] == 404


def test_a_miss_says_why_and_web_text_stays_text(replay):
    with ArchiveWriter.open("archive") as writer:
        writer.record_verdict(URL + "a.zip", "refuse", stage="url", rule="-*[<9]", source="r.txt:3")
        writer.record_verdict(URL + "far", "refuse", stage="max_depth", reason="deeper than 2")
        writer.record_verdict(URL + "down", "fail", reason="<script>alert(1)</script>")
    ask = replay()
    for target, expected in [
        ("a.zip", b"refused by the rule -*[&lt;9] (r.txt:3)"),
        ("far", b"deeper than 2"),
        ("down", b"&lt;script&gt;"),
        ("<script>{0}", b"never seen"),
    ]:
        status, page, answer = ask(URL + target)
        assert (status, isinstance(answer, ReplayMiss)) == (404, True)
        assert expected in page
        assert b"<script" not in page
    assert ask(URL, "HEAD")[:2] == (404, b"")
