import ctypes
import gzip
import os
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.commands import json_lines, warcsieve
from support.foreign import imported, response, saved
from support.pdfs import pdf_of
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.side_files import search_index
from warcsieve.archive.side_files.search_index import with_search_index
from warcsieve.search import search, searching
from warcsieve.search.snippets import snippet_of
from warcsieve.search.words import phrases_of, readable_url

SITE = "http://a.test/"
PAGES = [
    response(SITE + "fish", "<title>Fish &amp; chips</title><p>Salt AND vinegar, NOT sugar.</p>"),
    response(SITE + "menu", "<title>Menu\x1b[2J</title>Soup, <b>f</b>ish or e-mail<script>hidden"),
    response(SITE + "fr", "<p>Un café très ﬁn".replace("ﬁ", "&#xfb01;").encode("cp1252")),
    response(SITE + "ja", "<meta charset=utf-8><title>東京の天気</title>今日の東京都は晴れです。"),
    response(SITE + "hi", "<meta charset=utf-8>हिन्दी भाषा Привет"),
    response(SITE + "zipped", gzip.compress(b"<p>packed"), headers={"Content-Encoding": "gzip"}),
    response(SITE + "notes", "plain <words>", headers={"Content-Type": "text/plain"}),
    response(SITE + "untyped", "<html><p>sniffed", headers={"Content-Type": None}),
    response(SITE + "style.css", "hidden {}", headers={"Content-Type": "text/css"}),
    response(SITE + "gone", "hidden", status=404),
    response(SITE + "pl", "<meta charset=utf-8>Łódź, Straße, Tromsø; Ἀθῆναι"),
    response(SITE + "cr%C3%AApe/annual%20report.xls", b"\0", headers={"Content-Type": "x/y"}),
    response(
        SITE + "get?id=1",
        pdf_of("High tide at the break-", "water café", title="Almanac"),
        headers={"Content-Type": "application/pdf"},
    ),
]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    imported(saved(PAGES, folder / "pages.warc"), archive=folder / "archive")
    with Archive.open(folder / "archive") as opened:
        yield opened


def found(words, **options):
    with Archive.open("archive") as opened:
        return [hit.url.removeprefix(SITE) for hit in search(opened, words, **options)]


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("FISH", ["fish", "menu"]),
        ("vinegar fish", ["fish"]),
        ("fish NOT sugar", ["fish"]),
        ("fish OR packed", []),
        ("AND", ["fish"]),
        ('"salt', ["fish"]),
        ("-soup * (", ["menu"]),
        ("e-mail", ["menu"]),
        ("title:fish", []),
        ("fis*", []),
        ("*", []),
        ('"salt and vinegar" chips', ["fish"]),
        ("“vinegar not”", ["fish"]),
        ('"vinegar salt"', []),
        ("lodz strasse TROMSO αθηναι", ["pl"]),
        ("crêpe", ["cr%C3%AApe/annual%20report.xls"]),
        ('"annual report"', ["cr%C3%AApe/annual%20report.xls"]),
        (SITE + "cr%C3%AApe/", ["cr%C3%AApe/annual%20report.xls"]),
        ("menu soup", ["menu"]),
        ("test", []),
        ("almanac breakwater café", ["get?id=1"]),
        ("cafe tre\u0300s fin", ["fr"]),
        ("東京", ["ja"]),
        ("晴れ 天気", ["ja"]),
        ("京東", []),
        ("हिन्दी привет", ["hi"]),
        ("packed", ["zipped"]),
        ("words", ["notes"]),
        ("sniffed", ["untyped"]),
        ("hidden", []),
    ],
)
def test_words_are_only_words(archive, words, names):
    assert [hit.url.removeprefix(SITE) for hit in search(archive, words)] == names


@given(st.text(st.sampled_from("a\"'*^:(){}+-\\ \0\ud800\u0301東") | st.characters(), max_size=30))
def test_any_text_is_a_valid_query(archive, typed):
    search(archive, typed)


def test_titles_and_snippets(archive):
    (hit,) = search(archive, "東京都")
    assert (hit.title, hit.snippet) == ("東京の天気", "今日の東京都は晴れです。")
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["東京都"]
    assert json_lines("search", "-a", archive.path, "vinegar")[0]["title"] == "Fish & chips"
    shown = warcsieve("search", "-a", archive.path, "soup").stdout
    assert shown == f"Menu [2J\n  {SITE}menu  2020-01-01 00:00\n  Soup, fish or e-mail\n\n"


def test_a_snippet_is_cut_where_the_words_meet():
    text = "ship " + "Straße 東京 " * 2000 + "The SHIP left Łódź. " + "ship " * 40_000
    snippet, marks = snippet_of(text, phrases_of("lodz ship"))
    assert snippet.startswith("…") and snippet.endswith("ship…") and len(snippet) < 170
    assert [snippet[start:end] for start, end in marks[:3]] == ["SHIP", "Łódź", "ship"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://xn--caf-dma.test/caf%C3%A9%20noir", "http://café.test/café noir"),
        ("http://a.test/%E9/a%2Fb?%0A=%E2%80%AE", "http://a.test/%E9/a%2Fb?%0A=%E2%80%AE"),
    ],
)
def test_urls_are_shown_decoded_where_that_is_safe(url, shown):
    assert readable_url(url) == shown


def test_the_shells_quotes_make_a_phrase_if_a_page_has_it(archive):
    done = warcsieve("search", "-a", archive.path, "annual report")
    assert (done.stdout.split("\n")[0], done.stderr) == (SITE + "crêpe/annual report.xls", "")
    done = warcsieve("search", "-a", archive.path, "vinegar salt")
    assert "Fish" in done.stdout and "No page has that phrase" in done.stderr


def test_ctrl_c_is_heard_during_a_query(archive):
    def endless(index):
        # The signal comes from within SQLite, where Python's handler cannot run by itself.
        index._db.create_function("kill", 2, ctypes.CDLL(None).kill)
        rows = "WITH RECURSIVE n(i) AS (SELECT kill(?, ?) UNION ALL SELECT i FROM n) "
        index._db.execute(rows + "SELECT count(*) FROM n", (os.getpid(), int(signal.SIGINT)))

    with pytest.raises(KeyboardInterrupt):
        with_search_index(archive, endless)


def test_only_new_pages_are_read_and_the_latest_version_counts(monkeypatch):
    imported([response(SITE + "a", "<p>apples", date="2020")])
    assert not Path("archive/search.sqlite").exists()
    assert found("apples") == ["a"]
    read, read_page = [], searching.read_page
    monkeypatch.setattr(searching, "read_page", lambda *a: read.append(a[1].url) or read_page(*a))
    imported([response(SITE + "a", "<p>pears", date="2021"), response(SITE + "b", "<p>apples")])
    assert (found("apples"), found("pears")) == (["b"], ["a"])
    assert found("apples", history=True) == ["a", "b"]
    assert read == [SITE + "a"]


def test_a_damaged_or_foreign_index_is_built_anew():
    imported(PAGES[:1], archive="other")
    imported(PAGES[1:2])
    Path("archive/search.sqlite").write_bytes(b"no database" * 500)
    assert found("fish") == ["menu"]
    with Archive.open("other") as other:
        search(other, "fish")
    shutil.copy("other/search.sqlite", "archive/search.sqlite")
    assert found("fish") == ["menu"]


@pytest.mark.parametrize("stale_index", [False, True])
def test_on_an_archive_that_cannot_be_written(monkeypatch, stale_index):
    imported(PAGES[:1])
    if stale_index:
        found("fish")
    imported(PAGES[1:2])
    connect = sqlite3.connect

    # File modes do not stop root.
    def read_only(name, **options):
        if str(name).endswith("search.sqlite"):
            return connect(f"file:{name}?mode=ro", uri=True)
        return connect(name, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    assert found("fish") == ["fish", "menu"]
    assert Path("archive/search.sqlite").exists() == stale_index


def test_searches_at_once_and_during_a_capture():
    imported([response(f"{SITE}{n}", f"<p>page {n}") for n in range(250)])
    Archive.open(
        "archive"
    ).close()  # Judges stand-ins. Unlike a capture, this writer makes no room.
    with ArchiveWriter.open("archive") as writer, ThreadPoolExecutor(3) as threads:
        writer.record_verdict(SITE, "fail", reason="holds a transaction open")
        writer.flush()
        results = list(threads.map(lambda _: found("page", limit=999), range(3)))
    assert [len(set(names)) for names in results] == [len(names) for names in results] == [250] * 3


@pytest.mark.parametrize(("limit", "value"), [("_BATCH_CAPTURES", 2), ("_BATCH_CHARACTERS", 5)])
def test_no_page_is_lost_or_doubled_between_batches(monkeypatch, limit, value):
    monkeypatch.setattr(search_index, limit, value)
    pages = [response(f"{SITE}{n}", f"<p>page {n // 2}", date="2020") for n in range(5)]
    imported([*pages, *PAGES[8:10], response(f"{SITE}0", "<p>page 0", date="2021")])
    with Archive.open("archive") as opened:
        hits = search(opened, "page", history=True)
    dates = sorted((hit.url[-1], hit.captured_at[:4]) for hit in hits)
    assert dates == [("0", "2021"), ("1", "2020"), ("2", "2020"), ("3", "2020"), ("4", "2020")]
