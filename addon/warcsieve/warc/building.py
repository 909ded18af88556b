"""Builds the records of many small exchanges in a worker process, for its parent to append.

What crosses between the processes is plain tuples, which pickle far faster than objects do.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from warcsieve.http.messages import Headers, Request, Response
from warcsieve.warc.record_writer import Original, RecordWriter
from warcsieve.warc.records import Exchange
from warcsieve.warc.spool import Spool

type Packed = tuple[Any, ...]
# The request's and the answer's members, the length of the first, the answer's fields and its head.
type BuiltRecords = tuple[bytes, int, dict[str, str], bytes]


class _Original(NamedTuple):
    url: str
    captured_at: str
    digest: str
    record_id: str | None


def packed(exchange: Exchange, original: Original | None) -> Packed:
    """For an exchange with no request body, whose own body is in memory.

    The `original` of a 304 is the copy that it confirms.
    """
    request, response = exchange.request, exchange.response
    return (
        (request.method, request.url, request.headers.fields),
        (response.status, response.reason, response.headers.fields, response.protocol),
        b"".join(exchange.body.chunks()),
        (exchange.started_at, exchange.ip, exchange.truncated),
        original and (original.url, original.captured_at, original.digest, original.record_id),
    )


def build(mark: str, exchanges: Sequence[Packed]) -> list[BuiltRecords]:
    members: list[bytes] = []
    records, built = RecordWriter(members.append, mark), []
    for (method, url, asked), (status, reason, answered, protocol), body, rest, refers in exchanges:
        request = Request(method, url, Headers(asked))
        response = Response(status, reason, Headers(answered), protocol)
        spool = Spool(Path())
        spool.write(body)
        exchange = Exchange(request, response, spool, *rest)
        original = _Original(*refers) if refers else None
        if original and status == 304:
            answer = records.not_modified(exchange, original)
        else:
            answer = records.exchange(exchange, None, original)
        data = b"".join(members)
        members.clear()
        built.append((data, len(data) - answer.length, answer.fields, answer.head))
    return built
