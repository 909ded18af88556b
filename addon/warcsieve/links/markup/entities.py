"""HTML's character references."""

import re

from warcsieve.links.source import Escapes, as_text, character
from warcsieve.patterns import lazy

_REFERENCE = lazy(rb"&(?:#[xX]([0-9a-fA-F]++);?|#([0-9]++);?|([a-zA-Z0-9]{2,32}+)(?!=);?)")
_LONG_NUMBER = lazy(rb"&(?:#[xX]([0-9a-fA-F]{99,}+);?|#([0-9]{99,}+);?)")
_COMMON = {b"&amp;": b"&", b"&quot;": b'"', b"&lt;": b"<", b"&gt;": b">"}


def _numeric(digits: bytes, base: int) -> bytes:
    code = int(digits.lstrip(b"0")[:9] or b"0", base)
    if 0x80 <= code <= 0x9F:
        return (bytes([code]).decode("cp1252", "ignore") or chr(code)).encode()
    return character(code)


def _in_attribute(found: re.Match[bytes]) -> bytes:
    """Unlike in text, `&copy=1` and `&copyright` are no references here: URLs are full of them."""
    if common := _COMMON.get(found[0]):
        return common
    if found[1] or found[2]:
        return _numeric(found[1], 16) if found[1] else _numeric(found[2], 10)
    from html.entities import html5

    return html5.get(found[0][1:].decode(), "").encode() or found[0]


REFERENCES = Escapes(b"&", _REFERENCE, _in_attribute)


def unescape_text(text: bytes) -> str:
    """Text between tags, where a reference needs no semicolon."""
    if b"&" not in text:
        return as_text(text)
    from html import unescape

    # Numbers go first, since `unescape` raises on one with thousands of digits.
    return unescape(as_text(_LONG_NUMBER.sub(_in_attribute, text)))
