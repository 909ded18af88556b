"""The JSON Schema of the job file, for editors."""

from typing import Any

from warcsieve.policy import FILTERS_SCHEMA, LABEL_RULES_SCHEMA
from warcsieve.settings.table import SETTINGS, Setting
from warcsieve.settings.values import SWITCH

_OWN_SCHEMAS = {"filters": FILTERS_SCHEMA, "labels": LABEL_RULES_SCHEMA}


def job_schema() -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for key, setting in SETTINGS.items():
        properties[key] = {"description": setting.help, "anyOf": _forms(setting)}
        spellings = [key, f"no_{key}"] if setting.kind is SWITCH else [key]
        for spelling in spellings:
            for alias in {spelling, spelling.replace("_", "-")} - {key}:
                properties[alias] = {"$ref": f"#/properties/{key}"}
    properties["config.filters"] = {"$ref": "#/properties/filters"}
    properties["config"] = {"description": "Any keys may also stand below this one.", "$ref": "#"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "warcsieve job",
        "type": ["object", "null"],
        "properties": dict(sorted(properties.items())),
        "additionalProperties": False,
    }


def _forms(setting: Setting) -> list[dict[str, Any]]:
    one = setting.kind.schema
    if setting.key in _OWN_SCHEMAS:
        forms = [_OWN_SCHEMAS[setting.key]]
    else:
        forms = [one, {"type": "array", "items": one}] if setting.many else [one]
    return [*forms, {"type": "null"}]
