"""RE2, which matches in linear time whatever the expression."""

from collections.abc import Callable, Iterable
from typing import Any

import re2

from warcsieve import limits

# Gives the positions of the expressions that match some UTF-8, or None if none does.
Matcher = Callable[[bytes], list[int] | None]

# A ceiling on each automaton's cache of states, which grows only as it is used.
_MEMORY = 64 * limits.MIB


def whole_matcher(expressions: Iterable[str]) -> Matcher:
    """Raises ValueError, with RE2's explanation, for what it cannot compile."""
    return _compile(re2.Set.FullMatchSet(_options()), expressions)


def substring_matcher(needles: Iterable[str]) -> Matcher:
    options = _options()
    options.literal = True
    return _compile(re2.Set.SearchSet(options), needles)


def _options() -> Any:
    options = re2.Options()
    options.dot_nl = True
    options.log_errors = False
    options.max_mem = _MEMORY
    return options


def _compile(automaton: Any, expressions: Iterable[str]) -> Matcher:
    for expression in expressions:
        try:
            automaton.Add(expression)
        except re2.error:
            raise ValueError(_fault(expression)) from None
    try:
        automaton.Compile()
    except re2.error:
        raise ValueError("it is too large") from None
    matcher: Matcher = automaton.Match
    return matcher


def _fault(expression: str) -> str:
    """A set only says that it failed; compiling the expression alone says why."""
    try:
        re2.compile(expression, _options())
    except re2.error as error:
        detail = error.args[0]
        return detail.decode(errors="replace") if isinstance(detail, bytes) else str(detail)
    return "it is too large"
