import pytest
from hypothesis import given
from hypothesis import strategies as st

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
        ([b'a[b] = {"x": 1, \xe9} ; Partitioned', b"bare"], PAGE, b'a[b]={"x": 1, \xe9}; bare'),
    ],
)
def test_which_cookies_are_sent(lines, url, sent):
    assert jar_after(*lines).header(url) == sent


def test_an_ip_address_has_no_domain_above_it():
    jar = jar_after(b"a=1; Domain=0.0.1", b"b=2", url="http://127.0.0.1/")
    assert [cookie.name for cookie in jar] == ["b"]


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
