"""The JSON Schema of the job file, for editors: that of the models, and their other spellings."""

from functools import reduce
from operator import or_
from typing import Any

import msgspec

from warcsieve.policy.filters import KINDS
from warcsieve.policy.labelling import LabelParams
from warcsieve.settings.table import SETTINGS
from warcsieve.values import Model


def job_schema() -> dict[str, Any]:
    filters = reduce(or_, map(_filter_model, KINDS))
    compiled: dict[str, Any] = {"filters": tuple[filters, ...], "labels": tuple[LabelParams, ...]}  # type: ignore[valid-type]
    models = [compiled.get(key, setting.model) for key, setting in SETTINGS.items()]
    forms, definitions = msgspec.json.schema_components(
        models, schema_hook=lambda _: {"type": "string"}
    )
    properties: dict[str, Any] = {}
    for (key, setting), form in zip(SETTINGS.items(), forms, strict=True):
        properties[key] = {"description": setting.help, "anyOf": [form, {"type": "null"}]}
        spellings = [key, f"no_{key}"] if setting.is_switch else [key]
        for spelling in spellings:
            for alias in {spelling, spelling.replace("_", "-")} - {key}:
                properties[alias] = {"$ref": f"#/properties/{key}"}
    properties["config.filters"] = {"$ref": "#/properties/filters"}
    properties["config"] = {"description": "Any keys may also stand below this one.", "$ref": "#"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "warcsieve job",
        "type": ["object", "null"],
        "properties": _as_written(dict(sorted(properties.items()))),
        "additionalProperties": False,
        "$defs": _as_written(definitions),
    }


def _filter_model(kind: str) -> type:
    params = KINDS[kind].Params
    is_needed = any(field.required for field in msgspec.structs.fields(params))
    field: Any = ("params", params) if is_needed else ("params", params | None, None)
    return msgspec.defstruct(kind, [field], bases=(Model,), tag=kind, tag_field="kind")


def _as_written(schema: Any) -> Any:
    """A type with a spelling of its own has that form, and a list's only item may stand for it."""
    if isinstance(schema, list):
        return list(map(_as_written, schema))
    if not isinstance(schema, dict):
        return schema
    schema = {key: _as_written(value) for key, value in schema.items()}
    schema |= schema.pop("written", {})
    return {"anyOf": [schema, schema.get("items", {})]} if schema.get("type") == "array" else schema
