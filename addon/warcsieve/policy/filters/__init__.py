"""The filter chain: the kinds, and how a job's `filters` become filters."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from warcsieve.policy import params
from warcsieve.policy.filters.base import Filter, FilterSpec
from warcsieve.policy.filters.crawling import Budget, Interleave, MaxDepth, Recrawl, RobotsTxt
from warcsieve.policy.filters.labels import HostLabels, UrlLabels
from warcsieve.policy.filters.patterns import RegexPatterns, UrlPatterns
from warcsieve.policy.robots import product_token
from warcsieve.policy.rules import Source
from warcsieve.text import suggestion

if TYPE_CHECKING:
    from warcsieve.policy.job import Job

__all__ = ["FILTERS_SCHEMA", "FilterSpec", "build_chain", "build_filter", "parse_filter"]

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
KINDS = {kind.kind: kind for kind in _CLASSES}


def _schema(kind: type[Filter]) -> params.Schema:
    of_params = params.mapping_schema(kind.params)
    return {
        "type": "object",
        "properties": {"kind": {"const": kind.kind}, "params": of_params},
        "required": ["kind", "params"] if of_params["required"] else ["kind"],
        "additionalProperties": False,
    }


FILTERS_SCHEMA = {"type": "array", "items": {"oneOf": [_schema(kind) for kind in _CLASSES]}}


def parse_filter(data: object, source: Source, locate: params.Locator | None = None) -> FilterSpec:
    name = "filter"
    try:
        kind, given = _kind_and_params(data)
        name = f"{kind.kind} filter"
        with params.inside("params"):
            return FilterSpec(kind.kind, params.read_mapping(given, kind.params, "param"), source)
    except ValueError as error:
        raise params.usage_error(error, name, source, locate) from None


def build_filter(spec: FilterSpec) -> Filter:
    return KINDS[spec.kind](spec.source, **spec.params)


def build_chain(job: Job, *, crawling: bool) -> list[Filter]:
    """The job's filters, after the one for `--depth` and before the default robots.txt."""
    chain = [build_filter(spec) for spec in job.filters]
    if not crawling:
        return [link for link in chain if link.governs_browsing]
    if job.depth is not None:
        chain.insert(0, MaxDepth(Source("--depth"), job.depth))
    if not job.robots:
        return [link for link in chain if not isinstance(link, RobotsTxt)]
    if not any(isinstance(link, RobotsTxt) for link in chain):
        # Last, so that no host is asked for its robots.txt on behalf of a refused URL.
        chain.append(RobotsTxt(None))
    for link in chain:
        if isinstance(link, RobotsTxt):
            link.agent = product_token(job.user_agent)
    return chain


def _kind_and_params(data: object) -> tuple[type[Filter], object]:
    if not isinstance(data, Mapping):
        raise ValueError(f"expected {{kind: ..., params: {{...}}}}, not {params.shown(data)}")
    name = data.get("kind")
    kind = KINDS.get(name) if isinstance(name, str) else None
    for key in data:
        if key not in ("kind", "params"):
            hint = suggestion(str(key), ("kind", "params")) or "; expected kind and params"
            if kind and key in kind.params:
                hint = "; it belongs under params"
            raise ValueError(f"unknown key {params.shown(key)}{hint}")
    if kind is None:
        hint = suggestion(name, KINDS) if isinstance(name, str) else ""
        problem = "kind is required" if name is None else f"unknown kind {params.shown(name)}"
        raise ValueError(problem + (hint or f"; expected one of {', '.join(KINDS)}"))
    given = data.get("params")
    return kind, {} if given is None else given
