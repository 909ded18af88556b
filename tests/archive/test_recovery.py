"""A copy of an archive that is being written is just what a kill at that moment would leave."""

import gzip
import os
import random
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from support.archives import snapshot, store, warc_paths
from warcsieve.archive import Archive, ArchiveWriter, index, schema, writer
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.archive.upkeep.verification import verify
from warcsieve.errors import ArchiveError

URL = "http://site.test/"


@pytest.fixture
def crashed(monkeypatch):
    """Leaves `crashed/`, with two committed captures and three that have no row."""
    monkeypatch.setattr(writer, "COMMIT_SECONDS", 1e9)
    with ArchiveWriter.open("live") as live:
        captures = [store(live, URL + name, name) for name in "ab"]
        live.commit()
        captures += [store(live, URL + "c", "c"), store(live, URL + "d", "a")]
        captures += [store(live, URL + "b", status=304)]
        shutil.copytree("live", "crashed")
    return captures


def assert_recovered(path, captures, state="interrupted"):
    with Archive.open(path) as archive:
        assert list(archive.captures()) == captures
        assert archive.runs()[0].state == state
        assert verify(archive).problems == []
    for file in warc_paths(path):
        assert file.suffix == ".gz"
        gzip.decompress(file.read_bytes())


def test_a_cut_anywhere_keeps_every_whole_record(crashed):
    ends = [capture.offset + capture.length for capture in crashed]
    edges = [0, *ends, *(capture.offset for capture in crashed)]
    cuts = {edge + step for edge in edges for step in (-1, 0, 1, 40)}
    for cut in sorted(cut for cut in cuts if 0 <= cut <= ends[-1]):
        copy = shutil.copytree("crashed", f"cut-{cut}")
        os.truncate(warc_paths(copy)[0], cut)
        whole = [capture for capture, end in zip(crashed, ends, strict=True) if end <= cut]
        assert_recovered(copy, whole)


@pytest.mark.parametrize("tail", [bytes(5000), b"\x1f\x8b\x08junk", gzip.compress(b"WARC/1.1\r\n")])
def test_junk_after_a_power_cut_is_cut_off(crashed, tail):
    with warc_paths("crashed")[0].open("ab") as file:
        file.write(tail)
    ArchiveWriter.open("crashed").close()
    assert_recovered("crashed", crashed)


def test_records_inside_a_torn_payload_are_not_taken_for_ours(crashed):
    noise = random.Random(1).randbytes(600_000)
    inner = warc_paths("live")[0].read_bytes()
    with ArchiveWriter.open("outer") as outer:
        store(outer, URL + "old.warc.gz", noise[:100_000] + inner + noise * 2)
        shutil.copytree("outer", "torn")
    (file,) = warc_paths("torn")
    os.truncate(file, 500_000)
    assert inner in file.read_bytes()
    with Archive.open("torn") as archive:
        assert list(archive.captures()) == []


@pytest.mark.parametrize("mend", [lambda path: Archive.open(path).close(), reindex])
@pytest.mark.parametrize("with_index", [True, False])
@pytest.mark.slow
def test_recovery_can_itself_die_at_any_step(crashed, mend, with_index):
    """Copies the archive before each call that changes a file or commits."""
    steps = {"truncate", "rename", "replace", "unlink", "fsync", "commit", "backup"}
    copies = []

    def before_call(frame, event, function):
        if event == "c_call" and function.__name__ in steps:
            copies.append(shutil.copytree("crashed", f"step-{len(copies)}"))

    os.truncate(warc_paths("crashed")[0], crashed[-1].offset + 20)
    for file in [] if with_index else list(Path("crashed").glob("index.*")):
        file.unlink()
    sys.setprofile(before_call)
    try:
        mend(Path("crashed"))
    finally:
        sys.setprofile(None)
    assert len(copies) > 3
    for copy in copies:
        with Archive.open(copy) as archive:
            assert list(archive.captures()) == crashed[:-1]
            assert verify(archive).problems == []


def test_an_old_index_catches_up_with_later_files():
    for number in range(3):
        with ArchiveWriter.open("archive") as live:
            store(live, URL, str(number))
            captures = list(live.captures())
        if number == 0:
            shutil.copy("archive/index.sqlite", "backup")
    shutil.move("backup", "archive/index.sqlite")
    assert_recovered(shutil.move("archive", "moved ?#%20 é"), captures, "finished")


def test_a_reader_leaves_a_live_writer_alone_and_a_second_writer_is_refused():
    with ArchiveWriter.open("archive") as live:
        first = store(live, URL + "a", "a")
        live.commit()
        store(live, URL + "b", "b")
        with Archive.open("archive") as archive:
            assert b"".join(archive.body(first)) == b"a"
            assert (archive.runs()[0].state, verify(archive).problems) == ("running", [])
            for second in (ArchiveWriter.open, reindex):
                with pytest.raises(ArchiveError, match="another warcsieve is writing to archive"):
                    second(Path("archive"))
            live.close()
            assert b"".join(archive.body(archive.latest(URL + "b"))) == b"b"


@pytest.mark.parametrize("name", ["live", "crashed", "no-index"])
def test_read_only_media_are_read_in_full_and_left_as_they_are(crashed, name, tmp_path):
    shutil.copytree("crashed", "no-index", ignore=shutil.ignore_patterns("index.*"))
    before = snapshot(name)
    for path in [tmp_path / name, *(tmp_path / name).rglob("*")]:
        path.chmod(0o555)
    script = (
        "import sys; from warcsieve.archive import Archive; archive = Archive.open(sys.argv[1]);"
        "print([b''.join(archive.body(capture)) for capture in archive.captures()])"
    )
    assert run_unprivileged(script, name) == "[b'a', b'b', b'c', b'a', b'b']\n"
    assert snapshot(name) == before


def run_unprivileged(script, *arguments):
    """Root may write anywhere, so the child gives that up."""
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("root cannot give up its right to write here")
    command = [*prefix, sys.executable, "-c", script, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize("sign", ["version", "migration", "warcinfo"])
@pytest.mark.parametrize("use", [Archive.open, ArchiveWriter.open, reindex])
def test_a_newer_format_is_refused_untouched(sign, use, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(schema, "FORMAT", schema.FORMAT + (sign == "warcinfo"))
        with ArchiveWriter.open("archive") as live:
            store(live, URL, "page")
    with closing(sqlite3.connect("archive/index.sqlite")) as db, db:
        if sign == "version":
            db.execute(f"PRAGMA user_version = {schema.FORMAT + 1}")
        db.execute(
            "INSERT INTO _sqlite_migrations SELECT NULL, 'warcsieve', 'later', '' WHERE ?",
            (sign == "migration",),
        )
    if sign == "warcinfo":
        os.remove("archive/index.sqlite")
    shutil.rmtree("archive/locks")
    before = snapshot("archive")
    with pytest.raises(index.NewerFormat, match="written by a newer warcsieve"):
        use(Path("archive"))
    assert snapshot("archive") == before


def test_a_pending_migration_is_applied_by_a_reader(monkeypatch):
    ArchiveWriter.open("archive").close()
    monkeypatch.setitem(schema.MIGRATIONS, "later", lambda db: db.execute("CREATE TABLE later (a)"))
    with Archive.open("archive") as archive:
        assert archive.db.execute("SELECT * FROM later").fetchall() == []
