"""Chooses the scanner for a type."""

from collections.abc import Callable

from warcsieve import limits
from warcsieve.errors import LimitExceeded
from warcsieve.links.collector import Collector
from warcsieve.links.css import scan_sheet
from warcsieve.links.html import scan_html
from warcsieve.links.json_documents import scan_manifest
from warcsieve.links.model import Scan
from warcsieve.links.scripts import scan_script
from warcsieve.links.source import Source
from warcsieve.links.xml import scan_xml
from warcsieve.media import canonical_type, is_xml, page_encoding
from warcsieve.text import human_size

_SCANNERS: dict[str, Callable[[Collector, Source], None]] = {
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
    kind = canonical_type(kind)
    found = Collector(page_encoding(body, charset, kind))
    if can_scan(kind):
        _SCANNERS.get(kind, scan_xml)(found, Source.of_document(body, found.scan.encoding))
    return found.finish()


def scan_to_bytes(body: bytes, kind: str, charset: str | None) -> bytes:
    """A worker's job. It lives here so that a worker imports nothing but the scanners."""
    return scan(body, kind, charset).to_bytes()
