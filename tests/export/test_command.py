"""The export as a process: its command line, kills, full disks and memory."""

import os
import pty
import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.commands import WARCSIEVE, json_lines, wait_until, warcsieve
from support.exporting import SITE, contents, record
from support.origin import Reply
from support.shared import shared_path
from warcsieve import limits


def many_pages(count, word):
    link = '<a href="/d{0}/p{1}">{2}</a>'.format
    return {f"/d{n % 7}/p{n}": link((n + 1) % 7, (n + 1) % count, word) * 50 for n in range(count)}


def visible(folder):
    return {path: body for path, body in contents(folder).items() if not path.startswith("_")}


def test_it_reports_in_words_and_in_json():
    record({"/": "<p>", "/cut": Reply("x", headers={"Truncated": "time"})})
    done = warcsieve("export", "-o", "out")
    assert done.stdout.splitlines() == [
        "Exported 1 file (1 page, 3 B) to out",
        "Captured only in part: 1",
        f"  {SITE}/cut (cut short (time))",
        "Open out/index.html",
    ]
    assert done.stderr == ""
    (report,) = json_lines("export", "-o", "out")
    assert (report["files"], report["written"], report["unchanged"]) == (1, 0, 1)


def test_the_outputs_name_picks_the_format_and_a_mirror_its_archive():
    record({"/": "<p>", "/other": "<p>other"}, "site/_archive")
    assert json_lines("export", "-o", "site")[0]["files"] == 2
    assert json_lines("export", "-a", "site/_archive", "-o", "new/a.mht")[0]["format"] == "mhtml"
    (report,) = json_lines("export", "-a", "site/_archive", "-o", "a.wacz", "--url", SITE)
    assert report["files"] == 1 and zipfile.is_zipfile("a.wacz")


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "-o PATH"),
        (["-o", "file"], 2, "expected a folder"),
        (["-o", ".", "--format", "mhtml"], 2, "site.mht"),
        (["-o", "out", "--at", "yesterday"], 2, "expected a date"),
        (["-o", "out", "-a", "absent"], 1, "absent"),
        (["-o", "file/out"], 1, "cannot write file/out"),
        (["-o", "out", "file"], 2, "file"),
        (["-o", "out", "absent.warc"], 2, "absent.warc"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, status, words):
    record({"/": "<p>"})
    Path("file").write_text("no archive")
    (line,) = warcsieve("export", *arguments, status=status).stderr.splitlines()
    assert words in line
    assert sorted(os.listdir()) == ["archive", "file"]


def test_a_warc_file_goes_straight_to_a_folder():
    record({"/": '<a href="/a">', "/a": "a"})
    (warc,) = Path("archive/warcs").iterdir()
    Path(".warcsieve-import-left-by-a-kill/archive").mkdir(parents=True)
    warcsieve("export", warc, "-o", "out")
    assert contents() == {"a.html": b"a", "index.html": b'<a href="a.html">'}
    assert json_lines("export", warc, "-o", "out")[0]["written"] == 0
    assert sorted(os.listdir()) == ["archive", "out"]
    assert sorted(os.listdir("out")) == ["_warcsieve", "h.test", "index.html"]


def test_another_tools_capture_of_a_real_site_looks_right(page):
    warcsieve("export", shared_path("data/warcs/example-iana.warc"), "-o", "out")
    page.goto(Path("out/www.iana.org/numbers.html").resolve().as_uri())
    assert page.evaluate("getComputedStyle(document.body).fontFamily").startswith("Noto,")
    assert page.escapes == []


@pytest.mark.parametrize("from_files", [False, True])
def test_an_output_may_have_the_name_of_an_archive_that_is_not_in_use(from_files):
    record({"/": "<p>"}, "_archive")
    files = Path("_archive/warcs").iterdir() if from_files else ()
    warcsieve("export", *files, "-o", "archive")
    assert contents("archive/h.test") == {"index.html": b"<p>"}


def test_progress_shows_on_a_terminal():
    record({"/": "<p>"})
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([WARCSIEVE, "export", "-o", "out"], stderr=theirs, env=environment, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"Exporting" not in shown:
            shown += terminal.read(4096)


@pytest.mark.slow
def test_the_export_after_a_kill_finishes_the_job():
    ledger = Path("out/_warcsieve/state.jsonl")
    for word, growth in (("first", 1), ("second", 30_000)):
        record(many_pages(450, word))
        before = ledger.stat().st_size if ledger.exists() else 0
        with subprocess.Popen([WARCSIEVE, "export", "-o", "out", "-q"]) as process:

            def is_under_way(enough=before + growth, process=process):
                is_over = process.poll() is not None
                return is_over or (ledger.exists() and ledger.stat().st_size >= enough)

            wait_until(is_under_way, "the export to write")
            process.send_signal(signal.SIGKILL)
        assert all(body.count(b"</a>") == 50 for body in contents().values())
    assert json_lines("export", "-o", "out")[0]["notes"] == []
    warcsieve("export", "-o", "fresh")
    assert visible("out") == visible("fresh")
    assert os.listdir("out/_warcsieve") == ["state.jsonl"]


@pytest.mark.parametrize("output", ["out", "out.mht"])
def test_a_failing_write_gets_one_line_and_the_next_export_recovers(output):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limits.MIB, limits.MIB))

    record({"/a": "<p>", "/big": Reply(bytes(2 * limits.MIB), "application/zip")})
    done = warcsieve("export", "-o", output, status=1, preexec_fn=limit_files)
    assert done.stderr == f"warcsieve: error: cannot write {output}: File too large\n"
    assert not Path("out.mht").exists() and not Path("out/h.test/big.zip").exists()
    assert json_lines("export", "-o", output)[0]["files"] == 2


@pytest.mark.parametrize("output", ["out", "out.mht"])
@pytest.mark.slow
def test_a_body_larger_than_the_memory_allowed_is_streamed(output):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (120 * limits.MIB, 120 * limits.MIB))

    record({"/big": Reply((b"\xe9" * limits.MIB for _ in range(70)), "text/plain; charset=latin1")})
    (report,) = json_lines("export", "-o", output, preexec_fn=limit_memory)
    assert report["size"] > 140 * limits.MIB
    os.unlink(output if output == "out.mht" else "out/h.test/big")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere names are always in UTF-8")
def test_a_locale_that_cannot_write_a_name_gets_one_line():
    record({"/caf%C3%A9.html": "<p>"})
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = warcsieve("export", "-o", "out", status=1, env=plain)
    assert "run it again with PYTHONUTF8=1" in done.stderr
    warcsieve("export", "-o", "out", env=plain | {"PYTHONUTF8": "1"})
    assert Path("out/h.test/café.html").is_file()
