"""Scan rules as people write them: a sign and a pattern, with the place where they stand."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from warcsieve.errors import UsageError
from warcsieve.policy.patterns import BadPattern, Pattern, parse_pattern
from warcsieve.text import printable
from warcsieve.values import BadValue, Place

MIME_PREFIX = "mime:"
WHOLE_PREFIX = "whole:"
_TYPOGRAPHIC_DASHES = "\u2010\u2011\u2012\u2013\u2014\u2212"
_QUOTED_LENGTH = 200


@dataclass(frozen=True, slots=True)
class Source:
    """A file and line, or an option's name."""

    name: str
    line: int | None = None

    def __str__(self) -> str:
        return self.name if self.line is None else f"{self.name}:{self.line}"

    @property
    def is_preset(self) -> bool:
        return self.name.startswith("preset ")


# Gives the file and line that some keys and list positions lead to, inside a value.
type Locator = Callable[[Place], Source]


def usage_error(error: ValueError, what: str, source: Source, locate: Locator | None) -> UsageError:
    if locate and isinstance(error, BadValue):
        source = locate(error.place)
    return UsageError(printable(f"{source}: {what}: {error}"))


@dataclass(frozen=True, slots=True)
class Rule:
    text: str
    source: Source
    accepts: bool
    is_mime: bool
    pattern: Pattern
    is_whole: bool = False  # It also accepts what its URLs embed or redirect to.

    @property
    def judges_urls(self) -> bool:
        """Whether it counts before the request, when neither size nor type is known."""
        if self.is_mime:
            return False
        return self.pattern.sizes is None or (self.accepts and bool(self.pattern.parts))


def parse_rules(text: str, source_name: str, first_line: int | None = 1) -> list[Rule]:
    """White space separates rules, and a word that starts with `#` starts a comment."""
    rules = []
    for offset, line in enumerate(re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff"))):
        source = Source(source_name, None if first_line is None else first_line + offset)
        for word in line.split():
            if word.startswith("#"):
                break
            rules.append(parse_rule(word, source))
    return rules


def parse_rule(text: str, source: Source) -> Rule:
    try:
        return _rule(text, source)
    except BadPattern as error:
        quoted = text if len(text) <= _QUOTED_LENGTH else text[:_QUOTED_LENGTH] + "..."
        raise UsageError(printable(f"{source}: bad rule '{quoted}': {error}")) from None


def _rule(text: str, source: Source) -> Rule:
    sign, body = text[0], text[1:]
    if sign not in "+-":
        raise BadPattern(_missing_sign(text))
    is_mime, is_whole = body.startswith(MIME_PREFIX), body.startswith(WHOLE_PREFIX)
    body = body.removeprefix(MIME_PREFIX if is_mime else WHOLE_PREFIX)
    if not body:
        example = f"{sign}mime:video/*" if is_mime else f"{sign}*.gif"
        raise BadPattern(f"expected a pattern, with no space before it, as in {example}")
    pattern = parse_pattern(body)
    if is_mime and pattern.sizes:
        raise BadPattern("mime: cannot be mixed with a size; write two rules")
    if re.search(r"(?:\*|[\])/]|\.\w+)mime:[\w*]+/", body):
        raise BadPattern("mime: cannot be mixed with a URL; write two rules")
    if is_whole and (sign == "-" or pattern.sizes or body.startswith(MIME_PREFIX)):
        raise BadPattern("whole: goes with + and a URL alone, as in +whole:example.com/a.html")
    return Rule(text, source, sign == "+", is_mime, pattern, is_whole)


def _missing_sign(text: str) -> str:
    if text[0] in _TYPOGRAPHIC_DASHES:
        return f"it starts with a typographic dash; expected -{text[1:]}"
    if text[0] in "'\"\u2018\u201c\u201e":
        return "expected + or - at its start; leave the quotes out"
    return "expected + (accept) or - (refuse) at its start"
