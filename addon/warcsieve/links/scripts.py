"""The URLs that a script names for certain: its imports, and `new URL("x", import.meta.url)`."""

import re
from collections import deque

from warcsieve.links.collector import Collector
from warcsieve.links.escaping import JS_STRING, SPECIFIER, is_url_like
from warcsieve.links.guessing.script_clues import script_clues
from warcsieve.links.js_lexer import STRING_ESCAPES, Token, string_value, tokens
from warcsieve.links.model import Role
from warcsieve.links.source import SourceText, as_text

# Most scripts have none of these, and are never tokenised. Each pattern starts with a literal,
# which `re` finds far faster than an alternation.
_HINTS = (
    re.compile(rb"""import(?:\s*+(?:["'(.{*]|/[*/])|\s++\S)"""),
    re.compile(rb"""export\s*+(?:[{*]|/[*/])"""),
    re.compile(rb"""Worker\s*+\(\s*+["']"""),
)
_WORKERS = (b"Worker", b"SharedWorker")
_REACH = 4096
_MODULE_URL = [b",", b"import", b".", b"meta", b".", b"url"]
_NOTHING = Token("punct", b";", 0, 0, False)


def scan_script(found: Collector, source: SourceText) -> None:
    text = source.text
    found.scan.clues += script_clues(text)
    last_hint = max((hint.end() for each in _HINTS for hint in each.finditer(text)), default=0)
    if not last_hint:
        return
    recent = deque([_NOTHING] * 10, maxlen=10)
    in_clause = False  # Between `import` or `export` and a possible `from`.
    for token in tokens(text):
        before = recent[-1]
        if token.kind == "string":
            is_import = before.text == b"import" and not _is_property(recent[-2])
            if is_import or (in_clause and before.text == b"from"):
                _add_specifier(found, source, token)
                in_clause = False
            elif before.text == b"(" and recent[-2].text in _WORKERS and recent[-3].text == b"new":
                _add_worker(found, source, token)
        elif token.text in (b"import", b"export"):
            in_clause = in_clause or not _is_property(before)
        elif token.text == b"url":
            words = [each.text for each in recent]
            if words[1:4] == [b"new", b"URL", b"("] and [*words[5:], b"url"] == _MODULE_URL:
                _add_asset(found, source, recent[4])
        elif token.kind != "name":
            closes_argument = token.text in (b")", b",") and recent[-2].text == b"("
            if closes_argument and recent[-3].text == b"import" and not _is_property(recent[-4]):
                _add_specifier(found, source, before)
            in_clause = in_clause and token.text in (b"{", b"}", b",", b"*")
            if token.start > last_hint + _REACH and not in_clause:
                break
        recent.append(token)


def _is_property(before: Token) -> bool:
    return before.text in (b".", b"?.")


def _is_literal(token: Token) -> bool:
    text = token.text
    return token.kind in ("string", "template") and len(text) > 2 and text[0] == text[-1]


def _add_specifier(found: Collector, source: SourceText, token: Token) -> None:
    if _is_literal(token):
        value = source.part(token.start + 1, token.end - 1, JS_STRING + SPECIFIER, STRING_ESCAPES)
        found.link(value, Role.MODULE if is_url_like(as_text(value.text)) else Role.BARE)


def _add_worker(found: Collector, source: SourceText, token: Token) -> None:
    """Its URL is relative to the page, not to the script, so it is fetched but never rewritten."""
    reference = string_value(token)
    is_inline = source.depth > 0
    if is_inline or reference.startswith(("/", "http:", "https:")):
        found.target(reference.partition("#")[0].strip().encode(), Role.SCRIPT, source.context)


def _add_asset(found: Collector, source: SourceText, token: Token) -> None:
    if _is_literal(token):
        value = source.part(token.start + 1, token.end - 1, JS_STRING, STRING_ESCAPES)
        is_folder = value.text.endswith((b"/", b"."))
        found.link(value, Role.REFERENCE if is_folder else Role.ASSET)
