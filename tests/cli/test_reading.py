"""ls, cat, verify, reindex, label and changes, as they are typed."""

import gzip
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from support.archives import store, warc_paths
from support.commands import WARCSIEVE, json_lines, warcsieve
from warcsieve.archive import Archive, ArchiveWriter
from warcsieve.archive.queries.listing import CaptureFilter, find_captures

URL = "https://site.test/"
PNG = b"\x89PNG\r\n\x1a\n\0"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("reading") / "archive"
    with ArchiveWriter.open(path, seeds=[URL]) as writer:
        store(writer, URL, "old \x1b[2J home", at="2020-01-15")
        store(writer, URL + "caf%C3%A9_1.png", PNG, headers={"Content-Type": "image/png"})
        store(writer, URL + "moved", status=301, headers={"Location": "/#top"})
        store(writer, URL + "form", "thanks", method="POST", sent="a=1")
        store(writer, URL + "film", "01", status=206, headers={"Content-Range": "bytes 0-1/9"})
        store(writer, "http://site.test.example:81/", "lost", status=404)
        writer.record_verdict(URL + "big.zip", "refuse", rule="-*.zip")
    with ArchiveWriter.open(path, seeds=[URL]) as writer:
        zipped = {"Content-Type": "text/html", "Content-Encoding": "gzip", "X": "\x1b[2J"}
        store(writer, URL, gzip.compress(b"new home"), headers=zipped)
        store(writer, URL + "moved", status=404)
    return path


@pytest.fixture
def archive(original):
    return Path(shutil.copytree(original, "archive"))


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        (CaptureFilter(url="CAF*_1"), [2]),
        (CaptureFilter(url="f_lm"), []),
        (CaptureFilter(host="site.test", statuses=(range(400, 500),)), [8]),
        (CaptureFilter(host="site.test.example"), [6]),
        (CaptureFilter(method="POST"), [4]),
        (CaptureFilter(run=2), [7, 8]),
        (CaptureFilter(until="2021"), [1]),
        (CaptureFilter(latest=True), [2, 4, 5, 6, 7, 8]),
        (CaptureFilter(latest=True, run=1, mime="text/*"), [1, 4, 6]),
    ],
)
def test_filters(original, wanted, ids):
    with Archive.open(original) as archive:
        assert [capture.id for capture in find_captures(archive, wanted)] == ids


def test_ls(archive):
    assert len(warcsieve("ls").stdout.splitlines()) == 8
    (line,) = json_lines("ls", "café", "--mime", "image", "--status", "2xx,404", "--since", "2021")
    assert (line["status"], line["mime"], line["size"]) == (200, "image/png", len(PNG))
    assert [run["captures"] for run in json_lines("ls", "--runs")] == [6, 2]


def test_ls_is_quiet_on_a_closed_pipe(archive):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([WARCSIEVE, "ls"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_command_needs_no_standard_output(archive):
    done = subprocess.run(["sh", "-c", '"$0" verify >&-', WARCSIEVE], stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"")


def test_cat(archive):
    def cat(*arguments):
        return warcsieve("cat", *arguments, text=False).stdout

    assert cat("SITE.test#top") == gzip.decompress(cat(URL, "--raw")) == b"new home"
    assert cat(URL + "café_1.png") == PNG
    assert cat(URL, "--at", "2020-01") == b"old \x1b[2J home"
    assert cat(URL, "--headers").endswith(b"Content-Encoding: gzip\nX: \\x1b[2J\n")


def test_cat_cannot_steer_a_terminal(archive):
    screen, terminal = pty.openpty()
    subprocess.run([WARCSIEVE, "cat", URL, "--at", "2020"], stdout=terminal, check=True)
    shown = b""
    while not shown.endswith(b"home"):
        shown += os.read(screen, 99)
    os.close(screen)
    os.close(terminal)
    assert shown == b"old \\x1b[2J home"


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["cat", URL + "big.zip"], 1, "was refused: -*.zip"),
        (["cat", URL + "form"], 1, "try --method POST"),
        (["cat", URL + "film"], 1, "lacks bytes 2 to 8"),
        (["cat", URL, "--at", "2019"], 1, "first captured at 2020-01-15"),
        (["cat", URL, "--at", "soon"], 2, "--at: expected a date"),
        (["ls", "--status", "ok"], 2, "expected a status"),
        (["label", "set", URL, "skip"], 2, "expected a label such as skip=true"),
        (["label", "set", "skip=true"], 2, "needs a URL or --host"),
        (["label", "rm", URL, "skip"], 1, "has no label skip"),
        (["changes", "2", "1"], 2, "run 2 is not earlier than run 1"),
    ],
)
def test_errors_are_one_line(archive, arguments, status, message):
    (line,) = warcsieve(*arguments, status=status).stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("command", [["ls"], ["reindex"], ["label", "rm", URL]])
def test_a_mistyped_archive_is_an_error_that_creates_nothing(command):
    assert "no archive at archvie" in warcsieve(*command, "-a", "archvie", status=1).stderr
    assert os.listdir() == []


def test_labels_may_come_before_the_first_crawl():
    warcsieve("label", "set", "HTTPS://site.test#top", "skip=true", "note=a=b")
    warcsieve("label", "set", "--host", "Ads.Site.test", "kind=ads")
    warcsieve("label", "rm", URL, "skip")
    assert [tuple(label.values()) for label in json_lines("label", "ls")] == [
        ("host", "ads.site.test", "kind", "ads"),
        ("url", URL, "note", "a=b"),
    ]


def test_changes(archive):
    found = [(line["change"], line["url"]) for line in json_lines("changes")]
    assert found == [("changed", URL), ("gone", URL + "moved")]
    assert "From run 1 to run 2: 1 changed, 1 gone." in warcsieve("changes", 1, 2).stdout


def test_from_a_corrupt_index_to_a_damaged_record(archive):
    (archive / "index.sqlite").write_bytes(b"junk" * 999)
    assert "`warcsieve reindex` rebuilds it" in warcsieve("verify", status=1).stderr
    assert "Indexed 8 captures from 2 WARC files" in warcsieve("reindex").stdout
    assert "No damage: 8 captures" in warcsieve("verify").stdout
    file = warc_paths(archive)[-1]
    os.truncate(file, file.stat().st_size - 20)
    last_line = warcsieve("verify", status=1).stdout.splitlines()[-1]
    assert file.name in last_line and URL + "moved" in last_line
