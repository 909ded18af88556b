"""What reaches the archive: exact messages, uploads, revalidations, ranges."""

import gzip
import hashlib
import itertools
import os
import threading

import pytest

from support.commands import peak_memory, wait_until
from support.origin import Reply
from support.proxy import PATIENCE
from warcsieve.archive import Archive
from warcsieve.limits import MIB

DATE = "Mon, 01 Jan 2024 00:00:00 GMT"


def cached(seen):
    fresh = seen.headers["If-None-Match"] or seen.headers["If-Modified-Since"]
    headers = {"ETag": '"v1"', "Last-Modified": DATE}
    return Reply("cached", status=304 if fresh else 200, headers=headers)


def test_an_exchange_is_stored_as_it_was_sent(proxy, serve, tls):
    packed = gzip.compress(b"hello")
    origin = serve({"*": Reply(packed, headers={"content-ENCODING": "gzip"})}, tls=tls)
    url = origin.url("/a%2Fb?x=%7e")
    headers = {"Proxy-Connection": "keep-alive", "X-Mine": "1"}
    assert proxy.fetch(url, headers=headers, login="not:needed").body == packed
    assert proxy.body(url) == packed
    [seen] = origin.requests
    assert seen.target == "/a%2Fb?x=%7e"
    assert not [name for name in seen.headers if name.lower().startswith("proxy")]
    with Archive.open(proxy.archive) as archive:
        capture = archive.latest(url)
        assert (b"content-ENCODING", b"gzip") in archive.response(capture).headers
        assert archive.request(capture).headers.get("x-mine") == "1"


@pytest.mark.parametrize(("method", "status"), [("HEAD", 200), ("GET", 204), ("GET", 302)])
def test_replies_without_a_body_are_stored(proxy, serve, method, status):
    origin = serve({"*": Reply(status=status, headers={"Location": "/b"})})
    assert proxy.fetch(origin.url("/small/a" if status != 200 else "/"), method).status == status
    wait_until(lambda: [c for c in proxy.captures() if origin.authority in c.url])


def test_a_small_upload_is_stored(proxy, serve):
    origin = serve({"*": lambda seen: seen.body.upper()})
    assert proxy.fetch(origin.url(), "POST", b"q=1").body == b"Q=1"
    capture = proxy.captured(origin.url())
    with Archive.open(proxy.archive) as archive:
        assert archive.request(capture).body == b"q=1"


@pytest.mark.parametrize("sized", [True, False], ids=["sized", "chunked"])
def test_a_large_upload_streams_and_only_its_answer_is_stored(proxy, serve, sized):
    block = os.urandom(MIB)
    origin = serve({"*": lambda seen: hashlib.sha1(seen.body).hexdigest()})
    headers = {"Content-Length": str(120 * MIB)} if sized else {}
    answer = proxy.fetch(origin.url(), "PUT", itertools.repeat(block, 120), headers)
    assert answer.text == hashlib.sha1(block * 120).hexdigest()
    assert peak_memory(proxy.pid) < 150 * MIB
    capture = proxy.captured(origin.url())
    with Archive.open(proxy.archive) as archive:
        request = archive.request(capture)
    assert (request.body, request.headers.get("content-length")) == (b"", None)
    origin.requests.clear()


@pytest.mark.parametrize("validator", [{"If-None-Match": '"v1"'}, {"If-Modified-Since": DATE}])
def test_a_304_is_allowed_only_once_the_archive_holds_the_copy(proxy, serve, validator):
    url = serve({"*": cached}).url()
    assert proxy.fetch(url, headers=validator).text == "cached"
    assert proxy.fetch(url, headers=validator).status == 304
    revisit = proxy.captured(url, count=2)
    assert (revisit.record_type, revisit.not_modified) == ("revisit", True)
    assert proxy.body(url) == b"cached"


@pytest.mark.parametrize(
    "validators",
    [
        {"If-None-Match": '"v0"'},
        {"If-None-Match": '"v1", "v0"'},
        {"If-None-Match": "*"},
        {"If-Modified-Since": "Tue, 02 Jan 2024 00:00:00 GMT"},
    ],
)
def test_validators_for_another_copy_are_stripped(proxy, serve, validators):
    url = serve({"*": cached}).url()
    proxy.fetch(url)
    assert proxy.fetch(url, headers=validators).status == 200


def test_validators_that_guard_a_write_stay(proxy, serve):
    origin = serve({"*": lambda seen: seen.headers["If-None-Match"]})
    assert proxy.fetch(origin.url(), "PUT", b"x", {"If-None-Match": "*"}).text == "*"


def test_a_revalidation_waits_for_a_store_in_flight(proxy, serve):
    body = os.urandom(30 * MIB)

    def large(seen):
        status = 304 if seen.headers["If-None-Match"] else 200
        return Reply([body], status=status, headers={"ETag": '"big"'})

    url = serve({"*": large}).url()
    proxy.fetch(url)
    assert proxy.fetch(url, headers={"If-None-Match": '"big"'}).status == 304
    assert proxy.captured(url, count=2).size == len(body)


def test_answers_that_the_archive_could_not_read_are_not_asked_for(proxy, serve):
    origin = serve({"*": "plain"})
    headers = {
        "Accept-Encoding": "gzip, br, dcb, dcz",
        "Available-Dictionary": ":abc:",
        "Upgrade": "h2c",
        "Connection": "Upgrade, HTTP2-Settings",
    }
    proxy.fetch(origin.url(), headers=headers)
    seen = origin.requests[0].headers
    assert (seen["Accept-Encoding"], seen["Upgrade"]) == ("gzip, br", None)


def test_a_range_that_the_player_leaves_is_kept_as_a_part(proxy, serve):
    film, left = os.urandom(4000), threading.Event()

    def start_of_film():
        yield film[:1000]
        left.wait(PATIENCE)

    def ranges(seen):
        first = int(seen.headers["Range"].strip("bytes=-"))
        headers = {"Content-Range": f"bytes {first}-3999/4000", "Content-Length": str(4000 - first)}
        return Reply(film[first:] if first else start_of_film(), "audio/ogg", 206, headers)

    url = serve({"*": ranges}).url()
    response = proxy.open(url, headers={"Range": "bytes=0-"})
    response.read(1000)
    response.close()
    response.client.close()
    assert proxy.captured(url).truncated == "disconnect"
    left.set()
    proxy.fetch(url, headers={"Range": "bytes=1000-"})
    rest = proxy.captured(url, count=2)
    with Archive.open(proxy.archive) as archive:
        assert b"".join(archive.whole(rest).chunks()) == film
