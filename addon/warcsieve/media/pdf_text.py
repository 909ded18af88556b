"""What a PDF shows, for search and for comparing two of them."""

import json
import zlib
from contextlib import suppress
from typing import NamedTuple

from warcsieve import limits
from warcsieve.media.confinement import confined
from warcsieve.media.pdf import pdf_pages

# PDFium puts this where a hyphen broke a word at the end of a line.
_LINE_END_HYPHEN = "\ufffe"


class PdfContents(NamedTuple):
    """`pictures` are checksums. A damaged or locked file has nothing."""

    title: str
    text: str
    pictures: list[str]


def pdf_contents(body: bytes) -> PdfContents:
    """Raises LimitExceeded if the file takes too much time or memory."""
    return PdfContents(*map(json.loads, confined(_read_contents, body)))


def _read_contents(body: bytes) -> list[str]:
    from pypdfium2 import PdfiumError, raw

    title, texts, size = "", [], 0
    pictures: list[str] = []
    for page in pdf_pages(body):
        with suppress(PdfiumError, UnicodeError):
            texts.append(page.get_textpage().get_text_range())
            images = page.get_objects([raw.FPDF_PAGEOBJ_IMAGE])
            pictures += (f"{zlib.crc32(image.get_data()):08x}" for image in images)
            title = title or page.pdf.get_metadata_value("Title")
            size += len(texts[-1])
        if size > limits.PARSED_BYTES:
            break
    text = "\n".join(texts).replace("\r\n", "\n").replace(_LINE_END_HYPHEN, "")
    return [json.dumps(part) for part in (title, text, pictures)]
