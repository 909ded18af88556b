import json
import shutil
from pathlib import Path

import pytest

from support.exporting import SITE, contents, export, file_behind, links_of, record
from support.origin import Reply
from warcsieve.archive import Archive
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.errors import UsageError
from warcsieve.export import export_archive
from warcsieve.settings import load_job

HOME = {"/": '<a href="a.html">a</a>'}


def lose_folder():
    shutil.rmtree("archive")


def lose_file():
    max(Path("archive/warcs").iterdir()).unlink()


def cut_file():
    path = max(Path("archive/warcs").iterdir())
    path.write_bytes(path.read_bytes()[:-30])


def lose_file_and_reindex():
    lose_file()
    reindex(Path("archive"))


LOSSES = [lose_folder, lose_file, cut_file, lose_file_and_reindex]


def as_format_1():
    ledger = Path("out/_warcsieve/state.jsonl")
    rows = [json.loads(line) for line in ledger.read_text().splitlines()]
    old = [row[:10] if isinstance(row, list) else {"key": 1, "unreadable": []} for row in rows]
    ledger.write_text("\n".join(map(json.dumps, old)))


def set_aside():
    return list(contents("out/_warcsieve/kept").values())


@pytest.mark.parametrize("old_ledger", [False, True])
@pytest.mark.parametrize("lose", LOSSES)
@pytest.mark.parametrize(
    "later",
    [
        {},
        {"/a.html": Reply("no", status=404)},
        {"/a.html": Reply(status=302, headers={"Location": "/login"})},
    ],
)
def test_the_only_copy_stays_and_is_still_linked(lose, later, old_ledger):
    record(HOME)
    record({"/a.html": "good"})
    export()
    if old_ledger:
        as_format_1()
    lose()
    record(HOME | later)
    for _ in range(2):
        export()
        (link,) = links_of(home := Path("out/h.test/index.html"))
        assert file_behind(home, link).read_text() == "good"
    assert sorted(contents()) == ["a.html", "index.html"]


@pytest.mark.parametrize("lose", LOSSES)
def test_a_new_version_sets_the_only_copy_of_the_old_one_aside(lose):
    record(HOME)
    record({"/a.html": "old"})
    export()
    lose()
    record(HOME | {"/a.html": "new"})
    assert any("now _warcsieve/kept/" in line for line in export().lines())
    record({"/a.html": "newer"})
    export()
    assert contents()["a.html"] == b"newer"
    assert set_aside() == [b"old"]


def test_an_older_capture_does_not_replace_the_only_copy_of_a_newer_one():
    record(HOME | {"/a.html": "old"})
    record({"/a.html": "new"})
    export()
    lose_file_and_reindex()
    assert any("no longer holds" in line for line in export().lines())
    assert contents()["a.html"] == b"new"


def mirror(**settings):
    with Archive.open("archive") as archive:
        return export_archive(archive, Path("out"), load_job(settings), mirroring=True)


@pytest.mark.parametrize(
    "selection",
    [{"run": 1}, {"run": 2}, {"at": "2020"}, {"url": f"{SITE}/"}, {"rules": ["-*/a.html"]}],
)
def test_a_selection_does_not_undo_a_mirror(selection):
    record(HOME | {"/a.html": "old"}, at="2020")
    record({"/a.html": "new"}, at="2021")
    mirror()
    before = contents("out")
    with pytest.raises(UsageError, match=r"out is a mirror.*another folder"):
        export(**selection)
    assert contents("out") == before
    assert export(at="2022").written == 0
    assert mirror(rules=["-*/a.html"]).removed == 1
