"""Chooses the scanner for a type."""

from binascii import a2b_base64
from collections.abc import Callable
from urllib.parse import unquote_to_bytes

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links.collector import Collector
from warcsieve.links.css import scan_sheet
from warcsieve.links.html import scan_html
from warcsieve.links.json_documents import scan_manifest
from warcsieve.links.model import Scan
from warcsieve.links.scripts import scan_script
from warcsieve.links.source import SourceText, as_text
from warcsieve.links.xml import scan_xml
from warcsieve.media import canonical_type, charset_of, is_xml, media_type, page_encoding
from warcsieve.text import human_size

_SCANNERS: dict[str, Callable[[Collector, SourceText], None]] = {
    "text/html": scan_html,
    "text/css": scan_sheet,
    "text/javascript": scan_script,
    "application/manifest+json": scan_manifest,
}


def can_scan(kind: str | None) -> bool:
    return kind is not None and (canonical_type(kind) in _SCANNERS or is_xml(kind))


def check_size(size: int) -> None:
    if size > limits.PARSED_BYTES:
        raise LimitExceeded(f"too large to parse: over {human_size(limits.PARSED_BYTES)}")


def scan(body: bytes, kind: str, charset: str | None = None) -> Scan:
    """Find the links of a decoded body. `charset` is the one in its Content-Type header."""
    check_size(len(body))
    found = _collect(body, kind, charset)
    _add_targets_of_data_urls(found)
    return found.finish()


def _collect(body: bytes, kind: str, charset: str | None) -> Collector:
    kind = canonical_type(kind)
    found = Collector(page_encoding(body, charset, kind))
    if can_scan(kind):
        _SCANNERS.get(kind, scan_xml)(found, SourceText.of_document(body, found.scan.encoding))
    return found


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
