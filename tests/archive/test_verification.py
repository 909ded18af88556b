"""Damage, as `verify` names it and as `reindex` gets past it."""

import errno
import gzip
import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from support.archives import store, warc_paths
from support.commands import warcsieve
from support.origin import Reply
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.labels import list_labels, set_labels
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.archive.upkeep.verification import verify
from warcsieve.errors import ArchiveError
from warcsieve.warc import gzip_members

URL = "http://site.test/"
ARCHIVE = Path("archive")
INDEX = ARCHIVE / "index.sqlite"
WARCS_TABLE = b'TABLE "warcs"'


@pytest.fixture
def held():
    with ArchiveWriter.open(ARCHIVE) as writer:
        captures = {name: store(writer, URL + name, name * 99) for name in "abc"}
        writer.set_label("host", "site.test", "kind", "test")
        writer.record_verdict(URL + "z", "refuse", rule="-*z")
    with ArchiveWriter.open(ARCHIVE) as writer:
        captures["copy"] = store(writer, URL + "copy", "b" * 99)
        captures["304"] = store(writer, URL + "c", status=304)
    return captures


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def damaged_urls():
    with Archive.open(ARCHIVE) as archive:
        problems = verify(archive).problems
    assert problems
    return {problem.url.removeprefix(URL) for problem in problems if problem.url}


def indexed():
    with Archive.open(ARCHIVE) as archive:
        return [capture.url.removeprefix(URL) for capture in archive.captures()]


def test_a_flipped_byte_is_never_served_as_sound(held):
    file, capture = warc_paths(ARCHIVE)[0], held["b"]
    sound = file.read_bytes()
    with Archive.open(ARCHIVE) as archive:
        # The rest of a gzip header is a time and a system's number, which nothing checks.
        for offset in range(capture.offset + 10, capture.offset + capture.length, 5):
            overwrite(file, offset, bytes([sound[offset] ^ 0x55]))
            try:
                assert next(archive.raw_body(capture)) == b"b" * 99
            except ArchiveError as error:
                assert f"byte {capture.offset} of {file} is damaged" in str(error)
            file.write_bytes(sound)


@pytest.mark.parametrize(
    ("place", "named", "left"),
    [
        (lambda held: held["b"].offset + 50, {"b", "copy"}, ["a", "c", "c"]),
        (lambda held: held["c"].offset, {"c"}, ["a", "b", "copy"]),
        (lambda held: held["a"].request_offset + 50, {"a"}, ["a", "b", "c", "copy", "c"]),
        (lambda held: 50, set(), ["a", "b", "c", "copy", "c"]),
    ],
    ids=["payload", "confirmed-by-304", "request", "warcinfo"],
)
def test_a_damaged_record_is_named_with_its_revisits_and_skipped(held, place, named, left):
    overwrite(warc_paths(ARCHIVE)[0], place(held), b"\xff" * 8)
    assert damaged_urls() == named
    assert reindex(ARCHIVE).problems
    assert indexed() == left


def test_records_after_a_bad_sector_are_found(monkeypatch):
    with ArchiveWriter.open(ARCHIVE) as writer:
        captures = [store(writer, URL + n, random.Random(n).randbytes(200_000)) for n in "abc"]
    bad, pread = captures[1].offset + 195_000, os.pread

    def failing(descriptor, size, offset):
        if bad <= offset < bad + 4096:
            raise OSError(errno.EIO, "Input/output error")
        return pread(descriptor, min(size, bad - offset) if offset < bad else size, offset)

    monkeypatch.setattr(os, "pread", failing)
    assert damaged_urls() == {"b"}
    reindex(ARCHIVE)
    assert indexed() == ["a", "c"]


@pytest.mark.parametrize(
    "use", [list_labels, lambda held: set_labels(held, "host", "a", {"b": "c"})]
)
def test_a_lost_table_does_not_pass_for_an_empty_one(held, use):
    with closing(sqlite3.connect(INDEX)) as db:
        db.execute("DROP TABLE labels")
    with pytest.raises(ArchiveError, match="is damaged"), Archive.open(ARCHIVE) as archive:
        use(archive)


@pytest.mark.parametrize("digest", ["block", "payload"])
def test_a_wrong_digest_in_sound_gzip_is_found(digest, monkeypatch):
    def tampered(data):
        if digest == "block":
            return gzip.compress(data.replace(b"text/html", b"text/css!"))
        return gzip.compress(
            data.replace(b"Payload-Digest: sha1:", b"Payload-Digest: sha1:AAAAAAAA")
        )

    monkeypatch.setattr(gzip_members, "member", tampered)
    with ArchiveWriter.open(ARCHIVE) as writer:
        store(writer, URL + "a", "page")
    assert damaged_urls() == {"a"}


@pytest.mark.parametrize("size", [99, 2_000_000])
def test_a_payload_whose_copy_is_damaged_is_stored_anew(size):
    with ArchiveWriter.open(ARCHIVE) as writer:
        first = store(writer, URL, "a" * size)
    overwrite(warc_paths(ARCHIVE)[0], first.offset + first.length - 20, b"\xff" * 8)
    for expected in ("response", "revisit"):
        with ArchiveWriter.open(ARCHIVE) as writer:
            again = store(writer, URL, "a" * size)
            assert (again.record_type, b"".join(writer.body(again))) == (expected, b"a" * size)


@pytest.mark.parametrize("loss", ["missing", "cut short"])
def test_an_update_fetches_again_what_a_lost_file_held(serve, loss):
    def page(seen):
        unchanged = seen.headers.get("If-None-Match")
        return Reply("" if unchanged else "page", status=304 if unchanged else 200, headers=tag)

    tag = {"ETag": '"1"'}
    origin = serve({"/": page})
    crawl = ["crawl", origin.url(), "--delay", 0]
    warcsieve(*crawl)
    (file,) = warc_paths(ARCHIVE)
    file.unlink() if loss == "missing" else os.truncate(file, file.stat().st_size - 30)
    assert f"{file} is {loss}" in warcsieve(*crawl).stderr
    with Archive.open(ARCHIVE) as archive:
        assert b"".join(archive.body(archive.latest(origin.url()))) == b"page"


def test_a_missing_or_short_file_is_named(held):
    first, _ = warc_paths(ARCHIVE)
    os.truncate(first, held["c"].offset + 9)
    assert damaged_urls() == {"c"}
    first.unlink()
    assert damaged_urls() == {"a", "b", "c", "copy"}
    assert first.name in {problem.file for problem in reindex(ARCHIVE).problems}
    assert indexed() == []


@pytest.mark.parametrize(
    "change",
    [
        'UPDATE captures SET "offset" = "offset" + 1',
        "UPDATE captures SET length = 1",
        "UPDATE captures SET digest = 'sha1:X'",
        "UPDATE captures SET size = 1",
        "UPDATE captures SET status = 500",
        "UPDATE captures SET payload_offset = 0",
        "UPDATE captures SET request_offset = 0",
        "DELETE FROM captures",
    ],
)
def test_a_wrong_row_is_named_and_rebuilt(held, change):
    with closing(sqlite3.connect(INDEX)) as db, db:
        db.execute(f"{change} WHERE url LIKE '%/copy'")
    assert damaged_urls() == {"copy"}
    report = reindex(ARCHIVE)
    assert (report.old_index, report.labels, report.verdicts) == ("sound", 1, 1)
    with Archive.open(ARCHIVE) as archive:
        assert list(archive.captures()) == list(held.values())
        assert archive.db.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_damaged_seeds_are_named_and_rebuilt(held):
    with closing(sqlite3.connect(INDEX)) as db, db:
        db.execute("UPDATE runs SET seeds = '[}'")
    assert damaged_urls() == set()
    reindex(ARCHIVE)
    with Archive.open(ARCHIVE) as archive:
        assert [run.seeds for run in archive.runs()] == [(), ()]


def spoil_table(name):
    with closing(sqlite3.connect(INDEX)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [name]).fetchone()
    overwrite(INDEX, (page - 1) * 4096, b"\xff" * 4096)


@pytest.mark.parametrize(
    ("spoil", "labels"),
    [
        (INDEX.unlink, 0),
        (lambda: INDEX.write_bytes(b""), 0),
        (lambda: INDEX.write_bytes(b"junk" * 9999), 0),
        (lambda: os.truncate(INDEX, INDEX.stat().st_size - 4096), 1),
        (lambda: INDEX.write_bytes(INDEX.read_bytes().replace(WARCS_TABLE, b"\xff" * 13)), 1),
        (lambda: spoil_table("captures"), 1),
        (lambda: spoil_table("runs"), 1),
        (lambda: spoil_table("_sqlite_migrations"), 1),
        (lambda: spoil_table("labels"), None),
    ],
    ids=["gone", "empty", "junk", "short", "schema", "captures", "runs", "migrations", "labels"],
)
def test_reindex_replaces_a_ruined_index_and_keeps_what_it_can_read(held, spoil, labels):
    spoil()
    report = reindex(ARCHIVE)
    assert report.old_index != "sound"
    assert report.problems == [] and labels in (None, report.labels)
    with Archive.open(ARCHIVE) as archive:
        assert list(archive.captures()) == list(held.values())
        assert [run.id for run in archive.runs()] == [1, 2]
        assert verify(archive).problems == []


def test_files_of_another_archive_join_with_runs_of_their_own(held):
    with ArchiveWriter.open("other", "proxy") as writer:
        store(writer, URL + "d", "d")
    (file,) = warc_paths("other")
    file.rename(ARCHIVE / "warcs" / file.name)
    (ARCHIVE / "warcs/wget.warc.gz").write_bytes(b"")
    with Archive.open(ARCHIVE) as archive:
        assert archive.latest(URL + "d").run_id == 3
    assert [problem.file for problem in reindex(ARCHIVE).problems] == ["wget.warc.gz"]
