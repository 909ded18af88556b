import pytest

from warcsieve.http.messages import Headers, Response


def test_headers_keep_their_bytes_and_ignore_case():
    headers = Headers(((b"Location", b"/caf\xe9"), (b"X", "é".encode()), (b"x", b"2")))

    assert headers.get("LOCATION") == "/café"
    assert headers.get_all("x") == ["é", "2"]
    assert headers.without("X").fields == ((b"Location", b"/caf\xe9"),)


@pytest.mark.parametrize(
    ("status", "fields", "size"),
    [
        (200, {"Content-Length": " 12 "}, 12),
        (200, {"Content-Length": "-1"}, None),
        (200, {"Content-Length": "12", "Transfer-Encoding": "chunked"}, None),
        (206, {"Content-Length": "10", "Content-Range": "bytes 0-9/500"}, 500),
        (206, {"Content-Length": "10", "Content-Range": "bytes 0-9/*"}, None),
    ],
)
def test_the_size_that_rules_judge(status, fields, size):
    assert Response(status, headers=Headers.of(fields.items())).resource_size == size
