import pytest

from warcsieve import media

PRAGMA = b"<META content='text/html; charset = \"EUC-JP\"' http-equiv=Content-Type>"


@pytest.mark.parametrize(
    ("body", "header", "kind", "expected"),
    [
        (b"\xef\xbb\xbf<meta charset=gbk>", "latin1", "text/html", "utf-8"),
        (b"\xfe\xff\0<", None, "text/html", "utf-16be"),
        (b"<meta charset=gbk>", "ISO-8859-1", "text/html", "windows-1252"),
        (b"<meta charset=sjis>", "nonsense", "text/html", "shift_jis"),
        (PRAGMA, None, "text/html", "euc-jp"),
        (b"<meta content='charset=gbk'>", None, "text/html", "utf-8"),
        (b"<!-- <meta charset=gbk> --><p a='<meta charset=gbk>'>", None, "text/html", "utf-8"),
        (b"<meta charset=utf-16>", None, "text/html", "utf-8"),
        (b"<meta charset=no><meta/charset=koi8-r>", None, "text/html", "koi8-r"),
        (b"<style>" + b" " * 2000 + b"</style><meta charset=gbk>", None, "text/html", "gbk"),
        (b"<p>" + b" " * 2000 + b"<meta charset=gbk>", None, "text/html", "utf-8"),
        (b"caf\xe9 au lait", None, "text/html", "windows-1252"),
        ("é cut é".encode()[:-1], None, "text/html", "utf-8"),
        (b"<?xml version='1.0' encoding='big5'?>", None, "image/svg+xml", "big5"),
        ("<?xml?>".encode("utf-16le"), None, "text/xml", "utf-16le"),
        (b'@charset "windows-1251";', None, "text/css", "windows-1251"),
        (b"@charset 'windows-1251';", None, "text/css", "utf-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_page_encoding(body, header, kind, expected):
    assert media.page_encoding(body, header, kind) == expected


@pytest.mark.parametrize(
    ("text", "codec", "label"),
    [
        ("髙①", "cp932", "Shift_JIS"),
        ("똠", "cp949", "euc-kr"),
        ("€", "cp1252", "us-ascii"),
        ("é", "utf-16", None),
    ],
)
def test_labels_mean_the_supersets_that_browsers_use(text, codec, label):
    assert media.decode_text(text.encode(codec), label, "text/html") == text
