"""Turns a foreign record's block into a response whose headers fit its body."""

import re
from dataclasses import replace

from warcsieve.archive.side_files.import_scratch import Content
from warcsieve.http.messages import REDIRECT_STATUSES, Headers, Response, has_body
from warcsieve.media import DecodeError, decode_chunks, media_type
from warcsieve.warc.http_blocks import Payload, response_in
from warcsieve.warc.salvage import SpooledRecord

_CODING_MAGIC = {"gzip": b"\x1f\x8b", "x-gzip": b"\x1f\x8b", "zstd": b"\x28\xb5\x2f\xfd"}
_TRUNCATIONS = ("length", "time", "disconnect")
_NO_STATUS = re.compile(rb"\s*HTTP\S*[ \t]+0+(\s|$)", re.I)


def message_of(record: SpooledRecord) -> tuple[Response, Payload] | None:
    """A block may be all body: that of a resource record, or an HTTP/0.9 reply."""
    content_type = record.get("content-type")
    says_http = media_type(content_type) in ("application/http", "message/http", None)
    if record.type != "resource" or says_http:
        is_sure = record.type != "resource" and says_http
        if found := response_in(record.block, may_be_body=not is_sure):
            return found
        if record.type == "revisit" or is_sure:
            return None
    headers = Headers.of([("Content-Type", content_type)] if content_type else [])
    return Response(200, b"OK", headers), Payload.find(record.block, 0, headers)


def is_unanswered(record: SpooledRecord) -> bool:
    """Browsertrix gives status 0 to a request that failed or was blocked."""
    return record.type != "resource" and bool(_NO_STATUS.match(next(record.chunks(), b"")))


def is_from_browser(record: SpooledRecord) -> bool:
    """ArchiveWeb.page and Browsertrix store decoded bodies under the encoded length."""
    return record.get("warc-page-id") is not None


def content_of(record: SpooledRecord, method: str, response: Response, payload: Payload) -> Content:
    falsely_encoded = _is_falsely_encoded(response, payload)
    truncated = record.get("warc-truncated")
    if truncated is not None:
        truncated = truncated if truncated in _TRUNCATIONS else "unspecified"
    elif has_body(method, response.status) and not is_from_browser(record):
        # wget does not mark a body that stops before its own framing says.
        is_short = is_short_of_its_length(response, payload.size) and not falsely_encoded
        cut_short = payload.cut_short and not response.is_redirect
        truncated = "unspecified" if cut_short or is_short else None
    if falsely_encoded:
        response = replace(response, headers=response.headers.setting_aside("content-encoding"))
    return Content(response, payload.size, truncated, payload.chunks)


def is_short_of_its_length(response: Response, size: int) -> bool:
    # Browsers do not read the body of a redirect, and nobody misses it.
    return size < (response.content_length or 0) and response.status not in REDIRECT_STATUSES


def with_true_length(response: Response, size: int) -> Response:
    declared = response.headers.get_all("content-length")
    if all(value == str(size) for value in declared):
        return response
    headers = response.headers.setting_aside("content-length")
    return replace(response, headers=headers.replacing("Content-Length", str(size)))


def _is_falsely_encoded(response: Response, payload: Payload) -> bool:
    """Tools that record inside a browser get decoded bodies, and some keep Content-Encoding."""
    coding = (response.headers.get("content-encoding") or "").rpartition(",")[2].strip().lower()
    if not coding or response.status == 206 or not payload.size:
        return False
    if magic := _CODING_MAGIC.get(coding):
        return not magic.startswith(next(payload.chunks())[: len(magic)])
    if coding not in ("br", "deflate"):
        return False
    # These two have no signature. The decoder hands back unchanged what is not encoded.
    head = next(payload.chunks())
    try:
        return next(decode_chunks([head], coding), b"") == head
    except DecodeError:
        return False
