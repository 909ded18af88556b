"""Content-Disposition (RFC 6266): whether a reply is a download, and under which name."""

import re
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes

from warcsieve.media import encoding_named, to_text

_PARAMETER = re.compile(r'(?:^|;)\s*+([^;=\s]++)\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))')


class Disposition(NamedTuple):
    attachment: bool = False
    name: str | None = None

    @classmethod
    def parse(cls, header: str | None) -> "Disposition":
        if not header:
            return cls()
        kind = header.partition(";")[0].strip().lower()
        parameters: dict[str, str] = {}
        for key, quoted, bare in _PARAMETER.findall(header):
            parameters.setdefault(key.lower(), re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip())
        name = _extended(parameters.get("filename*", "")) or _plain(parameters.get("filename", ""))
        name = re.split(r"[/\\]", name)[-1].strip(". ")
        # An unknown kind means attachment, but a header that starts with a parameter has no kind.
        return cls(bool(kind) and kind != "inline" and "=" not in kind, name or None)


def _extended(value: str) -> str:
    label, _, rest = value.partition("'")
    encoding = encoding_named(label)
    return to_text(unquote_to_bytes(rest.partition("'")[2]), encoding) if encoding else ""


def _plain(value: str) -> str:
    """Browsers also undo percent-encoding and mail-style words here, so servers send them."""
    if value.startswith("=?"):
        from email.errors import HeaderParseError
        from email.header import decode_header, make_header

        try:
            return str(make_header(decode_header(value)))
        except (HeaderParseError, LookupError, ValueError):
            return value
    try:
        return unquote(value, errors="strict")
    except UnicodeDecodeError:
        return value
