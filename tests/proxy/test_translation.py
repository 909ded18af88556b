"""What we have read of a message must follow each change that an addon makes to it."""

from warcsieve.http.parser import parse_response
from warcsieve.proxy.translation import response_from, response_of

HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 2\r\nVary: a\r\nvary: b"


def test_a_changed_head_is_read_anew():
    theirs = response_from(parse_response(HEAD))
    assert (response_of(theirs).media_type, response_of(theirs).content_length) == ("text/html", 2)
    theirs.headers["content-type"] = "video/mp4"
    del theirs.headers["Content-Length"]
    ours = response_of(theirs)
    assert (ours.media_type, ours.content_length) == ("video/mp4", None)
    assert "content-length" not in theirs.headers
    theirs.status_code = 404
    assert response_of(theirs).status == 404


def test_an_addon_reads_and_copies_fields_as_mitmproxy_documents():
    headers = response_from(parse_response(HEAD)).headers
    assert headers["VARY"] == headers.get(b"vary") == headers.copy()["vary"] == "a, b"
    assert headers.get("etag", "none") == "none"
