"""A file's real type: the server's word, unless that is missing or plainly wrong."""

from warcsieve.media.assume import Assumptions
from warcsieve.media.signatures import binary_type, code_type, is_text, markup_type, without_bom
from warcsieve.media.table import PAGE_SCRIPTS
from warcsieve.media.types import (
    canonical_type,
    extension_of,
    is_xml,
    media_type,
    type_for_extension,
)

SNIFF_BYTES = 1445

_BYTES = "application/octet-stream"
_UNKNOWN = (None, "unknown/unknown", "application/unknown")
_VAGUE = (None, _BYTES, "text/plain", "text/html", "application/xml")
# Browsers use these whatever the server calls them, so servers get away with any type.
_TEXT_ASSETS = (
    "text/css",
    "text/javascript",
    "text/vtt",
    "application/json",
    "application/manifest+json",
)
# Signatures that many formats share: a .docx is a ZIP file, and a camera's raw file a TIFF.
_CONTAINERS = ("application/zip", "application/gzip", "application/zstd", "image/tiff")
_SERVER_SCRIPTS = (*PAGE_SCRIPTS, "php5", "aspx", "ashx", "axd", "do", "action")
_PLAYABLE = ("audio/", "video/")
_NEVER_TEXT = ("image/", "font/", *_PLAYABLE, "application/pdf", "application/zip")


def real_type(url: str, declared: str | None, head: bytes, assumptions: Assumptions) -> str:
    """The type, in its canonical spelling, that a file is parsed and named as.

    `head` is the start of the decoded body; it may be empty when only headers are known.
    """
    if forced := assumptions.forced(url):
        return canonical_type(forced)
    head = head[:SNIFF_BYTES]
    stated = media_type(declared)
    stated = None if stated is None or stated in _UNKNOWN else canonical_type(stated)
    extension = extension_of(url).lower()
    if signed := binary_type(head):
        return _signed_type(signed, stated, extension)
    if stated in _VAGUE and (playlist := _playlist_type(head, extension)):
        return playlist
    if stated is None:
        return _guessed_type(head, extension)
    return _corrected_type(stated, head, extension) or stated


def _playlist_type(head: bytes, extension: str) -> str | None:
    if head.startswith((b"#EXTM3U", b"\xef\xbb\xbf#EXTM3U")) and extension != "txt":
        return type_for_extension("m3u")
    is_list = extension == "m3u" and head and is_text(head) and b"<" not in head
    is_manifest = extension == "mpd" and b"<MPD" in head
    return type_for_extension(extension) if is_list or is_manifest else None


def _names_a_format(extension: str) -> bool:
    return extension[:1].isalpha() and extension not in _SERVER_SCRIPTS


def _signed_type(signed: str, stated: str | None, extension: str) -> str:
    """A signature overrules any type but a more exact name for the same kind of file."""
    vague = stated is None or stated == _BYTES or stated.startswith("text/")
    claimed = type_for_extension(extension) if vague else stated
    if claimed is None:
        return _BYTES if signed in _CONTAINERS and _names_a_format(extension) else signed
    if signed.startswith(_PLAYABLE):
        agrees = claimed.startswith(_PLAYABLE)
    elif signed in _CONTAINERS:
        family = ("application/", "image/x-", "model/")
        agrees = claimed.startswith(family) and claimed != "application/pdf" and not is_xml(claimed)
    else:
        agrees = (signed, claimed) in (("image/png", "image/apng"), ("font/ttf", "font/otf"))
    return claimed if agrees else signed


def _guessed_type(head: bytes, extension: str) -> str:
    named = type_for_extension(extension)
    if marked := markup_type(head):
        exact = named and (is_xml(named) if marked == "application/xml" else named in _TEXT_ASSETS)
        return named if named and exact else marked
    if named:
        return named
    if not is_text(head):
        return _BYTES
    if code := code_type(head):
        return code
    bare_markup = not head or without_bom(head).lstrip().startswith(b"<")
    return "text/html" if extension in PAGE_SCRIPTS or bare_markup else "text/plain"


def _corrected_type(stated: str, head: bytes, extension: str) -> str | None:
    named = type_for_extension(extension)
    if stated == named == "text/html":
        return None
    if stated in ("text/html", "text/plain", _BYTES) and named in _TEXT_ASSETS:
        start = without_bom(head).lstrip()
        return named if start and not start.startswith(b"<") and is_text(head) else None
    if stated == _BYTES:
        marked = markup_type(head)
        return marked if named == marked or not _names_a_format(extension) else None
    # PHP and its kind call whatever they print HTML, unless they are told otherwise.
    if stated == "text/html" and named != "text/html" and (code := code_type(head)):
        return code
    # A page in quirks mode takes any text for its style sheet, but from a folder only a .css file.
    if stated == "text/plain" and not _names_a_format(extension):
        return "text/css" if code_type(head) == "text/css" else None
    if stated in ("text/plain", "text/html"):
        is_markup = named in ("image/svg+xml", "text/html") and named == markup_type(head)
        return named if is_markup else None
    if stated.startswith(_NEVER_TEXT) and not is_xml(stated):
        marked = markup_type(head)
        return marked if marked != "application/xml" else None
    return None
