"""The private-address guard. Names resolve through a table, and only loopback is connected to."""

import asyncio
from functools import partial
from types import SimpleNamespace

import pytest

from support.crawling import PNG, crawl, held, images, verdict_on
from support.origin import redirect
from warcsieve.http import addresses
from warcsieve.http.addresses import AddressGuard, AddressRefused, zone_of
from warcsieve.jobs import crawling
from warcsieve.settings import load_job

PUBLIC = "93.184.216.34"
NAMES = {
    "site.test": [PUBLIC],
    "mixed.test": ["127.0.0.1", PUBLIC],
    "office.test": ["10.1.2.3"],
    "local.test": ["127.0.0.1"],
}


async def from_table(host):
    return NAMES[host]


def allowed(seed, host, resolver=from_table, **settings):
    guard = AddressGuard(load_job({"seeds": [seed], **settings}), resolver)
    try:
        return asyncio.run(guard.resolve(host))
    except AddressRefused as refused:
        assert " address; " in str(refused)
        return []


@pytest.mark.parametrize(
    ("zone", "examples"),
    [
        ("public", [PUBLIC, "2606:4700::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"]),
        ("loopback", ["127.9.9.9", "::1", "0.0.0.0", "::", "::ffff:127.0.0.1", "2002:7f00:1::"]),
        ("link-local", ["169.254.1.1", "fe80::1%eth0", "64:ff9b::169.254.1.1"]),
        ("private", ["10.0.0.1", "172.16.0.1", "100.64.0.1", "fd00::1", "224.0.0.1", "::10.0.0.1"]),
    ],
)
def test_zones(zone, examples):
    assert {zone_of(address) for address in examples} == {zone}


@pytest.mark.parametrize(
    ("seed", "host", "expected"),
    [
        ("site.test", "local.test", []),
        ("site.test", "[::ffff:7f00:1]", []),
        ("site.test", "app.localhost", []),
        ("site.test", "mixed.test", [PUBLIC]),
        ("mixed.test", "127.0.0.1", []),
        ("127.0.0.1", "127.0.0.2", ["127.0.0.2"]),
        ("127.0.0.1", "office.test", []),
        ("office.test", "10.9.9.9", ["10.9.9.9"]),
        ("office.test", "169.254.1.1", []),
        ("office.test", "local.test", []),
    ],
)
def test_a_crawl_may_go_where_its_seed_is(seed, host, expected):
    assert allowed(seed, host) == expected
    assert allowed(seed, host, allow_private=True)


def test_a_seed_cannot_move_into_loopback_later():
    answers = [[PUBLIC], ["127.0.0.1"]]

    async def moving(_):
        return answers.pop(0)

    guard = AddressGuard(load_job({"seeds": ["site.test"]}), moving)
    assert asyncio.run(guard.resolve("site.test")) == [PUBLIC]
    with pytest.raises(AddressRefused):
        asyncio.run(guard.resolve("site.test"))


@pytest.mark.parametrize("robots", [True, False])
def test_a_public_site_cannot_lead_a_crawl_into_loopback(serve, monkeypatch, robots):
    """127.0.0.2 plays the public address."""
    monkeypatch.setitem(NAMES, "site.test", ["127.0.0.2"])
    monkeypatch.setattr(
        addresses, "zone_of", lambda a: "public" if a == "127.0.0.2" else zone_of(a)
    )
    monkeypatch.setattr(crawling, "AddressGuard", partial(AddressGuard, resolver=from_table))
    inner = serve({"*": PNG})
    hosts = ("local.test", "2130706433", "[::ffff:127.0.0.1]")
    page = images("/out", *(f"http://{host}:{inner.port}/a" for host in hosts))
    site = serve({"/": page, "/out": redirect(inner.url("/b"))}, host="127.0.0.2")
    summary = crawl(f"http://site.test:{site.port}/", robots=robots)
    assert (summary.tally.refused_by, inner.connections) == ({"address": 4}, 0)
    assert "--allow-private" in verdict_on(inner.url("/b")).reason
    crawl(f"http://site.test:{site.port}/", robots=robots, allow_private=True, retries=0)
    assert held(inner) == {"/a": 200, "/b": 200}


def guard_of(foreign, **settings):
    job = {"seeds": (), "sitemap": (), "allow_private": False, **settings}
    return AddressGuard(SimpleNamespace(foreign=foreign, **job), from_table)


@pytest.mark.parametrize(
    ("seed", "host", "expected"),
    [
        ("127.0.0.1", "127.0.0.1", ["127.0.0.1"]),
        ("[::1]", "::1", ["::1"]),
        ("localhost", "localhost", ["127.0.0.1", "::1"]),
        ("site.test", "site.test", [PUBLIC]),
        ("127.0.0.1", "127.0.0.2", []),
        ("127.0.0.1", "localhost", []),
        ("localhost", "local.test", []),
        ("local.test", "local.test", []),
        ("app.localhost", "app.localhost", []),
        ("0.0.0.0", "0.0.0.0", []),
        ("office.test", "office.test", []),
        ("10.9.9.9", "10.9.9.9", []),
        ("169.254.1.1", "169.254.1.1", []),
    ],
)
def test_a_seed_from_someone_elses_archive_opens_no_zone(seed, host, expected):
    guard = guard_of({"seeds"}, seeds=[f"http://{seed}/"])
    if expected:
        assert asyncio.run(guard.resolve(host)) == expected
    else:
        with pytest.raises(AddressRefused, match="give the URL on the command line"):
            asyncio.run(guard.resolve(host))


@pytest.mark.parametrize("host", ["127.0.0.1", "office.test"])
def test_nor_does_its_sitemap_or_its_leave_to_go_anywhere(host):
    sitemap = [f"http://{host}/sitemap.xml"]
    guard = guard_of(
        {"sitemap", "allow_private"},
        seeds=["http://site.test/"],
        sitemap=sitemap,
        allow_private=True,
    )
    with pytest.raises(AddressRefused, match="give the URL on the command line"):
        asyncio.run(guard.resolve(host))


def test_nor_behind_an_upstream_proxy():
    guard = guard_of({"seeds"}, seeds=["http://10.9.9.9/", "http://localhost/"])
    guard.check_name("localhost")
    with pytest.raises(AddressRefused, match="command line"):
        guard.check_name("10.9.9.9")
