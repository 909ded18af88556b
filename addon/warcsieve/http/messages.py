"""HTTP messages as plain values, shared by the fetchers, the proxy and the archive."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from warcsieve import media

Field = tuple[bytes, bytes]

_CONTENT_RANGE = re.compile(r"\s*bytes[ =]\s*(\d{1,18})-(\d{1,18})/(\d{1,18}|\*)\s*", re.I | re.A)
_FIRST_LENGTH = re.compile(rb"\s*([0-9]{1,18})\s*(?:,|\Z)")
# A field that no longer describes the stored bytes is kept under this prefix.
_SET_ASIDE = b"X-Archive-Orig-"
REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
# Preferences, which hold no secret. Any other header that a user gives may be a login.
HARMLESS_HEADERS = frozenset(
    {
        *("accept", "accept-charset", "accept-encoding", "accept-language", "cache-control"),
        *("connection", "content-type", "dnt", "from", "host", "origin", "pragma", "priority"),
        *("range", "referer", "save-data", "sec-ch-ua", "sec-ch-ua-mobile", "sec-ch-ua-platform"),
        *("sec-fetch-dest", "sec-fetch-mode", "sec-fetch-site", "sec-fetch-user", "sec-gpc"),
        *("upgrade-insecure-requests", "user-agent", "x-requested-with"),
    }
)


def has_body(method: str, status: int) -> bool:
    """Whether a body follows the head, whatever its fields declare."""
    return method != "HEAD" and status >= 200 and status not in (204, 205, 304)


def set_aside_name(name: bytes) -> bytes:
    return _SET_ASIDE + name


def header_text(value: bytes) -> str:
    """Reads a header as browsers do: UTF-8 where that is valid, or else Latin-1."""
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.decode("latin-1")


@lru_cache(1024)
def _lower(name: bytes) -> str:
    return name.lower().decode("utf-8", "surrogateescape")


class Headers:
    """Header fields in their order, with their exact bytes. They never change.

    `by_name` has each field's values under its name in lower case. `parsed` says that they are
    as our parser gave them, so that writing and reading them again would change nothing.
    """

    __slots__ = ("by_name", "fields", "parsed")

    def __init__(self, fields: tuple[Field, ...] = (), *, parsed: bool = False) -> None:
        self.fields, self.parsed = fields, parsed
        found = {_lower(name): [value] for name, value in fields}
        if len(found) < len(fields):
            found = {name: [] for name in found}
            for name, value in fields:
                found[_lower(name)].append(value)
        self.by_name: Mapping[str, Sequence[bytes]] = found

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, str]]) -> Headers:
        return cls(tuple([(name.encode(), value.encode()) for name, value in pairs]))

    def __iter__(self) -> Iterator[Field]:
        return iter(self.fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Headers) and self.fields == other.fields

    def __hash__(self) -> int:
        return hash(self.fields)

    def __repr__(self) -> str:
        return f"Headers({self.fields!r})"

    def get_all(self, name: str) -> list[str]:
        values = self.by_name.get(name.lower())
        return [header_text(value) for value in values] if values else []

    def get(self, name: str) -> str | None:
        values = self.by_name.get(name.lower())
        return header_text(values[0]) if values else None

    def members(self, name: str) -> list[str]:
        """The members of a field that holds a list, over all its lines, in lower case."""
        if name.lower() not in self.by_name:
            return []
        return [part.strip() for part in ",".join(self.get_all(name)).lower().split(",")]

    @property
    def content_type(self) -> str | None:
        """All its lines as one value, of which `media.media_type` lets the last valid one count."""
        return ", ".join(map(header_text, self.by_name.get("content-type", ()))) or None

    def setting_aside(self, *names: str) -> Headers:
        """With these fields renamed, so that they are kept and yet no reader acts on them."""
        unwanted = {name.lower().encode() for name in names}
        return Headers(
            tuple(
                (set_aside_name(name) if name.lower() in unwanted else name, value)
                for name, value in self.fields
            )
        )

    def original(self, name: str) -> str | None:
        """The value of a field that was set aside."""
        return self.get(set_aside_name(name.encode()).decode())

    def to_bytes(self) -> bytes:
        return b"\r\n".join([*map(b": ".join, self.fields), b""])

    def without(self, *names: str) -> Headers:
        unwanted = {name.lower().encode() for name in names}
        return Headers(tuple(field for field in self.fields if field[0].lower() not in unwanted))

    def replacing(self, name: str, value: str) -> Headers:
        return Headers((*self.without(name).fields, (name.encode(), value.encode())))


_NO_HEADERS = Headers()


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
    headers: Headers = _NO_HEADERS
    body: bytes = b""


@dataclass(frozen=True, slots=True)
class Response:
    """The head of a response. Its body travels apart, since it may be huge."""

    status: int
    reason: bytes = b""
    headers: Headers = _NO_HEADERS
    protocol: str = "HTTP/1.1"

    @property
    def media_type(self) -> str | None:
        return media.media_type(self.headers.content_type)

    @property
    def charset(self) -> str | None:
        return media.charset_of(self.headers.content_type)

    @property
    def is_redirect(self) -> bool:
        """Browsers follow such a reply from its head, and never read its body."""
        return self.status in REDIRECT_STATUSES and bool(self.headers.get("location"))

    @property
    def is_chunked(self) -> bool:
        """HTTP/1.0 has no chunks, whatever a field says."""
        if "transfer-encoding" not in self.headers.by_name or self.protocol != "HTTP/1.1":
            return False
        return "chunked" in self.headers.members("transfer-encoding")

    @property
    def content_length(self) -> int | None:
        """The declared length of this body. Chunks override it, and what is no number is none."""
        declared = self.headers.by_name.get("content-length")
        found = _FIRST_LENGTH.match(declared[0]) if declared else None
        return int(found[1]) if found and not self.is_chunked else None

    @property
    def resource_size(self) -> int | None:
        """What size rules judge: the body's declared length, or the whole resource's for a 206."""
        if self.status == 206:
            part = ByteRange.parse(self.headers.get("content-range"))
            return part.total if part else None
        return self.content_length


@dataclass(frozen=True, slots=True)
class Reply:
    """A small response in memory. `body` is as sent, and `cut` if it passed the reader's limit."""

    response: Response
    body: bytes = b""
    cut: bool = False
