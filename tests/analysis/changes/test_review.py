"""Whole runs, through the API, the commands and the report."""

import shutil
from pathlib import Path

import pytest

from support.archives import store, warc_paths
from support.commands import json_lines, warcsieve
from support.dashboard import HOSTILE
from warcsieve import api, dates
from warcsieve.archive import ArchiveWriter

SITE, OTHER = "http://site.test/", "http://other.test/"
A, B, C, D = (f"token={letter}3f2a1b9c77d0e4aa5b" for letter in "abcd")
PNG = {"body": b"\x89PNG\r\n\x1a\n", "headers": {"Content-Type": "image/png"}}


def run(answers, state="finished", site=SITE, kind="crawl"):
    """The home page links to all. An answer is a body, a verdict, or details for `store`."""
    with ArchiveWriter.open("archive", kind, [site]) as writer:
        for name, answer in answers.items():
            verdict = answer if answer in ("fail", "refuse") else "accept"
            writer.record_verdict(site + name, verdict, via=site if name else None)
            if verdict == "accept":
                store(
                    writer,
                    site + name,
                    **(answer if isinstance(answer, dict) else {"body": answer}),
                )
        writer.finish(state)


def outcome(*runs, **options):
    found = api.changes(*runs, **options)
    rows = [(change.kind, change.url) for change in found.changes]
    rows += [("bytes", change.url) for change in found.bytes_only]
    rows += [(cause, url) for url, cause in found.unchecked.items()]
    return [f"{kind}:{url.removeprefix(SITE).partition('?')[0]}" for kind, url in rows]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({f"a?{A}": "one"}, {f"a?{B}": "one"}, ["bytes:a"]),
        ({f"a?{A}": "one"}, {f"a?{B}": "edited"}, ["changed:a"]),
        ({f"a?{A}": "one"}, {f"a?{B}": "fail"}, ["failed:a"]),
        (
            {f"a?{A}": "one<!--1-->", f"a?{B}": "two<!--1-->"},
            {f"a?{C}": "edited", f"a?{D}": "one<!--2-->"},
            ["changed:a", "bytes:a"],
        ),
        ({"i?any=1": PNG}, {"i?any=2": PNG}, ["bytes:i"]),
        ({"item?id=1": "shell"}, {"item?id=2": "shell"}, ["gone:item", "new:item"]),
        ({"a": "one"}, {"a": {"status": 503}}, ["failed:a"]),
        ({"a": "one"}, {"a": "refuse"}, ["refused:a"]),
        ({"a": "one two"}, {"a": {"body": "one", "truncated": "time"}}, ["cut short:a"]),
        ({"a": "fail"}, {"a": "fail"}, []),
    ],
)
def test_renewed_and_unchecked_urls(old, new, expected):
    run({"": "home"} | old)
    run({"": "home"} | new)
    assert outcome() == expected


def test_a_picture_under_a_new_name_leaves_its_page_alone():
    for name in "ab":
        run({"": f"<img src=/{name}.png>", f"{name}.png": PNG})
    assert outcome() == ["gone:a.png", "new:b.png", "bytes:"]


def test_a_site_that_stays_down_is_never_unchanged_and_hides_no_loss():
    run({"": "home", "a": "a"})
    for _ in range(2):
        run({"": "fail"}, "failed")
        assert outcome() == ["failed:", "not reached:a"]
    shown = warcsieve("changes", "--exit-code", status=4).stdout
    assert "From run 2 to run 3: the comparison is incomplete.\nRun 3 failed" in shown
    assert api.diff(SITE).caveats == ("Run 3 has no good copy; the last is that of run 1.",)
    run({"": "home"})
    assert outcome() == ["gone:a"]
    run({"": "home"})
    assert (outcome(), api.changes().complete) == ([], True)


def test_a_stand_in_is_no_change_and_no_assurance():
    run({"": "<title>Harbour</title>" + " ".join(f"ship{letter}" for letter in "abcdefgh" * 9)})
    run({"": "<title>Maintenance</title>We are down for maintenance."})
    assert (outcome(), api.changes().complete) == (["got a stand-in:"], False)


def test_a_site_remembers_what_to_ignore(serve):
    origin = serve({"/": "Hello <b id=visits>1</b>"})
    api.crawl(origin.url(), delay=0, ignore_selector=["#visits"])
    origin.routes["/"] = "Hello <b id=visits>2</b>"
    api.crawl(origin.url(), delay=0)
    assert outcome() == [f"bytes:{origin.url()}"]


def test_a_damaged_record_is_unchecked():
    run({"": "one"})
    run({"": "two"})
    warc_paths("archive")[0].write_bytes(bytes(warc_paths("archive")[0].stat().st_size))
    assert outcome() == ["damaged:"]


def test_sites_and_dates(monkeypatch):
    for month, text in enumerate(("one", "two", "two"), 1):
        for day, site in enumerate((SITE, OTHER), 1):
            monkeypatch.setattr(
                dates, "now", lambda at=f"2026-0{month}-0{day}": dates.parse_date(at)
            )
            run({"": text}, site=site)
    assert (api.changes().runs, outcome()) == (((3, 5), (4, 6)), [])
    assert (api.changes(1).runs, outcome(1)) == (((1, 5),), ["changed:"])
    assert api.changes("2026-01", "2026-02").runs == ((1, 3), (2, 4))
    assert api.changes("2026-01-01").runs == ((1, 5), (None, 6))
    assert (api.diff(SITE).changed, api.diff(SITE, "2026-01").changed) == (False, True)
    # A run from another archive has a high number and an early date.
    monkeypatch.setattr(dates, "now", lambda: dates.parse_date("2025"))
    run({"": "zero"})
    assert (api.changes().runs, outcome(7, 1)) == (((3, 5), (4, 6)), ["changed:"])


@pytest.fixture(scope="module")
def edited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("edited")
    hostile = HOSTILE.replace("<", "&lt;") + "\x1b[2J"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run({"": "A red ship", "caf%C3%A9": "Tea<!--1-->", "old": "x", f"t?{A}": "one"})
        run({"": f"A blue ship {hostile}", "caf%C3%A9": "Tea<!--2-->", "i": PNG, f"t?{B}": "two"})
    return folder / "archive"


@pytest.fixture
def archive(edited):
    shutil.copytree(edited, "archive")


def test_filters_and_ignored_parts(archive):
    assert outcome(mime="png") == outcome(mime="image") == ["new:i"]
    assert outcome(url="CAFÉ") == ["bytes:caf%C3%A9"]
    assert outcome(url="/t?", ignore_pattern=["one|two"]) == ["bytes:t"]
    assert outcome(url="/old", ignore_pattern=[".*/old"]) == []
    lines = json_lines("changes", "--bytes", "--only", "changed", "--exit-code", status=3)
    assert [line["bytes_only"] for line in lines] == [False, True, False]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"old": "yesterday"}, "expected a run's number or a date .* not 'yesterday'"),
        ({"old": "2026-13-01"}, "expected a run's number or a date"),
        ({"old": "2001"}, "no run began by 2001"),
        ({"old": "2999"}, "no run began after 2999"),
        ({"old": "0"}, "there is no run 0"),
        ({"mime": "pages"}, "expected a type"),
        ({"ignore_pattern": ["("]}, "is no regular expression: missing \\)"),
        ({"ignore_selector": ["div["]}, "expected a CSS selector"),
    ],
)
def test_bad_input(archive, given, message):
    with pytest.raises(api.UsageError, match=message):
        api.changes(**given)


def test_diff_shows_words_that_cannot_steer_a_terminal(archive):
    shown = warcsieve("diff", "site.test", "--color", "always", "--exit-code", status=3).stdout
    assert "A \x1b[31m\x1b[1m[-red-]\x1b[0m\x1b[32m\x1b[1m{+blue+}\x1b[0m ship" in shown
    assert "\x1b[2J" not in shown
    assert api.diff(f"{SITE}t?{B}").passages[0][:2] == (("removed", "one"), ("added", "two"))
    with pytest.raises(api.JobFailed, match="no copy of"):
        api.diff(SITE + "never")


def test_the_report_stands_alone_and_text_stays_text(archive, page):
    shown = warcsieve("changes", "-o", "report.html").stdout
    assert "2 changed, 1 gone, 1 new.\n1 URL differs only in bytes" in shown
    page.goto(Path("report.html").absolute().as_uri())
    assert page.locator(".badge").all_inner_texts() == ["changed", "changed", "new", "gone"]
    assert page.locator("ins").all_inner_texts() == ["blue", f"{HOSTILE}\\x1b[2J", "two"]
    assert (page.locator("svg, script").count(), page.escapes) == (0, [])
