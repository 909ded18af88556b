"""What a script may need of the runtime, judged by the words in it."""

import re
from enum import Flag, auto
from itertools import islice

from warcsieve.links.js_lexer import tokens


class Needs(Flag):
    NOTHING = 0
    RUNTIME = auto()  # It may make a request, or give an element a URL.
    ADDRESS = auto()  # It routes or navigates, so `location` must stand for the web address.
    CODE = auto()  # It loads modules or workers, whose source the runtime must have.
    PRELOAD = auto()  # It makes synchronous requests.
    TEXT = auto()  # It makes requests, which may be for any page or text that was captured.


# Each pattern starts with a literal, which `re` finds far faster than an alternation.
_SIGNS = {
    Needs.RUNTIME: (
        rb"fetch XMLHttpRequest sendBeacon WebSocket EventSource serviceWorker location "
        rb"createElement setAttribute setHTML innerHTML outerHTML insertAdjacentHTML "
        rb"createContextualFragment DOMParser cloneNode importNode replaceState Image\b Audio\b "
        rb"cookie url\( \.write \.submit\( open\( \.baseVal "
        rb"src(?:set)?[\"'\]\s]*=[^=] href[\"'\]\s]*=[^=] poster\s*=[^=] \.data\s*=[^=]"
    ),
    Needs.ADDRESS: (
        rb"pushState popstate "
        rb"location(?<![\w$-]location)(?:\.href)?\s*=[^=] location\.(?:assign|replace)\("
    ),
    Needs.TEXT: rb"fetch\b XMLHttpRequest",
    Needs.CODE: rb"import\s*\((?<![\w.]import\() Worker\s*\( type[\"'\s]*[=,:]\s*[\"'`]module\b",
    Needs.PRELOAD: rb"\.open\([^;\n]{1,300}?,\s*(?:false|!1)\s*[,)]",
}
_PATTERNS = {need: list(map(re.compile, words.split())) for need, words in _SIGNS.items()}
_SYNCHRONOUS_OPTION = re.compile(rb"async[\"']?\s*:\s*(?:false|!1)")
_LARGE_BYTES = 100_000
_FEW_TOKENS = 1000


def needs_of(source: bytes) -> Needs:
    found, source = Needs.NOTHING, _without_data(source)
    for need, patterns in _PATTERNS.items():
        if any(pattern.search(source) for pattern in patterns):
            found |= need | Needs.RUNTIME
    # A library that offers the option mentions it too. Only its callers count.
    if _SYNCHRONOUS_OPTION.search(source) and b"XMLHttpRequest" not in source:
        found |= Needs.PRELOAD | Needs.RUNTIME
    return found


def _without_data(source: bytes) -> bytes:
    """A large script with hardly any code is data, such as a search index, and full of words."""
    if len(source) < _LARGE_BYTES:
        return source
    code = [
        token.text + b" " * source[token.end : token.end + 1].isspace()
        for token in islice(tokens(source), _FEW_TOKENS)
    ]
    return b"".join(code) if len(code) < _FEW_TOKENS else source
