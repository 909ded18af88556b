"""Splits an HTTrack command line into options, scan rules and URLs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warcsieve.errors import UsageError
from warcsieve.text import suggestion

LONG_NAMES = {
    "path": "O",
    "depth": "r",
    "near": "n",
    "sockets": "c",
    "max-rate": "A",
    "max-files": "m",
    "max-size": "M",
    "max-time": "E",
    "timeout": "T",
    "retries": "R",
    "robots": "s",
    "user-agent": "F",
    "proxy": "P",
    "cookies": "b",
    "quiet": "q",
    "verbose": "v",
    "display": "%v",
    "connection-per-second": "%c",
    "urllist": "%S",
    "list": "%L",
    "assume": "%A",
    "delayed-type-check": "%N",
    "cached-delayed-type-check": "%D",
    "mime-html": "%M",
    "why": "%Y",
    "headers": "%X",
    "language": "%l",
    "continue": "i",
    "mirror": "w",
    "can-go-down": "D",
    "stay-on-same-address": "a",
    "disable-security-limits": "%!",
    "update": "update",
    "print-job": "print-job",
}
_TAKES_A_WORD = frozenset({"O", "F", "P", "%S", "%L", "%A", "%Y", "%X", "%l"})
_NEEDS_A_NUMBER = frozenset({"r", "c", "A", "m", "M", "E", "T", "R", "%c"})
_SHORT = re.compile(r"([%#@]?.)([0-9][0-9,.]*|,[0-9]+)?", re.S)
_NUMBER = re.compile(r"[0-9,.]+")


@dataclass(frozen=True, slots=True)
class HttrackOption:
    """`name` is the short name, `typed` the spelling for messages, and `value` may be empty."""

    name: str
    value: str
    typed: str


def split_arguments(words: Sequence[str]) -> Iterator[HttrackOption | str]:
    """Options, and as plain text the rules and URLs, in their order."""
    remaining = list(reversed(words))
    while remaining:
        word = remaining.pop()
        if word.startswith("--"):
            yield _long_option(word, remaining)
        elif _is_option(word):
            for name, number in _SHORT.findall(word[1:]):
                yield _option(name, number, f"-{name}", remaining)
        else:
            yield word


def _is_option(word: str) -> bool:
    """A dash starts options and refusing rules alike. Only rules look like parts of a URL."""
    if not word.startswith("-") or len(word) == 1 or re.search(r"[*/:]", word):
        return False
    return "." not in re.sub(r"%c[0-9.]+", "", word)


def _long_option(word: str, remaining: list[str]) -> HttrackOption:
    typed, equals, value = word.partition("=")
    long_name = typed[2:]
    if long_name not in LONG_NAMES and (off := re.sub("^no-?", "", long_name)) in LONG_NAMES:
        long_name, value = off, "0"
    if long_name not in LONG_NAMES:
        raise _unsupported(typed, suggestion(typed, [f"--{name}" for name in LONG_NAMES]))
    name = LONG_NAMES[long_name]
    if name in _TAKES_A_WORD:
        return HttrackOption(name, value, typed) if equals else _option(name, "", typed, remaining)
    if (
        not value
        and remaining
        and _NUMBER.fullmatch(remaining[-1])
        and remaining[-1].count(".") < 2
    ):
        value = remaining.pop()
    return _option(name, {"on": "1", "off": "0"}.get(value, value), typed, remaining)


def _option(name: str, value: str, typed: str, remaining: list[str]) -> HttrackOption:
    if name not in LONG_NAMES.values():
        raise _unsupported(typed + value)
    if name in _TAKES_A_WORD:
        if value:  # `-O1` is HTTrack's way to name a second path.
            raise _unsupported(typed + value)
        if not remaining:
            raise UsageError(f"{typed} needs a value after it")
        return HttrackOption(name, remaining.pop(), typed)
    if name in _NEEDS_A_NUMBER and not value:
        raise UsageError(f"{typed} needs a number, as in -{name}4")
    return HttrackOption(name, value, typed)


def _unsupported(typed: str, hint: str = "") -> UsageError:
    hint = hint or "; 'warcsieve httrack --help' lists those that are"
    return UsageError(f"HTTrack's option {typed} is not supported{hint}")
