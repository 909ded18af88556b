"""The title and the readable text of a capture."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import media
from warcsieve.errors import LimitExceeded

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_PLAIN_TYPES = ("text/plain", "text/markdown")
_VAGUE_TYPES = (None, "application/octet-stream", "unknown/unknown")


class Page(NamedTuple):
    title: str
    text: str
    is_html: bool


def may_be_page(capture: Capture) -> bool:
    if (capture.method, capture.status) not in (("GET", 200), ("GET", 203)) or not capture.size:
        return False
    return capture.mime in (*_PLAIN_TYPES, *_VAGUE_TYPES) or media.is_page(capture.mime or "")


def read_page(archive: Archive, capture: Capture, limit: int) -> Page | None:
    """Reads about `limit` bytes. None if the capture is neither HTML nor plain text."""
    from warcsieve.links import visible_text

    if not may_be_page(capture):
        return None
    head = _start_of(archive.body(capture), media.SNIFF_BYTES)
    kind = media.real_type(capture.url, capture.mime, head, media.Assumptions())
    if not (media.is_page(kind) or kind in _PLAIN_TYPES):
        return None
    body = _start_of(archive.body(capture), limit)
    if kind in _PLAIN_TYPES:
        return Page("", media.decode_text(body, capture.charset, kind), is_html=False)
    try:
        return Page(*visible_text(body, capture.charset), is_html=True)
    except LimitExceeded:
        return None


def _start_of(chunks: Iterable[bytes], limit: int) -> bytes:
    body = bytearray()
    with suppress(media.DecodeError, LimitExceeded):
        for chunk in chunks:
            body += chunk
            if len(body) >= limit:
                break
    # Cutting at a tag or line keeps the last character whole, so the encoding is still told right.
    cut = max(body.rfind(b"<", 0, limit), body.rfind(b"\n", 0, limit)) if len(body) > limit else -1
    return bytes(body[: cut if cut > limit // 2 else limit])
