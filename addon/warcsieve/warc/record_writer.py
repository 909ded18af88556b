"""Writes exchanges as WARC 1.1 records: warcio builds each, and it becomes one gzip member."""

import os
import random
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Protocol

from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from warcsieve import dates
from warcsieve.http.messages import has_body
from warcsieve.text import printable
from warcsieve.version import VERSION
from warcsieve.warc import http_heads
from warcsieve.warc.digests import digest_of
from warcsieve.warc.gzip_members import MemberWriter
from warcsieve.warc.records import IDENTICAL_PAYLOAD, NOT_MODIFIED, AnswerRecord, Exchange

_PROTOCOLS = {"HTTP/2": "h2", "HTTP/2.0": "h2", "HTTP/3": "h3"}

type _WarcFields = dict[str, str]


class Original(Protocol):
    """The response record that a revisit refers to."""

    @property
    def url(self) -> str: ...
    @property
    def captured_at(self) -> str: ...
    @property
    def digest(self) -> str: ...
    @property
    def record_id(self) -> str | None: ...


def new_mark() -> str:
    """What all the record IDs of one file start with.

    A payload may itself be a WARC file. The mark tells a file's own records from those inside
    a payload, when a reader has to find its way past damage.
    """
    return os.urandom(4).hex()


class RecordWriter:
    """Writes one file. Each method has given all of its bytes to `append` when it returns."""

    def __init__(
        self, append: Callable[[bytes], object], mark: str, *, gzipped: bool = True
    ) -> None:
        self._members = MemberWriter(append) if gzipped else _Uncompressed(append)
        self._warcio = _Warcio(self._members, gzip=False)
        self._header = StatusAndHeaders("", [], protocol="WARC/1.1")
        self.mark = mark
        self._random = random.Random()

    def warcinfo(self, filename: str, facts: Mapping[str, str]) -> None:
        facts = {"software": f"warcsieve/{VERSION}", "format": "WARC File Format 1.1", **facts}
        block = "".join(f"{name}: {printable(value)}\r\n" for name, value in facts.items()).encode()
        fields = {
            "WARC-Type": "warcinfo",
            "WARC-Record-ID": self.new_id(),
            "WARC-Date": dates.now(),
            "WARC-Filename": filename,
            "Content-Type": "application/warc-fields",
            "WARC-Block-Digest": digest_of([block]),
        }
        self.record(fields, b"", [block], len(block))

    def exchange(
        self, exchange: Exchange, request_digest: str | None, original: Original | None = None
    ) -> AnswerRecord:
        """With `original`, which holds the same payload, the answer is a revisit."""
        request, response, body = exchange.request, exchange.response, exchange.body
        request_offset = self._members.position
        fields = self._identity("revisit" if original else "response", exchange)
        fields["WARC-Concurrent-To"] = self._write_request(exchange)
        fields["WARC-Payload-Digest"] = body.digest
        fields["Content-Type"] = "application/http; msgtype=response"
        if exchange.ip:
            fields["WARC-IP-Address"] = exchange.ip
        if response.protocol in _PROTOCOLS:
            fields["WARC-Protocol"] = _PROTOCOLS[response.protocol]
        if exchange.truncated:
            fields["WARC-Truncated"] = exchange.truncated
        # With these two, an answer can be indexed even when its request record is lost.
        if request.method != "GET":
            fields["Warcsieve-Method"] = http_heads.method_token(request.method)
        if request_digest:
            fields["Warcsieve-Request-Digest"] = request_digest

        describes_body = body.size or has_body(request.method, response.status)
        head = http_heads.response_head(response, body.size if describes_body else None)
        offset = self._members.position
        if original:
            fields |= referring_to(original, IDENTICAL_PAYLOAD)
            fields["WARC-Refers-To"] = original.record_id or ""
            fields["WARC-Truncated"] = "length"
            fields["WARC-Block-Digest"] = digest_of([head])
            self._write(fields, head)
        else:
            fields["WARC-Block-Digest"] = digest_of(chain([head], body.chunks()))
            self._write(fields, head, body.chunks(), body.size)
        self._members.hand_over()
        return _answer(exchange, fields, head, request_offset, offset, self._members.position)

    def adopt(
        self, exchange: Exchange, members: bytes, start: int, fields: _WarcFields, head: bytes
    ) -> AnswerRecord:
        """Takes what was written elsewhere, with this mark. The answer begins at `start`."""
        place = self._members.position
        self._members.add(members)
        self._members.hand_over()
        request_offset = place if start else None
        return _answer(exchange, fields, head, request_offset, place + start, place + len(members))

    def not_modified(
        self, exchange: Exchange, original: Original, head: bytes = b""
    ) -> AnswerRecord:
        """A 304, as a revisit with no request. `head` is that of the copy which it confirms.

        An update writes one for each file, so they must be small; and pywb replays an empty block
        with the original's headers, where it would pass a stored 304 on to the browser.
        """
        fields = self._identity("revisit", exchange) | referring_to(original, NOT_MODIFIED)
        fields["WARC-Payload-Digest"] = original.digest
        if head:
            fields["Content-Type"] = "application/http; msgtype=response"
        offset = self._members.position
        self.record(fields, head)
        return AnswerRecord(fields, head, 0, offset, self._members.position - offset, None)

    def record(
        self, fields: _WarcFields, head: bytes = b"", payload: Iterable[bytes] = (), size: int = 0
    ) -> None:
        """Any record, with just these fields and its length. `size` is that of the payload."""
        self._write(fields, head, payload, size)
        self._members.hand_over()

    def _write_request(self, exchange: Exchange) -> str:
        head, body = http_heads.request_head(exchange.request), exchange.request.body
        fields = self._identity("request", exchange)
        fields["Content-Type"] = "application/http; msgtype=request"
        if body:
            fields["WARC-Payload-Digest"] = digest_of([body])
        fields["WARC-Block-Digest"] = digest_of([head, body])
        self._write(fields, head, [body], len(body))
        return fields["WARC-Record-ID"]

    def _write(
        self, fields: _WarcFields, head: bytes = b"", payload: Iterable[bytes] = (), size: int = 0
    ) -> None:
        if not "".join(fields.values()).isprintable():
            fields = {name: printable(value) for name, value in fields.items()}
        # warcio would convert each field that it is given, and search them all for the length.
        header = self._header
        header.headers = [*fields.items()]
        if "Content-Length" not in fields:
            header.headers.append(("Content-Length", ""))
        http_head = _ExactHead(head) if head else None
        parts = (fields["WARC-Type"], header, _Pieces(payload), http_head, None, size)
        self._warcio.write_record(ArcWarcRecord("warc", *parts, payload_length=size))
        self._members.end_member()

    def _identity(self, record_type: str, exchange: Exchange) -> _WarcFields:
        return {
            "WARC-Type": record_type,
            "WARC-Record-ID": self.new_id(),
            "WARC-Date": exchange.started_at,
            "WARC-Target-URI": exchange.request.url,
        }

    def new_id(self) -> str:
        digits = self._random.randbytes(12).hex()
        tail = f"{digits[:4]}-4{digits[4:7]}-8{digits[7:10]}-{digits[10:22]}"
        return f"<urn:uuid:{self.mark}-{tail}>"


def _answer(
    exchange: Exchange,
    fields: _WarcFields,
    head: bytes,
    request_offset: int | None,
    offset: int,
    end: int,
) -> AnswerRecord:
    known = exchange.response if exchange.response.headers.parsed else None
    size = exchange.body.size
    return AnswerRecord(fields, head, size, offset, end - offset, request_offset, known)


def referring_to(original: Original, profile: str) -> _WarcFields:
    return {
        "WARC-Refers-To-Date": original.captured_at,
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Profile": profile,
    }


class _Warcio(WARCWriter):  # type: ignore[misc]
    def ensure_digest(self, record: object, block: bool = True, payload: bool = True) -> None:
        """Each record comes with the digests that it is to have; a 304 is smaller for one less."""


class _Uncompressed(MemberWriter):
    def write(self, data: bytes) -> None:
        self._append(data)
        self.position += len(data)

    def end_member(self) -> None:
        pass


class _ExactHead:
    """An HTTP head for warcio, whose own class would percent-encode all that is not ASCII."""

    def __init__(self, head: bytes) -> None:
        self.headers_buff = head

    def compute_headers_buffer(self, header_filter: object = None) -> None:
        pass


class _Pieces:
    """A payload for warcio, which passes on whatever it reads. So no piece is cut or copied."""

    def __init__(self, pieces: Iterable[bytes]) -> None:
        self._pieces = filter(None, pieces)

    def read(self, size: int) -> bytes:
        return next(self._pieces, b"")
