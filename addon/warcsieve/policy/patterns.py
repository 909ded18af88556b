"""The wildcard language of scan rules, parsed and translated to RE2's syntax."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from warcsieve import limits

_KEYWORD_CLASSES = {"file": "[^/?;]", "name": "[^/?;]", "path": "[^?;]"}
_OPTIONAL_QUERY = r"(?:\?.*)?"
_TOKEN = re.compile(
    r"(?P<literal>[^*]+)"
    r"|\*\[(?P<run>(?:\\.|[^\\\]])*)\]"
    r"|\*\((?P<one>(?:\\.|[^\\)])*)\)"
    r"|\*(?P<unclosed>[\[(])?",
    re.S,
)
_MEMBER = re.compile(r"[,;]|(\\.|.)(?:-(\\.|[^,;]))?", re.S)
_SIZE_TEST = re.compile(r"([<>])([0-9]{1,15}(?:\.[0-9]{1,9})?)[,;]?")


class BadPattern(ValueError):
    """Its message says what was expected."""


@dataclass(frozen=True, slots=True)
class Wildcard:
    text: str
    regex: str


@dataclass(frozen=True, slots=True)
class SizeRange:
    """The sizes in bytes from `first` up to, but not including, `stop`."""

    first: int = 0
    stop: int | None = None

    def __contains__(self, size: int) -> bool:
        return size >= self.first and (self.stop is None or size < self.stop)


@dataclass(frozen=True, slots=True)
class Pattern:
    """`parts` are the literals and wildcards that stand before any `*[]` or size test."""

    parts: tuple[str | Wildcard, ...]
    exact_end: bool = False
    sizes: SizeRange | None = None

    @property
    def literals(self) -> list[str]:
        return [part for part in self.parts if isinstance(part, str)]

    @property
    def regex(self) -> str:
        """Matches the whole of a text that the pattern matches, whatever the size."""
        body = "".join(
            _literal_regex(part) if isinstance(part, str) else part.regex for part in self.parts
        )
        if self.exact_end:
            return body
        return body + (".*" if self.sizes else _OPTIONAL_QUERY)

    @property
    def names_host(self) -> bool:
        """As `www.example.com` does, which stands for `www.example.com/*`."""
        plain = len(self.parts) == len(self.literals) == 1
        return plain and not self.exact_end and "/" not in self.literals[0]

    @property
    def names_file(self) -> bool:
        """As `image*.gif` does, which is also tried against the file name."""
        return (
            len(self.parts) > 2
            and isinstance(self.parts[0], str)
            and isinstance(self.parts[-1], str)
            and not any("/" in literal for literal in self.literals)
        )


ANYTHING = Wildcard("*", ".*")


def parse_pattern(text: str) -> Pattern:
    if len(text) > limits.URL_LENGTH:
        raise BadPattern(f"expected at most {limits.URL_LENGTH} characters")
    if re.search("[\ud800-\udfff]", text):
        raise BadPattern("expected valid UTF-8")
    parts: list[str | Wildcard] = []
    exact_end, sizes = False, None
    for token in _TOKEN.finditer(text):
        if token["unclosed"]:
            closer = "]" if token["unclosed"] == "[" else ")"
            raise BadPattern(f"unclosed {token[0]}: expected {closer}")
        if token["run"] == "":
            exact_end = exact_end or sizes is None
        elif token["run"] and token["run"][0] in "<>":
            sizes = _narrow(sizes or SizeRange(), token["run"])
        elif exact_end or sizes:
            last = "a size test" if sizes else "*[]"
            raise BadPattern(f"expected nothing after {last}, not {text[token.start() :]!r}")
        else:
            parts.append(token["literal"] or _wildcard(token))
    return Pattern(tuple(parts), exact_end, sizes)


def _narrow(sizes: SizeRange, tests: str) -> SizeRange:
    if _SIZE_TEST.sub("", tests):
        expected = "a number of kilobytes, as in *[<100], *[>5] or *[<100>5]"
        raise BadPattern(f"expected {expected}, not *[{tests}]")
    first, stop = sizes.first, sizes.stop
    for comparison, kilobytes in _SIZE_TEST.findall(tests):
        bound = Fraction(kilobytes) * limits.KIB
        if comparison == ">":
            first = max(first, math.floor(bound) + 1)
        elif stop is None or bound < stop:
            stop = math.ceil(bound)
    return SizeRange(first, stop)


def _wildcard(token: re.Match[str]) -> Wildcard:
    if token["run"] is not None:
        if token["run"].lower() == "param":
            return Wildcard(token[0], _OPTIONAL_QUERY)
        return Wildcard(token[0], _member_class(token["run"], token[0]) + "*")
    if token["one"] is not None:
        if token["one"].lower() == "param":
            raise BadPattern(f"expected *[param], not {token[0]}")
        return Wildcard(token[0], _member_class(token["one"], token[0]))
    return ANYTHING


def _member_class(members: str, wildcard: str) -> str:
    if keyword := _KEYWORD_CLASSES.get(members.lower()):
        return keyword
    ranges = []
    for low, high in _MEMBER.findall(members):
        if low in ("<", ">"):
            hint = f"a size test stands alone, as in *[{low}100], and the character is \\{low}"
            raise BadPattern(f"unexpected {low} in {wildcard}: {hint}")
        if not low:
            continue
        first, last = low[-1], (high or low)[-1]
        if first > last:
            raise BadPattern(f"the range {low}-{high} runs backwards: expected {high}-{low}")
        ranges.append(f"{_code_point(first)}-{_code_point(last)}")
    if not ranges:
        raise BadPattern(f"expected members in {wildcard}, such as a-z or 0-9")
    return f"[{''.join(ranges)}]"


def _literal_regex(literal: str) -> str:
    # RE2's own flag would also fold the case of letters beyond ASCII.
    return "".join(
        f"[{letter.lower()}{letter.upper()}]"
        if letter.isascii() and letter.isalpha()
        else _code_point(letter)
        for letter in literal
    )


def _code_point(character: str) -> str:
    return rf"\x{{{ord(character):x}}}"
