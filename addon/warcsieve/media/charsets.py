"""Which encoding a text is in, by the Encoding, HTML, XML and CSS standards.

Encodings go by their lower-case names in the Encoding Standard (`shift_jis`, `windows-1252`).
"""

import codecs
import re
from functools import lru_cache

from warcsieve.media.types import is_xml

_BOMS = ((b"\xef\xbb\xbf", "utf-8"), (b"\xff\xfe", "utf-16le"), (b"\xfe\xff", "utf-16be"))

# The web's encodings are supersets of Python's codecs of the same name.
_CODECS = {
    "shift_jis": "cp932",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "big5": "big5hkscs",
    "euc-jp": "euc_jis_2004",
    "iso-2022-jp": "iso2022_jp_ext",
    "iso-8859-8-i": "iso8859-8",
    "windows-874": "cp874",
    "macintosh": "mac-roman",
    "x-mac-cyrillic": "mac-cyrillic",
    "x-user-defined": "cp1252",
}

LAST_RESORT = "windows-1252"
HEAD_BYTES = 64 * 1024
_PRESCAN_BYTES = 1024
_ATTRIBUTE = rb"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?"""
_ATTRIBUTES = rb"""(?:[\s/]++|[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?)*+"""
_TAG = (
    rb"<!--(?:-?>|.*?(?:-->|\Z))|<(script|style|title)[\s/>].*?(?:</\1|\Z)"
    rb"|</?([a-z][^\s/>]*+)(%s)|<[!/?][^>]*+" % _ATTRIBUTES
)
_HEAD_TAGS = (b"html", b"head", b"meta", b"link", b"base", b"script", b"style", b"title")
_IN_CONTENT = rb"""charset\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s;"'][^\s;]*+))"""
_XML_DECLARATION = re.compile(rb"""<\?xml[^>]*?encoding\s*+=\s*+["']([^"'>]*+)["']""")
_CSS_CHARSET = re.compile(rb'@charset "([^"]*+)";')


@lru_cache(maxsize=128)
def encoding_named(label: str | None) -> str | None:
    """The encoding that a label such as `latin1` stands for, if we can read it."""
    if not label:
        return None
    label = label.strip(" \t\n\f\r").lower()
    if label == "utf-8":
        return label
    from webencodings.labels import LABELS

    name: str | None = LABELS.get(label)
    return None if name in ("replacement", "hz-gb-2312", "iso-2022-kr") else name


def codec_for(encoding: str) -> str:
    """Python's codec for an encoding."""
    return _CODECS.get(encoding, encoding)


def page_encoding(body: bytes, header_charset: str | None, kind: str) -> str:
    """The byte order mark, else the header, else the text's own word, else a guess."""
    return (
        _bom_encoding(body)
        or encoding_named(header_charset)
        or declared_encoding(body, kind)
        or ("utf-8" if is_xml(kind) or _is_utf8(body) else LAST_RESORT)
    )


def declared_encoding(body: bytes, kind: str) -> str | None:
    """What the file says of itself, which is all that a browser has once the header is gone."""
    if marked := _bom_encoding(body):
        return marked
    if kind == "text/css":
        return _in_band(_CSS_CHARSET.match(body, 0, _PRESCAN_BYTES))
    if kind != "text/html" and not is_xml(kind):
        return None
    if body.startswith((b"<\0?\0", b"\0<\0?")):
        return "utf-16le" if body[0] else "utf-16be"
    from_meta = _meta_encoding(body) if kind == "text/html" else None
    return from_meta or _in_band(_XML_DECLARATION.match(body, 0, _PRESCAN_BYTES))


def decode_text(body: bytes, header_charset: str | None, kind: str) -> str:
    codec = codec_for(page_encoding(body, header_charset, kind))
    return body.decode(codec, "replace").removeprefix("\ufeff")


def _bom_encoding(body: bytes) -> str | None:
    return next((name for mark, name in _BOMS if body.startswith(mark)), None)


def _in_band(found: re.Match[bytes] | None) -> str | None:
    return _readable_as_ascii(found[found.lastindex or 0]) if found else None


def _readable_as_ascii(label: bytes) -> str | None:
    """A label that was read as ASCII cannot be right about UTF-16."""
    name = encoding_named(label.decode("latin-1"))
    if name in ("utf-16le", "utf-16be"):
        return "utf-8"
    return "windows-1252" if name == "x-user-defined" else name


def _meta_encoding(body: bytes) -> str | None:
    """HTML's prescan. Like browsers, it goes past 1024 bytes for as long as the head lasts."""
    in_head = True
    for tag in re.compile(_TAG, re.I | re.S).finditer(body, 0, HEAD_BYTES):
        if not in_head and tag.start() >= _PRESCAN_BYTES:
            break
        name = (tag[2] or b"head").lower()
        in_head = in_head and (name in _HEAD_TAGS or name == b"noscript")
        if name == b"meta" and (encoding := _encoding_of_meta(tag[3])):
            return encoding
    return None


def _encoding_of_meta(source: bytes) -> str | None:
    attributes: dict[bytes, bytes] = {}
    for name, *values in re.findall(_ATTRIBUTE, source):
        attributes.setdefault(name.lower(), b"".join(values))
    if b"charset" in attributes:
        return _readable_as_ascii(attributes[b"charset"])
    if attributes.get(b"http-equiv", b"").lower() == b"content-type":
        return _in_band(re.search(_IN_CONTENT, attributes.get(b"content", b""), re.I))
    return None


def _is_utf8(body: bytes) -> bool:
    if body.isascii():
        return True
    try:
        # Not final: a body may be cut in the middle of a character.
        text, _ = codecs.utf_8_decode(body, "strict", False)
    except UnicodeDecodeError:
        return False
    return not text.isascii()
