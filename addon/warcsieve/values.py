"""Checks what people write against msgspec models, and says what is wrong in their words.

Job files, flags, filters and the dashboard's requests are all read here. A type made with `written`
has a spelling of its own, such as `2G` or `1h30m`, which becomes a plain value before the check.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec import inspect as types

from warcsieve import dates
from warcsieve.text import parse_size, suggestion

# The keys and list positions that lead to a value.
type Place = tuple[str | int, ...]

_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,18}")


class Model(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class BadValue(ValueError):
    def __init__(self, message: str, place: Place = ()) -> None:
        super().__init__(message)
        self.place = place


def written(parse: Callable[[Any], object], metavar: str = "", **schema: object) -> Meta:
    """`parse` raises ValueError, saying what it expected. `schema` describes the spelling."""
    return Meta(extra={"parse": parse, "metavar": metavar}, extra_json_schema={"written": schema})


def read(value: object, model: Any, noun: str = "key") -> Any:
    """The value as a `model`. Raises BadValue. `noun` is what its own keys are called."""
    info = type_info(model)
    plain = _plain(value, info, ())
    try:
        return msgspec.convert(plain, model)
    except msgspec.ValidationError as error:
        raise _reworded(str(error), value, info, noun) from None


@cache
def type_info(model: Any) -> types.Type:
    return types.type_info(model)


def bare(info: types.Type) -> types.Type:
    """Without its annotations, and without the choice of None."""
    if isinstance(info, types.UnionType):
        return bare(info.types[0])
    return bare(info.type) if isinstance(info, types.Metadata) else info


def extra(info: types.Type, name: str) -> Any:
    """What an annotation of this type says under `name`, if any does."""
    if isinstance(info, types.Metadata):
        return (info.extra or {}).get(name) or extra(info.type, name)
    return extra(info.types[0], name) if isinstance(info, types.UnionType) else None


def _plain(value: Any, info: types.Type, place: Place) -> Any:
    """Undoes people's spellings. An empty key counts as left out, and one item as a list of it."""
    if parse := extra(info, "parse"):
        try:
            return parse(value)
        except ValueError as error:
            below = error.place if isinstance(error, BadValue) else ()
            raise BadValue(f"{_keys(place)}{error}", place + below) from None
    word = str(value).strip().lower() if isinstance(value, str) else ""
    match bare(info):
        case types.BoolType():
            return _SWITCH_WORDS.get(word, value)
        case types.IntType() if _WHOLE_NUMBER.fullmatch(word):
            return int(word)
        case types.LiteralType():
            return word or value
        case types.VarTupleType(item_type=item):
            items = value if isinstance(value, list | tuple) else [value]
            return [_plain(each, item, (*place, number)) for number, each in enumerate(items)]
        case types.StructType(fields=fields) if isinstance(value, Mapping):
            known = {field.name: field.type for field in fields}
            return {
                str(key): _plain(each, known[key], (*place, key)) if key in known else each
                for key, each in value.items()
                if each is not None or key not in known
            }
    return value


def _reworded(message: str, value: Any, info: types.Type, noun: str) -> BadValue:
    problem, _, path = (
        message.rpartition(" - at `$") if " - at `$" in message else (message, "", "")
    )
    place = tuple(key or int(number) for key, number in re.findall(r"\.(\w+)|\[(\d+)]", path))
    for step in place:
        match bare(info):
            case types.StructType(fields=fields):
                value, info = value[step], next(f.type for f in fields if f.name == step)
            case types.VarTupleType(item_type=info):
                value = value[step] if isinstance(value, list | tuple) else value
    info, noun = bare(info), "key" if place else noun
    if not (isinstance(info, types.StructType) and isinstance(value, Mapping)):
        return BadValue(f"{_keys(place)}{_expected(info, value)}", place)
    names = [field.name for field in info.fields]
    if "unknown field" in problem:
        key = next(key for key in value if key not in names)
        hint = suggestion(str(key), names) or f"; expected one of {', '.join(names)}"
        return BadValue(f"{_keys(place)}unknown {noun} {shown(key)}{hint}", (*place, key))
    missing = next(f.name for f in info.fields if f.required and value.get(f.name) is None)
    return BadValue(f"{_keys(place)}the {noun} {missing!r} is required", place)


def _expected(info: types.Type, value: object) -> str:
    what, hint = "text", ""
    match info:
        case types.BoolType():
            what = "true or false"
        case types.IntType(ge=least, le=most):
            bounds = f" of {least} or more" if most is None else f" from {least} to {most}"
            what = "a whole number" + ("" if least is None else bounds)
        case types.LiteralType(values=choices):
            names = [str(choice) for choice in choices]
            what = f"one of {', '.join(names)}" if len(names) > 2 else " or ".join(names)
            hint = suggestion(value, names) if isinstance(value, str) else ""
        case types.StructType(fields=fields):
            what = f"a mapping with {', '.join(field.name for field in fields)}"
    return f"expected {what}, not {shown(value)}{hint}"


def _keys(place: Sequence[str | int]) -> str:
    return "".join(f"{step}: " for step in place if isinstance(step, str))


def shown(value: object) -> str:
    """A value for a message. A collection is only named, since aliases can make it huge."""
    if isinstance(value, Mapping):
        return "a mapping"
    if isinstance(value, list | tuple):
        return "a list"
    return "nothing" if value is None else f"'{as_typed(value)[:200]}'"


def as_typed(value: object) -> str:
    """A scalar as text, since YAML makes a boolean of `true` and a number of `8080`."""
    if value is None or isinstance(value, Mapping | list | tuple):
        raise ValueError(f"expected text, not {shown(value)}")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _positive[T: (int, float)](parse: Callable[[object], T]) -> Callable[[object], T]:
    def parse_positive(value: object) -> T:
        if (number := parse(value)) <= 0:
            raise ValueError(f"expected more than zero, not {value!r}")
        return number

    return parse_positive


def _seconds(value: object) -> float:
    return dates.parse_duration(as_typed(value))


def _labels(value: object) -> dict[str, str]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected labels such as {{skip: true}}, not {shown(value)}")
    return {as_typed(key): as_typed(text) for key, text in value.items()}


_AMOUNT = ["number", "string"]
_SCALAR = ["string", "number", "boolean"]

Count = Annotated[int, Meta(ge=0)]
Scalar = Annotated[str, written(as_typed, type=_SCALAR)]
Pause = Annotated[float, written(_seconds, "SECONDS", type=_AMOUNT)]
Duration = Annotated[float, written(_positive(_seconds), "DURATION", type=_AMOUNT)]
Size = Annotated[int, written(_positive(parse_size), "SIZE", type=_AMOUNT)]
Labels = Annotated[dict[str, str], written(_labels, additionalProperties={"type": _SCALAR})]
