"""The values that a request carries, checked."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from aiohttp import web

from warcsieve.errors import UsageError

_SURROGATE = re.compile("[\ud800-\udfff]")


class Fields:
    def __init__(self, values: Mapping[str, object]) -> None:
        self._values = values

    @classmethod
    async def of(cls, request: web.Request) -> Fields:
        if request.method != "POST":
            return cls(request.query)
        try:
            values = await request.json()
        except (ValueError, LookupError, RecursionError):
            values = None
        if not isinstance(values, dict):
            raise UsageError("expected a JSON object")
        return cls(values)

    def optional(self, name: str, choices: Collection[str] = ()) -> str | None:
        return None if self._values.get(name) is None else self.text(name, choices)

    def text(self, name: str, choices: Collection[str] = ()) -> str:
        value = self._values.get(name)
        if not isinstance(value, str) or _SURROGATE.search(value) or "\0" in value:
            raise UsageError(f"{name}: expected text")
        if choices and value not in choices:
            raise UsageError(f"{name}: expected one of {', '.join(choices)}")
        return value

    def optional_number(self, name: str) -> int | None:
        return None if self._values.get(name) is None else self.number(name)

    def number(self, name: str) -> int:
        digits = str(self._values.get(name))
        if not re.fullmatch(r"-?[0-9]{1,17}", digits):
            raise UsageError(f"{name}: expected a whole number")
        return int(digits)

    def switch(self, name: str) -> bool:
        value = self._values.get(name, False)
        if not isinstance(value, bool):
            raise UsageError(f"{name}: expected true or false")
        return value
