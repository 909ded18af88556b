"""The filter chain: the kinds, and how a job's `filters` become filters."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import structs

from warcsieve import values
from warcsieve.policy.filters.base import Filter, FilterSpec
from warcsieve.policy.filters.crawling import Budget, Interleave, MaxDepth, Recrawl, RobotsTxt
from warcsieve.policy.filters.labels import HostLabels, UrlLabels
from warcsieve.policy.filters.patterns import RegexPatterns, UrlPatterns
from warcsieve.policy.rules import Locator, Source, usage_error
from warcsieve.text import suggestion
from warcsieve.values import BadValue

_CLASSES: tuple[type[Filter], ...] = (
    RegexPatterns,
    UrlPatterns,
    MaxDepth,
    Recrawl,
    RobotsTxt,
    Budget,
    UrlLabels,
    HostLabels,
    Interleave,
)
KINDS: dict[str, type[Filter]] = {str(kind.kind): kind for kind in _CLASSES}


def parse_filter(data: object, source: Source, locate: Locator | None = None) -> FilterSpec:
    name = "filter"
    try:
        kind, given = _kind_and_params(data)
        name = f"{kind.kind} filter"
        try:
            return FilterSpec(kind.kind, values.read(given, kind.Params, "param"), source)
        except BadValue as error:
            raise BadValue(str(error), ("params", *error.place)) from None
    except ValueError as error:
        raise usage_error(error, name, source, locate) from None


def build_filter(spec: FilterSpec) -> Filter:
    return KINDS[spec.kind](spec.source, **structs.asdict(spec.params))


def _kind_and_params(data: object) -> tuple[type[Filter], object]:
    if not isinstance(data, Mapping):
        raise ValueError(f"expected {{kind: ..., params: {{...}}}}, not {values.shown(data)}")
    name = data.get("kind")
    kind = KINDS.get(name) if isinstance(name, str) else None
    for key in data:
        if key not in ("kind", "params"):
            hint = suggestion(str(key), ("kind", "params")) or "; expected kind and params"
            if kind and key in kind.Params.__struct_fields__:
                hint = "; it belongs under params"
            raise ValueError(f"unknown key {values.shown(key)}{hint}")
    if kind is None:
        hint = suggestion(name, KINDS) if isinstance(name, str) else ""
        problem = "kind is required" if name is None else f"unknown kind {values.shown(name)}"
        raise ValueError(problem + (hint or f"; expected one of {', '.join(KINDS)}"))
    given = data.get("params")
    return kind, {} if given is None else given
