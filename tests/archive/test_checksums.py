"""A change that no record's digest shows is caught by the file's stored SHA-256."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.archives import store, warc_paths
from support.commands import REPOSITORY
from warcsieve.archive import Archive, ArchiveWriter, checksums
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.archive.upkeep.verification import verify

ARCHIVE = Path("archive")


def verified():
    with Archive.open(ARCHIVE) as archive:
        return verify(archive)


def change_byte(file, offset):
    data = bytearray(file.read_bytes())
    data[offset] ^= 1
    file.write_bytes(data)


@pytest.mark.parametrize("event", ["none", "reindex", "lost index", "crash"])
def test_a_changed_gzip_header_is_found_after(event):
    with ArchiveWriter.open(ARCHIVE) as writer:
        store(writer, "http://a.test/", "page")
    (file,) = warc_paths(ARCHIVE)
    if event == "crash":
        (ARCHIVE / checksums.FILE).unlink()
        file.rename(f"{file}.open")
        Archive.open(ARCHIVE).close()
    subprocess.run(["sha256sum", "--quiet", "-c", checksums.FILE], cwd=ARCHIVE, check=True)
    change_byte(file, 4)  # In the time stamp, which no checksum of gzip's covers.
    if event == "lost index":
        (ARCHIVE / "index.sqlite").unlink()
    if event in ("reindex", "lost index"):
        reindex(ARCHIVE)
    (problem,) = verified().problems
    assert (problem.file, "SHA-256" in problem.reason) == (file.name, True)


def test_older_files_get_theirs_unless_they_are_damaged():
    shutil.copytree(REPOSITORY / "tests/fixtures/format-1", ARCHIVE)
    *sound, damaged = warc_paths(ARCHIVE)
    change_byte(damaged, -20)
    first, second = verified(), verified()
    assert (first.checksums, len(first.unchecked)) == (0, 3)
    assert [file.file for file in second.unchecked] == [damaged.name]
    assert second.checksums == len(sound)


def test_an_open_file_is_named_as_unchecked():
    with ArchiveWriter.open(ARCHIVE) as writer:
        store(writer, "http://a.test/", "page")
        writer.commit()
        report = verified()
        assert (report.problems, len(report.unchecked), checksums.stored(ARCHIVE)) == ([], 1, {})
