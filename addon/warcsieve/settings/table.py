"""Every setting by its key, as the models in `policy.topics` describe it."""

from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import inspect as types

from warcsieve import values
from warcsieve.policy.topics import TOPICS, Inputs


@dataclass(frozen=True, slots=True)
class Setting:
    """One that takes `many` values is parsed value by value, since each has its own source."""

    key: str
    model: Any
    default: object
    group: str | None
    help: str
    short: str | None
    metavar: str
    choices: tuple[str, ...]
    many: bool
    is_switch: bool

    @property
    def flag(self) -> str:
        return "--" + self.key.replace("_", "-")

    def parse(self, value: object) -> Any:
        """Raises ValueError, saying what was expected."""
        return values.read([value], self.model)[0] if self.many else values.read(value, self.model)


def _setting(field: msgspec.structs.FieldInfo) -> Setting:
    info = values.type_info(field.type)
    assert isinstance(info, types.Metadata) and info.extra_json_schema, "it has a flag()"
    bare = values.bare(info)
    item = bare.item_type if isinstance(bare, types.VarTupleType) else info
    choices = tuple(map(str, bare.values)) if isinstance(bare, types.LiteralType) else ()
    return Setting(
        field.name,
        field.type,
        field.default,
        group=values.extra(info, "group"),
        help=info.extra_json_schema["description"],
        short=values.extra(info, "short"),
        metavar=values.extra(info, "metavar")
        or values.extra(item, "metavar")
        or "|".join(choices)
        or "N",
        choices=choices,
        many=item is not info,
        is_switch=isinstance(bare, types.BoolType),
    )


_MODELS: list[type[values.Model]] = [Inputs, *TOPICS.values()]
SETTINGS = {
    field.name: _setting(field) for model in _MODELS for field in msgspec.structs.fields(model)
}
