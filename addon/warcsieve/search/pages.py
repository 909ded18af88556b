"""The title and the readable text of a capture."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits, media
from warcsieve.errors import LimitExceeded
from warcsieve.links.documents import check_size
from warcsieve.links.visible import collapsed, spaced_text
from warcsieve.media.pdf import PDF
from warcsieve.media.pdf_text import pdf_contents

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.archive.bodies import BodyReader

_PLAIN_TYPES = ("text/plain", "text/markdown")
_VAGUE_TYPES = (None, "application/octet-stream", "unknown/unknown")
_NO_ASSUMPTIONS = media.Assumptions()


class Page(NamedTuple):
    title: str
    text: str
    is_html: bool

    def collapsed(self) -> Page:
        """In HTML, a run of white space shows as one space."""
        return Page(collapsed(self.title), collapsed(self.text), True) if self.is_html else self


def may_be_page(capture: Capture) -> bool:
    if (capture.method, capture.status) not in (("GET", 200), ("GET", 203)) or not capture.size:
        return False
    if media.is_page(capture.mime) or capture.mime in (*_PLAIN_TYPES, *_VAGUE_TYPES):
        return True
    return media.canonical_type(capture.mime or "") == PDF or capture.url.lower().endswith(".pdf")


def read_page(source: Archive | BodyReader, capture: Capture, limit: int) -> Page | None:
    """Reads about `limit` bytes of text. None if the capture is not HTML, plain text or a PDF."""
    if not may_be_page(capture):
        return None
    body, chunks = bytearray(), source.body(capture)
    _read_on(body, chunks, media.SNIFF_BYTES)
    head = bytes(body[: media.SNIFF_BYTES])
    kind = media.real_type(capture.url, capture.mime, head, _NO_ASSUMPTIONS)
    try:
        if kind == PDF:
            _read_on(body, chunks, limits.PARSED_BYTES + 1)
            check_size(len(body))
            pdf = pdf_contents(bytes(body))
            return Page(pdf.title, pdf.text[:limit], is_html=False)
        if not (media.is_page(kind) or kind in _PLAIN_TYPES):
            return None
        _read_on(body, chunks, limit)
        if kind in _PLAIN_TYPES:
            return Page("", media.decode_text(_cut(body, limit), capture.charset, kind), False)
        return Page(*spaced_text(_cut(body, limit), capture.charset), is_html=True)
    except LimitExceeded:
        return None


def _read_on(body: bytearray, chunks: Iterator[bytes], size: int) -> None:
    with suppress(media.DecodeError, LimitExceeded):
        while len(body) < size and (chunk := next(chunks, None)) is not None:
            body += chunk


def _cut(body: bytearray, limit: int) -> bytes:
    # Cutting at a tag or line keeps the last character whole, so the encoding is still told right.
    cut = max(body.rfind(b"<", 0, limit), body.rfind(b"\n", 0, limit)) if len(body) > limit else -1
    return bytes(body[: cut if cut > limit // 2 else limit])
