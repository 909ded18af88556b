"""What each route takes, checked. Other keys are passed over."""

import re
from typing import Annotated, Any

from aiohttp import web
from msgspec import Meta, Struct

from warcsieve import values
from warcsieve.archive.queries.overview import OUTCOMES
from warcsieve.dashboard.history import CHANGE_KINDS
from warcsieve.dashboard.proposals import ACTIONS
from warcsieve.errors import UsageError
from warcsieve.export_formats import EXPORT_FORMATS
from warcsieve.values import written


def _text(value: object) -> str:
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise ValueError("expected text")
    return value


def _one_of(names: Any) -> Any:
    def parse(value: object) -> str:
        if _text(value) not in names:
            raise ValueError(f"expected one of {', '.join(names)}")
        return str(value)

    return written(parse)


Text = Annotated[str, written(_text)]
Number = Annotated[int, Meta(ge=-(2**62), le=2**62)]


class NoQuery(Struct, frozen=True):
    pass


class RunQuery(Struct, frozen=True):
    run: Number | None = None


class TrafficQuery(RunQuery, frozen=True):
    outcome: Annotated[str, _one_of(OUTCOMES)] | None = None
    text: Text | None = None
    host: Text | None = None
    mime: Text | None = None
    stage: Text | None = None
    rule: Text | None = None
    before: Number | None = None


class UrlQuery(Struct, frozen=True):
    url: Text


class CaptureQuery(Struct, frozen=True):
    id: Number


class SearchQuery(Struct, frozen=True):
    words: Text


class ChangesQuery(Struct, frozen=True):
    old: Number | None = None
    new: Number | None = None
    skip: Number = 0
    kind: Annotated[str, _one_of(CHANGE_KINDS)] | None = None


class DiffQuery(Struct, frozen=True):
    before: Number
    after: Number
    source: bool = False


class FileEdit(Struct, frozen=True):
    path: Text
    text: Text
    version: Text | None = None


class RowAction(Struct, frozen=True):
    action: Annotated[str, _one_of(ACTIONS)]
    url: Text


class ExportOrder(Struct, frozen=True):
    format: Annotated[str, _one_of(EXPORT_FORMATS)]
    output: Text
    run: Number | None = None
    with_rules: bool = False


async def read_request(request: web.Request, model: type[Struct]) -> Struct:
    given: object = request.query
    if request.method == "POST":
        try:
            given = await request.json()
        except (ValueError, LookupError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise UsageError("expected a JSON object")
    try:
        found: Struct = values.read(given, model)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return found
