"""Which encoding a text is in, and its conversion, by the Encoding, HTML, XML and CSS standards.

Encodings go by their lower-case names in the Encoding Standard (`shift_jis`, `windows-1252`).
endec converts them, since Python's codecs of the same names have other tables.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

import endec
import webencodings

from warcsieve.media.types import is_xml

_LAST_RESORT = "windows-1252"
HEAD_BYTES = 64 * 1024
_PRESCAN_BYTES = 1024
# The detector takes 0.16 s for a megabyte, once it is past the first byte that tells it anything.
_DETECTED_BYTES = 32 * 1024
_TELLING_BYTE = re.compile(rb"[\x1b\x80-\xff]")
_LONGEST_PIECE = 1024 * 1024
_ATTRIBUTE = rb"""([^\s/>][^\s/>=]*+)(?:\s*+=\s*+(?:"([^"]*+)"?|'([^']*+)'?|([^\s>]*+)))?"""
_ATTRIBUTES = rb"""(?:[\s/]++|[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?)*+"""
_TAG = (
    rb"(?is)<!--(?:-?>|.*?(?:-->|\Z))|<(script|style|title)[\s/>].*?(?:</\1|\Z)"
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
    known = webencodings.lookup(label) if label.isascii() else None
    name: str | None = known and known.name
    return None if name in ("replacement", "hz-gb-2312", "iso-2022-kr") else name


def page_encoding(body: bytes, header_charset: str | None, kind: str) -> str:
    """The byte order mark, else the header, else the text's own word, else a guess."""
    return (
        _bom_encoding(body)
        or encoding_named(header_charset)
        or declared_encoding(body, kind)
        or _detected_encoding(body, kind)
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
    return endec.decode(body, page_encoding(body, header_charset, kind), "replace", bom="strip")


def to_text(data: bytes, encoding: str) -> str:
    """For a part of a text, where a byte order mark means nothing."""
    return endec.decode(data, encoding, "replace", bom="ignore")


def to_bytes(text: str, encoding: str) -> bytes:
    """Characters that the encoding lacks become numeric references."""
    if encoding.startswith("utf"):  # The standard has no encoder for UTF-16.
        return text.encode(encoding, "xmlcharrefreplace")
    return endec.encode(text, encoding, "xmlcharrefreplace")


def to_text_pieces(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """`to_text` for a stream. endec keeps no state, so it is given whole lines."""
    if encoding.startswith("utf"):
        yield from codecs.iterdecode(chunks, encoding, "replace")
        return
    held = b""
    for chunk in chunks:
        held += chunk
        end = held.rfind(b"\n") + 1
        if not end and len(held) > _LONGEST_PIECE:
            # No byte below "0" is part of a longer character, except in ISO-2022-JP.
            end = len(held.rstrip(bytes(range(ord("0"), 256)))) or len(held)
        yield to_text(held[:end], encoding)
        held = held[end:]
    yield to_text(held, encoding)


def _bom_encoding(body: bytes) -> str | None:
    return _marked_encoding(bytes(body[:3]))


@lru_cache(maxsize=128)
def _marked_encoding(start: bytes) -> str | None:
    name: str = webencodings.decode(start, _LAST_RESORT)[1].name
    return None if name == _LAST_RESORT else name


def _detected_encoding(body: bytes, kind: str) -> str:
    if is_xml(kind) or (body.isascii() and b"\x1b" not in body):
        return "utf-8"
    from chardetng_py import EncodingDetector  # type: ignore[import-untyped]

    start = found.start() if (found := _TELLING_BYTE.search(body)) else 0
    detector = EncodingDetector()
    # Not the last bytes, since a body may be cut in the middle of a character.
    detector.feed(body[: start + _DETECTED_BYTES], last=False)
    guess = detector.guess(tld=None, allow_utf8=True).lower()
    # Browsers guess a language only for what they show. Code has too few words to tell by.
    if guess != "utf-8" and kind not in ("text/html", "text/plain"):
        return _LAST_RESORT
    return {"cp874": "windows-874", "gb18030": "gbk"}.get(guess, guess)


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
    # The pages of a site often begin alike, as far as the tag that names their encoding.
    word = body.find(b"charset", 0, _PRESCAN_BYTES)
    opening = body[: body.find(b">", word, _PRESCAN_BYTES) + 1] if word >= 0 else b""
    if encoding := _opening_encoding(bytes(opening)):
        return encoding
    return _prescan(body) if b"charset" in body[:HEAD_BYTES].lower() else None


@lru_cache(maxsize=128)
def _opening_encoding(opening: bytes) -> str | None:
    return _prescan(opening)


def _prescan(body: bytes) -> str | None:
    in_head = True
    for tag in re.finditer(_TAG, body[:HEAD_BYTES]):
        if not in_head and tag.start() >= _PRESCAN_BYTES:
            break
        name = (tag[2] or b"head").lower()
        in_head = in_head and (name in _HEAD_TAGS or name == b"noscript")
        if name == b"meta" and (encoding := _encoding_of_meta(tag[3])):
            return encoding
    return None


@lru_cache(maxsize=128)
def _encoding_of_meta(source: bytes) -> str | None:
    attributes: dict[bytes, bytes] = {}
    for name, *values in re.findall(_ATTRIBUTE, source):
        attributes.setdefault(name.lower(), b"".join(values))
    if b"charset" in attributes:
        return _readable_as_ascii(attributes[b"charset"])
    if attributes.get(b"http-equiv", b"").lower() == b"content-type":
        return _in_band(re.search(_IN_CONTENT, attributes.get(b"content", b""), re.I))
    return None
