import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warcsieve.browser.cookies import for_browser
from warcsieve.errors import UsageError
from warcsieve.http.cookie_file import parse_cookie_file
from warcsieve.http.cookies import Cookie, CookieJar
from warcsieve.http.messages import Headers, Response

PAGE = "https://www.example.co.uk/dir/page"


def jar_after(*lines, url=PAGE):
    jar = CookieJar()
    jar.learn(url, Response(200, headers=Headers(tuple((b"Set-Cookie", line) for line in lines))))
    return jar


@pytest.mark.parametrize(
    ("lines", "url", "sent"),
    [
        ([b"a=1"], PAGE, b"a=1"),
        ([b"a=1"], "https://www.example.co.uk/dir", b"a=1"),
        ([b"a=1"], "https://www.example.co.uk/directory", b""),
        ([b"a=1; path=/"], "https://sub.www.example.co.uk/", b""),
        ([b"a=1; Path=/; Domain=.Example.co.uk"], "http://img.example.co.uk:81/", b"a=1"),
        ([b"a=1; Path=/; Domain=example.co.uk"], "https://badexample.co.uk/", b""),
        ([b"a=1; Path=/; Domain=co.uk"], "https://other.co.uk/", b""),
        ([b"a=1; Path=/; Domain=other.example"], "https://other.example/", b""),
        ([b"a=1; Secure"], PAGE.replace("https", "http"), b""),
        ([b"a=1", b"b=2", b"a=3"], PAGE, b"a=3; b=2"),
        ([b"a=1", b"a=; Max-Age=0"], PAGE, b""),
        ([b"a=1", b"a=; expires=Thu, 01-Jan-1970 00:00:00 GMT"], PAGE, b""),
        ([b"a=1; Expires=Thu, 01 Jan 1970 00:00:01 GMT; Max-Age=9999"], PAGE, b"a=1"),
        ([b"a=1; Expires=never"], PAGE, b"a=1"),
        ([b"a=1", b"a=; expires=Wed, 31 Dec 1969 23:59:59 GMT"], PAGE, b""),
        ([b"a=1; Max-Age=soon; Version=x; Port=1; Domain=; Path=dir"], PAGE, b"a=1"),
        ([b"a=1; Max-Age=" + b"9" * 400, b"b=2; Max-Age=-" + b"9" * 400], PAGE, b"a=1"),
        ([b"a=1; Path=/other; Path=/", b"b=2; Path=/dir"], PAGE, b"b=2; a=1"),
        ([b"a=1; Path=/%e4%b8%ad[1]"], "https://www.example.co.uk/%e4%b8%ad[1]/x", b"a=1"),
        ([b"a=1; Path=/; Domain=uk"], PAGE, b""),
        ([b'a="1"; Version=1', b"b=", b"=c"], PAGE, b'a="1"; b=; c'),
        ([b'a[b] = {"x": 1, \xe9} ; Partitioned', b"bare"], PAGE, b'a[b]={"x": 1, \xe9}; bare'),
    ],
)
def test_which_cookies_are_sent(lines, url, sent):
    assert jar_after(*lines).header(url) == sent


def test_an_ip_address_has_no_domain_above_it():
    jar = jar_after(b"a=1; Domain=0.0.1", b"b=2", url="http://127.0.0.1/")
    assert [cookie.name for cookie in jar] == ["b"]


@pytest.mark.parametrize("host", ["localhost:81", "[::1]:81", "127.0.0.1", "a_b.test", "a.test."])
def test_any_host_gets_its_own_cookies_back(host):
    jar = jar_after(b"a=1", url=f"http://{host}/")
    assert jar.header(f"http://{host}/") == b"a=1"
    assert jar.header("http://localhost.local/") == jar.header("http://b.test/") == b""


def test_a_stranger_cannot_delete_a_cookie():
    jar = jar_after(b"a=1; Domain=example.co.uk; Path=/")
    line = (b"Set-Cookie", b"a=; Domain=example.co.uk; Path=/; Max-Age=0")
    jar.learn("https://other.co.uk/", Response(200, headers=Headers((line,))))
    assert jar.header(PAGE) == b"a=1"


def test_a_site_keeps_its_newest_cookies_and_costs_no_other_site_any():
    jar = jar_after(b"a=1")
    for number in range(200):
        jar.add(Cookie(f"n{number}", "v", "greedy.example"))
    assert [cookie.name for cookie in jar] == ["a", *(f"n{number}" for number in range(20, 200))]


@pytest.mark.parametrize("expires", [2e12, float("inf")])
def test_a_far_expiry_is_one_that_a_browser_takes(expires):
    cookie = Cookie("n", "v", "a.example", expires=expires)
    assert CookieJar([cookie]).header("http://a.example/") == b"n=v"
    assert 399 < (for_browser(cookie)["expires"] - time.time()) / 86400 <= 400


def test_a_jar_is_read_back_from_its_text():
    jar = jar_after(
        b"s=\xe9\t1; HttpOnly", b"bare", b"p=2; Max-Age=99; Domain=example.co.uk; Secure"
    )
    again = CookieJar.from_text(jar.to_text())
    assert list(again) == list(jar)
    assert again.header(PAGE) == b"s=\xe9\t1; bare; p=2"


@pytest.mark.parametrize("text", ["", "7", "[7]", "[{}]", '[{"name":"","value":"","domain":7}]'])
def test_other_text_is_no_jar(text):
    with pytest.raises(ValueError, match=r"Expecting|not a list of cookies"):
        CookieJar.from_text(text)


def test_the_revision_counts_real_changes():
    lines = [b"a=1", b"a=1", b"b=; Max-Age=0", b"a=2", b"a=; Max-Age=0"]
    assert [jar_after(*lines[:count]).revision for count in range(6)] == [0, 1, 1, 1, 2, 3]


PARTS = [b"a", b"=", b";", b"\r\n", b"\xff", b"1", b" ", b"Expires=", b"Max-Age=", b"1 Jan 99999"]


@given(st.lists(st.sampled_from(PARTS) | st.binary(max_size=3)).map(b"".join))
def test_no_set_cookie_can_break_a_request(line):
    assert not set(jar_after(line).header(PAGE)) & set(b"\r\n\0")


@pytest.mark.parametrize(
    ("line", "cookie"),
    [
        (".a.example\tTRUE\t/\tTRUE\t0\tn\tv", Cookie("n", "v", "a.example", "/", False, True)),
        (
            "#HttpOnly_h\tFALSE\t/p\tFALSE\t\tn\tv w  ",
            Cookie("n", "v w", "h", "/p", http_only=True),
        ),
        ("127.0.0.1:8080 false / false 0 n", Cookie("n", "", "127.0.0.1")),
        ("::1\tFALSE\t/\tFALSE\t9999999999.5\tn\t", Cookie("n", "", "::1", expires=9999999999.5)),
        ("Bücher.example\tFALSE\t/\tFALSE\t0\tn\tv", Cookie("n", "v", "xn--bcher-kva.example")),
    ],
)
def test_cookie_files_as_people_save_them(line, cookie):
    assert parse_cookie_file(f"# Netscape HTTP Cookie File\n\n{line}\n", "c.txt") == [cookie]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# a\n\nsid=secret", "c.txt:3: expected 7 fields"),
        ("h\tTRUE\t/\tTRUE\tsoon\tsid\tsecret", "c.txt:1: expected the expiry"),
        ("a<b\tTRUE\t/\tTRUE\t0\tsid\tsecret", "c.txt:1: expected a domain"),
        ('[{"value": "secret"}]', "c.txt: this is JSON"),
    ],
)
def test_a_bad_line_is_named_but_not_quoted(text, message):
    with pytest.raises(UsageError, match=message) as raised:
        parse_cookie_file(text, "c.txt")
    assert "secret" not in str(raised.value)


@given(st.lists(st.sampled_from(["h", "TRUE", "/", "0", "-", ".", "", "#"]) | st.text(max_size=3)))
def test_any_cookie_file_is_read_or_refused_in_words(fields):
    try:
        parse_cookie_file("\t".join(fields), "c.txt")
    except UsageError as error:
        assert str(error).startswith("c.txt")
