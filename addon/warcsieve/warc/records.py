"""What goes into records, what a record's header says, and what can be wrong with one."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from warcsieve import dates, urls
from warcsieve.http.messages import Request, Response
from warcsieve.warc.digests import Digest
from warcsieve.warc.spool import Spool

IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
RECORD_END = b"\r\n\r\n"


@dataclass(frozen=True, slots=True)
class Exchange:
    """A request and its answer. The body has no chunk framing, and keeps its content encoding."""

    request: Request
    response: Response
    body: Spool
    started_at: str
    ip: str | None = None
    truncated: str | None = None  # length, time, disconnect or unspecified


class AnswerRecord(NamedTuple):
    """One of our response or revisit records, and where it is in its file."""

    fields: dict[str, str]
    head: bytes
    payload_size: int
    offset: int
    length: int
    request_offset: int | None
    # What reading `head` would give, but for its framing fields, if that is known.
    response: Response | None = None


class Damaged(Exception):
    """The bytes at an offset are not a sound record."""


@dataclass(frozen=True, slots=True)
class Damage:
    """`offset` counts the file's own bytes; in a gzipped file it is that of the member."""

    file: str
    offset: int | None
    problem: str
    url: str | None = None

    def __str__(self) -> str:
        place = self.file if self.offset is None else f"{self.file}, byte {self.offset:,}"
        return f"{place}: {self.problem}" + (f" ({self.url})" if self.url else "")


class Quirk(Damage):
    """A fault of the writer's that cost nothing: worth a note, and no failure."""

    __slots__ = ()


def parse_header(header: bytes) -> list[tuple[str, str]]:
    """The fields after the version line."""
    return [(name, value.strip()) for name, value in _parser().parse(io.BytesIO(header)).headers]


def parse_warcinfo(block: bytes) -> dict[str, str]:
    """A warcinfo block has a header's syntax, without the version line."""
    return dict(parse_header(b"warcinfo\r\n" + block))


@cache
def _parser() -> Any:
    # Commands that read only the index do not pay for this import.
    from warcio.statusandheaders import StatusAndHeadersParser

    return StatusAndHeadersParser([], verify=False)


class Record:
    """A record's header. Names are asked for in lower case, and the first of a name counts."""

    def __init__(self, fields: list[tuple[str, str]], offset: int) -> None:
        self.fields = fields
        self.offset = offset
        self._values = {name.lower(): value for name, value in reversed(fields)}
        self.type = self._values.get("warc-type", "").lower()
        length = self._values.get("content-length", "")
        if not (self.type and length.isascii() and length.isdecimal() and len(length) <= 18):
            raise Damaged("a record has no valid type or length")
        self.size = int(length)

    def get(self, name: str) -> str | None:
        return self._values.get(name)

    def uri(self, name: str) -> str | None:
        return _unbracketed(self.get(name) or "") or None

    def url(self, name: str = "warc-target-uri") -> str | None:
        try:
            return urls.normalize(self.uri(name) or "")
        except urls.BadUrl:
            return None

    def date(self, name: str = "warc-date") -> str | None:
        try:
            return dates.parse_date(self.get(name) or "")
        except ValueError:
            return None

    def digest(self, name: str = "warc-payload-digest") -> Digest | None:
        return Digest.parse(self.get(name))

    @property
    def concurrent_to(self) -> list[str]:
        return uris_in(self.fields, "warc-concurrent-to")


def uris_in(fields: Iterable[tuple[str, str]], name: str) -> list[str]:
    return [_unbracketed(value) for key, value in fields if key.lower() == name]


def _unbracketed(uri: str) -> str:
    # Wget 1.19 brackets target URIs as if they were record IDs.
    return uri.removeprefix("<").removesuffix(">").strip()
