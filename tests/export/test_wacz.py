"""What we write, as the other tools of the field read it."""

import gzip
import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from warcio import ArchiveIterator

from support.commands import warcsieve
from support.foreign import held, imported, record_id, request, response, saved
from support.origin import Raw, Reply
from support.peers import peer_bin, run_peer
from warcsieve.archive import Archive
from warcsieve.errors import ArchiveError
from warcsieve.export.single.cdxj import write_cdxj
from warcsieve.export.single.wacz import write_wacz

SITE = "http://www.a.test/"
PAGE = "<meta charset=utf-8><title>Café \u2028 page</title>"
TARGETS = ["Dir/", "a//b?Z=1&a=2&a-b=3&flag", "caf%C3%A9%20x%2525?q=%26+", "?sid=" + "0" * 32]
RECORDS = [
    response(SITE, PAGE, date="2020-01-01T00:00:00.123456Z"),
    response(SITE, PAGE, date="2021"),
    response(SITE + "copy", PAGE, date="2021"),
    response(SITE + "big", bytes(range(256)) * 5000, headers={"Content-Type": "video/mp4"}),
    response("https://127.0.0.1:8443/moved", status=301, headers={"Location": "/"}),
    *(response(SITE + target, target, headers={"Content-Type": "text/css"}) for target in TARGETS),
]
POSTS = {
    "application/x-www-form-urlencoded": b"b=2&a=x+y",
    "application/json": b'{"a": [1, "x y"], "b": {"c": 2}}',
    "application/octet-stream": b"\x00\x01\x02",
}
for number, (kind, body) in enumerate(POSTS.items()):
    headers = {"Content-Type": kind, "Content-Length": len(body)}
    RECORDS.append(request(SITE + "api", "POST", body, headers, Concurrent_To=record_id(number)))
    RECORDS.append(response(SITE + "api", kind, Record_ID=record_id(number)))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wacz")
    imported(saved(RECORDS, folder / "all.warc"), archive=folder / "archive")
    with Archive.open(folder / "archive") as opened:
        yield opened


def test_it_passes_wacz_validate(archive):
    warcsieve("export", "-a", archive.path, "--format", "wacz", "-o", "out/all.wacz")
    assert "Validation succeeded" in run_peer("wacz", "validate", "-f", "out/all.wacz")
    assert [path.name for path in Path("out").iterdir()] == ["all.wacz"]


def test_pages_and_index(archive):
    written = write_wacz(archive, Path("all.wacz"), archive.captures())
    package = zipfile.ZipFile("all.wacz")
    assert package.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED
    _, *pages = map(json.loads, package.read("pages/pages.jsonl").splitlines())
    assert [(page["url"], page["ts"], page["title"]) for page in pages] == [
        (SITE, "2020-01-01T00:00:00.123Z", "Café page"),
        (SITE + "copy", "2021-01-01T00:00:00.000Z", "Café page"),
    ]
    lines, warc = (
        package.read("indexes/index.cdxj").splitlines(),
        package.read("archive/data.warc.gz"),
    )
    assert lines == sorted(lines)
    assert (written.captures, written.pages) == (len(lines), 2)
    for line in lines:
        facts = json.loads(line.split(b" ", 2)[2])
        member = warc[int(facts["offset"]) :][: int(facts["length"])]
        assert f"WARC-Target-URI: {facts['url']}\r\n".encode() in gzip.decompress(member)
    for one in ArchiveIterator(io.BytesIO(warc), check_digests="raise"):
        one.raw_stream.read()


def test_a_selection_holds_the_bodies_of_its_revisits(archive):
    revisits = [capture for capture in archive.captures() if capture.record_type == "revisit"]
    write_wacz(archive, Path("some.wacz"), revisits)
    assert imported(Path("some.wacz")).waiting == 0
    assert held() == [(SITE, PAGE.encode()), (SITE + "copy", PAGE.encode())]


def test_an_archive_knows_its_own_export(archive):
    shutil.copytree(archive.path, "archive")
    write_wacz(archive, Path("all.wacz"), archive.captures())
    assert imported(Path("all.wacz"), *Path("archive/warcs").iterdir()).added == 0


def test_a_failed_export_leaves_the_earlier_one():
    imported(RECORDS)
    Path("all.wacz").write_text("earlier")
    (warc,) = Path("archive/warcs").iterdir()
    with Archive.open("archive") as damaged, pytest.raises(ArchiveError):
        warc.write_bytes(warc.read_bytes()[:-300])
        write_wacz(damaged, Path("all.wacz"), damaged.captures())
    assert [path.read_text() for path in Path().glob("*all.wacz*")] == ["earlier"]


def test_cdxj_equals_that_of_cdxj_indexer(archive):
    def entries(text):
        lines = [line.split(" ", 2) for line in text.splitlines()]
        return [(key, date, json.loads(facts)) for key, date, facts in lines]

    write_cdxj(archive, Path("index.cdxj"), archive.captures())
    theirs = run_peer(
        "cdxj-indexer", "--sort", "--post-append", *(archive.path / "warcs").iterdir()
    )
    assert entries(Path("index.cdxj").read_text()) == entries(theirs)


PYWB = """
import json, sys
from pywb.apps.frontendapp import FrontEndApp
from pywb.manager.manager import main
from werkzeug.test import Client

main(["init", "ours"])
main(["add", "ours", *sys.argv[2:]])
client = Client(FrontEndApp(None, {"enable_memento": False}))
answers = [client.get(f"/ours/{path}") for path in json.loads(sys.argv[1])]
print(json.dumps([(a.status_code, dict(a.headers), a.get_data().hex()) for a in answers]))
"""


def test_pywb_replays_the_same_bodies(serve):
    peer_bin()
    tag, looks_chunked = {"ETag": '"1"'}, b"2\r\nok\r\n0\r\n\r\n"
    routes = {
        "/same": Reply("same bytes", "text/plain"),
        "/twin": Reply("same bytes", "text/css"),
        "/cached": lambda seen: (
            Reply(status=304, headers=tag)
            if seen.headers["If-None-Match"]
            else Reply("kept", headers=tag)
        ),
        "/chunked": lambda _: Reply(iter([looks_chunked]), "text/plain"),
        "/zipped": Reply(gzip.compress(b"packed"), headers={"Content-Encoding": "gzip"}),
        "/caf%C3%A9": Raw(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: text/plain\r\n"
            b"X-Name: caf\xc3\xa9\r\nX-Old: caf\xe9\r\n\r\nnamed"
        ),
    }
    origin = serve({"/": "".join(f'<a href="{target}"></a>' for target in routes), **routes})
    for _ in range(2):
        warcsieve("crawl", origin.url(), "--delay", "0", "--no-robots")
    with Archive.open("archive") as ours:
        captures = list(ours.captures())
        bodies = [b"".join(ours.body(capture)) for capture in captures]
    assert any(capture.not_modified for capture in captures)
    assert len(captures) == 2 * (1 + len(routes))

    stamps = ["".join(filter(str.isdigit, capture.captured_at))[:14] for capture in captures]
    paths = [f"{stamp}id_/{capture.url}" for stamp, capture in zip(stamps, captures, strict=True)]
    warcs = sorted(Path("archive/warcs").iterdir())
    answers = json.loads(run_peer("python", "-c", PYWB, json.dumps(paths), *warcs).splitlines()[-1])
    for capture, body, (status, headers, replayed) in zip(captures, bodies, answers, strict=True):
        assert (status, bytes.fromhex(replayed)) == (200, body), capture.url
        assert headers["Content-Type"] == capture.mime
        if capture.url.endswith("%A9"):
            assert headers["X-Name"] == headers["X-Old"] == "café"
