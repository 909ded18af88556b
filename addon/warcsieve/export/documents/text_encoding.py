"""Makes a text file say its own encoding, since from a folder no header says it."""

import codecs
import re
from collections.abc import Iterator

from warcsieve.export.documents.document import Document
from warcsieve.export.site import File, Site
from warcsieve.links import Edit, MarkKind
from warcsieve.media import (
    SNIFF_BYTES,
    declared_encoding,
    encoding_named,
    first_bytes,
    is_xml,
    to_text_pieces,
)

_BOMS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16le": codecs.BOM_UTF16_LE,
    "utf-16be": codecs.BOM_UTF16_BE,
}
_MARKUP = re.compile(rb"\s*+<|.{0,1000}?<(?:!doctype|html|head|body)[\s>]", re.I | re.S)
# Without a word of their own, these take the encoding of the page that loads them.
_INHERITING = ("text/css", "text/javascript")
# Browsers download these or always read them as UTF-8, so their bytes stay as they are.
_NEVER_GUESSED = (
    "text/csv",
    "text/tab-separated-values",
    "text/calendar",
    "text/vcard",
    "text/vtt",
)


def lost_encoding(site: Site, file: File, body: bytes | None = None) -> str | None:
    """The header's encoding, if the file could be read in another without the header."""
    is_text = is_xml(file.type) or file.type.startswith("text/")
    if not is_text or file.type in _NEVER_GUESSED or file.is_download:
        return None
    if not (encoding := encoding_named(file.charset)):
        return None
    head = first_bytes(site.chunks(file), SNIFF_BYTES) if body is None else body
    if head.startswith(tuple(_BOMS.values())):
        return None
    utf8_by_default = is_xml(file.type) or (file.type in _INHERITING and site.every_page_is_utf8)
    if encoding == (declared_encoding(head, file.type) or ("utf-8" if utf8_by_default else None)):
        return None
    # Even a page of ASCII passes its encoding on to its scripts and styles.
    if _takes_a_tag(file, head) or encoding.startswith(("utf-16", "iso-2022")):
        return encoding
    chunks = site.chunks(file) if body is None else [body]
    return None if all(chunk.isascii() for chunk in chunks) else encoding


def of_frame(site: Site, document: Document) -> str | None:
    """The encoding that a page took from the one around it, which no local file passes on."""
    file = document.file
    if file.type != "text/html" or file.charset or document.scan.encoding == "utf-8":
        return None
    # A guess may be wrong, and the browser makes its own.
    return site.inherited_encoding(file, guessed=False)


def restate(document: Document, lost: str | None) -> str | None:
    """Takes out what a document wrongly says of its encoding, and has a page say what is right.

    Returns the encoding again if only a byte order mark can state it.
    """
    if lost is None:
        return None
    for mark in document.marks(MarkKind.CHARSET):
        is_declaration = is_xml(document.file.type) and mark.start == 0
        document.edits.append(mark.replace('<?xml version="1.0"?>' if is_declaration else ""))
    if not _takes_a_tag(document.file, document.body) or lost.startswith("utf-16"):
        return lost
    place = document.marks(MarkKind.HEAD)[0].end
    document.edits.insert(0, Edit(place, place, f'<meta charset="{lost}">'))
    return None


def _takes_a_tag(file: File, head: bytes) -> bool:
    """What is sent as HTML but does not look it may be a script, which a tag would break."""
    return file.type == "text/html" and _MARKUP.match(head) is not None


def with_bom(chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """A byte order mark outranks every other declaration. Only Unicode encodings have one."""
    if encoding is None or encoding in _BOMS:
        yield _BOMS.get(encoding or "", b"")
        yield from chunks
    else:
        yield codecs.BOM_UTF8
        yield from map(str.encode, to_text_pieces(chunks, encoding))
