"""The URLs in web app manifests and import maps."""

import re
from collections.abc import Iterator

from warcsieve import limits
from warcsieve.links.collector import Collector
from warcsieve.links.escaping import JSON_STRING, SPECIFIER, is_url_like
from warcsieve.links.js_lexer import STRING_ESCAPES
from warcsieve.links.model import Role
from warcsieve.links.source import SourceText, as_text
from warcsieve.patterns import lazy

_TOKEN = lazy(rb'"((?:[^"\\]++|\\.)*+)(?:("\s*+:)|")?|[{}\[\]]', re.S)
_MANIFEST_ROLES: dict[tuple[bytes, ...], Role] = {
    (b"icons", b"src"): Role.IMAGE,
    (b"screenshots", b"src"): Role.IMAGE,
    (b"shortcuts", b"icons", b"src"): Role.IMAGE,
    (b"file_handlers", b"icons", b"src"): Role.IMAGE,
    (b"shortcuts", b"url"): Role.PAGE,
    (b"start_url",): Role.PAGE,
    (b"share_target", b"action"): Role.FORM,
}


def scan_manifest(found: Collector, source: SourceText) -> None:
    for keys, start, end in _strings(source.text):
        if role := _MANIFEST_ROLES.get(keys):
            found.link(source.part(start, end, JSON_STRING, STRING_ESCAPES), role)


def scan_import_map(found: Collector, source: SourceText) -> None:
    for keys, start, end in _strings(source.text):
        if (keys[:1], len(keys)) in (((b"imports",), 2), ((b"scopes",), 3)):
            address = source.part(start, end, JSON_STRING + SPECIFIER, STRING_ESCAPES)
            if is_url_like(as_text(address.text)):
                found.link(address, Role.REFERENCE if address.text.endswith(b"/") else Role.MODULE)


def _strings(text: bytes) -> Iterator[tuple[tuple[bytes, ...], int, int]]:
    """Each string value's span, with the keys that lead to it. Arrays add nothing to the path."""
    keys: list[bytes] = []
    for token in _TOKEN.finditer(text):
        if token[2]:
            keys[-1:] = [STRING_ESCAPES.undo(token[1])]
        elif token[1] and len(keys) <= limits.NESTING:
            yield tuple(keys), *token.span(1)
        elif token[0] == b"{":
            keys.append(b"")
        elif token[0] == b"}":
            del keys[-1:]
