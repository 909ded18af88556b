"""When two requests ask for the same thing. Pure functions.

Only what is known to be noise is ignored, since a wrong page is worse than a miss:
`app.js?_=1700000000000` is `app.js?_=1600000000000`, but `item?id=2` is never `item?id=1`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

from warcsieve import limits
from warcsieve.http.messages import Request
from warcsieve.media import media_type

type NamedValues = tuple[tuple[str, str], ...]

_ESCAPE = re.compile(r"%([0-9A-Fa-f]{2})")
_NEEDS_NO_ESCAPE = re.compile(r"[A-Za-z0-9._~!$'()*,:@\[\]^|-]")
_ASSET = re.compile(
    r"\.(css|m?js|json|map|wasm|woff2?|ttf|otf|eot|svg|ico|png|jpe?g|gif|webp|avif|webmanifest)$",
    re.I,
)
# Names are compared in lower case, without `_` and `-`; so jQuery's `_` is the empty name.
_NOISE_NAME = re.compile(
    r"|cb|dc|rnd|rand|(no|anti|prevent)cache|(cache)?bust(er|ing)?|cachebreaker|(wp|c)?nonce"
    r"|utm[a-z]+|fbclid|gclid|msclkid|phpsessid|jsessionid|[cx]srf(middleware)?(token)?"
    r"|authenticitytoken|requestverificationtoken"
)
_CLOCK_NAME = re.compile(
    r"t|ts|tm|r|v|now|time|(client|request)?timestamp|stamp|random|cache|sentat"
)
_DICE_NAME = re.compile(r"_+(t|ts|r|v|time|timestamp)|_*(random|cache)", re.I)
_NUMBER = re.compile(r"[\d.]{2,}")
_TRACE_NAME = re.compile(r"(req|request|trace|correlation|clientmutation)id|idempotencykey|random")
_VERSION_NAME = re.compile(r"v|t|ts|ver|version|rev|hash|build|cache|timestamp")
_MEANINGFUL_NAME = re.compile(
    r".*(id|ids|key|code|no|num|number|date|at)|(from|to|since|until|start|end|before|after|min|max).*"
    r"|p|q|query|page|cursor|offset|item|order|post|product|sku|ean|isbn|x|y|z|lat|lon|lng"
)
_MILLISECONDS = r"[12]\d{12}(\.\d+)?"
_RANDOM_FRACTION = r"0?\.\d{10,}"
_SURE_NOISE = re.compile(f"{_MILLISECONDS}|{_RANDOM_FRACTION}")
_CLOCK_VALUE = re.compile(r"[12]\d{9}(\d{3}){0,3}(\.\d+)?|0?\.\d{6,}|\d{4}-\d\d-\d\dT[\d:.]+Z")
_TOKEN = re.compile(r"(?=.*\d)[\w.-]{6,}")
_PART_NAME = re.compile(rb'\bname="([^"]*)"')


def plain_escapes(text: str) -> str:
    """One spelling for `%c3`, `%C3`, `%7E` and `~`."""

    def respell(escape: re.Match[str]) -> str:
        character = chr(int(escape[1], 16))
        return character if _NEEDS_NO_ESCAPE.match(character) else escape[0].upper()

    return _ESCAPE.sub(respell, text)


def is_volatile(name: str, value: str, *, of_asset: bool = False) -> bool:
    """Whether a parameter changes from one visit to the next without changing the answer."""
    word = name.lower().replace("_", "").replace("-", "")
    if not name:
        return False
    if _NOISE_NAME.fullmatch(word):
        return True
    if of_asset and _VERSION_NAME.fullmatch(word):
        return True
    if not value and (_CLOCK_VALUE.fullmatch(name) or (of_asset and _TOKEN.fullmatch(name))):
        return True
    if _TRACE_NAME.fullmatch(word) and _TOKEN.fullmatch(value):
        return True
    if _CLOCK_NAME.fullmatch(word) and _CLOCK_VALUE.fullmatch(value):
        return True
    if _DICE_NAME.fullmatch(name) and _NUMBER.fullmatch(value):
        return True
    return bool(_SURE_NOISE.fullmatch(value)) and not _MEANINGFUL_NAME.fullmatch(word)


def url_key(url: str) -> str:
    """Equal for URLs that differ only in scheme, escapes, parameter order and volatile parts."""
    place, _, query = url.partition("://")[2].partition("?")
    place = plain_escapes(place)
    of_asset = bool(_ASSET.search(place))
    stable = [field for field in _form(query) if not is_volatile(*field, of_asset=of_asset)]
    return f"{place}?{json.dumps(_in_order(stable))}" if stable else place


def query_fields(url: str) -> NamedValues:
    return tuple(_form(url.partition("?")[2]))


def body_fields(request: Request) -> NamedValues | None:
    """A JSON or form body as named values. None if it is neither."""
    declared = request.headers.content_type
    body = request.body
    if len(body) > limits.MIB:
        return None
    if body.lstrip().startswith((b"{", b"[")):
        try:
            return tuple(_flattened("", json.loads(body)))
        except (ValueError, RecursionError):
            return None
    if media_type(declared) == "multipart/form-data":
        return tuple(_parts(body))
    if not body or media_type(declared) in (
        "application/x-www-form-urlencoded",
        "text/plain",
        None,
    ):
        return tuple(_form(body.decode(errors="surrogateescape")))
    return None


def stable_fields(fields: NamedValues) -> NamedValues:
    """What must be equal for two bodies to match."""
    return _in_order(
        [(path, text) for path, text in fields if not is_volatile(_leaf(path), text.strip('"'))]
    )


def _leaf(path: str) -> str:
    return path.rpartition("\0")[2]


def _in_order(fields: list[tuple[str, str]]) -> NamedValues:
    # Values of one name keep their order, which may matter.
    return tuple(sorted(fields, key=lambda field: field[0]))


def _form(text: str) -> Iterator[tuple[str, str]]:
    for pair in filter(None, text.split("&")):
        name, _, value = pair.partition("=")
        yield _unescaped(name), _unescaped(value)


def _unescaped(text: str) -> str:
    return unquote_plus(text, errors="surrogateescape")


def _flattened(path: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _flattened(f"{path}\0{key}", member)
    elif isinstance(value, list) and value:
        for index, member in enumerate(value):
            # A member of a list goes by the list's name.
            yield from _flattened(f"{path}\0{index}\0{_leaf(path)}", member)
    else:
        yield path, json.dumps(value)


def _parts(body: bytes) -> Iterator[tuple[str, str]]:
    boundary = body.lstrip().partition(b"\r\n")[0]
    for part in body.split(boundary or b"--")[1:]:
        head, _, content = part.partition(b"\r\n\r\n")
        name = found[1] if (found := _PART_NAME.search(head)) else b""
        yield name.decode("latin-1"), content.removesuffix(b"\r\n").decode("latin-1")
