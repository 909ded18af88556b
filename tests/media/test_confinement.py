import os
import zlib

import pytest

from warcsieve.crawl.sitemap_format import locations, sitemap_text
from warcsieve.errors import LimitExceeded
from warcsieve.media.confinement import confined
from warcsieve.media.pdf import pdf_links


def pdf_with(*actions):
    """Its links are in a compressed object stream, as in most files of today."""
    notes = "".join(f"<</Subtype/Link/Rect[0 0 9 9]/A<<{action}>>>>" for action in actions)
    packed = zlib.compress(f"4 0 [{notes}]".encode())
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Annots 4 0 R>>",
        None,
        b"<</Type/ObjStm/N 1/First 4/Filter/FlateDecode/Length %d>>stream\n%s\nendstream"
        % (len(packed), packed),
    ]
    file, table = b"%PDF-1.5\n", bytes(4)
    for number, text in enumerate(objects, 1):
        table += b"\1" + len(file).to_bytes(2) + b"\0" if text else b"\2\0\5\0"
        file += b"%d 0 obj\n%s\nendobj\n" % (number, text) if text else b""
    index = b"6 0 obj\n<</Type/XRef/Size 6/W[1 2 1]/Root 1 0 R/Length 24>>stream\n"
    return file + index + table + b"\nendstream\nendobj\nstartxref\n%d\n%%%%EOF" % len(file)


def test_the_links_of_a_pdf():
    body = pdf_with("/S/URI/URI(http://h.test/a)", "/S/GoToR/F(b.pdf)/D[0/Fit]", "/S/Launch/F(c)")
    assert pdf_links(body) == ["http://h.test/a", "b.pdf"]
    assert pdf_links(b"%PDF-1.4 /URI and nothing else") == []


@pytest.mark.parametrize(
    "feed",
    [
        "<?xml version='1.0'?><rss><channel><link>/home</link><item><link>/a?b=1&amp;c=2</link>",
        "<feed xmlns='http://www.w3.org/2005/Atom'><link href='/home'/><entry>"
        "<link rel='edit' href='/edit'/><link href='/a?b=1&amp;c=2'/></entry></feed>",
    ],
)
def test_a_feed_is_a_sitemap_of_its_entries(feed):
    assert list(locations(sitemap_text(feed.encode(), None))) == [("/a?b=1&c=2", False)]


def test_a_parser_that_crashes_or_takes_all_memory_is_only_an_error(tmp_path, monkeypatch):
    (tmp_path / "parsers.py").write_text(
        "import os\ndef crash(_): os.abort()\ndef grow(_): return [len(bytearray(1 << 31))]"
    )
    monkeypatch.syspath_prepend(os.fspath(tmp_path))
    import parsers

    for parser in (parsers.crash, parsers.grow):
        with pytest.raises(LimitExceeded, match="its parser gave up"):
            confined(parser, b"")
