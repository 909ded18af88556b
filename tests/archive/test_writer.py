import asyncio
import gzip
import random
import sqlite3
import threading
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.archives import assert_other_tools_accept, exchange, store, warc_paths, warc_records
from warcsieve.archive import Archive, ArchiveWriter, appender, index
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.archive.upkeep.verification import verify
from warcsieve.errors import ArchiveError
from warcsieve.warc import files

URL = "http://site.test/"
NOISE = random.Random(1).randbytes(3_000_000)


@pytest.fixture
def writer():
    with ArchiveWriter.open("archive") as writer:
        yield writer


def committed(table):
    with closing(sqlite3.connect("archive/index.sqlite")) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_other_tools_accept_every_kind_of_record_and_reindex_finds_the_same(monkeypatch):
    monkeypatch.setattr(appender, "ROLLOVER_BYTES", 1_000_000)
    chunky = b"5\r\nhello\r\n0\r\n\r\n"
    bodies = {"empty": b"", "noise": NOISE, "mixed": b"text " * 500_000 + NOISE, "copy": NOISE}
    with ArchiveWriter.open("archive", seeds=[URL]) as writer:
        for name, body in bodies.items():
            store(writer, URL + name, body, ip="127.0.0.1")
        store(writer, URL + "chunky", chunky, headers={"Transfer-Encoding": "chunked"})
        store(writer, URL + "h2", "two", protocol="HTTP/2.0", headers={"x": b"caf\xe9"})
        store(writer, URL + "cut", "par", headers={"Content-Length": "7"}, truncated="disconnect")
        store(writer, URL, "ok", method="POST", sent="a=1", asked={"Transfer-Encoding": "chunked"})
        store(writer, URL, method="HEAD", headers={"Content-Length": "7"})
        store(writer, URL + "noise", status=304)
        store(writer, URL + "copy", status=304)
        assert warc_paths("archive")[-1].name.endswith(".warc.gz.open")
        written, runs = list(writer.captures()), writer.runs()
    assert [path.suffix for path in warc_paths("archive")] == [".gz"] * 3
    assert_other_tools_accept("archive")
    types = [fields["WARC-Type"] for fields, _ in warc_records("archive")]
    assert (types.count("warcinfo"), types.count("revisit")) == (3, 3)

    (writer.path / "index.sqlite").unlink()
    assert reindex(writer.path).problems == []
    with Archive.open("archive") as archive:
        assert list(archive.captures()) == written
        assert [(run.started_at, run.seeds) for run in archive.runs()] == [
            (runs[0].started_at, (URL,))
        ]
        for name, body in {**bodies, "chunky": chunky}.items():
            assert b"".join(archive.body(archive.latest(URL + name))) == body
        assert (
            b"".join(archive.raw_body(archive.latest(URL + "copy"), 2_000_001)) == NOISE[2000001:]
        )
        assert verify(archive).problems == []


def test_only_what_shrinks_is_deflated(writer):
    assert store(writer, URL + "text", b"text " * 1_000_000).length < 100_000
    assert len(NOISE) < store(writer, URL + "noise", NOISE).length < len(NOISE) + 2000


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ([(b"x-ODD", b"caf\xe9 \xc3\xa9"), (b"x-ODD", b"")], b"x-ODD: caf\xe9 \xc3\xa9\r\nx-ODD: "),
        ([("Content-Length", "4")], b"Content-Length: 4"),
        ([("Content-Length", "9")], b"X-Archive-Orig-Content-Length: 9"),
        ([("transfer-encoding", "chunked")], b"X-Archive-Orig-transfer-encoding: chunked"),
        ([("A", "folded\r\n\tline")], b"A: folded line"),
        ([("A", "1\r\n\r\nWARC/1.1\nB: 2\rC: 3")], b"A: 1 WARC/1.1 B: 2 C: 3"),
        ([("A\r\nB: x", "1"), ("", "2")], b"A__B__x: 1\r\n_: 2"),
    ],
)
def test_headers_keep_their_bytes_and_describe_the_body(given, stored):
    with ArchiveWriter.open("archive") as writer:
        store(writer, URL, "body", headers=given)
    *_, (_, block) = warc_records("archive")
    assert block == b"HTTP/1.1 200 OK\r\n" + stored + b"\r\n\r\nbody"


def test_text_from_outside_cannot_forge_a_warc_field():
    forged = "\r\nWARC-Type: forged\r\n\r\n"
    with ArchiveWriter.open("archive", seeds=[URL + forged]) as writer:
        store(writer, URL + forged, "x", method="GET" + forged, ip=forged, truncated=forged)
    found = list(warc_records("archive"))
    assert [fields["WARC-Type"] for fields, _ in found] == ["warcinfo", "request", "response"]
    assert not any(b"\nWARC-Type" in block for _, block in found)


def test_any_headers_and_body_can_be_stored_and_read(writer):
    @settings(max_examples=150)
    @given(st.lists(st.tuples(st.binary(), st.binary()), max_size=4), st.binary())
    def check(fields, body):
        names = [b"content-type", b"location", b"set-cookie", b"content-length"]
        headers = [*fields, *zip(names, (value for _, value in fields), strict=False)]
        capture = store(writer, URL, body, status=302, headers=headers, asked=headers, sent=body)
        assert b"".join(writer.raw_body(capture)) == body
        assert len(writer.response(capture).headers.fields) == len(headers)

    check()
    writer.commit()
    assert verify(writer).problems == []


def test_the_row_holds_the_facts_of_the_response(writer):
    headers = {"Content-Type": "Text/HTML; charset=KOI8-R", "Content-Encoding": "gzip"}
    page = store(writer, URL, gzip.compress(b"page"), headers=headers)
    assert (page.mime, page.charset, page.content_encoding) == ("text/html", "koi8-r", "gzip")
    assert b"".join(writer.body(page)) == b"page"
    moved = store(writer, URL + "a/b", status=301, headers={"Location": b"../caf\xe9?x#top"})
    assert moved.location == URL + "caf%E9?x#top"
    assert store(writer, URL, status=201, headers={"Location": "/made"}).location is None


def test_a_known_payload_becomes_a_revisit_with_its_own_headers(writer):
    cut = store(writer, URL + "cut", "same", truncated="time")
    first = store(writer, URL + "a", "same")
    second = store(writer, URL + "b", "same", status=404, headers={"X": "b"})
    assert [c.record_type for c in (cut, first, second)] == ["response", "response", "revisit"]
    assert (second.status, second.size, writer.response(second).headers.get("x")) == (404, 4, "b")
    *_, (fields, block) = warc_records("archive")
    assert block.endswith(b"X: b\r\n\r\n")
    assert fields["WARC-Profile"].endswith("/identical-payload-digest")
    assert fields["WARC-Refers-To"] == first.record_id
    assert fields["WARC-Refers-To-Target-URI"] == first.url


@pytest.mark.parametrize(
    ("asked", "body"),
    [
        ({"If-None-Match": '"2"'}, b"two"),
        ({"If-None-Match": 'W/"1"'}, b"one"),
        ({"If-None-Match": '"0", "1"'}, b"one"),
        ({"If-Modified-Since": "Monday"}, b"one"),
        ({"If-None-Match": '"3"', "If-Modified-Since": "Monday"}, None),
        ({"If-Modified-Since": "Friday"}, None),
    ],
)
def test_a_304_stands_for_the_copy_that_the_request_named(writer, asked, body):
    store(writer, URL, "one", headers={"ETag": '"1"', "Last-Modified": "Monday"})
    newest = store(writer, URL, "two", headers={"ETag": 'W/"2"', "Last-Modified": "Tuesday"})
    capture = store(writer, URL, status=304, asked=asked)
    if body is None:
        assert (capture.status, capture.not_modified, writer.latest(URL)) == (304, False, newest)
    else:
        assert (capture.status, capture.not_modified, writer.latest(URL)) == (200, True, capture)
        assert (writer.response(capture).status, b"".join(writer.body(capture))) == (200, body)
        assert capture.length < 330


def test_latest_goes_by_date(writer):
    june, march = (store(writer, URL, month, at=f"2020-{month}") for month in ("06", "03"))
    assert writer.latest(URL) == june
    assert writer.latest(URL, at="2020-05-31") == march
    assert writer.latest(URL, at="2019") is writer.latest(URL, "POST") is None


def test_a_repeated_verdict_takes_over_its_row():
    for reason in ("too big", "too big", "odd \udcff", "too big"):
        with ArchiveWriter.open("archive") as writer:
            writer.record_verdict(URL, "refuse", reason=reason, embedded=True)
            found = list(writer.verdicts(URL))
    assert [(v.first_run_id, v.run_id, v.times) for v in found] == [(1, 2, 2), (3, 3, 1), (4, 4, 1)]
    assert found[0].embedded is True


@pytest.mark.parametrize(
    ("state", "kind", "seeds", "resumed"),
    [
        ("interrupted", "crawl", [URL], True),
        ("interrupted", "crawl", [URL + "other"], False),
        ("interrupted", "import", [URL], False),
        ("finished", "crawl", [URL], False),
        ("failed", "crawl", [URL], False),
    ],
)
def test_only_the_same_interrupted_job_is_resumed(state, kind, seeds, resumed):
    with ArchiveWriter.open("archive", seeds=[URL]) as writer:
        writer.charge_budget("site.test")
        writer.finish(state)
    with ArchiveWriter.open("archive", kind, seeds, resume=True) as writer:
        assert (writer.resumed, writer.budget_used("site.test")) == (resumed, int(resumed))


def test_charges_add_up_across_commits_and_are_committed_with_the_rest():
    with ArchiveWriter.open("archive") as writer:
        for used in (1, 2):
            writer.charge_budget("site.test")
            assert writer.budget_used("site.test") == used
            writer.commit()
            with closing(sqlite3.connect(writer.path / index.FILE)) as db:
                assert db.execute("SELECT used FROM budgets").fetchall() == [(used,)]


def test_look_ups_use_an_index(writer):
    store(writer, URL, "body")
    statements = []
    writer.db.set_trace_callback(statements.append)
    store(writer, URL + "a", "body")
    store(writer, URL, status=304)
    writer.record_verdict(URL, "accept")
    writer.latest(URL)
    writer.last_fetched(URL, this_run_only=True)
    list(writer.captures(URL, run=1))
    writer.db.set_trace_callback(None)
    for statement in statements:
        for *_, step in writer.db.execute(f"EXPLAIN QUERY PLAN {statement}"):
            assert not step.startswith("SCAN") and "captures_by_run" not in step, statement


def test_no_row_commits_before_its_record_is_synced(writer, monkeypatch):
    synced = [0]
    real_sync = files.OpenWarc.sync

    def sync(file):
        size = file.size
        real_sync(file)
        synced.append(size)

    def on_statement(statement):
        if statement == "COMMIT":
            commits.append(all(end <= synced[-1] for end in ends))

    async def keep_storing():
        while len(commits) < 3:
            capture = await writer.store(exchange(writer, URL, f"body {len(ends)}"))
            ends.append(capture.offset + capture.length)
            await asyncio.sleep(0.001)

    async def main():
        async with writer.running():
            await asyncio.gather(keep_storing(), keep_storing())

    ends, commits = [], []
    monkeypatch.setattr(files.OpenWarc, "sync", sync)
    writer.db.set_trace_callback(on_statement)
    asyncio.run(main())
    writer.db.set_trace_callback(None)
    assert all(commits) and committed("captures") > 0


def test_stores_wait_for_a_slow_disk_and_a_cancelled_one_still_ends_whole(writer, monkeypatch):
    writing, may_go_on = threading.Event(), threading.Event()
    real_append = files.OpenWarc.append

    def slow_append(file, pieces):
        if threading.current_thread() is not threading.main_thread():
            writing.set()
            may_go_on.wait()
        real_append(file, pieces)

    async def main():
        async with writer.running():
            big = asyncio.create_task(writer.store(exchange(writer, URL + "big", NOISE)))
            small = asyncio.create_task(writer.store(exchange(writer, URL + "small", "small")))
            await asyncio.to_thread(writing.wait)
            big.cancel()
            await asyncio.sleep(0.01)
            waiting = not big.done() and not small.done()
            may_go_on.set()
            await asyncio.wait([big, small])
            assert waiting and big.cancelled()

    monkeypatch.setattr(files.OpenWarc, "append", slow_append)
    asyncio.run(main())
    writer.commit()
    assert [capture.size for capture in writer.captures()] == [len(NOISE), 5]
    assert verify(writer).problems == []


def test_after_a_failing_sync_nothing_is_stored_or_committed(monkeypatch):
    def broken_sync(file):
        raise OSError(5, "Input/output error")

    async def main():
        async with writer.running():
            await writer.store(exchange(writer, URL, "first"))
            writer.set_label("url", URL, "seen", "yes")
            await writer.failed.wait()
            with pytest.raises(ArchiveError, match="cannot write to archive: Input/output error"):
                await writer.store(exchange(writer, URL, "second"))

    monkeypatch.setattr(files.OpenWarc, "sync", broken_sync)
    with ArchiveWriter.open("archive") as writer:
        asyncio.run(main())
    assert (committed("captures"), committed("labels")) == (1, 0)
    with Archive.open("archive") as archive:
        assert archive.runs()[0].state == "interrupted"


@pytest.mark.parametrize(("asked", "confirms"), [('"ours"', True), ('"theirs"', False)])
def test_a_304_confirms_the_held_copy_only_if_it_was_asked_about(writer, asked, confirms):
    held = store(writer, URL, "page", headers={"ETag": '"ours"'})
    answer = exchange(writer, URL, status=304, asked={"If-None-Match": asked})
    assert asyncio.run(writer.store(answer, held)).not_modified is confirms
