"""Makes a text file say its own encoding, since from a folder no header says it."""

import codecs
from collections.abc import Iterator

from warcsieve.export.site import File, Site, first_bytes
from warcsieve.media import SNIFF_BYTES, codec_for, declared_encoding, encoding_named, is_xml

BOMS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16le": codecs.BOM_UTF16_LE,
    "utf-16be": codecs.BOM_UTF16_BE,
}
# Without a word of their own, these take the encoding of the page that loads them.
_INHERITING = ("text/css", "text/javascript")
# Browsers download these or always read them as UTF-8, so their bytes stay as they are.
_NEVER_GUESSED = ("text/html", "text/csv", "text/tab-separated-values", "text/calendar", "text/vtt")


def lost_encoding(site: Site, file: File) -> str | None:
    """The header's encoding, if the file would be read in another without the header."""
    is_text = is_xml(file.type) or file.type.startswith("text/")
    if not is_text or file.type in _NEVER_GUESSED or file.attachment:
        return None
    if not (encoding := encoding_named(file.charset)):
        return None
    head = first_bytes(site.chunks(file), SNIFF_BYTES)
    if head.startswith(tuple(BOMS.values())):
        return None
    assumed = is_xml(file.type) or (file.type in _INHERITING and site.every_page_is_utf8)
    if encoding == (declared_encoding(head, file.type) or ("utf-8" if assumed else None)):
        return None
    extends_ascii = not encoding.startswith(("utf-16", "iso-2022"))
    if extends_ascii and all(chunk.isascii() for chunk in site.chunks(file)):
        return None
    return encoding


def with_bom(chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """A byte order mark outranks every other declaration. Only Unicode encodings have one."""
    if encoding in BOMS:
        yield BOMS[encoding]
        yield from chunks
    else:
        yield codecs.BOM_UTF8
        yield from map(str.encode, codecs.iterdecode(chunks, codec_for(encoding), "replace"))
