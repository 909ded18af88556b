"""The judgement of stored runs, which nobody watched as they were made."""

import sqlite3
from base64 import b64encode
from itertools import permutations
from pathlib import Path

import pytest

from support.crawling import PNG
from support.exporting import SITE, contents, export, record
from support.origin import Reply, redirect
from warcsieve.archive import Archive
from warcsieve.archive.stand_ins import table
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import Request
from warcsieve.replay import Replayer

MENU = "Home About Shop News Events Press Jobs Help Terms Contact "
OUT, IN = '<a href="/logout">Log out</a>', '<a href="/login">Log in</a>'
BOX = "<form><input type=password></form>"
GOOD = {"/a": "Anchors", "/b": "Buoys", "/c": "Charts", "/d": "Depths"}


def judged(run=2):
    with Archive.open("archive") as archive:
        found = table.standing(archive.db, run)
        return {capture.url.removeprefix(SITE): kind for capture, kind in found}


def each(page):
    return {f"/{n}": page.format(n=n, word=word) for n, word in enumerate(GOOD.values())}


@pytest.mark.parametrize(
    ("good", "new", "kind"),
    [
        (PNG, "Hello", "not_the_file"),
        (PNG, Reply("<!doctype html><html><p>Hello", "image/png"), "not_the_file"),
        (PNG, Reply("Gone", status=404), None),
        (PNG, Reply(PNG.body + b"1", "image/png"), None),
        ("Anchors", redirect("https://id.test/login?to=a"), "login"),
        ("Anchors", redirect("/chains"), None),
        ("Anchors", BOX, "login"),
        ("Anchors and chains", f"Anchors and chains {BOX}", None),
        ("Anchors", "Ropes", None),
        ("Anchors", Reply("<title>Just a moment...</title>", status=403), "notice"),
        ("Anchors and chains", "Scheduled maintenance on Friday. Anchors and chains", None),
        (f"{OUT} Anchors", f"{IN} Anchors", "signed_out"),
        (f"{OUT} Anchors", f"{OUT} Ropes", None),
        (f"{IN} Anchors", f"{OUT} Anchors", None),
        (Reply("{}", "application/json"), "Anchors", None),
    ],
)
def test_one_url(good, new, kind):
    record({"/a": good})
    record({"/a": new})
    assert judged().get("/a") == kind


@pytest.mark.parametrize(
    ("good", "new", "kind"),
    [
        ("Page {n}", "Palaamme pian", "same_body"),
        ("Page /{n}", "Palaamme pian", "same_body"),
        ("Page {n}", "Palaamme pian /{n}", "same_body"),
        (MENU + "<h1>{word}</h1>", MENU + "<h1>Palaamme pian</h1>", "same_body"),
        (MENU + "{word}", MENU + "Down for maintenance", "same_body"),
        ("Old page {n}", "<h1>A whole new look</h1> {n}", None),
        ("Old page /{n}", "<h1>A whole new look</h1> /{n}", None),
        ("{word}", "<h1>A whole new look</h1> {word}", None),
        ("Photo <img src={word}.png>", "<img src={word}.png>", None),
        (MENU + "Today: {word}", MENU, None),
        ("<script src=a.js?{n}></script>", "<title>App</title><script src=b.js></script>", None),
    ],
)
def test_many_urls(good, new, kind):
    record(each(good))
    record(each(new))
    assert judged() == (dict.fromkeys(each(""), kind) if kind else {})


def test_two_pages_of_many_may_become_alike():
    record(GOOD)
    record(GOOD | {"/a": "Sold", "/b": "Sold"})
    assert judged() == {}


@pytest.mark.parametrize("order", list(permutations(["/a", "/b", "/i.png"])))
def test_a_replaced_file_gives_away_the_pages_like_it_in_any_order(order):
    record(GOOD | {"/i.png": PNG})
    record(dict.fromkeys(order, "Palaamme pian"))
    assert judged() == {"/a": "same_body", "/b": "same_body", "/i.png": "not_the_file"}


def test_a_stand_in_is_known_again_on_a_later_day():
    record(GOOD)
    record(dict.fromkeys(["/a", "/b", "/c"], "Palaamme pian"))
    record({"/d": "Palaamme pian"})
    assert judged(3) == {"/d": "same_body"}


def replayed(at=None):
    with Archive.open("archive") as archive:
        return b"".join(Replayer(archive, at).answer(Request("GET", f"{SITE}/a")).chunks)


def test_replay_and_exports_keep_the_good_copy_also_after_a_reindex():
    record(GOOD, at="2026-01-01")
    record(dict.fromkeys(GOOD, "Palaamme pian"), at="2026-02-01")
    for _ in range(2):
        assert replayed() == replayed("2026-02-01") == b"Anchors"
        reindex(Path("archive"))
    export("a.mhtml", format="mhtml", url=f"{SITE}/a")
    assert b64encode(b"Anchors") in Path("a.mhtml").read_bytes()
    export(run=2)
    assert "Palaamme" in str(contents()["a.html"])


def test_an_index_that_cannot_be_written_is_judged_in_memory(monkeypatch):
    def refuse(_):
        raise ArchiveError("read-only")

    record(GOOD)
    record({"/a": "Down for maintenance"})
    monkeypatch.setattr(Archive, "writing", refuse)
    assert replayed() == b"Anchors"
    index = sqlite3.connect("archive/index.sqlite")
    assert index.execute("SELECT * FROM stand_ins").fetchall() == []
    index.close()
