"""The path that a URL asks for: HTTrack's layout, made valid on Windows and macOS.

Two URLs may ask for the same path. `layout` settles that.
"""

import hashlib
import re
import unicodedata
from functools import lru_cache
from urllib.parse import quote, unquote

from warcsieve import urls
from warcsieve.export.disposition import Disposition
from warcsieve.export.folder.extensions import index_name, split_extension, typed_name
from warcsieve.media import is_page

# Windows allows 259 UTF-16 units. This leaves room for a clash's number and the folder's place.
_PATH_UNITS = 212
_DIRECTORY_UNITS = 150
_NAME_BYTES = 240
_EXTENSION_LENGTH = 16

_NEED_THEIR_EXTENSION = ("text/css", "text/javascript", "image/svg+xml")
_FORBIDDEN = re.compile(r'[~:*?"<>|\x7f]')
_SEPARATOR = re.compile(r"[/\\]")
_RESERVED = re.compile(
    r"^(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]|hts-cache)(?= *(?:\.|$))", re.I
)
# Most pages have a name that needs no change.
_PLAIN_PAGE = re.compile(r"https?://([^/]++)([-\w./]*)/(?:([-\w]+)\.html)?", re.A)
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


def wanted_path(
    url: str, kind: str, disposition: Disposition | None = None, *, assumed: bool = False
) -> str:
    """The path from the top of the folder, with `/` between its parts."""
    if kind == "text/html" and not any(disposition or ()) and (plain := _PLAIN_PAGE.fullmatch(url)):
        page = f"{_directory(plain[1], plain[2])}/{plain[3] or 'index'}.html"
        if len(page) <= _PATH_UNITS and page.isascii() and not _RESERVED.match(plain[3] or ""):
            return page
    path = urls.path(url)
    folder, _, name = unquote(path, errors="surrogateescape").replace("\\", "/").rpartition("/")
    attachment, offered = disposition or Disposition()
    # Some hosts offer a name with every page, and it is that of the page's template.
    if offered and (attachment or not is_page(kind)):
        name = offered
    name = _valid(name) or index_name(kind)
    stem, extension = split_extension(name)
    if not (attachment and offered and extension) or kind in _NEED_THEIR_EXTENSION:
        stem, extension = typed_name(name, kind, assumed=assumed)
    if len(extension) > _EXTENSION_LENGTH:
        stem, extension = f"{stem}.{extension}", ""
    if (query := urls.query(url)) is not None:
        stem += _digest(query)[:4]
    directory = _directory(urls.authority(url), folder)
    return _within_limits(directory, _not_reserved(stem), f".{extension}" if extension else "")


def _digest(text: str) -> str:
    return hashlib.md5(text.encode(), usedforsecurity=False).hexdigest()


@lru_cache(maxsize=4096)
def _directory(authority: str, folder: str) -> str:
    host = _valid(_readable_host(authority)) or "_"
    parts = filter(None, (host, *map(_valid, _SEPARATOR.split(folder))))
    return "/".join(_shortened(_not_reserved(part), _NAME_BYTES) for part in parts)


def _readable_host(authority: str) -> str:
    host, colon, port = authority.rpartition(":")
    if not colon or not port.isdigit():
        host, port = authority, ""
    return ".".join(map(_readable_label, host.rstrip(".").split("."))) + (port and f"_{port}")


def _readable_label(label: str) -> str:
    try:
        return label[4:].encode().decode("punycode") if label.startswith("xn--") else label
    except UnicodeError:
        return label


def _valid(name: str) -> str:
    """Empty for `.` and `..`, which is what keeps every path inside the folder."""
    name = _FORBIDDEN.sub("_", name)
    if not name.isprintable():
        name = "".join(map(_storable, name))
    return name.rstrip(". ")


def _storable(character: str) -> str:
    if unicodedata.category(character) in ("Cc", "Cs", "Cn") or _REORDERING.match(character):
        return quote(character, errors="surrogateescape")
    return character


def _not_reserved(name: str) -> str:
    return _RESERVED.sub(r"\1_", name)


def _units(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le")) // 2


def _within_limits(directory: str, stem: str, suffix: str) -> str:
    if _units(f"{directory}/{stem}{suffix}") > _PATH_UNITS:
        directory = _shortened(directory, _DIRECTORY_UNITS)
    room = _PATH_UNITS - _units(directory) - 1 - _units(suffix)
    return f"{directory}/{_shortened(stem, room, _NAME_BYTES - len(suffix.encode()))}{suffix}"


def _shortened(text: str, units: int, name_bytes: int = _NAME_BYTES) -> str:
    """Cuts text that is too long, ending it in a digest of the whole so that it stays distinct."""

    def fits(candidate: str) -> bool:
        last_name = candidate.rpartition("/")[2]
        return _units(candidate) <= units and len(last_name.encode()) <= name_bytes

    if fits(text):
        return text
    mark = "-" + _digest(text)[:8]
    kept = text[: units - len(mark)]
    while not fits(kept + mark):
        kept = kept[:-1]
    return kept + mark
