"""The extension that a file is given. From a folder, it is all that tells a browser the type."""

import re

from warcsieve.media import extensions_for, is_page, is_xml, type_for_extension
from warcsieve.media.table import PAGE_SCRIPTS

_BYTES = "application/octet-stream"
# Server scripts whose extension HTTrack keeps, putting the type's after it.
_OTHER_SCRIPTS = frozenset({"aspx", "ashx", "asmx", "axd", "do", "action", "php5", "fcgi"})
_SHORT_SUBTYPE = re.compile(r"application/x-([a-z0-9]{1,4})")
_SHOWN = re.compile(r"image/|audio/|video/|font/|text/(css|javascript|vtt)|.*(html|xml|json|pdf)$")


def split_extension(name: str) -> tuple[str, str]:
    stem, _, extension = name.rpartition(".")
    return (stem, extension) if stem and extension else (name, "")


def typed_name(name: str, kind: str, *, assumed: bool = False) -> tuple[str, str]:
    """The stem and the extension for a file of this type that the server calls `name`."""
    stem, written = split_extension(name)
    extension = written.lower()
    suitable = _suitable_extensions(kind)
    is_script = extension in PAGE_SCRIPTS or extension == "phtml"
    if not suitable:
        short = _SHORT_SUBTYPE.fullmatch(kind)
        return (stem, short[1]) if short and (is_script or not extension) else (stem, written)
    if extension in suitable:
        return stem, written
    if assumed or is_script:
        return stem, suitable[0]
    if extension not in _OTHER_SCRIPTS and _does_no_harm(extension, kind):
        return stem, written
    is_known = type_for_extension(extension) is not None and extension != "xhtml"
    return (stem if is_known else name), suitable[0]


def index_name(kind: str) -> str:
    """The file name for a URL that ends in a slash."""
    return "index." + (*_suitable_extensions(kind), "bin")[0]


def _suitable_extensions(kind: str) -> tuple[str, ...]:
    # Browsers show a .phtml file as its source.
    suitable = tuple(name for name in extensions_for(kind) if name != "phtml")
    return suitable or (("xml",) if is_xml(kind) else ("json",) if kind.endswith("+json") else ())


def _does_no_harm(extension: str, kind: str) -> bool:
    """Whether an extension may stay although it is not the type's own."""
    named = type_for_extension(extension)
    if kind == "text/plain":
        return named is None or not (is_page(named) or is_xml(named))
    if not extension or is_page(named) or is_page(kind):
        return False
    if kind == "application/xml" or not extensions_for(kind):
        return True
    # A .docx sent as a ZIP file, or a .tar.gz as a tar file, is better described by its name.
    return named is not None and _family(named) == _family(kind)


def _family(kind: str) -> str:
    if kind.endswith("json"):
        return "json"
    if kind.startswith(("audio/", "video/")):
        return "playable"
    if kind.startswith("font/"):
        return "font"
    return kind if _SHOWN.match(kind) else _BYTES
