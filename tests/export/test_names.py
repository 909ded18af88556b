import random
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warcsieve import urls
from warcsieve.export.disposition import Disposition
from warcsieve.export.folder.layout import Layout
from warcsieve.export.folder.names import wanted_path

SITE = "http://h.test"
DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)


def assert_portable(path):
    assert len(path.encode("utf-16-le")) // 2 <= 220
    for name in path.split("/"):
        assert 0 < len(name.encode()) <= 255
        assert not re.search(r'[<>:"\\|?*\x00-\x1f]|[. ]$', name)
        assert not DEVICE.match(name)


@pytest.mark.parametrize(
    ("target", "kind", "name"),
    [
        ("/index.cgi?read=20580", "image/gif", "index77a1.gif"),
        ("/get.php", "text/plain", "get.txt"),
        ("/README", "text/plain", "README"),
        ("/setup.py", "text/plain", "setup.py"),
        ("/a.tar.gz", "application/gzip", "a.tar.gz"),
        ("/a.tar.gz", "application/x-tar", "a.tar.gz"),
        ("/report.docx", "application/zip", "report.docx"),
        ("/table.csv", "application/vnd.ms-excel", "table.csv"),
        ("/map.kml", "application/xml", "map.kml"),
        ("/feed.aspx", "application/xml", "feed.aspx.xml"),
        ("/api/", "application/hal+json", "api/index.json"),
        ("/page.html", "application/xhtml+xml", "page.xhtml"),
        ("/icon.png", "image/svg+xml", "icon.svg"),
        ("/blob/", "application/octet-stream", "blob/index.bin"),
        ("/..%2F..%2Fetc%2Fpasswd", "text/plain", "etc/passwd"),
        ("/a/..%5C..%5Cb", "text/plain", "a/b"),
        ("/a%00b", "text/plain", "a%00b"),
        ("/gpj.%E2%80%AEexe", "text/plain", "gpj.%E2%80%AEexe"),
        ("/nul%20.txt", "text/plain", "nul_ .txt"),
        ("/...", "text/html", "index.html"),
    ],
)
def test_name(target, kind, name):
    assert wanted_path(SITE + target, kind) == f"h.test/{name}"


@pytest.mark.parametrize(
    ("header", "kind", "name"),
    [
        ('attachment; filename="../../x.zip"', "application/zip", "x.zip"),
        (r"attachment; filename=C:\temp\x.zip", "application/zip", "x.zip"),
        ('attachment; filename=".."', "application/zip", "get.zip"),
        ("attachment; filename=e.pdf; filename*=UTF-8''%E2%82%AC.pdf", "application/pdf", "€.pdf"),
        ("attachment; filename*=iso-8859-1'de'%FC.pdf", "application/pdf", "ü.pdf"),
        ('attachment; filename="=?UTF-8?B?w7wucGRm?="', "application/pdf", "ü.pdf"),
        ('attachment; filename="a;b \\"c\\".csv"', "text/html", "a;b _c_.csv"),
        ('attachment; filename="aux"', "application/pdf", "aux_.pdf"),
        ('inline; filename="photo.php"', "image/png", "photo.png"),
        ('inline; filename="[slug]"', "text/html", "get.html"),
    ],
)
def test_offered_name(header, kind, name):
    assert wanted_path(f"{SITE}/get", kind, Disposition.parse(header)) == f"h.test/{name}"


AWKWARD = ["/", ".", "..", "%2e", "%2F", "%5c", "%20", "%00", "%ff", "con", "?", "é"]
PIECES = st.sampled_from([*AWKWARD, "😀" * 70, "a" * 130])


@given(st.lists(PIECES, max_size=12), st.text(max_size=300), st.sampled_from(["text/html", "a/b"]))
def test_every_name_is_portable_and_stays_inside(pieces, offered, kind):
    url = urls.normalize(f"{SITE}/{''.join(pieces)}")
    for disposition in (None, Disposition.parse(f'attachment; filename="{offered}"')):
        path = wanted_path(url, kind, disposition)
        assert path.startswith("h.test/")
        assert_portable(path)


def test_long_names_stay_distinct():
    for target in ("n" * 300, "d" * 300 + "/a", "語" * 100, "dir/" * 80):
        paths = {wanted_path(urls.normalize(f"{SITE}/{target}{n}"), "text/html") for n in range(9)}
        assert len(paths) == 9


def test_no_two_claims_meet_on_any_file_system(tmp_path):
    names = ["a", "A", "a-2", "é", "e\u0301", "É", "a.txt", "A-2.txt", "ß", "ss", "i", "ı"]
    chance = random.Random(1)
    layout = Layout(tmp_path, lambda path: False, reserved=())
    wanted = ["/".join(chance.choices(names, k=chance.randint(1, 3))) for _ in range(3000)]
    files = [layout.claim(path) for path in wanted]
    directories = {path.rsplit("/", n)[0] for path in files for n in range(1, path.count("/") + 1)}
    everything = [*files, *directories]
    assert len({unicodedata.normalize("NFC", p).upper() for p in everything}) == len(everything)
