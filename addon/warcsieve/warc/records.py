"""Turns exchanges into WARC 1.1 records, each a gzip member, ready to append to any file."""

import os
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain

from warcsieve import dates
from warcsieve.archive.model import Capture, Exchange
from warcsieve.archive.redaction import request_digest
from warcsieve.text import printable
from warcsieve.version import VERSION
from warcsieve.warc import http_heads
from warcsieve.warc.digests import digest_of
from warcsieve.warc.gzip_members import member, streamed_member

IDENTICAL_PAYLOAD = "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
RECORD_END = b"\r\n\r\n"
_PROTOCOLS = {"HTTP/2": "h2", "HTTP/2.0": "h2", "HTTP/3": "h3"}

type Fields = dict[str, str]


class RecordIds:
    """Random UUIDs that all start with their file's mark.

    A payload may itself be a WARC file. The mark tells a file's own records from those inside
    a payload, when a reader has to find its way past damage.
    """

    def __init__(self) -> None:
        self.mark = os.urandom(4).hex()
        self._random = random.Random()

    def new(self) -> str:
        digits = self._random.randbytes(12).hex()
        tail = f"{digits[:4]}-4{digits[4:7]}-8{digits[7:10]}-{digits[10:22]}"
        return f"<urn:uuid:{self.mark}-{tail}>"


@dataclass(slots=True)
class ExchangeRecords:
    """Write `request`, then the pieces of `answer`: the response or revisit record."""

    request: bytes
    answer: Iterable[bytes]
    fields: Fields  # of the answer
    head: bytes  # the answer's HTTP head


def warcinfo_record(ids: RecordIds, filename: str, facts: Mapping[str, str]) -> bytes:
    block = _lines({"software": f"warcsieve/{VERSION}", "format": "WARC File Format 1.1", **facts})
    fields = {
        "WARC-Type": "warcinfo",
        "WARC-Record-ID": ids.new(),
        "WARC-Date": dates.now(),
        "WARC-Filename": filename,
        "Content-Type": "application/warc-fields",
    }
    return _record(fields, block)


def exchange_records(
    ids: RecordIds, exchange: Exchange, original: Capture | None = None
) -> ExchangeRecords:
    """With `original`, a response that holds the same payload, the answer is a revisit."""
    request, response, body = exchange.request, exchange.response, exchange.body
    asked = _identity("request", ids, exchange)
    asked["Content-Type"] = "application/http; msgtype=request"
    if request.body:
        asked["WARC-Payload-Digest"] = digest_of([request.body])
    request_record = _record(asked, http_heads.request_head(request) + request.body)

    fields = _identity("revisit" if original else "response", ids, exchange)
    fields["WARC-Concurrent-To"] = asked["WARC-Record-ID"]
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
    if digest := request_digest(request):
        fields["Warcsieve-Request-Digest"] = digest

    bodiless = request.method == "HEAD" or response.status == 304
    head = http_heads.response_head(response, None if bodiless and not body.size else body.size)
    answer: Iterable[bytes]
    if original:
        fields |= _referring_to(original, IDENTICAL_PAYLOAD)
        fields["WARC-Refers-To"] = original.record_id or ""
        fields["WARC-Truncated"] = "length"
        answer = [_record(fields, head)]
    elif body.in_memory:
        answer = [_record(fields, b"".join([head, *body.chunks()]))]
    else:
        header = _header(fields, digest_of(chain([head], body.chunks())), len(head) + body.size)
        answer = streamed_member(chain([header + head], body.chunks(), [RECORD_END]))
    return ExchangeRecords(request_record, answer, fields, head)


def not_modified_record(ids: RecordIds, exchange: Exchange, original: Capture) -> ExchangeRecords:
    """A 304, as a revisit with no block and no request.

    An update writes one for each file, so they must be small; and pywb replays an empty block
    with the original's headers, where it would pass a stored 304 on to the browser.
    """
    fields = _identity("revisit", ids, exchange) | _referring_to(original, NOT_MODIFIED)
    fields["WARC-Payload-Digest"] = original.digest
    return ExchangeRecords(b"", [member(_header(fields, None, 0) + RECORD_END)], fields, b"")


def _identity(record_type: str, ids: RecordIds, exchange: Exchange) -> Fields:
    return {
        "WARC-Type": record_type,
        "WARC-Record-ID": ids.new(),
        "WARC-Date": exchange.started_at,
        "WARC-Target-URI": exchange.request.url,
    }


def _referring_to(original: Capture, profile: str) -> Fields:
    return {
        "WARC-Refers-To-Date": original.captured_at,
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Profile": profile,
    }


def _record(fields: Fields, block: bytes) -> bytes:
    return member(b"".join([_header(fields, digest_of([block]), len(block)), block, RECORD_END]))


def _header(fields: Fields, block_digest: str | None, length: int) -> bytes:
    digest = b"WARC-Block-Digest: %s\r\n" % block_digest.encode() if block_digest else b""
    return b"WARC/1.1\r\n%s%sContent-Length: %d\r\n\r\n" % (_lines(fields), digest, length)


def _lines(fields: Mapping[str, str]) -> bytes:
    if not "".join(fields.values()).isprintable():
        fields = {name: printable(value) for name, value in fields.items()}
    return "".join([f"{name}: {value}\r\n" for name, value in fields.items()]).encode()
