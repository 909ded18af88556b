"""Chooses the scanner for a type."""

from binascii import a2b_base64
from collections.abc import Callable, Iterable
from urllib.parse import unquote_to_bytes

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links.collector import Collector
from warcsieve.links.css import scan_sheet
from warcsieve.links.guessing.data_clues import data_clues
from warcsieve.links.json_documents import scan_manifest
from warcsieve.links.markup.html import scan_html
from warcsieve.links.markup.xml import scan_xml
from warcsieve.links.model import Role, Scan
from warcsieve.links.playlists import is_playlist, playlist_links
from warcsieve.links.scripts import scan_script
from warcsieve.links.source import SourceText, as_text
from warcsieve.media import canonical_type, charset_of, is_xml, media_type, page_encoding
from warcsieve.media.pdf import PDF, pdf_links
from warcsieve.text import human_size

# Scanned as this type, a body gives the clues that it holds as data or configuration.
DATA = "application/octet-stream"

_SCANNERS: dict[str, Callable[[Collector, SourceText], None]] = {
    "text/html": scan_html,
    "text/css": scan_sheet,
    "text/javascript": scan_script,
    "application/manifest+json": scan_manifest,
}


def can_scan(kind: str | None) -> bool:
    """Whether a scan of this type tells where its links are, so that they can be rewritten."""
    if kind is None or is_playlist(kind):
        return False
    return canonical_type(kind) in _SCANNERS or is_xml(kind)


def has_links(kind: str | None) -> bool:
    return can_scan(kind) or is_playlist(kind) or canonical_type(kind or "") == PDF


def check_size(size: int) -> None:
    if size > limits.PARSED_BYTES:
        raise LimitExceeded(f"too large to parse: over {human_size(limits.PARSED_BYTES)}")


def scan(body: bytes, kind: str, charset: str | None = None) -> Scan:
    """Find the links of a decoded body. `charset` is the one in its Content-Type header."""
    check_size(len(body))
    found = _collect(body, kind, charset)
    if is_playlist(kind):
        _add_unplaced(found, playlist_links(body, kind))
    elif canonical_type(kind) == PDF:
        _add_unplaced(found, ((reference, Role.PAGE) for reference in pdf_links(body)))
    elif kind == DATA:
        found.scan.clues = data_clues(body)
    _add_targets_of_data_urls(found)
    return found.finish()


def _collect(body: bytes, kind: str, charset: str | None) -> Collector:
    kind = canonical_type(kind)
    if not can_scan(kind):
        return Collector("utf-8")
    found = Collector(page_encoding(body, charset, kind))
    _SCANNERS.get(kind, scan_xml)(found, SourceText.of_document(body, found.scan.encoding))
    return found


def _add_unplaced(found: Collector, references: Iterable[tuple[str, Role]]) -> None:
    for reference, role in references:
        found.target(reference.partition("#")[0].strip().encode(errors="replace"), role, "")


def _add_targets_of_data_urls(found: Collector) -> None:
    """A data: document has no folder, so only its absolute links count, and none is rewritten."""
    waiting = [(url, 1) for url in found.data_urls]
    for url, depth in waiting:  # Grows as documents within documents turn up.
        found.nested_bytes += len(url)
        if found.nested_bytes > limits.PARSED_BYTES:
            return
        header, _, payload = url[len("data:") :].partition(b",")
        body = unquote_to_bytes(payload)
        if header.rstrip().lower().endswith(b"base64"):
            try:
                body = a2b_base64(body + b"==")
            except ValueError:
                continue
        content_type = as_text(header)
        inner = _collect(body, media_type(content_type) or "text/plain", charset_of(content_type))
        found.nested_bytes += inner.nested_bytes
        waiting += [(url, depth + 1) for url in inner.data_urls if depth < limits.NESTING]
        for text, role, _, _ in inner.keys:
            if text.lower().startswith(("http://", "https://")):
                found.index_of((text, role, "", None))
