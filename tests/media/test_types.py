import pytest

from warcsieve import media
from warcsieve.errors import UsageError
from warcsieve.media import Assumptions

PNG = b"\x89PNG\r\n\x1a\n"
HTML = b"\n<!DOCTYPE html><p>"
SVG = b'<?xml version="1.0"?><!-- c --><svg xmlns="x">'
ZIP = b"PK\x03\x04"
MP4 = b"\0\0\0\x18ftypisom"
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"


@pytest.mark.parametrize(
    ("header", "kind", "charset"),
    [
        ("Text/HTML ; Charset=UTF-8", "text/html", "utf-8"),
        ('text/html;a="b;charset=x,y";charset="koi8-r"', "text/html", "koi8-r"),
        ("text/html;charset=gbk, text/html", "text/html", "gbk"),
        ("text/plain;charset=gbk, text/html, */*, junk", "text/html", None),
        ("text/html;charset=", "text/html", None),
        ("html", None, None),
        (None, None, None),
    ],
)
def test_content_type(header, kind, charset):
    assert (media.media_type(header), media.charset_of(header)) == (kind, charset)


@pytest.mark.parametrize(
    ("path", "declared", "head", "expected"),
    [
        ("index.cgi?read=1", "image/gif", b"GIF89a", "image/gif"),
        ("a.png", "text/html", PNG, "image/png"),
        ("a.jpg", "text/html", PNG, "image/png"),
        ("a.jpg", "image/jpeg", PNG, "image/png"),
        ("a.png", "image/png", HTML, "text/html"),
        ("a.png", "image/png", SVG, "image/svg+xml"),
        ("a.png", "text/html", HTML, "text/html"),
        ("a", None, HTML, "text/html"),
        ("a", None, "<html>".encode("utf-16"), "text/html"),
        ("a", "unknown/unknown", SVG, "image/svg+xml"),
        ("a", None, b"BMW cars", "text/plain"),
        ("a", None, b"\0\1\2", "application/octet-stream"),
        ("a.php", None, b"Hello", "text/html"),
        ("a.php", None, PNG, "image/png"),
        ("a.php", "application/json", b"{}", "application/json"),
        ("a.css", None, b"a{}", "text/css"),
        ("a.css", "text/plain", b"a{}", "text/css"),
        ("a.js", "text/html", b"f()", "text/javascript"),
        ("a.js", "text/html", HTML, "text/html"),
        ("a", "application/x-javascript", b"f()", "text/javascript"),
        ("a.svg", "text/plain", SVG, "image/svg+xml"),
        ("a.html", "text/plain", HTML, "text/html"),
        ("a.json", "text/html", b"{}", "application/json"),
        ("a.txt", "text/plain", HTML, "text/plain"),
        ("a", "application/octet-stream", HTML, "text/html"),
        ("a.vue", "application/octet-stream", b"<script>", "application/octet-stream"),
        ("a.rss", None, b"<?xml ?><rss>", "application/rss+xml"),
        ("get.php", "application/octet-stream", ZIP, "application/zip"),
        ("a.docx", "application/octet-stream", ZIP, DOCX),
        ("a.kmz", "application/octet-stream", ZIP, "application/octet-stream"),
        ("a", DOCX, ZIP, DOCX),
        ("a", "audio/mp4", MP4, "audio/mp4"),
        ("a.pdf", "application/pdf", b"", "application/pdf"),
    ],
)
def test_real_type(path, declared, head, expected):
    assert media.real_type(f"http://h/{path}", declared, head, Assumptions()) == expected


@pytest.mark.parametrize(
    ("assume", "path", "expected"),
    [
        ("asp,cgi=text/html", "a.cgi?x.png", "text/html"),
        ("asp cgi = Text/HTML", "a.asp;sid=1", "text/html"),
        ("asp=text/html;dat,bin=application/zip;", "a.bin", "application/zip"),
        ("cgi=image/gif;cgi=text/html", "a.cgi", "image/gif"),
        ("cgi=image/gif;foo.cgi=text/html", "x/foo.cgi", "text/html"),
        ("foo.cgi=text/html", "xfoo.cgi", None),
        ("feed=application/pdf", "x/feed", "application/pdf"),
        ("café=text/css", "caf%C3%A9", "text/css"),
        ("standard", "a.nsf", "text/html"),
        ("standard", "a.PHP", None),
        ("standard", "a.php/b", None),
        ({"a,b": "text/css"}, "x.b", "text/css"),
        (["pl=text/plain", "standard"], "a.pl", "text/plain"),
    ],
)
def test_assume(assume, path, expected):
    assumptions = Assumptions.parse(assume)
    assert assumptions.forced(f"http://h/{path}") == expected
    assert media.real_type(f"http://h/{path}", None, PNG, assumptions) == (expected or "image/png")
    assert Assumptions.parse(str(assumptions)) == assumptions


def test_a_later_source_of_assumptions_wins():
    merged = Assumptions.parse("a,b=text/css").then(Assumptions.parse("b=text/html"))
    assert merged.types == {"a": "text/css", "b": "text/html"}


@pytest.mark.parametrize(
    ("assume", "message"),
    [
        ("php", "expected NAME"),
        ("php=html", "a type such as"),
        ("=text/html", "an extension or a file name"),
        (".php=text/html", "without its dot"),
        ("php=text/html,asp=text/html", "';' between definitions"),
        (7, "expected NAME"),
    ],
)
def test_bad_assume(assume, message):
    with pytest.raises(UsageError, match=message):
        Assumptions.parse(assume)


def test_extensions():
    assert media.extensions_for("image/pjpeg")[0] == "jpg"
    assert [media.type_for_extension(each) for each in ("XML", "json", "php")] == [
        "application/xml",
        "application/json",
        None,
    ]
    assert media.is_compressed("application/x-gzip")
    assert not media.is_compressed("image/svg+xml")
