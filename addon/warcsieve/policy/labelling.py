"""The job's `labels`: rules that label a URL or its host when a capture matches."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from warcsieve import urls
from warcsieve.policy import params
from warcsieve.policy.matching import PatternIndex, forms_of
from warcsieve.policy.params import Param
from warcsieve.policy.patterns import BadPattern, Pattern, parse_pattern
from warcsieve.policy.rules import Source

Label = tuple[str, str, str, str]  # Scope, subject, key and value.


def _read_pattern(value: object) -> Pattern:
    text = params.read_text(value)
    if not text or text.startswith(("+", "-", "mime:")):
        raise BadPattern(f"expected a pattern without a sign, such as '*/old/*', not '{text}'")
    pattern = parse_pattern(text)
    if pattern.sizes:
        raise BadPattern(f"expected a pattern without a size test, not '{text}'")
    return pattern


def _read_status(value: object) -> range:
    text = params.read_text(value).lower()
    if not re.fullmatch(r"[1-9](?:[0-9][0-9x]|xx)", text):
        raise ValueError(f"expected a status such as 404 or 5xx, not {params.shown(value)}")
    return range(int(text.replace("x", "0")), int(text.replace("x", "9")) + 1)


_PATTERNS = params.list_of(Param(_read_pattern, {"type": "string"}))
_MATCH = {
    "url": _PATTERNS,
    "mime": _PATTERNS,
    "status": params.list_of(Param(_read_status, {"type": ["integer", "string"]})),
}
_KEYS = {
    "match": Param(
        lambda value: params.read_mapping(value, _MATCH, "key"), params.mapping_schema(_MATCH)
    ),
    "set": params.required(params.LABELS),
    "scope": params.choice("url", "host"),
}
LABEL_RULES_SCHEMA = {"type": "array", "items": params.mapping_schema(_KEYS)}


@dataclass(frozen=True, slots=True)
class LabelRule:
    """It applies when every condition that is given has a member that matches."""

    source: Source
    labels: Mapping[str, str] = field(hash=False)
    scope: str = "url"
    url: tuple[Pattern, ...] = ()
    mime: tuple[Pattern, ...] = ()
    status: tuple[range, ...] = ()


def parse_label_rule(
    data: object, source: Source, locate: params.Locator | None = None
) -> LabelRule:
    try:
        given = params.read_mapping(data, _KEYS, "key")
    except ValueError as error:
        raise params.usage_error(error, "label rule", source, locate) from None
    return LabelRule(source, given["set"], given.get("scope", "url"), **given.get("match", {}))


class Labeller:
    def __init__(self, rules: Sequence[LabelRule]) -> None:
        self._rules = [
            (rule, PatternIndex(rule.url), PatternIndex(rule.mime, urls=False)) for rule in rules
        ]

    def labels_for(self, url: str, status: int, mime: str) -> Iterator[Label]:
        for rule, url_index, mime_index in self._rules:
            if rule.status and not any(status in statuses for statuses in rule.status):
                continue
            if rule.url and not list(url_index.matching(forms_of(url))):
                continue
            if rule.mime and not list(mime_index.matching((mime.encode(errors="replace"),))):
                continue
            subject = url if rule.scope == "url" else urls.authority(url)
            for key, value in rule.labels.items():
                yield rule.scope, subject, key, value
