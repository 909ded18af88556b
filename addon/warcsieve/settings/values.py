"""The kinds of value that a setting can take. Each parser raises ValueError for a bad one."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from warcsieve import dates, urls
from warcsieve.policy import params
from warcsieve.text import parse_size, suggestion

_HEADER = re.compile(r"([!#$%&'*+.^_`|~0-9A-Za-z-]+)[ \t]*:[ \t]*([^\r\n\0]*?)[ \t]*")
_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True, slots=True)
class Kind:
    metavar: str
    schema: dict[str, Any]
    parse: Callable[[object], Any]
    choices: tuple[str, ...] = ()


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Path):
        shapes: dict[type, str] = {list: "a list", dict: "a mapping"}
        shape = shapes.get(type(value), str(value).lower())
        raise ValueError(f"expected text, not {shape}")
    if not (text := str(value).strip()) or re.search("[\r\n\0]", text):
        raise ValueError(f"expected one line of text, not {value!r}")
    return text


def _switch(value: object) -> bool:
    if (word := str(value).strip().lower()) not in _WORDS:
        raise ValueError(f"expected true or false, not {value!r}")
    return _WORDS[word]


def _path(value: object) -> Path:
    try:
        return Path(_text(value)).expanduser()
    except RuntimeError:  # A name such as `~backup`, which is nobody's home.
        return Path(_text(value))


def _positive[T: (int, float)](parse: Callable[[object], T]) -> Callable[[object], T]:
    def parse_positive(value: object) -> T:
        if (number := parse(value)) <= 0:
            raise ValueError(f"expected more than zero, not {value!r}")
        return number

    return parse_positive


def _date(value: object) -> str:
    dates.parse_date(_text(value))
    return _text(value)


def _header(value: object) -> tuple[str, str]:
    if isinstance(value, dict) and len(value) == 1:  # How YAML reads an unquoted `Name: value`.
        [(name, content)] = value.items()
        value = f"{name}: {'' if content is None else params.read_text(content)}"
    if not isinstance(value, str) or not (found := _HEADER.fullmatch(value.strip())):
        raise ValueError("expected a header such as 'Accept-Language: de'")
    return found[1], found[2]


def _seed(value: object) -> tuple[str, tuple[str, str] | None]:
    """A URL may hold a space, but a second URL or column would silently become part of its path."""
    text = _text(value)
    if text == "-":
        raise ValueError("to read seeds from standard input, write --seeds-file -")
    if re.search(r"\t|\s(?:https?://|www\.)", text, re.I):
        raise ValueError("expected one URL and nothing after it; give each a line of its own")
    return urls.parse_seed(text)


def _login(value: object) -> str:
    if ":" not in (text := _text(value)):
        raise ValueError("expected USER:PASSWORD")
    return text


def _proxy(value: object) -> str:
    text = _text(value)
    address = text if "://" in text else f"http://{text}"
    try:
        if urls.path(urls.normalize(address)) == "/":
            return address.rstrip("/")
    except urls.BadUrl:
        pass
    raise ValueError("expected an HTTP proxy such as http://HOST:PORT")


def integer(least: int, most: int | None = None, metavar: str = "N") -> Kind:
    def parse(value: object) -> int:
        if re.fullmatch(r"[0-9]{1,18}", text := str(value).strip()):
            number = int(text)
            if number >= least and (most is None or number <= most):
                return number
        bounds = f"of {least} or more" if most is None else f"from {least} to {most}"
        raise ValueError(f"expected a whole number {bounds}, not {value!r}")

    schema = {"type": "integer", "minimum": least} | ({} if most is None else {"maximum": most})
    return Kind(metavar, schema, parse)


def choice(*names: str) -> Kind:
    def parse(value: object) -> str:
        if (name := _text(value).lower()) not in names:
            expected = f"expected one of {', '.join(names)}"
            raise ValueError(f"{expected}, not {value!r}{suggestion(name, names)}")
        return name

    return Kind("|".join(names), {"enum": list(names)}, parse, names)


def text(metavar: str) -> Kind:
    return Kind(metavar, _STRING, _text)


def path(metavar: str) -> Kind:
    return Kind(metavar, _STRING, _path)


_STRING = {"type": "string"}
_AMOUNT = {"type": ["number", "string"]}

SWITCH = Kind("", {"type": "boolean"}, _switch)
FILE = path("FILE")
FOLDER = path("DIR")
PORT = integer(0, 65535, "PORT")
PAUSE = Kind("SECONDS", _AMOUNT, dates.parse_duration)
DURATION = Kind("DURATION", _AMOUNT, _positive(dates.parse_duration))
SIZE = Kind("SIZE", _AMOUNT, _positive(parse_size))
DATE = Kind("DATE", {"type": ["integer", "string"]}, _date)
URL = Kind("URL", _STRING, lambda value: _seed(value)[0])
SEED = Kind("URL", _STRING, _seed)
HEADER = Kind("'NAME: VALUE'", {"type": ["string", "object"]}, _header)
LOGIN = Kind("USER:PASSWORD", _STRING, _login)
PROXY = Kind("URL", _STRING, _proxy)
