"""What the first bytes of a file say: the MIME Sniffing Standard's patterns, and later formats."""

import re

import webencodings

from warcsieve.patterns import lazy

# Stricter than the standard where its pattern is short enough to begin a text ("BM", "ID3").
_SIGNATURES = (
    ("image/png", rb"\x89PNG\r\n\x1a\n"),
    ("image/jpeg", rb"\xff\xd8\xff"),
    ("image/gif", rb"GIF8[79]a"),
    ("image/webp", rb"RIFF....WEBPVP"),
    ("image/avif", rb"\0...ftypavi[fs]"),
    ("image/heic", rb"\0...ftyphei[cx]"),
    ("image/jxl", rb"\0\0\0\x0cJXL \r\n"),
    ("image/bmp", rb"BM....\0\0\0\0"),
    ("image/x-icon", rb"\0\0[\x01\x02]\0[^\0]\0"),
    ("image/tiff", rb"II\*\0|MM\0\*"),
    ("font/woff", rb"wOFF(?:\0\x01\0\0|OTTO|true)"),
    ("font/woff2", rb"wOF2(?:\0\x01\0\0|OTTO|true|ttcf)"),
    ("font/ttf", rb"\0\x01\0\0\0[^\0]"),
    ("font/otf", rb"OTTO\0"),
    ("font/collection", rb"ttcf\0"),
    ("audio/wav", rb"RIFF....WAVE"),
    ("audio/aiff", rb"FORM....AIF[FC]"),
    ("audio/mpeg", rb"ID3[\x02-\x04]|\xff[\xfb\xfa\xf3\xf2\xe3][\x10-\xeb]"),
    ("audio/flac", rb"fLaC[\0\x80]"),
    ("audio/midi", rb"MThd\0\0\0\x06"),
    ("video/ogg", rb"OggS\0.{23}(?:\x80theora|fishead)"),
    ("audio/ogg", rb"OggS\0"),
    ("audio/mp4", rb"\0...ftypM4[AB] "),
    ("video/quicktime", rb"\0...ftypqt  "),
    ("video/mp4", rb"\0...ftyp(?:mp4|iso|avc1|dash|M4V)"),
    ("video/webm", rb"\x1a\x45\xdf\xa3.{0,40}webm"),
    ("video/x-matroska", rb"\x1a\x45\xdf\xa3"),
    ("video/x-msvideo", rb"RIFF....AVI "),
    ("application/pdf", rb"%PDF-"),
    ("application/postscript", rb"%!PS-Adobe-"),
    ("application/wasm", rb"\0asm"),
    ("application/zip", rb"PK\x03\x04"),
    ("application/gzip", rb"\x1f\x8b\x08"),
    ("application/x-bzip2", rb"BZh[1-9]1AY&SY"),
    ("application/x-xz", rb"\xfd7zXZ\0"),
    ("application/zstd", rb"\x28\xb5\x2f\xfd"),
    ("application/x-7z-compressed", rb"7z\xbc\xaf\x27\x1c"),
    ("application/vnd.rar", rb"Rar!\x1a\x07"),
)

_PROLOGUE = rb"(?:\s++|<\?[^>]*+>|<!--.*?-->)*+"
_MARKUP = (
    ("image/svg+xml", _PROLOGUE + rb"(?:<!doctype\s++svg|<svg[\s>])"),
    ("text/html", _PROLOGUE + rb"<(?:!doctype\s++html|html|head|body)[\s>]"),
    ("application/xml", rb"\s*+<\?xml"),
    (
        "text/html",
        rb"\s*+<(?:!--|(?:script|iframe|h[1-6]|div|font|table|a|style|title|b|br|p|meta|link|img"
        rb"|center|frameset|span|ul|form)[\s/>])",
    ),
)
# Openings that no prose has. Comments may come first.
_COMMENTS = rb"(?:\s++|/\*.*?\*/|//[^\n]*+\n)*+"
_NAME = rb"[A-Za-z_$][\w$]*+"
_CODE = (
    ("application/json", rb"""\s*+(?:\[\s*+)*+\{\s*+"[^"\n]*+"\s*+:"""),
    (
        "text/javascript",
        _COMMENTS + rb"""(?:["']use strict["']|[;!(\s]*+function\b\s*+[\w$]*+\s*+\("""
        rb"|(?:var|let|const)\s++%s\s*+[=;,]|(?:document|window)\.[\w$.]++\s*+[=(]"
        rb"""|[\w$.]++\(\s*+(?:[{\["']|function\b|document\b))""" % _NAME,
    ),
    (
        "text/css",
        _COMMENTS + rb"""(?:@(?:charset|import)\s*+(?:["']|url\()|@(?:media|font-face)\b[^{<]*+\{"""
        rb"|[-\w.#*:,>\s]++\{\s*+[-a-z]++\s*+:[^<{}]++\})",
    ),
)
_BINARY_BYTE = re.compile(rb"[\0-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class _Table:
    def __init__(self, rows: tuple[tuple[str, bytes], ...], flags: int = 0) -> None:
        self._types = [kind for kind, _ in rows]
        self._any = lazy(b"|".join(b"(%s)" % pattern for _, pattern in rows), re.S | flags)

    def first_match(self, head: bytes) -> str | None:
        found = self._any.match(head)
        return self._types[found.lastindex - 1] if found and found.lastindex else None


_BY_SIGNATURE, _BY_MARKUP, _BY_CODE = _Table(_SIGNATURES), _Table(_MARKUP, re.I), _Table(_CODE)


def binary_type(head: bytes) -> str | None:
    return None if head.startswith(b"<") else _BY_SIGNATURE.first_match(head)


def markup_type(head: bytes) -> str | None:
    return _BY_MARKUP.first_match(without_bom(head))


def code_type(head: bytes) -> str | None:
    return _BY_CODE.first_match(without_bom(head))


def is_text(head: bytes) -> bool:
    return not _BINARY_BYTE.search(without_bom(head))


def without_bom(head: bytes) -> bytes:
    """The head in an ASCII-compatible form."""
    if head[:1].isascii():
        return head
    text, encoding = webencodings.decode(head, "windows-1252", "ignore")
    return head if encoding.name == "windows-1252" else str(text).encode()
