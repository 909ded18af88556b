"""Compressed files, such as a .tar.gz, whose server labels their compression a Content-Encoding."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from warcsieve.export.disposition import Disposition
from warcsieve.media import SNIFF_BYTES, canonical_type, first_bytes
from warcsieve.media.types import file_name_of

if TYPE_CHECKING:
    from warcsieve.archive import Capture
    from warcsieve.export.site import File, Site

# By coding: the type of such a file, its first bytes, and its names.
_FORMATS = {
    "gzip": ("application/gzip", b"\x1f\x8b", (".gz", ".tgz", ".gzip")),
    "zstd": ("application/zstd", b"\x28\xb5\x2f\xfd", (".zst", ".tzst")),
}
_TYPES = frozenset(kind for kind, _, _ in _FORMATS.values())
# A page uses these, as in app.js.gz, and from a folder it can do so only if they are decoded.
_USED_BY_PAGES = re.compile(r"(image|font|audio|video)/.*|.*(html|html\+xml|css|javascript|wasm)")


def compressed_type(site: Site, capture: Capture) -> str | None:
    """The file's type, if what was published is the body still in its coding."""
    if not capture.content_encoding:
        return None
    coding = capture.content_encoding.strip().lower().removeprefix("x-")
    if coding not in _FORMATS or not 200 <= capture.status < 300:
        return None
    kind, signature, endings = _FORMATS[coding]
    name = Disposition.parse(capture.disposition).name or file_name_of(capture.url)
    is_tarball = name.lower().endswith((".tar.gz", ".tgz", ".tar.zst"))
    if not name.lower().endswith(endings):
        return None
    if not is_tarball and _USED_BY_PAGES.fullmatch(canonical_type(capture.mime or "")):
        return None
    if not first_bytes(_as_sent(site, capture), SNIFF_BYTES).startswith(signature):
        return None
    # A server that compresses everything has compressed this file once more.
    is_doubled = first_bytes(site.chunks_of(capture), SNIFF_BYTES).startswith(signature)
    return None if is_doubled else kind


def keeps_coding(site: Site, file: File) -> bool:
    return file.type in _TYPES and compressed_type(site, site.capture(file)) is not None


def published_chunks(site: Site, file: File) -> Iterator[bytes]:
    return _as_sent(site, site.capture(file)) if keeps_coding(site, file) else site.chunks(file)


def _as_sent(site: Site, capture: Capture) -> Iterator[bytes]:
    return site.archive.whole(capture, at=site.selection.at).chunks()
