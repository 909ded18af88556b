"""A file in the folder is the file that was published: its bytes, its date and its streams."""

import gzip
import os
from pathlib import Path

import pytest

from support.exporting import SITE, contents, export, record
from support.origin import Reply
from warcsieve.export.runtime.misses import Miss, Use, remember_misses

TAR = gzip.compress(bytes(10240), mtime=0)
TEXT = gzip.compress(b"var a = 1", mtime=0)
IN_2003 = {"Last-Modified": "Tue, 04 Mar 2003 10:00:00 GMT"}


def coded(body, kind, **headers):
    return Reply(body, kind, headers={"Content-Encoding": "gzip", **headers})


def test_a_compressed_file_keeps_its_bytes_whatever_its_server_calls_the_compression():
    named = {"Content-Disposition": "attachment; filename=f.tar.gz"}
    record(
        {
            "/a.tar.gz": coded(TAR, "application/x-gzip"),
            "/b.tgz": coded(TAR, "application/x-tar"),
            "/c.tar.gz": coded(gzip.compress(TAR), "application/gzip"),
            "/d.csv.gz": coded(TEXT, "text/csv"),
            "/e.js.gz": coded(TEXT, "text/javascript"),
            "/get": coded(TAR, "application/octet-stream", **named),
            "/g.txt": coded(TEXT, "text/plain"),
        }
    )
    export()
    tarballs = dict.fromkeys(("a.tar.gz", "b.tgz", "c.tar.gz", "f.tar.gz"), TAR)
    decoded = dict.fromkeys(("e.js.js", "g.txt"), b"var a = 1")
    assert contents() == tarballs | decoded | {"d.csv.gz": TEXT}
    assert export().written == 0


def test_files_take_the_servers_date_if_it_is_a_possible_one():
    dates = {
        "old": IN_2003["Last-Modified"],
        "odd": "soon",
        "zero": "Thu, 01 Jan 1970 00:00:01 GMT",
    }
    dates["future"] = "Fri, 01 Jan 2100 00:00:00 GMT"
    record({f"/{name}": Reply("a", headers={"Last-Modified": d}) for name, d in dates.items()})
    export()
    found = {path.stem: path.stat().st_mtime for path in Path("out/h.test").iterdir()}
    assert found.pop("old") == 1046772000
    written = Path("out/index.html").stat().st_mtime
    assert list(found.values()) == pytest.approx([written] * 3, abs=600)


def test_an_edit_of_a_dated_file_is_noticed():
    record({"/a": Reply("one", headers=IN_2003)})
    export()
    Path("out/h.test/a.html").write_text("own")
    record({"/a": Reply("two", headers=IN_2003)})
    export()
    assert contents() == {"a.html": b"own"}


def test_a_new_version_of_the_same_size_and_date_is_written_after_an_interruption(monkeypatch):
    record({"/a": Reply("one", headers=IN_2003)})
    export()
    record({"/a": Reply("two", headers=IN_2003)})

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(os, "replace", interrupt)
        export()
    export()
    assert contents() == {"a.html": b"two"}


def test_a_playlist_names_the_local_files_of_what_was_captured():
    kind = "application/vnd.apple.mpegurl"
    master = (
        "#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n/lo.m3u8\n#EXT-X-STREAM-INF:BANDWIDTH=2\n/hi/\n"
    )
    record(
        {
            "/v/all.m3u8": Reply(master, kind),
            "/lo.m3u8": Reply("#EXTM3U\n#EXTINF:1,\n/v/0.ts?n=1\n", kind),
            "/v/0.ts?n=1": Reply(b"G" + bytes(187), "video/mp2t"),
        }
    )
    export()
    files = contents()
    assert files["v/all.m3u8"] == b"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n../lo.m3u8\n"
    assert files[files["lo.m3u8"].split()[-1].decode()].startswith(b"G")


def test_a_route_gives_way_to_the_page_that_the_server_has_later():
    record({"/": "<script>history.pushState()</script>"})
    routes = (f"{SITE}/a", "http://other.test/b")
    remember_misses(Path("archive"), [Miss(Use.ROUTE, url, f"{SITE}/") for url in routes])
    export()
    assert set(contents()) == {"index.html", "a.html"}
    assert not Path("out/other.test").exists()
    record({"/a": "real"})
    export()
    assert set(contents()) == {"index.html", "a.html"}
    assert contents()["a.html"] == b"real"
