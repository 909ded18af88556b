"""Records that a worker builds must be those that the writer would have built."""

import asyncio
import re

import pytest

from support.archives import assert_other_tools_accept, exchange, store, warc_records
from warcsieve import workers
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.upkeep.verification import verify
from warcsieve.warc.record_writer import RecordWriter

URL = "http://site.test/"


@pytest.fixture(scope="module")
def booted():
    pool = workers.WorkerPool(1)
    pool.submit(len, "").result()
    pool.ready = True
    yield pool
    pool.close()


@pytest.fixture(autouse=True)
def pool(booted, monkeypatch):
    monkeypatch.setattr(workers, "shared_pool", lambda: booted)
    monkeypatch.setattr(workers.WorkerPool, "pending", 0)


def crowd(writer):
    tagged = {"ETag": '"1"', "Set-Cookie": "session=hunter2"}
    cases = {
        "new": {
            "body": "new",
            "headers": tagged,
            "asked": {"Cookie": "a=hunter2"},
            "ip": "127.0.0.1",
        },
        "as-first": {"body": "first"},
        "empty": {"protocol": "HTTP/2.0"},
        "cut": {"body": "par", "headers": {"Content-Length": "7"}, "truncated": "disconnect"},
        "as-new": {"body": "new"},
        "form": {"body": "done", "method": "POST", "sent": "a=1"},
        "?password=hunter2": {"body": "in"},
    }
    made = [exchange(writer, URL + path, at="2020", **case) for path, case in cases.items()]
    confirming = {"status": 304, "asked": {"If-None-Match": '"1"'}, "at": "2021"}
    return [*made, exchange(writer, URL + "new", **confirming)]


def archived(name, between):
    async def record(writer):
        exchanges = crowd(writer)
        await between(writer, exchanges)
        for each in exchanges:
            await writer.store(each)

    with ArchiveWriter.open(name) as writer:
        store(writer, URL, "first", at="2019")
        asyncio.run(record(writer))
    with Archive.open(name) as archive:
        assert verify(archive).problems == []
    records = [each for each in warc_records(name) if each[0]["WARC-Type"] != "warcinfo"]
    ids = {fields["WARC-Record-ID"]: str(place) for place, (fields, _) in enumerate(records)}
    return re.sub(r"<urn:uuid:.*?>", lambda found: ids[found[0]], repr(records))


async def nothing(writer, exchanges):
    pass


def test_they_are_the_same_and_hold_no_secret(monkeypatch):
    expected, built_here, build = archived("plain", nothing), [], RecordWriter.exchange

    def noting(records, made, *more):
        built_here.append(made.request.url.removeprefix(URL).partition("=")[0])
        return build(records, made, *more)

    monkeypatch.setattr(RecordWriter, "exchange", noting)
    assert archived("ahead", ArchiveWriter.build_ahead) == expected
    assert built_here == ["", "as-new", "form", "?password"]
    assert "hunter2" not in expected
    assert_other_tools_accept("ahead")


def test_those_built_for_a_file_that_has_closed_are_built_again():
    async def build_and_change_files(writer, exchanges):
        await writer.build_ahead(exchanges)
        writer.set_job("{}")

    assert archived("ahead", build_and_change_files) == archived("plain", nothing)
    file_mark = None
    for fields, _ in warc_records("ahead"):
        mark = fields["WARC-Record-ID"].partition("-")[0]
        file_mark = mark if fields["WARC-Type"] == "warcinfo" else file_mark
        assert mark == file_mark


def updated(name, *, ahead):
    """The records and rows of two updates, which confirm some copies and not others."""
    bodies = {"own": "text", "twin": "text", "empty": "", "other-tag": "more", "emptied": "old"}

    async def update(writer, at):
        store(writer, f"{URL}first-of-{at}", at, at=at)
        asking = []
        for path in bodies:
            asked = {"If-None-Match": '"2"' if path == "other-tag" else '"1"'}
            status = 200 if path == "emptied" else 304
            made = exchange(writer, URL + path, status=status, asked=asked, at=at)
            asking.append((made, writer.latest(URL + path)))
        if ahead:
            await writer.build_ahead([], asking)
        for each in asking:
            await writer.store(*each)

    with ArchiveWriter.open(name) as writer:
        for path, body in bodies.items():
            store(writer, URL + path, body, headers={"ETag": '"1"'}, at="2019")
    for at in ("2020", "2021"):
        with ArchiveWriter.open(name) as writer:
            asyncio.run(update(writer, at))
    with Archive.open(name) as archive:
        assert verify(archive).problems == []
        rows = [
            (row.url, row.status, row.size, row.digest, row.held_id, row.request_offset is None)
            for row in archive.captures()
        ]
    records = [each for each in warc_records(name) if each[0]["WARC-Type"] != "warcinfo"]
    return rows, sorted(re.sub(r"<urn:uuid:.*?>", "", repr(each)) for each in records)


def test_an_update_is_the_same_too(monkeypatch):
    expected, built_here, build = updated("plain", ahead=False), [], RecordWriter.not_modified

    def noting(records, made, *more):
        built_here.append(made.request.url.removeprefix(URL))
        return build(records, made, *more)

    monkeypatch.setattr(RecordWriter, "not_modified", noting)
    assert updated("ahead", ahead=True) == expected
    assert built_here == ["twin", "empty"] * 2
