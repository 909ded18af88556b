"""`fixtures/format-1` is a crawl, its update and a proxy session. Never regenerate it."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlite_utils import Database

from support.archives import store
from support.commands import REPOSITORY
from warcsieve import urls
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.queries.changes import compare, pick_runs
from warcsieve.archive.secrets.redaction import request_digest
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.archive.upkeep.verification import verify
from warcsieve.http.messages import Request

HOME = b'<a href="old"></a><a href="news"></a><a href="copy"></a><a href="big.zip"></a>'
HELD = [
    (1, "/", 200, "response", HOME),
    (1, "/copy", 200, "revisit", b"first"),
    (1, "/news", 200, "response", b"first"),
    (1, "/old", 301, "response", b""),
    (1, "/text", 200, "response", "café".encode()),
    (2, "/", 200, "revisit", HOME),
    (2, "/copy", 200, "revisit", b"first"),
    (2, "/news", 200, "response", b"second"),
    (2, "/old", 301, "response", b""),
    (2, "/text", 200, "revisit", "café".encode()),
    (3, "/login", 200, "response", b"welcome"),
]


@pytest.fixture
def old():
    return Path(shutil.copytree(REPOSITORY / "tests/fixtures/format-1", "archive"))


def held(archive):
    return sorted(
        (c.run_id, urls.path(c.url), c.status, c.record_type, b"".join(archive.body(c)))
        for c in archive.captures()
    )


def test_it_opens_whole(old):
    with Archive.open(old) as archive:
        assert (held(archive), verify(archive).problems) == (HELD, [])
        assert [run.kind for run in archive.runs()] == ["crawl", "crawl", "proxy"]
        (site,) = archive.runs()[0].seeds
        assert archive.latest(site + "old").location == site + "text#top"
        assert archive.latest(site).not_modified
        login = Request("POST", site + "login", body=b"user=ann&password=any")
        assert archive.latest(login.url, "POST").request_digest == request_digest(login)
        assert archive.url_labels(site + "news") == {"topic": "news"}
        assert archive.host_labels("127.0.0.1") == {"kind": "test"}
        assert [verdict.rule for verdict in archive.verdicts(site + "big.zip")] == ["-*.zip"]
        assert [each.url for each in compare(archive, *pick_runs(archive, 1, 2))] == [site + "news"]


def test_its_warc_files_are_enough(old):
    (old / "index.sqlite").unlink()
    assert reindex(old).problems == []
    with Archive.open(old) as archive:
        assert held(archive) == HELD


def test_a_damaged_index_gives_up_its_runs_and_labels(old):
    with closing(sqlite3.connect(old / "index.sqlite")) as db:
        db.execute("DROP TABLE warcs")
    report = reindex(old)
    assert (report.old_index, report.labels, report.problems) == ("damaged", 2, [])
    with Archive.open(old) as archive:
        assert held(archive) == HELD
        assert [(run.job, bool(run.finished_at)) for run in archive.runs()] == [(None, True)] * 3


def tables(archive):
    """All that the schema means. Its text differs, since format 1 was not made by sqlite-utils."""
    found = {}
    for table in Database(archive.db).tables:
        indexes = {
            (index.unique, *index.columns) if index.unique else index.name
            for index in table.indexes
        }
        references = {(key.column, key.other_table, key.other_column) for key in table.foreign_keys}
        found[table.name] = (table.columns, indexes, references)
    query = "SELECT sql FROM sqlite_master WHERE type != 'table' AND sql NOT LIKE 'CREATE UNIQUE %'"
    return found, {re.sub(r'[\s"]', "", sql) for (sql,) in archive.db.execute(query)}


def test_it_takes_new_captures_and_has_the_tables_of_a_new_archive(old):
    with ArchiveWriter.open(old) as writer, ArchiveWriter.open("new") as new:
        assert store(writer, "http://site.test/", "second").record_type == "revisit"
        assert tables(writer) == tables(new), "a released migration was edited: add one instead"
