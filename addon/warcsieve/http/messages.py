"""HTTP messages as plain values, shared by the fetchers, the proxy and the archive."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

Field = tuple[bytes, bytes]

_CONTENT_RANGE = re.compile(r"\s*bytes[ =]\s*(\d{1,18})-(\d{1,18})/(\d{1,18}|\*)\s*", re.I | re.A)
_LENGTH = re.compile(r"[0-9]{1,18}")
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
# Preferences, which hold no secret. Any other header that a user gives may be a login.
HARMLESS_HEADERS = frozenset({"accept", "accept-encoding", "accept-language", "from", "user-agent"})


def header_text(value: bytes) -> str:
    """Reads a header as browsers do: UTF-8 where that is valid, or else Latin-1."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


@dataclass(frozen=True, slots=True)
class Headers:
    """Header fields in their order, with their exact bytes."""

    fields: tuple[Field, ...] = ()

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Headers:
        return cls(tuple((name.encode(), value.encode()) for name, value in pairs))

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def get_all(self, name: str) -> list[str]:
        wanted = name.lower().encode()
        return [header_text(value) for key, value in self.fields if key.lower() == wanted]

    def get(self, name: str) -> str | None:
        wanted = name.lower().encode()
        for key, value in self.fields:
            if key.lower() == wanted:
                return header_text(value)
        return None

    def without(self, *names: str) -> Headers:
        unwanted = {name.lower().encode() for name in names}
        return Headers(tuple(field for field in self.fields if field[0].lower() not in unwanted))

    def replacing(self, name: str, value: str) -> Headers:
        return Headers((*self.without(name).fields, (name.encode(), value.encode())))


@dataclass(frozen=True, slots=True)
class ByteRange:
    """A Content-Range. `last` is inclusive, and `total` is None when the server did not say."""

    first: int
    last: int
    total: int | None

    @classmethod
    def parse(cls, content_range: str | None) -> ByteRange | None:
        found = _CONTENT_RANGE.fullmatch(content_range or "")
        if not found:
            return None
        return cls(int(found[1]), int(found[2]), None if found[3] == "*" else int(found[3]))


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    url: str
    headers: Headers = Headers()
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Response:
    """The head of a response. Its body travels apart, since it may be huge."""

    status: int
    reason: bytes = b""
    headers: Headers = Headers()
    protocol: str = "HTTP/1.1"

    @property
    def content_length(self) -> int | None:
        """The declared length of this body. Chunked framing overrides a declared length."""
        declared = (self.headers.get("content-length") or "").strip()
        if self.headers.get("transfer-encoding") or not _LENGTH.fullmatch(declared):
            return None
        return int(declared)

    @property
    def resource_size(self) -> int | None:
        """What size rules judge: the body's declared length, or the whole resource's for a 206."""
        if self.status == 206:
            part = ByteRange.parse(self.headers.get("content-range"))
            return part.total if part else None
        return self.content_length
