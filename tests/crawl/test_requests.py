"""What a crawl sends, and to whom."""

import base64
import contextlib
import select
import socket
from pathlib import Path

import pytest

from support.commands import warcsieve
from support.crawling import PNG, crawl, held, images, links
from support.origin import Raw, Reply, _Handler, redirect
from warcsieve.crawl.fetching.requests import private_headers, referer_for
from warcsieve.settings import load_job


def basic(login):
    return "Basic " + base64.b64encode(login.encode()).decode()


def test_credentials_stay_with_their_host_also_across_redirects(serve):
    other, neighbour = serve({"*": PNG}, host="127.0.0.2"), serve({"*": PNG})
    site = serve({"/": images("/out", neighbour.url("/b")), "/out": redirect(other.url("/a"))})
    Path("cookies.txt").write_text(
        "#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\tcookie-secret\r\n"
    )
    crawl(
        site.url().replace("://", "://ann:p%40ss@"),
        header=["X-Token: t", "Accept-Language: de"],
        cookies="cookies.txt",
        user_agent="tester/1",
    )
    names = ("Authorization", "X-Token", "Cookie", "Accept-Language", "User-Agent")

    def sent(origin):
        return {tuple(seen.headers[name] for name in names) for seen in origin.requests}

    assert sent(site) == {(basic("ann:p@ss"), "t", "sid=cookie-secret", "de", "tester/1")}
    assert sent(other) == {(None, None, None, "de", "tester/1")}
    assert {headers[:2] for headers in sent(neighbour)} == {(None, None)}


def test_a_seed_that_redirects_away_from_its_login_gets_a_warning(serve):
    other = serve({"*": "page"}, host="127.0.0.2")
    site = serve({"/": redirect("/moved"), "/moved": redirect(other.url())})
    done = warcsieve("crawl", site.url(), "--auth", "ann:secret", "--delay", "0")
    [warning] = done.stderr.splitlines()
    assert f"{site.url('/moved')} leads to {other.url()}, which gets no login" in warning
    assert other.seen("/")[0].headers["Authorization"] is None


@pytest.mark.parametrize(
    ("seed", "url", "sent"),
    [
        ("http://h/", "https://h/a", True),
        ("https://h/", "http://h/a", False),
        ("https://h/", "https://www.h/a", False),
        ("https://h.example/", "https://h/", False),
    ],
)
def test_what_was_given_for_https_is_not_sent_in_the_clear(seed, url, sent):
    job = load_job({"seeds": [seed], "auth": "ann:secret", "header": ["X-Token: t"]})
    assert len(private_headers(job, url)) == 2 * sent


@pytest.mark.parametrize(
    ("url", "referer"),
    [("https://h/b", "https://h/a?q"), ("https://cdn/b", "https://h/"), ("http://h/b", None)],
)
def test_referer(url, referer):
    assert referer_for("https://h/a?q", url) == referer


@pytest.mark.parametrize(("cookie_jar", "cookie"), [(True, "b=2; a=1"), (False, None)])
def test_cookies_and_the_referer_pass_through_a_redirect(serve, cookie_jar, cookie):
    moved = Reply(status=302, headers={"Location": "/new", "Set-Cookie": "b=2; Path=/new"})
    site = serve({"/": Reply(links("/old"), headers={"Set-Cookie": "a=1"}), "/old": moved})
    crawl(site.url(), cookie_jar=cookie_jar)
    [seen] = site.seen("/new")
    assert (seen.headers["Cookie"], seen.headers["Referer"]) == (cookie, site.url())
    assert seen.headers["User-Agent"].startswith("warcsieve/")


def test_a_finished_crawl_leaves_no_password_in_the_index(serve):
    site = serve({"/": redirect("/in?password=hunter2"), "/in": links("/a"), "/a": "page"})
    crawl(site.url())
    assert site.targets == ["/", "/in?password=hunter2", "/a"]
    assert not [path for path in Path("archive").glob("*.*") if b"hunter2" in path.read_bytes()]


def tunnel_to(origin):
    def relay(client):
        client.sendall(b"HTTP/1.1 200 Connected\r\n\r\n")
        with socket.create_connection((origin.host, origin.port)) as server:
            while True:
                [source, *_] = select.select([client, server], [], [])[0]
                with contextlib.suppress(OSError):
                    if data := source.recv(65536):
                        (server if source is client else client).sendall(data)
                        continue
                return

    return Raw(relay)


@pytest.mark.parametrize("proxy_tls", [False, True])
def test_an_upstream_proxy_carries_http_and_https(serve, test_ca_file, monkeypatch, proxy_tls):
    monkeypatch.setattr(_Handler, "do_CONNECT", _Handler.answer, raising=False)
    secure = serve({"*": PNG}, tls=True)
    plain = serve({})
    routes = {plain.url(): images(secure.url("/a.png")), secure.authority: tunnel_to(secure)}
    proxy = serve(routes, tls=proxy_tls)
    address = proxy.url("").replace("://", "://bob:pw@")
    crawl(plain.url(), upstream_proxy=address, trust_ca=test_ca_file, robots=False)
    assert (held(plain), held(secure), plain.connections) == ({"/": 200}, {"/a.png": 200}, 0)
    assert [seen.headers["Proxy-Authorization"] for seen in proxy.requests] == [basic("bob:pw")] * 2
    assert secure.requests[0].headers["Proxy-Authorization"] is None
