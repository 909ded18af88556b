"""The exact bytes of exported documents."""

import codecs
import json
from pathlib import Path

import pytest

from support.exporting import SITE, contents, export, record
from support.origin import Reply, redirect
from warcsieve import limits

GIF = Reply(b"GIF89a" + bytes(20), "image/gif")
OTHERS = {
    "/a.gif": GIF,
    "/d/next?x=1&y=2": "next",
    "/old": redirect("/d/next?x=1&y=2#part"),
    "/away": redirect("http://other.test/"),
    "https://h.test/upgraded.gif": GIF,
}
LIVE_SCRIPT = '<script src="https://cdn.test/a.js" integrity="sha256-x" crossorigin></script>'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "<IMG\r\n SRC = '/a.gif' \xff><!-- <a href=/a.gif> -->",
            "<IMG\r\n SRC = '../a.gif' \xff><!-- <a href=/a.gif> -->",
        ),
        ("<a href='next?x=1&y=2#a'>", "<a href='nexta4c5.html?x=1&amp;y=2#a'>"),
        ("<a href=/old#mine>", "<a href=nexta4c5.html?x=1&amp;y=2#part>"),
        ("<a href=missing#a><a href=/away>", f"<a href={SITE}/d/missing#a><a href={SITE}/away>"),
        ("<a href=//other.test/a>", "<a href=http://other.test/a>"),
        ("<img src=/upgraded.gif>", "<img src=../upgraded.gif>"),
        ("<base href=/ target=_top><img src=a.gif>", "<base  target=_top><img src=../a.gif>"),
        (
            "<script src=s.js></script><base href=/><a href=''>",
            f"<script src={SITE}/d/s.js></script><base ><a href='{SITE}/'>",
        ),
        ("<a href='http://OTHER.test'><a href=#a><a href=mailto:a@b><a href='http://['>", None),
        (LIVE_SCRIPT, None),
        ("<iframe sandbox src=http://other.test/></iframe>", None),
    ],
)
def test_only_links_change(before, after):
    record(OTHERS | {"/d/": before.encode("latin-1")})
    export(runtime=False)
    assert contents()["d/index.html"] == (after or before).encode("latin-1")


@pytest.mark.parametrize(
    ("content_type", "body", "expected"),
    [
        ("text/html; charset=utf-8", "<meta charset=UTF8>é".encode(), None),
        ("text/html; charset=latin1", b"<head>\xe9", b'<head><meta charset="windows-1252">\xe9'),
        ("text/html; charset=latin1", codecs.BOM_UTF8 + b"<p>", None),
        ("text/html; charset=nonsense", b"\xe9", None),
        ("text/plain; charset=latin1", b"ascii", None),
        ("text/plain; charset=latin1", b"\xe9", "\ufeffé".encode()),
        ("text/plain", b"\xe9", None),
        ("text/css; charset=utf-8", "/* é */".encode(), None),
        ("text/csv; charset=latin1", b"\xe9", None),
        ("application/json; charset=utf-8", '"é"'.encode(), None),
    ],
)
def test_an_encoding_is_stated_only_where_it_would_be_lost(content_type, body, expected):
    record({"/a": Reply(body, content_type)})
    export()
    assert list(contents().values()) == [expected or body]


def test_a_manifest_is_rewritten_and_other_json_is_not():
    icons = {"icons": [{"src": "/a.gif"}]}
    manifest = Reply(json.dumps({"start_url": "/old"} | icons), "application/json")
    record(OTHERS | {"/app.json": manifest, "/data.json": Reply(json.dumps(icons), "text/json")})
    export()
    assert json.loads(contents()["app.json"])["icons"] == [{"src": "a.gif"}]
    assert json.loads(contents()["data.json"]) == icons


def test_only_the_icons_in_use_are_copied_into_a_page():
    symbols = "".join(f'<symbol id="i{n}"><path d="M{n} 0"/></symbol>' for n in range(1000))
    sprite = Reply(f'<svg xmlns="http://www.w3.org/2000/svg">{symbols}</svg>', "image/svg+xml")
    uses = "".join(f'<use href="{name}"/>' for name in ("s.svg#i7", "s.svg#i7", "broken.svg#a"))
    record(
        {"/": f"<svg>{uses}</svg>", "/s.svg": sprite, "/broken.svg": Reply("<svg><", sprite.type)}
    )
    export()
    page = contents()["index.html"]
    assert page.count(b"<symbol") == 1 and b'href="broken.svg#a"' in page


def test_a_page_past_the_limits_is_copied_and_reported():
    page = b"<a href=/>" + b" " * limits.PARSED_BYTES
    record({"/": page})
    (note,) = export().as_json()["notes"]
    assert note["kind"] == "unchanged_links"
    assert Path("out/h.test/index.html").read_bytes() == page


def test_the_download_script_goes_only_where_a_plain_link_falls_short():
    def offered(kind, name):
        return Reply(b"1", kind, headers={"Content-Disposition": f"attachment; filename={name}"})

    files = {"/z": offered("application/zip", "a.zip"), "/t": offered("text/plain", "a.txt")}
    record(files | {"/zip": "<a href=z>", "/text": "<a href=t>"})
    export()
    assert contents()["zip.html"] == b"<a href=a.zip>"
    assert b"download.js" in contents()["text.html"]
    export(runtime=False)
    assert contents()["text.html"] == b"<a href=a.txt>"
    assert set(contents("out/_warcsieve")) == {"state.jsonl"}


def test_sheets_and_frames_that_name_no_encoding_take_their_pages():
    page = "<meta charset=koi8-r><link rel=stylesheet href=a.css><iframe src=f></iframe><a href=p>"
    loaders = {"/a.css": "/", "/b.css": "/a.css", "/f": "/", "/p": "/"}
    word = "да".encode("koi8-r")
    record(
        {
            "/": page,
            "/a.css": Reply("@import 'b.css';", "text/css"),
            "/b.css": Reply(b"p{background:url(/%s.gif)}" % word, "text/css"),
            "/%D0%B4%D0%B0.gif": GIF,
            "/f": Reply(b"<p>" + word),
            "/p": Reply(b"<p>" + word),
        },
        verdicts=[(SITE + url, "accept", {"via": SITE + via}) for url, via in loaders.items()],
    )
    export()
    files = contents()
    assert files["b.css"] == b"p{background:url(%D0%B4%D0%B0.gif)}"
    assert files["f.html"] == b'<meta charset="koi8-r"><p>' + word
    assert files["p.html"] == b"<p>" + word


def test_a_page_that_starts_with_text_keeps_its_encoding():
    page = "Warning: да<br><html><p>".encode("koi8-r")
    record({"/": Reply(page, "text/html; charset=koi8-r")})
    export()
    assert contents()["index.html"] == b'<meta charset="koi8-r">' + page
