"""What a PDF links to, read by PDFium."""

import ctypes
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from warcsieve.media.confinement import confined

PDF = "application/pdf"
# A link is an action, which is either in plain sight or packed in an object stream.
_MAY_HAVE_LINKS = re.compile(rb"/(?:URI|GoToR|ObjStm)")


def pdf_links(body: bytes) -> list[str]:
    """The references of its link annotations. A damaged or locked file has none."""
    return confined(_read_links, body) if _MAY_HAVE_LINKS.search(body) else []


def pdf_pages(body: bytes) -> Iterator[Any]:
    """Each page that PDFium can load. Call it only from a `confined` parser."""
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(body)
    except pypdfium2.PdfiumError:
        return
    for number in range(len(document)):
        with suppress(pypdfium2.PdfiumError):
            page = document[number]
            yield page
            page.close()


def _read_links(body: bytes) -> list[str]:
    return list(dict.fromkeys(link for page in pdf_pages(body) for link in _links_on(page)))


def _links_on(page: Any) -> Iterator[str]:
    from pypdfium2 import raw

    position, link = ctypes.c_int(0), raw.FPDF_LINK()
    while raw.FPDFLink_Enumerate(page, position, link):
        action = raw.FPDFLink_GetAction(link)
        kind = raw.FPDFAction_GetType(action)
        if kind == raw.PDFACTION_URI:
            yield _text_from(raw.FPDFAction_GetURIPath, page.pdf, action)
        elif kind == raw.PDFACTION_REMOTEGOTO:
            yield _text_from(raw.FPDFAction_GetFilePath, action)


def _text_from(getter: Any, *handles: Any) -> str:
    buffer = ctypes.create_string_buffer(getter(*handles, None, 0))
    getter(*handles, buffer, len(buffer))
    return buffer.value.decode(errors="replace")
