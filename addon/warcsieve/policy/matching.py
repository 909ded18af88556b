"""Finds the patterns that match a URL, at a cost that hardly grows with their number.

One pass over the URL finds which patterns' key literals it holds, and only those patterns are
then tried. A single automaton for all patterns would be simpler, but the states of wildcards
multiply, and on varied URLs it never stops building new ones.
"""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import unquote_to_bytes

from warcsieve.policy.patterns import Pattern
from warcsieve.policy.regexes import Matcher, substring_matcher, whole_matcher

_OPTIONAL_SCHEME = "(?:[hH][tT][tT][pP][sS]?://)?"
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_DECODED_ASCII = frozenset(string.ascii_letters + string.digits + " ()+-._~")
_SHORTEST_GOOD_KEY = 4
_LONGEST_KEY = 48


def normal_form(url: str) -> str:
    """HTTrack's form of a URL: harmless escapes in the path are decoded, the query's are not."""
    if "%" not in url:
        return url
    before, mark, query = url.partition("?")
    return _ESCAPES.sub(_decode_harmless, before) + mark + query


def forms_of(url: str, written: str | None = None) -> tuple[bytes, ...]:
    """The texts that patterns are tried against, each with and without its scheme."""
    if written is None and "%" not in url:
        return (url.encode(),)
    return tuple({(written or url).partition("#")[0].encode(), normal_form(url).encode()})


def _decode_harmless(escapes: re.Match[str]) -> str:
    pieces, position = [], 0
    for character in unquote_to_bytes(escapes[0]).decode(errors="surrogateescape"):
        invalid = "\udc80" <= character <= "\udcff"
        end = position + 3 * (1 if invalid else len(character.encode()))
        harmless = character in _DECODED_ASCII or not (character.isascii() or invalid)
        pieces.append(character if harmless else escapes[0][position:end])
        position = end
    return "".join(pieces)


def url_regex(pattern: Pattern) -> str:
    """The pattern's tries against a whole URL: with its scheme, without, and as a host."""
    if pattern.names_host and not pattern.sizes:
        return _OPTIONAL_SCHEME + Pattern(pattern.parts, exact_end=True).regex + "/.*"
    return _OPTIONAL_SCHEME + pattern.regex


class PatternIndex:
    """Patterns for URLs or, with `urls` false, for plain texts such as media types."""

    def __init__(self, patterns: Sequence[Pattern], *, urls: bool = True) -> None:
        self._patterns = patterns
        self._urls = urls
        self._matchers: list[Matcher | None] = [None] * len(patterns)
        positions: dict[str, list[int]] = {}
        for position, key in enumerate(_keys(patterns)):
            positions.setdefault(key, []).append(position)
        self._keyless = positions.pop("", [])
        self._by_key = list(positions.values())
        self._find_keys = substring_matcher(positions) if positions else None

    def matching(self, forms: tuple[bytes, ...]) -> Iterator[int]:
        """The positions of the patterns that match any of the forms, last first."""
        suspects = self._keyless.copy()
        if self._find_keys and (found := self._find_keys(b" ".join(forms).lower())):
            for key in found:
                suspects += self._by_key[key]
            suspects.sort()
        for position in reversed(suspects):
            matcher = self._matchers[position] or self._compile(position)
            for form in forms:
                if matcher(form):
                    yield position
                    break

    def _compile(self, position: int) -> Matcher:
        pattern = self._patterns[position]
        matcher = whole_matcher([url_regex(pattern) if self._urls else pattern.regex])
        if self._urls and pattern.names_file:
            matcher = _or_file_name(matcher, pattern)
        self._matchers[position] = matcher
        return matcher


def _or_file_name(match_url: Matcher, pattern: Pattern) -> Matcher:
    match_name = whole_matcher([pattern.regex])

    def match(url: bytes) -> list[int] | None:
        path, has_query, _ = url.partition(b"?")
        if has_query and pattern.exact_end:
            return match_url(url)
        return match_name(path.rpartition(b"/")[2]) or match_url(url)

    return match


def _keys(patterns: Sequence[Pattern]) -> list[str]:
    """For each pattern, the literal that the fewest others share, or "" if it has none."""
    choices = [
        {literal[-_LONGEST_KEY:].encode().lower().decode() for literal in pattern.literals}
        for pattern in patterns
    ]
    sharers = Counter(key for keys in choices for key in keys)

    def cost(key: str) -> tuple[int, int, str]:
        # A short literal turns up in URLs by chance.
        return sharers[key] * 4 ** max(_SHORTEST_GOOD_KEY - len(key), 0), -len(key), key

    return [min(keys, key=cost, default="") for keys in choices]
