import pytest
from hypothesis import given
from hypothesis import strategies as st

from warcsieve.http.messages import Headers, Request
from warcsieve.replay.matching import body_fields, stable_fields, url_key


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/caf%c3%a9?q=%c3%a9", "/caf%C3%A9?q=%C3%A9", True),
        ("/%7Eann", "/~ann", True),
        ("/a?q=x+y&r=1", "/a?r=1&q=x%20y", True),
        ("/a?id=1&_=1700000000000", "/a?_=7&id=1", True),
        ("/a?cb=x&utm_source=y&cache-buster=1", "/a", True),
        ("/a?t=1700000000", "/a?t=1600000000123", True),
        ("/a?anything=0.123456789012", "/a?anything=0.999999999999", True),
        ("/a?1700000000000", "/a?", True),
        ("/app.js?v=1.2", "/app.js?ver=9", True),
        ("/app.css?3f9a1c2e", "/app.css", True),
        ("/a?_t=123&random=0.5&cache=42", "/a", True),
        ("/a?random=1", "/a", False),
        ("/a%2Fb", "/a/b", False),
        ("/A", "/a", False),
        ("/a?id=1", "/a?id=2", False),
        ("/a?id=1", "/a", False),
        ("/a?id=1700000000000", "/a?id=1700000000001", False),
        ("/a?since=1700000000000", "/a?since=1600000000000", False),
        ("/watch?v=abc123", "/watch?v=def456", False),
        ("/viewtopic.php?t=12", "/viewtopic.php?t=13", False),
        ("/a?page=1&_=1", "/a?page=2&_=1", False),
        ("/a?x=1&x=2", "/a?x=2&x=1", False),
        ("/a?q=%E9", "/a?q=%E8", False),
        ("/logo.png?w=100", "/logo.png?w=200", False),
    ],
)
def test_urls(one, other, same):
    assert (url_key("http://a.test" + one) == url_key("https://a.test" + other)) == same


def multipart(boundary, **fields):
    parts = [
        f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
        for name, value in fields.items()
    ]
    return "".join(parts) + f"--{boundary}--\r\n"


def stable(body):
    kind = [("Content-Type", "multipart/form-data")] if body.startswith("--") else []
    return stable_fields(body_fields(Request("POST", "", Headers.of(kind), body.encode())))


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("a=1&b=2&csrf_token=x", "b=2&csrf_token=y&a=1", True),
        ('{"a": 1, "b": {"c": [1, 2]}}', '{"b":{"c":[1,2]},"a":1}', True),
        ('{"q": 1, "ts": 1700000000, "requestId": "a1b2c3d4"}', '{"q": 1, "ts": 1600000000}', True),
        (multipart("x", a=1, nonce=1), multipart("yy", nonce=2, a=1), True),
        (multipart("x", a=1), multipart("x", a=2), False),
        ("a=1", "a=2", False),
        ('{"id": 1}', '{"id": 2}', False),
        ('{"id": 1}', '{"id": "1"}', False),
        ("[1, 2]", "[2, 1]", False),
        ("[1700000000001]", "[1700000000002]", False),
        ('{"ids": [1700000000001]}', '{"ids": [1700000000002]}', False),
    ],
)
def test_bodies(one, other, same):
    assert (stable(one) == stable(other)) == same


@given(st.text(), st.binary())
def test_any_request_has_a_key(query, body):
    assert url_key(f"http://a.test/?{query}").startswith("a.test/")
    for kind in ("multipart/form-data", "application/json", "text/plain"):
        fields = body_fields(Request("POST", "", Headers.of([("Content-Type", kind)]), body))
        assert set(stable_fields(fields or ())) <= set(fields or ())
