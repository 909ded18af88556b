"""Content-Type values, and what a type or an extension says about a file."""

import re
from functools import lru_cache

from warcsieve.media.table import ALIASES, EXTENSIONS

_EXTENSIONS = {kind: tuple(names.split()) for kind, names in EXTENSIONS.items()}
_TYPES = {name: kind for kind, names in reversed(_EXTENSIONS.items()) for name in names}
_TYPES["ogg"] = "audio/ogg"
_CANONICAL = {alias: kind for kind, aliases in ALIASES.items() for alias in aliases.split()}

_TOKEN = r"[-!#$%&'*+.^_`|~0-9A-Za-z]++"
_ESSENCE = re.compile(rf"\s*+({_TOKEN}/{_TOKEN})(?:[\s;]|\Z)")
_VALUE = re.compile(r'(?:[^,"]++|"(?:[^"\\]++|\\.)*+"?)++')
_PARAMETER = re.compile(r';\s*+([^;=]*+)(?:=(?:"((?:[^"\\]++|\\.)*+)"?[^;]*+|([^;]*+)))?')

_COMPRESSED = re.compile(
    r"image/(?!svg|bmp|tiff|x-icon|vnd\.adobe)|video/|audio/(?!wav|aiff|midi)|font/woff"
    r"|application/(?:zip|gzip|zstd|x-bzip2|x-xz|x-7z|x-rpm|java-archive|.*\+zip"
    r"|vnd\.(?:rar|openxmlformats|oasis\.opendocument|android|debian))"
)


@lru_cache(maxsize=256)
def _parse(content_type: str) -> tuple[str | None, str | None]:
    """Fetch's "extract a MIME type": of several values, the last valid one counts."""
    essence = charset = None
    for value in _VALUE.findall(content_type):
        found = _ESSENCE.match(value)
        if not found or found[1] == "*/*":
            continue
        if found[1].lower() != essence:
            essence, charset = found[1].lower(), None
        for name, quoted, bare in _PARAMETER.findall(value):
            if name.lower() == "charset" and (label := (quoted or bare).strip(" \t'")):
                charset = label.lower()
                break
    return essence, charset


def media_type(content_type: str | None) -> str | None:
    """The type as the server spelt it, in lower case and without parameters."""
    return _parse(content_type)[0] if content_type else None


def charset_of(content_type: str | None) -> str | None:
    return _parse(content_type)[1] if content_type else None


def canonical_type(kind: str) -> str:
    """One spelling for each type: `application/x-javascript` is `text/javascript`."""
    return _CANONICAL.get(kind, kind)


def type_for_extension(extension: str) -> str | None:
    """None for an unknown extension, and for a server script, which may answer anything."""
    return _TYPES.get(extension.lower().removeprefix("."))


def extensions_for(kind: str) -> tuple[str, ...]:
    """The extensions that suit a type, without dots, the usual one first."""
    return _EXTENSIONS.get(canonical_type(kind), ())


def file_name_of(url: str) -> str:
    """The last path segment of an identity URL, without `;parameters`."""
    return url.partition("?")[0].rpartition("/")[2].partition(";")[0]


def extension_of(url: str) -> str:
    """The extension of an identity URL's path as it is written, or an empty string."""
    _, dot, extension = file_name_of(url).rpartition(".")
    return extension if dot else ""


def is_page(kind: str | None) -> bool:
    return kind in ("text/html", "application/xhtml+xml")


def is_xml(kind: str) -> bool:
    return kind.endswith("+xml") or kind in ("application/xml", "text/xml", "text/xsl")


def is_compressed(kind: str | None) -> bool:
    """Whether deflating a file of this type would gain next to nothing."""
    return kind is not None and _COMPRESSED.match(canonical_type(kind)) is not None
