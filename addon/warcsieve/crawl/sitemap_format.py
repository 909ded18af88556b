"""Reads the URLs out of a sitemap: XML, an XML index, a feed or plain text, gzipped or not.

Real sitemaps are often not well formed, so this is no XML parser. It knows the five built-in
entities and numeric references, and expands nothing else.
"""

import re
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

import webencodings

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.media import decode_chunks
from warcsieve.media.feeds import feed_links, is_feed

# A comment or CDATA section that is never closed runs to the end, which keeps the scan linear.
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(?P<cdata>.*?)(?:\]\]>|\Z)"
    r"|<(?P<closing>/?)(?P<name>[\w:.-]++)[^<>]*+>",
    re.S,
)
_REFERENCE = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#([0-9]{1,7})|#[xX]([0-9a-fA-F]{1,6}));")
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_URL_LINE = re.compile(r"^[ \t]*+(https?://[^\r\n]+)", re.I | re.M)


class Location(NamedTuple):
    reference: str
    is_sitemap: bool


def sitemap_text(body: bytes, content_encoding: str | None) -> str:
    """Of a feed, the sitemap that lists its entries. Raises DecodeError or LimitExceeded."""
    data = b"".join(decode_chunks([body], content_encoding, limits.SITEMAP_BYTES))
    if data.startswith(b"\x1f\x8b"):
        data = b"".join(decode_chunks([data], "gzip", limits.SITEMAP_BYTES))
    text: str = webencodings.decode(data, "utf-8")[0]
    if is_feed(text):
        return "".join(f"<url><loc>{escape(link, False)}</loc></url>" for link in feed_links(data))
    return text


def locations(text: str) -> Iterator[Location]:
    """Raises LimitExceeded after the last URL that the limit allows."""
    is_xml = re.match(r"\s*<", text)
    for count, location in enumerate(_xml_locations(text) if is_xml else _text_locations(text)):
        if count == limits.SITEMAP_URLS:
            raise LimitExceeded(f"more than {limits.SITEMAP_URLS:,} URLs in one sitemap")
        yield location


def _text_locations(text: str) -> Iterator[Location]:
    return (Location(found[1].strip(), False) for found in _URL_LINE.finditer(text))


def _xml_locations(text: str) -> Iterator[Location]:
    # The open <url> or <sitemap>. Its own <loc> has its prefix, unlike <image:loc>.
    item = prefix = ""
    parts: list[str] | None = None
    position = 0
    for found in _MARKUP.finditer(text):
        if parts is not None:
            parts += (_REFERENCE.sub(_expand, text[position : found.start()]), found["cdata"] or "")
        position = found.end()
        if not found["name"]:
            continue
        space, _, name = found["name"].lower().rpartition(":")
        if parts is not None and (reference := "".join(parts).strip()):
            yield Location(reference, item == "sitemap")
        parts = None
        if name in ("url", "sitemap"):
            item, prefix = ("", "") if found["closing"] else (name, space)
        elif item and (space, name) == (prefix, "loc") and not found["closing"]:
            parts = []


def _expand(found: re.Match[str]) -> str:
    if found[1]:
        return _ENTITIES[found[1]]
    code = int(found[2]) if found[2] else int(found[3], 16)
    return chr(code) if code <= 0x10FFFF else "\ufffd"
