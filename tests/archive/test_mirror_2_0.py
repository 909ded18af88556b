"""`fixtures/mirror-2.0` is a mirror and its update, as 2.0.0 left them. Never regenerate it."""

import shutil
from pathlib import Path

import pytest

from support.commands import REPOSITORY, warcsieve
from warcsieve.archive import Archive
from warcsieve.archive.upkeep.verification import verify

SITE = "http://127.0.0.1:18870/"
ARCHIVE = ("-a", "site/_archive")


@pytest.fixture(autouse=True)
def _mirror():
    shutil.copytree(REPOSITORY / "tests/fixtures/mirror-2.0", "site")


def pages():
    return {path.name: path.read_bytes() for path in Path("site/127.0.0.1_18870").iterdir()}


def test_it_opens_whole():
    with Archive.open("site/_archive") as archive:
        assert verify(archive).problems == []
        news = [b"".join(archive.body(c)) for c in archive.captures() if "news" in c.url]
    assert sorted(news) == [b"<title>News</title><p>%s\n" % each for each in (b"first", b"second")]
    assert SITE + "news.html" in warcsieve("changes", *ARCHIVE).stdout
    assert SITE + "news.html" in warcsieve("search", "second", *ARCHIVE).stdout


def test_it_remembers_its_rules():
    assert "-*.zip" in warcsieve("why", SITE + "never-met.zip", *ARCHIVE).stdout


def test_an_export_knows_the_folder_and_mends_it():
    before = pages()
    Path("site/127.0.0.1_18870/s.css").unlink()
    warcsieve("export", *ARCHIVE, "-o", "site")
    assert pages() == before
