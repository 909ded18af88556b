"""The `import` command, on real tools' files."""

import gzip
import io
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from warcio import ArchiveIterator

from support.commands import json_lines, warcsieve
from support.foreign import by_record, held, imported, record, response, revisit, saved, sha1
from support.origin import Reply, redirect
from support.shared import shared_path
from warcsieve.archive import Archive

SAMPLES = {
    "example-collection-with-lists.warc": 18,
    "example-iana.org-chunked.warc": 1,
    "example-iana.warc": 58,
    "example-wget-bad-target-uri.warc.gz": 1,
    "example.arc.gz": 1,
    "example.warc.gz": 2,
    "valid_example_2.wacz": 1,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_samples(name):
    path = shared_path(f"data/warcs/{name}")
    report = imported(path)
    assert (report.added, report.waiting, report.damage) == (SAMPLES[name], 0, [])
    assert imported(path).duplicates == SAMPLES[name]
    with Archive.open("archive") as archive:
        assert not any(capture.truncated for capture in archive.captures())
    ours = set(held())
    if name.endswith(".wacz"):
        return
    for theirs in ArchiveIterator(io.BytesIO(path.read_bytes()), arc2warc=True):
        # warcio does not decode Brotli.
        if theirs.rec_type == "response" and theirs.http_headers["content-encoding"] != "br":
            assert (theirs.rec_headers["WARC-Target-URI"], theirs.content_stream().read()) in ours


def test_what_wget_writes(serve):
    if not shutil.which("wget"):
        pytest.skip("needs wget")
    links = "".join(
        f'<a href="{name}"></a>' for name in ("chunked", "zipped", "moved", "caf%C3%A9")
    )
    origin = serve(
        {
            "/": links,
            "/chunked": lambda _: Reply(iter([b"in ", b"pieces"])),
            "/zipped": Reply(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}),
            "/moved": redirect("/chunked"),
            "/caf%C3%A9": "café",
            "/form": lambda seen: seen.body.upper(),
        }
    )

    def wget(*options):
        quiet = ["--no-config", "--no-proxy", "-q", "-e", "robots=off", "--delete-after"]
        subprocess.run(["wget", *quiet, *options], check=True, timeout=240)

    wget("-r", "--warc-file=first", "--warc-cdx", origin.url())
    wget("-r", "--warc-file=again", "--warc-dedup=first.cdx", "--no-warc-compression", origin.url())
    wget("--warc-file=form", "--post-data=a=b", origin.url("/form"))
    assert b"WARC-Type: revisit" in Path("again.warc").read_bytes()

    (early,) = json_lines("import", "again.warc")
    (late,) = json_lines("import", "first.warc.gz", "form.warc.gz")
    assert early["waiting"] > 0
    assert early["added"] + late["added"] == len(origin.requests)
    bodies = {"/": links.encode(), "/chunked": b"in pieces", "/zipped": b"packed", "/moved": b""}
    bodies |= {"/caf%C3%A9": "café".encode(), "/form": b"A=B"}
    assert set(held()) == {(origin.url(target), body) for target, body in bodies.items()}
    with Archive.open("archive") as archive:
        assert archive.request(archive.latest(origin.url("/form"), "POST")).body == b"a=b"


def test_the_command_selects_reports_and_fails_on_damage():
    pages = [response(f"http://a.test/{name}", name) for name in ("a.html", "b.zip", "c.html")]
    Path("many").mkdir()
    saved(by_record(pages)[:-40], "many/cut\x1b.warc.gz")
    done = warcsieve("import", "many", "--rules=-*.zip", status=1)
    assert done.stdout == "Imported 1 capture.\n  1 refused by scan rules\n"
    assert "cut\\x1b.warc.gz, byte " in done.stderr
    assert "missing.warc: no such file" in warcsieve("import", "missing.warc", status=2).stderr


KILLED = """
import os, sys
from pathlib import Path
from warcsieve.archive import writer
from warcsieve.importing import import_files, storing

def take(self, visit, content, take=storing.ImportStore.take, taken=[]):
    take(self, visit, content)
    taken.append(visit)
    if len(taken) == int(sys.argv[1]):
        os.kill(os.getpid(), 9)

storing.ImportStore.take = take
writer.COMMIT_SECONDS = float(sys.argv[2])
import_files(Path("archive"), [Path("revisits.warc"), Path("pages.warc")])
"""


def test_a_killed_import_is_completed_by_the_next():
    pages = [(f"http://a.test/{n}", b"page %d" % n) for n in range(10)]
    files = [
        saved([revisit(url, Payload_Digest=sha1(body)) for url, body in pages], "revisits.warc"),
        saved([response(url, body) for url, body in pages], "pages.warc"),
    ]
    for after, commit_seconds in [(3, 1000), (7, 0), (14, 0), (17, 1000)]:
        killed = subprocess.run([sys.executable, "-c", KILLED, str(after), str(commit_seconds)])
        assert killed.returncode == -signal.SIGKILL
    assert imported(*files).waiting == 0
    assert sorted(held()) == sorted(pages * 2)
    warcsieve("verify")


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
def test_memory_does_not_grow_with_a_body():
    megabyte, count = bytes(1 << 20), 200
    start = record("resource", "http://a.test/big", Block_Digest=None, content_type="video/mp4")
    with gzip.open("big.warc.gz", "wb", 1) as file:
        file.write(start.replace(b"Length: 0\r\n\r\n", b"Length: %d" % (count << 20)))
        file.writelines([*[megabyte] * count, b"\r\n\r\n"])
    script = """
from pathlib import Path
from warcsieve.archive import Archive
from warcsieve.importing import import_files
from warcsieve.export.single.wacz import write_wacz
from warcsieve.http.messages import Request
from warcsieve.replay import Replayer
import_files(Path("archive"), [Path("big.warc.gz")])
with Archive.open("archive") as archive:
    write_wacz(archive, Path("big.wacz"), archive.captures())
    print(sum(map(len, Replayer(archive).answer(Request("GET", "http://a.test/big")).chunks)))
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""
    size, kilobytes = map(int, subprocess.check_output([sys.executable, "-c", script]).split())
    assert size == count << 20
    assert kilobytes < 120_000


def test_iana_org_opens_from_a_folder(page):
    warcsieve("import", shared_path("data/warcs/example-iana.warc"))
    warcsieve("export", "-o", "site")
    page.goto(Path("site/www.iana.org/domains/reserved.html").absolute().as_uri())
    assert page.inner_text("h1") == "IANA-managed Reserved Domains"
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True]
    fonts = "document.fonts.ready.then(all => [...all].map(f => `${f.family} ${f.status}`))"
    assert "Noto loaded" in page.evaluate(fonts)
    page.click("#header a:text-is('Numbers')")
    page.wait_for_url("**/www.iana.org/numbers.html")
    assert page.inner_text("h1") == "Number Resources"
    assert page.escapes == []
