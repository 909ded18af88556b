"""How a method becomes a route, and how what it takes is checked."""

import re
from collections.abc import Awaitable, Callable, Collection
from typing import Annotated, Any, NamedTuple, get_type_hints

from aiohttp import web
from msgspec import Meta, Struct

from warcsieve import values
from warcsieve.archive.secrets.redaction import redact_values
from warcsieve.errors import UsageError
from warcsieve.values import written

type Json = dict[str, Any]
type Answering = Callable[[Any, Any], Awaitable[Json | web.StreamResponse]]


def _text(value: object) -> str:
    if not isinstance(value, str) or re.search("[\0\ud800-\udfff]", value):
        raise ValueError("expected text")
    return value


def one_of(names: Collection[str]) -> Any:
    def parse(value: object) -> str:
        if _text(value) not in names:
            raise ValueError(f"expected one of {', '.join(names)}")
        return str(value)

    return written(parse)


Text = Annotated[str, written(_text)]
Number = Annotated[int, Meta(ge=-(2**62), le=2**62)]


class NoQuery(Struct, frozen=True):
    pass


class ApiRoute(NamedTuple):
    method: str
    name: str
    answer: Answering
    redacted: bool

    async def respond(self, owner: object, request: web.Request) -> web.StreamResponse:
        model = next(iter(get_type_hints(self.answer).values()))
        found = await self.answer(owner, await _read(request, model))
        if isinstance(found, web.StreamResponse):
            return found
        return web.json_response(redact_values(found) if self.redacted else found)


def route[F: Answering](method: str, name: str, *, redacted: bool = True) -> Callable[[F], F]:
    """Serves a method as /api/NAME. Its one parameter's model says what it takes."""

    def mark(answer: F) -> F:
        vars(answer)["route"] = ApiRoute(method, name, answer, redacted)
        return answer

    return mark


def routes_of(owner: type) -> list[ApiRoute]:
    return [member.route for member in vars(owner).values() if hasattr(member, "route")]


async def _read(request: web.Request, model: type[Struct]) -> Struct:
    """Keys that the model lacks are passed over."""
    given: object = request.query
    if request.method == "POST":
        try:
            given = await request.json() if request.body_exists else {}
        except (ValueError, LookupError, RecursionError):
            given = None
        if not isinstance(given, dict):
            raise UsageError("expected a JSON object")
    try:
        found: Struct = values.read(given, model)
    except ValueError as error:
        raise UsageError(str(error)) from None
    return found
