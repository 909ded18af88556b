"""Names, choices of capture, and what a later export does to a folder."""

import gzip
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from support.exporting import SITE, contents, export, file_behind, links_of, record
from support.origin import Reply, redirect
from warcsieve.errors import JobFailed, UsageError

GIF = Reply(b"GIF89a" + bytes(20), "image/gif")
PDF = Reply(b"%PDF-1.7 ...", "application/pdf")
HOME = Path("out/h.test/index.html")
SPELLINGS = ["/a", "/a.html", "/A.html", "/a.php", "/a-2.html"]
CLASHING = [*SPELLINGS, "/a.html/b", "/A.html/B", "/%C3%A9", "/e%CC%81"]


def linking(*targets):
    return "".join(f'<a href="{target}">link</a>' for target in targets)


def notes(report):
    return {(note["kind"], url) for note in report.as_json()["notes"] for url in note["examples"]}


def part(first, last, body=b"0123456789"):
    headers = {"Content-Range": f"bytes {first}-{last}/{len(body)}", "ETag": '"v"'}
    return Reply(body[first : last + 1], "video/mp4", 206, headers)


def damaged_late():
    """A body whose start decodes, so that the damage shows only when it is copied."""
    packed = bytearray(gzip.compress(random.Random(0).randbytes(1 << 20).hex().encode()))
    packed[-20_000:-10_000] = b"\xff" * 10_000
    return Reply(bytes(packed), "text/plain", headers={"Content-Encoding": "gzip"})


def test_every_url_keeps_its_own_content_among_thousands_of_queries():
    targets = [*CLASHING, *(f"/p.php?id={number}" for number in range(2000))]
    record({"/": linking(*targets)} | {target: target for target in targets})
    export()
    assert [file_behind(HOME, link).read_text() for link in links_of(HOME)] == targets
    assert any(name.startswith("p") and "-2" in name for name in contents())


def test_names_depend_on_neither_download_order_nor_later_runs():
    record({target: target for target in CLASHING}, "forward")
    record({target: target for target in reversed(CLASHING)}, "backward")
    export("one", "forward"), export("two", "backward")
    assert contents("one/h.test") == contents("two/h.test")

    record({target: target for target in CLASHING[2:]})
    export()
    before = contents()
    record({target: target for target in CLASHING[:2]})
    export(), export("fresh")
    assert contents().items() > before.items()
    assert contents("fresh/h.test") == contents()


def test_a_name_outlives_a_better_claim_from_the_same_run():
    record({"/a.php": "script", "/a.html": "page"})
    export(rules=["-*.html"])
    export()
    assert contents() == {"a.html": b"script", "a-2.html": b"page"}


@pytest.mark.parametrize("folder", ["out", "fresh"])
@pytest.mark.parametrize(("cached", "name"), [(1, "f.gif"), (0, "f.pdf")])
def test_cached_type_check(folder, cached, name):
    record({"/": linking("/f"), "/f": GIF})
    export()
    record({"/f": PDF})
    export(folder, cached_type_check=cached)
    page = linking(name).encode()
    assert contents(f"{folder}/h.test") == {name: PDF.body, "index.html": page}


@pytest.mark.parametrize("folder", ["out", "fresh"])
def test_an_error_page_does_not_pin_the_type(folder):
    record({"/": "", "/f": Reply("gone", status=404)})
    export()
    record({"/f": GIF})
    export(folder)
    assert set(contents(f"{folder}/h.test")) == {"f.gif", "index.html"}


def test_type_check_1_trusts_known_extensions_only():
    record({"/a.png": GIF, "/b.php": GIF, "/c": GIF})
    export(type_check=1)
    assert set(contents()) == {"a.png", "b.gif", "c.gif"}


def test_assume_names_and_parses_and_is_remembered():
    record({"/a.asp": Reply(linking("/b"), "text/plain"), "/b": "b"})
    export()
    assert set(contents()) == {"a.txt", "b.html"}
    for settings in ({"assume": "asp=text/html"}, {}):
        export(**settings)
        assert contents() == {"a.html": linking("b.html").encode(), "b.html": b"b"}


def test_hosts_cannot_take_the_folders_own_names():
    hosts = ("index.html", "_archive", "_warcsieve", "_ARCHIVE")
    record({f"http://{host.lower()}/state.jsonl": host for host in hosts}, "out/_archive")
    export(archive="out/_archive")
    assert sorted(os.listdir("out")) == [
        *("_archive", "_archive-2", "_warcsieve", "_warcsieve-2", "index.html", "index.html-2")
    ]


def test_the_same_content_over_http_and_https_is_one_file():
    record({"/": linking("/a", "https://h.test/a"), "/a": "a", "https://h.test/a": "a"})
    export()
    assert contents() == {"a.html": b"a", "index.html": linking("a.html", "a.html").encode()}


@pytest.mark.parametrize(
    "setback",
    [
        Reply("oops", status=500),
        Reply("gone", status=404),
        Reply("ne", headers={"Truncated": "disconnect"}),
        redirect("/nowhere"),
        redirect("/a"),
        damaged_late(),
    ],
)
def test_a_later_setback_keeps_the_good_copy_and_says_so(setback):
    record({"/a": "good"})
    record({"/a": setback})
    assert notes(export()) == {("older", f"{SITE}/a")}
    assert contents() == {"a.html": b"good"}


@pytest.mark.parametrize("target", ["/", "/a"])
def test_mhtml_too_takes_the_good_copy_before_a_damaged_one(target):
    record({"/": "<p>top", "/a": "<p>good"})
    export("before.mht", format="mhtml")
    record({target: damaged_late(), "/bad": damaged_late()})
    report = export("after.mht", format="mhtml")
    assert notes(report) == {("older", SITE + target), ("unreadable", f"{SITE}/bad")}
    assert Path("after.mht").read_bytes() == Path("before.mht").read_bytes()


@pytest.mark.parametrize("format_name", ["folder", "cdxj"])
def test_nothing_is_exported_into_the_archive_s_own_files(format_name):
    record({"/": "<p>"})
    Path("alias").symlink_to("archive")
    for output in ("archive", "archive/warcs/a", "alias/index.sqlite", "archive/index.sqlite-wal"):
        with pytest.raises(UsageError, match="belongs to the archive"):
            export(output, format=format_name)
    assert export("archive/beside", format=format_name).files == 1


def test_ranges_are_joined_and_what_is_not_whole_is_linked_live():
    cut = Reply("ha", headers={"Truncated": "length"})
    page = linking("/whole", "/holed", "/cut", "/bad")
    parts = [("/whole", part(4, 9)), ("/whole", part(0, 5)), ("/holed", part(0, 5))]
    record([("/", page), *parts, ("/cut", cut), ("/bad", damaged_late())])
    for written in (2, 0):
        report = export()
        assert report.written == written
        assert notes(report) == {
            ("partial", f"{SITE}/holed"),
            ("partial", f"{SITE}/cut"),
            ("unreadable", f"{SITE}/bad"),
        }
        assert links_of(HOME) == ["whole.mp4", f"{SITE}/holed", f"{SITE}/cut", f"{SITE}/bad"]
        assert contents() == {"index.html": HOME.read_bytes(), "whole.mp4": b"0123456789"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"a.html": b"new", "b.gif": GIF.body, "c.html": b"c"}),
        ({"run": 2}, {"a.html": b"new", "c.html": b"c"}),
        ({"at": "2020-03"}, {"a.html": b"old", "b.gif": GIF.body}),
        ({"rules": ["-* +*/a"]}, {"a.html": b"new"}),
        ({"rules": ["-mime:text/*"]}, {"b.gif": GIF.body}),
        ({"rules": ["-*"], "seeds": [f"{SITE}/moved"]}, {"c.html": b"c"}),
    ],
)
def test_selection(settings, expected):
    record({"/a": "old", "/b": GIF}, at="2020-03-31T23:00")
    record({"/a": "new", "/c": "c", "/moved": redirect("/c")}, at="2020-04-01")
    export(**settings)
    assert contents() == expected


def test_one_page_with_what_it_embeds():
    page = '<link rel="stylesheet" href="/s"><a href="/other">'
    style = Reply("a { background: url(/old) }", "text/css")
    record({"/": page, "/s": style, "/old": redirect("/g"), "/g": GIF, "/other": "other"})
    export(url=f"{SITE}/")
    assert set(contents()) == {"index.html", "s.css", "g.gif"}
    assert links_of(HOME) == ["s.css", f"{SITE}/other"]


@pytest.mark.parametrize(
    ("settings", "error", "words"),
    [
        ({"run": 7}, UsageError, "its last run is 1"),
        ({"at": "1999"}, JobFailed, "nothing to export"),
        ({"url": f"{SITE}/b"}, JobFailed, "no whole capture of"),
    ],
)
def test_an_empty_selection_leaves_no_folder(settings, error, words):
    record({"/a": "a"})
    with pytest.raises(error, match=words):
        export("new/out", **settings)
    assert not Path("new").exists()


def stamps():
    files = (path for path in Path("out").rglob("*") if path.is_file())
    return {str(path): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


@pytest.mark.parametrize("more", [{}, {"/api": Reply("data", headers={"Asked-As": "empty"})}])
def test_a_page_that_a_browser_has_captured_since_is_exported_as_such(more):
    markup = "<script>fetch('/a' + 'pi')</script>"
    record({"/": markup})
    export()
    record({"/": Reply(markup, headers={"Asked-As": "document"})} | more)
    export()
    export("fresh")
    assert b"data-adapted" in contents("fresh/h.test")["index.html"]
    ledger = {"_warcsieve/state.jsonl": b""}
    assert contents("out") | ledger == contents("fresh") | ledger
    assert export().written == 0


def test_a_frame_follows_when_the_page_that_it_inherits_from_changes_its_encoding():
    def page(charset):
        return Reply(f"<meta charset={charset}><iframe src=/frame></iframe>", "text/html")

    found_on_page = [(f"{SITE}/frame", "accept", {"via": f"{SITE}/"})]
    frame = Reply(b"<p>\xe9\xe8", "text/html")
    record({"/": page("windows-1251"), "/frame": frame}, verdicts=found_on_page)
    export()
    assert b"windows-1251" in contents()["frame.html"]
    record({"/": page("koi8-r")})
    export()
    assert b"koi8-r" in contents()["frame.html"]


def test_a_second_export_rewrites_only_what_changed():
    record({"/": linking("/late"), "/same": "same", "/changes": "1", "/g": GIF})
    export()
    before = stamps()
    assert export().written == 0
    assert stamps() == before

    record({"/changes": "2", "/late": "late", "/same": "same"})
    assert export().written == 3
    changed = {Path(path).name for path, _ in stamps().items() - before.items()}
    assert changed == {"index.html", "changes.html", "late.html", "state.jsonl"}
    assert links_of(HOME) == ["late.html"]


def test_a_copied_folder_is_still_ours_and_a_deleted_file_comes_back():
    record({"/a": "a", "/b": "b"})
    export("first")
    shutil.copytree("first", "out", copy_function=shutil.copy)
    Path("out/h.test/b.html").unlink()
    record({"/a": "new"})
    assert notes(export()) == set()
    assert contents() == {"a.html": b"new", "b.html": b"b"}


def test_other_peoples_files_and_edits_are_never_touched():
    mine = {"index.html": b"mine", "h.test/a.html": b"mine", "h.test/d": b"mine"}
    for path, content in mine.items():
        Path("out", path).parent.mkdir(parents=True, exist_ok=True)
        Path("out", path).write_bytes(content)
    record({"/": linking("/a", "/d/e"), "/a": "a", "/d/e": "e", "/b": "b", "/c": "c", "/x/y": "y"})
    assert export().entry == Path("out/index-2.html")
    assert links_of(HOME) == ["a-2.html", "d-2/e.html"]

    for name in ("b.html", "c.html"):
        Path("out/h.test", name).write_bytes(b"B")
        os.utime(Path("out/h.test", name), (0, 0))
        mine[f"h.test/{name}"] = b"B"
    record({"/b": "new"})
    report = export(rules=["-*/c -*/x/*"])
    assert ("edited", "h.test/b.html") in notes(report)
    assert report.removed == 1 and not Path("out/h.test/x").exists()
    assert contents("out").items() >= mine.items()


def test_files_from_another_archive_stay():
    record({"/a": "first"}, "one")
    record({"/a.html": "second"}, "two")
    export(archive="one"), export(archive="two")
    assert contents() == {"a.html": b"first", "a-2.html": b"second"}


def test_nothing_is_written_or_deleted_through_a_symbolic_link():
    record({"/d/a": "a", "/e/a": "a", "/f": "f"})
    export()
    Path("outside").mkdir()
    for name in ("d", "e", "f.html"):
        Path("out/h.test", name).rename(f"outside/{name}")
        Path("out/h.test", name).symlink_to(Path("outside", name).resolve())
    Path("out/new.test").symlink_to(Path("outside").resolve())
    before = contents("outside")
    record({"/d/a": "new", "/d/b": "new", "/f": "new", "http://new.test/": "new"})
    export(rules=["-*/e/*"])
    assert contents("outside") == before
    assert Path("out/h.test/d-2/a.html").read_text() == "new"


def test_a_damaged_ledger_cannot_steer_the_export_outside():
    record({"/a": "a"})
    export()
    ledger = Path("out/_warcsieve/state.jsonl")
    ledger.write_text(ledger.read_text().replace("h.test/a.html", "../a.html") + '\n[1]\n{"x"')
    export()
    assert not Path("a.html").exists()


def test_the_front_page_tells_what_is_here_and_what_is_missing(page):
    markup = "<img src=x onerror=alert(1)>"
    refusals = [
        (
            f"{SITE}/{n}.zip",
            "refuse",
            {"rule": "-*.zip", "source": "rules.txt:3", "via": f"{SITE}/"},
        )
        for n in range(500)
    ]
    failure = (f"{SITE}/slow?'", "fail", {"reason": f"timed out {markup}"})
    pages = {f"/p{n}": f"<title>Page {n}</title>" for n in range(100)}
    replies = pages | {"/": f"<title>{markup}</title>", "/gone": Reply("gone", status=404)}
    record(replies, at="2020-03-04", seeds=(f"{SITE}/",), verdicts=[*refusals, failure])
    entry = export().entry
    page.goto(entry.resolve().as_uri())
    text = page.text_content("body")
    for words in ("101 pages", "2020-03-04", "-*.zip (rules.txt:3)500", "and 475 more", "HTTP 404"):
        assert words in text
    assert text.count(markup) == 2 and page.locator("img").count() == 0
    assert page.locator("a").count() < 100
    page.click("article h3 a")
    page.wait_for_url("**/h.test/index.html")


@pytest.mark.parametrize(("asked_as", "expected"), [("empty", b"<p>page"), ("document", b"<p>new")])
def test_a_scripts_reply_does_not_replace_the_page_at_its_url(asked_as, expected):
    page = Reply("<p>page", headers={"Asked-As": "document"})
    data = Reply('{"a": 1}', "application/json", headers={"Asked-As": "empty"})
    record([("/p", page), ("/p", data), ("/p", Reply("<p>new", headers={"Asked-As": asked_as}))])
    export()
    assert contents() == {"p.html": expected}


@pytest.mark.parametrize("format_name", ["mhtml", "wacz", "cdxj"])
def test_a_single_file_replaces_an_earlier_export_and_nothing_else(format_name):
    record({"/": "<p>"})
    assert export("own", format=format_name).files == 1
    record({"/new": "<p>new"})
    assert export("own", format=format_name).files == 2
    Path("notes").write_text("mine")
    with zipfile.ZipFile("theirs.wacz", "w") as package:
        package.writestr("datapackage.json", '{"software": "another tool"}')
    warcs = sorted(Path("archive/warcs").iterdir())
    refusals = dict.fromkeys(("notes", "theirs.wacz", shutil.copy(warcs[0], ".")), "no earlier")
    refusals |= dict.fromkeys(warcs, "belongs to the archive")
    for name, refusal in refusals.items():
        path = Path(name)
        before = path.read_bytes()
        with pytest.raises(UsageError, match=refusal):
            export(path, format=format_name)
        assert path.read_bytes() == before
