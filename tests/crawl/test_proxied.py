"""The crawler's side of a crawl through the recording proxy."""

from support.crawling import (
    PNG,
    body_of,
    crawl_through_proxy,
    held,
    images,
    in_turn,
    links,
    verdict_on,
)
from support.origin import Raw, Reply


def test_each_kind_of_outcome_reaches_the_crawler(serve, test_ca_file):
    down = serve({"*": Raw(b"")})
    page = links("/flaky", "/film", "/long", "/cut", "/private") + images("/a.png", down.url())
    routes = {
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/": Reply(page, headers={"Set-Cookie": "sid=1"}),
        "/a.png": PNG,
        "/flaky": in_turn(Reply(status=503, headers={"Retry-After": "0"}), "whole"),
        "/film": Reply("film", "video/mp4"),
        "/long": Reply([bytes(4096)] * 64),
        "/cut": Raw(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"),
    }
    site = serve(routes, tls=True)
    rules = ["-mime:video/* -*[>100]"]
    summary = crawl_through_proxy(site.url(), rules=rules, retries=1, trust_ca=test_ca_file)
    assert held(site) == {"/": 200, "/a.png": 200, "/flaky": 200}
    assert body_of(site.url("/flaky")) == b"whole"
    assert (summary.tally.kept, summary.tally.refused, summary.tally.failed) == (3, 3, 2)
    assert verdict_on(site.url("/long")).rule == "-*[>100]"
    assert len(site.seen("/cut")) == 2
    assert site.seen("/a.png")[0].headers["Cookie"] == "sid=1"
    assert not any("ticket" in name.lower() for seen in site.requests for name in seen.headers)
