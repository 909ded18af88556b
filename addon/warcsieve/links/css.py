"""The URLs of a style sheet or a style attribute, tokenised as CSS Syntax Level 3 says."""

import re

from warcsieve.links.collector import Collector
from warcsieve.links.escaping import CSS_STRING, CSS_URL
from warcsieve.links.model import MarkKind, Role
from warcsieve.links.source import Escapes, SourceText, as_text, character
from warcsieve.patterns import lazy

_ESCAPE = rb"\\(?:[0-9a-fA-F]{1,6}+(?:\r\n|[ \t\n\r\f])?+|[^\n\r\f]|\Z)"
_NAME = rb"(?:[-\w\x80-\xff\0]++|%s)++" % _ESCAPE
_COMMENT = rb"/\*(?:[^*]++|\*(?!/))*+(?:\*/)?+"
_IN_DOUBLE, _IN_SINGLE = (
    rb"(?:[^%s\\\n\r\f]++|%s|\\(?:\r\n|.))*+" % (quote, _ESCAPE) for quote in (b'"', b"'")
)

# Whole declarations and selectors that cannot hold a URL.
_PLAIN_STATEMENTS = lazy(
    rb"""(?:(?:[^;{}"'/\\(@]++|(?<!url)(?<!src)(?<!set)(?<!age)\(|%s|/|"%s"?+|'%s'?+)*+[;{}])*+"""
    % (_COMMENT, _IN_DOUBLE, _IN_SINGLE),
    re.I | re.S,
)
_TOKEN = lazy(
    rb"(?:[ \t\n\r\f]++|%s|<!--|-->)*+(?:" % _COMMENT
    + rb""""(?P<double>%s)(?:"|\Z)|'(?P<single>%s)(?:'|\Z)""" % (_IN_DOUBLE, _IN_SINGLE)
    + rb"""|(?P<bad_string>"%s|'%s)""" % (_IN_DOUBLE, _IN_SINGLE)
    + rb"|(?P<word>[@#]?+%s\(?+)|(?P<other>.)|\Z)" % _NAME,
    re.S,
)
_QUOTE_AHEAD = lazy(rb"""[ \t\n\r\f]*+["']""")
_URL = lazy(
    rb"""[ \t\n\r\f]*+(?:((?:[^"'()\\\x01-\x20\x7f]++|%s)*+)[ \t\n\r\f]*+(?:\)|\Z)""" % _ESCAPE
    + rb"|(?:[^)\\]++|\\.?)*+\)?)",
    re.S,
)
_CHARSET = lazy(rb'@charset "([^"]*+)";')

# Where a string is a URL.
_BEFORE_URL = (b"@import", b"url(", b"src(")
_IMAGE_LISTS = (b"image(", b"image-set(", b"-webkit-image-set(")
_FETCHED_WITH_CORS = lazy(
    rb"(?:-\w+-)?(?:mask(?:-.*)?|(?:backdrop-)?filter|clip-path|shape-outside|fill|stroke|marker.*)"
)


def _unescaped(found: re.Match[bytes]) -> bytes:
    return character(int(found[1], 16)) if found[1] else found[2] or b""


_ESCAPES = Escapes(
    b"\\",
    re.compile(rb"\\(?:([0-9a-fA-F]{1,6})(?:\r\n|[ \t\n\r\f])?|\r\n|[\n\r\f]|(.)|\Z)", re.S),
    _unescaped,
)


def scan_sheet(found: Collector, source: SourceText) -> None:
    if rule := _CHARSET.match(source.text):
        found.mark(source, MarkKind.CHARSET, rule.span(), as_text(rule[1]))
    scan_css(found, source)


def scan_css(found: Collector, source: SourceText, subject: bytes | None = None) -> None:
    """`subject` is the property, when the source is only its value."""
    text = source.text
    position = 3 if text.startswith(b"\xef\xbb\xbf") else 0
    while plain := _PLAIN_STATEMENTS.match(text, position):
        if plain.end() == len(text):
            break
        position = _scan_statement(found, source, plain.end(), subject)


def _scan_statement(
    found: Collector, source: SourceText, position: int, subject: bytes | None
) -> int:
    """Read up to the next `;`, `{` or `}`. The first word, the subject, sets the URLs' role."""
    text = source.text
    functions: list[bytes] = []
    previous = b""
    while (token := _TOKEN.match(text, position)) and (kind := token.lastgroup):
        position, word = token.end(), token[kind]
        url = None
        if kind == "word":
            word = _ESCAPES.undo(word).lower()
            subject = subject or word
            if word == b"url(" and not _QUOTE_AHEAD.match(text, position):
                unquoted = _URL.match(text, position)
                assert unquoted
                position = unquoted.end()
                url = (*unquoted.span(1), CSS_URL) if unquoted[1] else None
                word = b")"
            elif word.endswith(b"("):
                functions.append(word)
        elif kind == "other":
            if word in b";{}":
                return position
            if word == b"(":
                functions.append(word)
            elif word == b")" and functions:
                functions.pop()
        elif kind != "bad_string":
            if previous in _BEFORE_URL or (functions and functions[-1] in _IMAGE_LISTS):
                url = (*token.span(kind), CSS_STRING)
            word = b'"'
        if url and (role := _role(subject or b"", previous, functions)):
            found.link(source.part(*url, _ESCAPES), role)
        previous = word
    return len(text)


def _role(subject: bytes, previous: bytes, functions: list[bytes]) -> Role | None:
    if subject == b"@import":
        return Role.STYLE if previous == subject or functions in ([b"url("], [b"src("]) else None
    if subject.startswith(b"@"):  # @namespace, @supports and @document only name URLs.
        return None
    if subject == b"src":
        return Role.FONT
    if subject.startswith(b"--"):
        return Role.VARIABLE
    return Role.MASK if _FETCHED_WITH_CORS.fullmatch(subject[:64]) else Role.IMAGE
