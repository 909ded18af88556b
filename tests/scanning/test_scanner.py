import asyncio
import sqlite3
from contextlib import closing
from itertools import repeat

import pytest

from warcsieve import limits, links, workers
from warcsieve.errors import LimitExceeded
from warcsieve.links import leads as leads_module
from warcsieve.scanning import Scanner, read_body

PAGE = b"<title>T</title><img src=a><script src=b></script>"


def loads_in(folder, charset=None):
    """Scan PAGE with a new Scanner, and count how often its body was needed."""
    loads = []
    with Scanner(folder) as scanner:
        scan = scanner.scan_now("sha1:A", "text/html", charset, lambda: loads.append(1) or PAGE)
    assert scan == links.scan(PAGE, "text/html", charset)
    return len(loads)


def test_a_body_is_scanned_once_for_each_charset(tmp_path):
    assert [loads_in(tmp_path), loads_in(tmp_path), loads_in(tmp_path, "gbk")] == [1, 0, 1]


def test_a_damaged_cache_is_replaced(tmp_path):
    (tmp_path / "cache.sqlite").write_bytes(b"not a database" * 99)
    assert [loads_in(tmp_path), loads_in(tmp_path)] == [1, 0]


def test_a_damaged_row_is_not_trusted(tmp_path):
    loads_in(tmp_path)
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as db, db:
        db.execute("UPDATE scans SET scan = substr(scan, 1, length(scan) - 4)")
    assert [loads_in(tmp_path), loads_in(tmp_path)] == [1, 0]


def test_a_cache_that_cannot_be_written_or_is_busy_is_done_without(tmp_path):
    assert loads_in(tmp_path / "missing") == 1
    with closing(sqlite3.connect(tmp_path / "cache.sqlite")) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert loads_in(tmp_path) == 1


def test_a_worker_and_the_cache_give_the_same_leads(tmp_path):
    body = PAGE + b" " * (5 * limits.MIB)
    with Scanner(tmp_path) as scanner:
        for folder in ("http://h.test/sent/", "http://h.test/kept/"):
            leads = asyncio.run(scanner.leads(folder, "sha1:A", "text/html", None, lambda: body))
            assert leads.assets == [f"{folder}a", f"{folder}b"]
        kept = scanner.scan_now("sha1:A", "text/html", None, lambda: b"")
        assert kept == links.scan(PAGE, "text/html", None)
    workers.close_pool()
    assert loads_in(tmp_path) == 0


def test_an_endless_body_is_given_up():
    with pytest.raises(LimitExceeded):
        read_body(repeat(bytes(limits.MIB)))


def test_only_the_first_bodies_are_scanned_on_the_loop(tmp_path, monkeypatch):
    if not workers.shared_pool().size:
        pytest.skip("no spare core")
    scanned_here, scan = [], links.scan
    monkeypatch.setattr(leads_module, "scan", lambda *a: scanned_here.append(a) or scan(*a))
    body = PAGE.ljust(100 * limits.KIB)

    async def crawl(scanner):
        urls = [f"http://h.test/{n}/" for n in range(200)]
        scans = (scanner.leads(url, url, "text/html", None, lambda: body) for url in urls)
        return [found.assets[0] for found in await asyncio.gather(*scans)]

    with Scanner(tmp_path) as scanner:
        assert asyncio.run(crawl(scanner)) == [f"http://h.test/{n}/a" for n in range(200)]
    workers.close_pool()
    assert len(scanned_here) <= 10


def test_too_many_links_are_counted_once(tmp_path, monkeypatch):
    workers.close_pool()
    monkeypatch.setattr(limits, "LINKS_PER_PAGE", 1)
    with Scanner(tmp_path) as scanner:
        with pytest.raises(LimitExceeded, match="more than 1 links"):
            asyncio.run(scanner.leads("http://h.test/", "sha1:A", "text/html", None, lambda: PAGE))
        with pytest.raises(LimitExceeded, match="more than 1 links"):
            scanner.scan_now("sha1:A", "text/html", None, lambda: b"")
