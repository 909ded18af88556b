"""The job's `labels`: rules that label a URL or its host when a capture matches."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from msgspec import structs

from warcsieve import urls, values
from warcsieve.policy.matching import PatternIndex, forms_of
from warcsieve.policy.patterns import BadPattern, Pattern, parse_pattern
from warcsieve.policy.rules import Locator, Source, usage_error
from warcsieve.values import Labels, Model, written

Label = tuple[str, str, str, str]  # Scope, subject, key and value.


def _read_pattern(value: object) -> Pattern:
    text = values.as_typed(value)
    if not text or text.startswith(("+", "-", "mime:")):
        raise BadPattern(f"expected a pattern without a sign, such as '*/old/*', not '{text}'")
    pattern = parse_pattern(text)
    if pattern.sizes:
        raise BadPattern(f"expected a pattern without a size test, not '{text}'")
    return pattern


def _read_status(value: object) -> range:
    text = values.as_typed(value).lower()
    if not re.fullmatch(r"[1-9](?:[0-9][0-9x]|xx)", text):
        raise ValueError(f"expected a status such as 404 or 5xx, not {values.shown(value)}")
    return range(int(text.replace("x", "0")), int(text.replace("x", "9")) + 1)


_Patterns = tuple[Annotated[Any, written(_read_pattern, type="string")], ...]


class _Match(Model, frozen=True):
    url: _Patterns = ()
    mime: _Patterns = ()
    status: tuple[Annotated[Any, written(_read_status, type=["integer", "string"])], ...] = ()


class LabelParams(Model, frozen=True):
    set: Labels
    match: _Match = _Match()
    scope: Literal["url", "host"] = "url"


@dataclass(frozen=True, slots=True)
class LabelRule:
    """It applies when every condition that is given has a member that matches."""

    source: Source
    labels: Mapping[str, str] = field(hash=False)
    scope: str = "url"
    url: tuple[Pattern, ...] = ()
    mime: tuple[Pattern, ...] = ()
    status: tuple[range, ...] = ()


def parse_label_rule(data: object, source: Source, locate: Locator | None = None) -> LabelRule:
    try:
        given = values.read(data, LabelParams)
    except ValueError as error:
        raise usage_error(error, "label rule", source, locate) from None
    return LabelRule(source, given.set, given.scope, *structs.astuple(given.match))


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
