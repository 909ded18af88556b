"""A JavaScript lexer: enough to tell code from strings, templates, comments and regular
expressions. It never fails; what it cannot read comes out as one-byte punctuation.
"""

import re
from collections.abc import Iterator

import msgspec

from warcsieve.links.source import Escapes, as_text, character
from warcsieve.patterns import lazy


class Token(msgspec.Struct, frozen=True, gc=False):
    """A "template" is one piece of a template literal, up to its `${` or closing backtick."""

    kind: str  # name, number, string, template, regex or punct
    text: bytes
    start: int
    end: int
    newline: bool  # A line break precedes it.


_WIDE_SPACE = rb"\xc2\xa0|\xef\xbb\xbf|\xe2\x80[\x80-\x8a\xa8\xa9\xaf]|\xe3\x80\x80"
_GAP = (
    rb"(?:\s++|//[^\n\r]*+|/\*(?:[^*]++|\*(?!/))*+(?:\*/)?+|(?:<!--|\A\#!)[^\n\r]*+|%s)*+"
    % _WIDE_SPACE
)
_TOKEN = lazy(
    _GAP
    + rb"(?:(?P<number>\.?[0-9](?:[eE][-+][0-9]|\w)*+(?:\.(?:[eE][-+][0-9]|\w)*+)?+)"
    + rb"|(?P<name>\#?(?:[\w$]++|\\u\{\w*+\}|\\u|(?!%s)[\x80-\xff])++)" % _WIDE_SPACE
    + rb"""|(?P<string>"(?:[^"\\\n\r]++|\\\r\n|\\.)*+"?|'(?:[^'\\\n\r]++|\\\r\n|\\.)*+'?)"""
    + rb"|(?P<punct>[(){}\[\];,:`]|=>|\.\.\.|\?\.(?![0-9])|\+\+|--|[=!]==?"
    + rb"|(?:>>>?|<<|\*\*|&&|\|\||\?\?|[-+*/%&|^<>])=?|.)|\Z)",
    re.S,
)
_TEMPLATE_PIECE = lazy(rb".(?:[^`\\$]++|\\.?|\$(?!\{))*+(`|\$\{|\Z)", re.S)
# One that is not closed takes the rest of its line, so that no text is read twice.
_REGEX = lazy(rb"/(?:[^/\\\[\n\r]++|\\.|\[(?:[^\]\\\n\r]++|\\.)*+\]?+)*+/?+\w*+")

_DATUM = rb""""(?:[^"\\\n\r]++|\\.)*+"|'(?:[^'\\\n\r]++|\\.)*+'|true|false|null|\w++:"""
_DATA_DEPTH = 4


def _data(depth: int, plain: bytes) -> bytes:
    """Literal values and their keys, as in JSON."""
    nested = rb"|[\[{]%s[\]}]" % _data(depth - 1, plain + b",") if depth else b""
    return rb"(?:[%s]++%s|%s)*+" % (plain, nested, _DATUM)


_DATA_ITEMS = lazy(rb"(?:%s,)++" % _data(_DATA_DEPTH, rb"-\d.:\s"))
_BEFORE_EXPRESSION = frozenset(
    b"await case default delete do else extends in instanceof new of return throw typeof void "
    b"yield".split()
)
_BEFORE_CONDITION = (b"if", b"while", b"for", b"with")
_BEFORE_BLOCK = (b"", b")", b";", b"{", b"}", b"=>", b"else", b"do")
_TEMPLATE, _STATEMENT, _VALUE = range(3)


def tokens(source: bytes, start: int = 0) -> Iterator[Token]:
    """The tokens of UTF-8 source, without spaces and comments.

    Literal data between two commas is left out too. It holds no code, and the largest scripts,
    such as search indexes, are little else.
    """
    position, previous, regex_may_follow = start, b"", True
    brackets: list[int] = []  # What each open bracket is, which settles what a `/` after it is.
    while (found := _TOKEN.match(source, position)) and (kind := found.lastgroup):
        begin, end = found.span(kind)
        text = word = found[kind]
        if kind == "name":
            if previous in (b".", b"?."):
                word = b"property"
            regex_may_follow = word in _BEFORE_EXPRESSION
        elif kind != "punct":
            regex_may_follow = False
        elif text == b"`" or (text == b"}" and brackets and brackets[-1] == _TEMPLATE):
            piece = _TEMPLATE_PIECE.match(source, begin)
            assert piece
            if text == b"}":
                brackets.pop()
            if regex_may_follow := piece[1] == b"${":
                brackets.append(_TEMPLATE)
            kind, text, end, word = "template", piece[0], piece.end(), b"`"
        elif text in (b"/", b"/=") and regex_may_follow:
            literal = _REGEX.match(source, begin)
            assert literal
            kind, text, end, regex_may_follow = "regex", literal[0], literal.end(), False
        elif text in (b")", b"}"):
            closes = brackets and brackets[-1] != _TEMPLATE
            regex_may_follow = bool(closes) and brackets.pop() == _STATEMENT
        elif text == b"(":
            brackets.append(_STATEMENT if previous in _BEFORE_CONDITION else _VALUE)
            regex_may_follow = True
        elif text == b"{":
            is_block = previous in _BEFORE_BLOCK or not regex_may_follow
            brackets.append(_STATEMENT if is_block else _VALUE)
            regex_may_follow = True
        elif text not in (b"++", b"--"):
            regex_may_follow = text != b"]"
        newline = begin > position and _LINE_BREAK.search(source, position, begin) is not None
        yield Token(kind, text, begin, end, newline)
        position, previous = end, word
        if text == b"," and (data := _DATA_ITEMS.match(source, end)):
            position = data.end()


_LINE_BREAK = lazy(rb"[\n\r]|\xe2\x80[\xa8\xa9]")
_SHORT_ESCAPES = dict(zip(b"bfnrtv0", b"\b\f\n\r\t\v\0", strict=True))


def _unescaped(found: re.Match[bytes]) -> bytes:
    high, low, code, other = found[1], found[2], found[3] or found[4] or found[5], found[6]
    if high:
        return character(0x10000 + (int(high, 16) - 0xD800) * 0x400 + int(low, 16) - 0xDC00)
    if code:
        return character(int(code, 16))
    return bytes([_SHORT_ESCAPES.get(other[0], other[0])]) if other else b""


STRING_ESCAPES = Escapes(
    b"\\",
    re.compile(
        rb"\\(?:u([dD][89abAB]H{2})\\u([dD][c-fC-F]H{2})|u(H{4})|x(H{2})|u\{0*(H{1,6})\}"
        rb"|\r\n?|\n|(.))".replace(b"H", b"[0-9a-fA-F]"),
        re.S,
    ),
    _unescaped,
)


def string_value(token: Token) -> str:
    """The value of a string, or of a template without substitutions."""
    return as_text(STRING_ESCAPES.undo(token.text[1:-1]))
