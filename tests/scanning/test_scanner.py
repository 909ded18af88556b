import asyncio
import sqlite3
from contextlib import closing
from itertools import repeat

import pytest

from warcsieve import limits, links, workers
from warcsieve.errors import LimitExceeded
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
