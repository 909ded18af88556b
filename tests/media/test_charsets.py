import pytest

from warcsieve import links, media, urls

RUSSIAN = "Добро пожаловать на нашу страницу"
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
        (RUSSIAN.encode("cp1251"), None, "text/html", "windows-1251"),
        (b" " * 99_000 + RUSSIAN.encode("koi8-r"), None, "text/plain", "koi8-u"),
        ("สวัสดีครับ ทุกคน".encode("cp874"), None, "text/html", "windows-874"),
        ("这是一个中文网页".encode("gbk"), None, "text/html", "gbk"),
        ("こんにちは世界".encode("iso2022_jp"), None, "text/html", "iso-2022-jp"),
        (b'a::after { content: "\xbb" }', None, "text/css", "windows-1252"),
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


@pytest.mark.parametrize(
    ("label", "link", "asked_by_chromium"),
    [
        ("euc-jp", b"/\xa1\xc1\xad\xa1?\xa1\xc1\xad\xa1", "/%EF%BD%9E%E2%91%A0?%A1%C1%AD%A1"),
        ("shift_jis", b"/?\xfb\xfc\xed\x40", "/?%FB%FC%FA\\"),
        ("big5", b"/\xa1\xe3\x87\x7a?\xa1\xe3", "/%EF%BD%9E%E3%A1%B5?%A1%E3"),
        ("gb2312", b"/\x80?\x80&#128;", "/%E2%82%AC?%80%80"),
        ("iso-2022-jp", b"/\x1b$B-b\x1b(B?\x1b$B-b\x1b(B", "/%E2%84%96?%1B$B-b%1B(B"),
        ("koi8-u", b"/\xae?\xae", "/%D1%9E?%AE"),
        ("latin1", b"/?\x81", "/?%81"),
    ],
)
def test_links_follow_the_encoding_standards_tables(label, link, asked_by_chromium):
    scan = links.scan(b'<a href="%b">' % link, "text/html", label)
    url = urls.resolve("http://h.test/", scan.targets[0].text, scan.encoding)
    assert url == f"http://h.test{asked_by_chromium}"


@pytest.mark.parametrize("encoding", ["shift_jis", "euc-jp", "iso-2022-jp", "utf-8", "utf-16be"])
def test_a_stream_may_be_cut_inside_a_character(encoding):
    text = "表示①\n～ 髙"
    chunks = (bytes([byte]) for byte in media.to_bytes(text, encoding))
    assert "".join(media.to_text_pieces(chunks, encoding)) == text


def test_one_long_line_is_decoded_in_pieces():
    pieces = list(media.to_text_pieces([b"\x95", *[b"\x5c \x95" * 100_000] * 20, b"\x5c"], "sjis"))
    assert max(map(len, pieces)) < 4_000_000
    assert "".join(pieces) == "表 " * 2_000_000 + "表"
