"""The URLs that event handlers and `javascript:` links spell out."""

import re

from warcsieve.links.collector import NO_TARGET, Collector
from warcsieve.links.escaping import JS_STRING, SCRIPT_URL
from warcsieve.links.guessing.script_clues import script_clues
from warcsieve.links.js_lexer import STRING_ESCAPES
from warcsieve.links.markup.tags import Tag
from warcsieve.links.model import Clue, ClueKind, MarkKind, Role
from warcsieve.links.source import Escapes, SourceText, as_text
from warcsieve.media import extension_of, is_page, type_for_extension
from warcsieve.patterns import lazy

_ACTING_ATTRIBUTE = lazy(
    rb"[a-z:-]{1,30}[-:](?:method|confirm(?:ation)?(?:-[a-z]{1,12})?)"
    rb"|(?:data-)?hx-(?:post|put|patch|delete)"
)
_ACTING_METHODS = ("post", "put", "patch", "delete")
_ASKS_FIRST = lazy(r"confirm\w{0,30}+\s*+\(", re.I)
_SCRIPT_URL = lazy(rb"\s*+javascript:", re.I)
_PERCENT_ESCAPES = Escapes(
    b"%", re.compile(rb"%([0-9a-fA-F]{2})"), lambda found: bytes([int(found[1], 16)])
)

# What is given to one of these is loaded for certain, so it can be rewritten.
LOADS = (
    rb"(?:(?:(?P<source>\.(?:src|poster|background))|\.href|\blocation)\s*+=(?!=)"
    rb"|(?:\blocation\.(?:assign|replace)|\b(?:window|self|top|parent)\.open)\s*+\()\s*+"
)
LITERAL = rb"""(?P<literal>'(?:[^'\\\n]|\\.){0,4096}+'|"(?:[^"\\\n]|\\.){0,4096}+")"""
_LOADED = lazy(LOADS + LITERAL + rb"(?!\s*+[-+.\[?])")
# The page's own function may add to its argument, so that is only a guess.
_OPENED = lazy(
    rb"(?i:pop|open|win|goto|jump|navigate|show|view)\w{0,30}+\s*+\(\s*+%s\s*+[,)]" % LITERAL
)
_PAGE_LIKE = lazy(
    r"(?:https?://|\.{0,2}/)[^\s<>]++|[^\s<>:?#]*(?:/|\.(?i:[sx]?html?|php\d?|aspx?|jsp|cfm|cgi))"
    r"(?:[?#][^\s<>]*+)?"
)


def looks_like_page(text: str) -> bool:
    return _PAGE_LIKE.fullmatch(text) is not None


def sign_of_action(tag: Tag) -> str | None:
    """What shows that a script sends this link by another method, or first asks the reader."""
    for name in tag.attributes:
        if name.startswith(b"on") or (name == b"href" and _script_url(tag)):
            if _ASKS_FIRST.search(tag.text(name)):
                return "link with confirm()"
        elif _ACTING_ATTRIBUTE.fullmatch(name):
            value = tag.keyword(name)
            if value in _ACTING_METHODS if name.endswith(b"method") else value != "false":
                return f"link with {name.decode()}"
    return None


def scan_handlers(found: Collector, tag: Tag) -> None:
    scripts = [tag.value(name) for name in tag.attributes if name.startswith(b"on")]
    scripts += filter(None, [_script_url(tag)])
    if not (scripts := [code for code in scripts if b"'" in code.text or b'"' in code.text]):
        return
    sign = sign_of_action(tag)
    for code in scripts:
        for loaded in _LOADED.finditer(code.text):
            start, end = loaded.span("literal")
            value = code.part(start + 1, end - 1, JS_STRING, STRING_ESCAPES)
            target = found.link(value, _role_of(as_text(value.text), bool(loaded["source"])))
            if sign and target != NO_TARGET:
                found.mark(tag.source, MarkKind.ACTION, tag.span, sign, target)
        if not sign:
            _add_clues(found, _LOADED.sub(b";", code.text))


def literal_value(found: re.Match[bytes]) -> str:
    return as_text(STRING_ESCAPES.undo(found["literal"][1:-1]))


def _add_clues(found: Collector, code: bytes) -> None:
    found.scan.clues += script_clues(code)
    if pages := list(filter(looks_like_page, map(literal_value, _OPENED.finditer(code)))):
        found.scan.clues.append(Clue(ClueKind.PAGES, pages))


def _script_url(tag: Tag) -> SourceText | None:
    if b"href" not in tag.attributes or b":" not in tag.attributes[b"href"][0]:
        return None
    value = tag.value(b"href")
    scheme = _SCRIPT_URL.match(value.text)
    return scheme and value.part(scheme.end(), len(value.text), SCRIPT_URL, _PERCENT_ESCAPES)


def _role_of(reference: str, is_source: bool) -> Role:
    kind = type_for_extension(extension_of(reference.partition("#")[0]))
    if kind == "text/css":
        return Role.STYLE
    return Role.IMAGE if is_source and kind and not is_page(kind) else Role.PAGE
