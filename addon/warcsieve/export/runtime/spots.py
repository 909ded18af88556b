"""Finds the spots in a script that behave differently on file://: imports, and `location`."""

import hashlib
import re
from collections import deque
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise
from typing import Literal, NamedTuple

from warcsieve.links.js_lexer import Token, string_value, tokens


class Spot(NamedTuple):
    """A span of the UTF-8 source.

    static, literal: the quoted specifier of an import statement, or of an `import()`
    import, meta:    the keyword of an `import()`; the words `import.meta`
    location:        an expression that may be the window's location
    window:          a window that `location` is destructured from
    owner, owned:    the start and the end of an expression whose `location` is assigned to.
                     Both are empty, unless `.document` ends the expression: then that is `owned`,
                     and the start is an `outer` one
    own:             a `location` by itself that is assigned to
    """

    start: int
    end: int
    kind: Literal[
        "static",
        "literal",
        "import",
        "meta",
        "location",
        "window",
        "owner",
        "outer",
        "owned",
        "own",
    ]
    specifier: str = ""


def _words(text: str) -> frozenset[bytes]:
    return frozenset(text.encode().split())


_HINT = re.compile(rb"import|location|from\s*[\"'/]")
_DOTS = _words(". ?.")
_WINDOWS = _words("window document self globalThis top parent defaultView ownerDocument global")
_ADDRESS = _words("href origin protocol host hostname port pathname assign replace toString")
_COMPARISONS = _words("== === != !==")
_LOCATION_READERS = _COMPARISONS | _words("= +")
_WRITES_BEFORE = _words("delete new ++ --")
_WRITES_AFTER = _words("= += -= *= /= %= ||= &&= ??= ++ -- of in =>")
_CONTINUATIONS = _DOTS | _words("( [")
_NAVIGATES = re.compile(rb"\s*(?:=(?![=>])|\.(?:href\s*=(?!=)|assign\s*\(|replace\s*\())")
_DECLARED = re.compile(
    rb"(?:\b(?:var|let|const)\s|[(,]|\{(?=\s*location\s*[,}]))\s*location\s*[,;)}=]"
)
_KEYWORDS = _words(
    "await case catch delete do else for function if import in instanceof new of return super "
    "switch throw typeof void while with yield"
)
_BEFORE_STATEMENT = _words("; { } ) => else")
_BEFORE_BLOCK = _words(") => else try do")
_MINIFIED_NAME = 3
_PATTERN_REACH = 300
_NOTHING = Token("punct", b";", 0, 0, False)
_BUNDLE_BYTES = 50_000

_spots_of_bundles: dict[bytes, list[Spot]] = {}


def find_spots(source: bytes) -> list[Spot]:
    """In source order. Spans never overlap."""
    if not _HINT.search(source):
        return []
    if len(source) < _BUNDLE_BYTES:
        return sorted(_spots(source))
    # A bundle takes long to read, and is asked about for its pages and again for its own copy.
    if (digest := hashlib.sha256(source).digest()) not in _spots_of_bundles:
        _spots_of_bundles[digest] = sorted(_spots(source))
    return _spots_of_bundles[digest]


def _spots(source: bytes) -> Iterator[Spot]:
    before = deque([_NOTHING] * 16, maxlen=16)
    calls: list[Token | None] = []  # For each open parenthesis, the `import` in front of it.
    last_location = -_PATTERN_REACH
    owners = _Owners()
    is_declared = cache(lambda: _DECLARED.search(source) is not None)
    for token, after in pairwise(chain(tokens(source), [_NOTHING])):
        text, previous = token.text, before[-1].text
        if text == b"(":
            calls.append(before[-1] if _ends_in_keyword(before, b"import") else None)
        elif text == b")":
            keyword = calls.pop() if calls else None
            if keyword and (after.text != b"{" or after.newline):  # Not a method named import.
                yield Spot(keyword.start, keyword.end, "import")
            if previous == b"location" and _is_last_argument(before, after):
                yield Spot(before[-1].start, before[-1].end, "location")
        elif token.kind == "string" or (token.kind == "template" and text[:1] == text[-1:]):
            if previous == b"(" and calls and calls[-1] and after.text in (b")", b","):
                yield Spot(token.start, token.end, "literal", string_value(token))
            elif token.kind == "string" and _starts_specifier(before):
                yield Spot(token.start, token.end, "static", string_value(token))
        elif text == b"meta" and previous == b"." and _ends_in_keyword(before, b"import", skip=1):
            yield Spot(before[-2].start, token.end, "meta")
        elif text == b"location":
            last_location = token.start
            navigates = _NAVIGATES.match(source, token.end)
            if navigates and previous == b"." and owners.start is not None:
                yield from _owner_spots(owners.start, before)
            elif after.text == b"=" and previous in _BEFORE_STATEMENT:
                if owners.is_in_block and not is_declared():
                    yield Spot(token.start, token.end, "own")
            elif first := _location_start(before, token, after):
                yield Spot(first.start, token.end, "location")
        elif text in _WINDOWS and previous == b"=" and before[-2].text == b"}":
            if token.start - last_location < _PATTERN_REACH and after.text not in _CONTINUATIONS:
                yield Spot(token.start, token.end, "window")
        elif text in _ADDRESS and previous in _DOTS and _ends_in_keyword(before, b"location", 1):
            yield Spot(before[-2].start, before[-2].end, "location")
        owners.take(token, before[-1])
        before.append(token)


class _Owners:
    """Follows where the chain of names, calls and indexes at hand began, as in `a.b[1].c()`."""

    def __init__(self) -> None:
        self.start: int | None = None
        self._outer: list[int | None] = []
        self._braces = [True]
        self._in_class_head = False

    @property
    def is_in_block(self) -> bool:
        """Rather than in a class or a pattern, where `location = a` assigns to no location."""
        return self._braces[-1]

    def take(self, token: Token, previous: Token) -> None:
        text = token.text
        if text == b"class" and previous.text not in _DOTS:
            self._in_class_head = True
        elif text == b"{":
            self._braces.append(previous.text in _BEFORE_BLOCK and not self._in_class_head)
            self._in_class_head = False
        elif text == b"}" and len(self._braces) > 1:
            self._braces.pop()
        if text in (b"(", b"["):
            self._outer.append(self.start)
            self.start = None
        elif text in (b")", b"]"):
            self.start = self._outer.pop() if self._outer else None
        elif token.kind != "name":
            self.start = self.start if text == b"." else None
        elif previous.text not in _DOTS:
            is_plain = text not in _KEYWORDS and previous.text not in _WRITES_BEFORE
            self.start = token.start if is_plain else None


def _owner_spots(start: int, before: deque[Token]) -> Iterator[Spot]:
    dot = before[-1].start
    # Another window's document is closed, and its location is the window's.
    is_outer = (before[-3].text, before[-2].text) == (b".", b"document")
    yield Spot(start, start, "outer" if is_outer else "owner")
    yield Spot(before[-3].start if is_outer else dot, dot, "owned")


def _ends_in_keyword(before: deque[Token], word: bytes, skip: int = 0) -> bool:
    """Whether the word stands by itself, rather than naming a property."""
    return before[-1 - skip].text == word and before[-2 - skip].text not in _DOTS


def _starts_specifier(before: deque[Token]) -> bool:
    return _ends_in_keyword(before, b"import") or _ends_in_keyword(before, b"from")


def _is_last_argument(before: deque[Token], after: Token) -> bool:
    """Only what follows the closing parenthesis tells an argument from a parameter."""
    declares = after.text == b"{" or after.text in _WRITES_AFTER
    return before[-2].text in (b"(", b",") and not declares


def _location_start(before: deque[Token], token: Token, after: Token) -> Token | None:
    """The first token of an expression that ends in `location`, if that is only read.

    A wrong guess does no harm, since the runtime hands back anything that is not the location.
    What matters is never to wrap a declaration or the target of an assignment.
    """
    if after.text in _WRITES_AFTER or after.text == b"(" or after.text.startswith(b"`"):
        return None
    previous = before[-1].text
    if previous not in _DOTS:
        is_argument = (before[-2].text, previous, after.text) == (b"URL", b"(", b",")
        is_value = previous in _LOCATION_READERS or is_argument or after.text in _COMPARISONS
        return token if is_value and after.text not in _CONTINUATIONS else None
    if before[-2].text not in _WINDOWS:
        may_be_target = after.text in (b"]", b"}", b",")
        if may_be_target or len(before[-2].text) > _MINIFIED_NAME:
            return None
    return _chain_start(before)


def _chain_start(before: deque[Token]) -> Token | None:
    """The `a` of `a.b.location`. None if the chain holds more than plain names."""
    for at in range(-2, -len(before), -2):
        name, joint = before[at], before[at + 1].text
        # Wrapping `a?.location` would end its short circuit.
        if name.kind != "name" or name.text == b"location":
            return None
        if joint == b"?." and name.text not in _WINDOWS:
            return None
        if before[at - 1].text not in _DOTS:
            return None if before[at - 1].text in _WRITES_BEFORE else name
    return None
