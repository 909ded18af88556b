"""Checks the mappings that describe filters and label rules, and describes them as JSON Schema."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from warcsieve import dates
from warcsieve.errors import UsageError
from warcsieve.policy.rules import Source
from warcsieve.text import printable, suggestion

Schema = dict[str, Any]
# Gives the file and line that some keys and list positions lead to, inside a value.
Locator = Callable[[Sequence[str | int]], Source]

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True, slots=True)
class Param:
    """`read` gives the checked value, or raises ValueError saying what it expected."""

    read: Callable[[object], Any]
    schema: Schema
    required: bool = False


class _Misfit(ValueError):
    """`path` holds the keys and list positions that lead to the value at fault."""

    def __init__(self, message: str, path: Sequence[str | int]) -> None:
        super().__init__(message)
        self.path = path


@contextmanager
def inside(step: str | int, label: str = "") -> Iterator[None]:
    """Notes on a ValueError that it arose below this key or list position."""
    try:
        yield
    except ValueError as error:
        below = error.path if isinstance(error, _Misfit) else ()
        raise _Misfit(f"{label}{error}", (step, *below)) from None


def usage_error(error: ValueError, what: str, source: Source, locate: Locator | None) -> UsageError:
    if locate and isinstance(error, _Misfit):
        source = locate(error.path)
    return UsageError(printable(f"{source}: {what}: {error}"))


def read_mapping(data: object, params: Mapping[str, Param], noun: str) -> dict[str, Any]:
    """The values that are given. An empty value counts as left out."""
    known = ", ".join(params)
    if not isinstance(data, Mapping):
        raise ValueError(f"expected a mapping with {known}, not {shown(data)}")
    values = {}
    for key, value in data.items():
        if key not in params:
            hint = suggestion(str(key), params) or f"; expected one of {known}"
            raise _Misfit(f"unknown {noun} {shown(key)}{hint}", [key])
        if value is not None:
            with inside(key, f"{key}: "):
                values[key] = params[key].read(value)
    if missing := [key for key, param in params.items() if param.required and key not in values]:
        raise ValueError(f"the {noun} {missing[0]!r} is required")
    return values


def mapping_schema(params: Mapping[str, Param]) -> Schema:
    return {
        "type": "object",
        "properties": {key: param.schema for key, param in params.items()},
        "required": [key for key, param in params.items() if param.required],
        "additionalProperties": False,
    }


def shown(value: object) -> str:
    """A value for a message. A collection is only named, since aliases can make it huge."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    return "nothing" if value is None else f"'{read_text(value)[:200]}'"


def read_text(value: object) -> str:
    """A scalar as it was typed, since YAML makes a boolean of `true` and a number of `8080`."""
    if value is None or isinstance(value, Mapping | list | tuple):
        raise ValueError(f"expected text, not {shown(value)}")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _read_flag(value: object) -> bool:
    if not isinstance(value, bool | str) or str(value).lower() not in _FLAGS:
        raise ValueError(f"expected true or false, not {shown(value)}")
    return _FLAGS[str(value).lower()]


def _read_count(value: object) -> int:
    if not isinstance(value, int | str) or not str(value).isdecimal():
        raise ValueError(f"expected a whole number, 0 or more, not {shown(value)}")
    return int(value)


def _read_labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected labels such as {{skip: true}}, not {shown(value)}")
    return {read_text(key): read_text(text) for key, text in value.items()}


def choice(*options: str) -> Param:
    def read(value: object) -> str:
        if value not in options:
            raise ValueError(f"expected {' or '.join(options)}, not {shown(value)}")
        return str(value)

    return Param(read, {"enum": list(options)})


def list_of(item: Param) -> Param:
    """A list, or one item without the brackets."""

    def read(value: object) -> tuple[Any, ...]:
        items = []
        for position, given in enumerate(value if isinstance(value, list | tuple) else [value]):
            with inside(position):
                items.append(item.read(given))
        return tuple(items)

    return Param(read, {"anyOf": [{"type": "array", "items": item.schema}, item.schema]})


def required(param: Param) -> Param:
    return Param(param.read, param.schema, required=True)


TEXT = Param(read_text, {"type": ["string", "number", "boolean"]})
FLAG = Param(_read_flag, {"type": "boolean"})
COUNT = Param(_read_count, {"type": "integer", "minimum": 0})
DURATION = Param(
    lambda value: dates.parse_duration(read_text(value)), {"type": ["string", "number"]}
)
LABELS = Param(_read_labels, {"type": "object", "additionalProperties": TEXT.schema})
