import pytest

from warcsieve.browser.background import is_background
from warcsieve.http.messages import Headers, Request


def fetch_headers(site, mode):
    return {"Sec-Fetch-Site": site, "Sec-Fetch-Mode": mode}


@pytest.mark.parametrize(
    ("url", "headers", "expected"),
    [
        ("https://accounts.google.com/ListAccounts", fetch_headers("none", "no-cors"), True),
        ("https://update.example/check", fetch_headers("none", "no-cors"), True),
        ("http://clients2.google.com/time/1/current", {}, True),
        ("https://accounts.google.com/", fetch_headers("none", "navigate"), False),
        ("https://accounts.google.com/signin", fetch_headers("same-origin", "cors"), False),
        ("https://fonts.gstatic.com/a.woff2", fetch_headers("cross-site", "cors"), False),
        ("http://www.google.com/", {"Upgrade-Insecure-Requests": "1"}, False),
        ("http://fonts.googleapis.com/css", {"Referer": "http://example.com/"}, False),
        ("https://a.example/", {"Sec-Purpose": "prefetch", "Upgrade-Insecure-Requests": "1"}, True),
        ("https://a.example/later.js", {"Sec-Purpose": "prefetch"}, False),
        ("http://notgoogle.com/", {}, False),
    ],
)
def test_the_browsers_own_requests_are_told_from_a_pages(url, headers, expected):
    assert is_background(Request("GET", url, Headers.of(headers.items()))) == expected
