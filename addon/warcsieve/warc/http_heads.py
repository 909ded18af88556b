"""HTTP heads as a WARC record holds them: HTTP/1.x text, with each field's bytes as received.

A head must describe the bytes stored after it. So a framing field that no longer does is kept
under another name, which warcio, FastWARC and pywb all accept.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from http import HTTPStatus

from warcsieve.http.messages import Field, Headers, Request, Response, set_aside_name

HEAD_END = b"\r\n\r\n"
_LINE_BREAK = re.compile(rb"[\r\n]+[ \t]*")
_NOT_IN_A_NAME = re.compile(rb"[^-!#$%&'*+.^_`|~0-9A-Za-z]")
_PHRASES = {status.value: status.phrase.encode() for status in HTTPStatus}


def response_head(response: Response, body_size: int | None) -> bytes:
    """`body_size` is None for an answer that describes a body without having one."""
    version = b"HTTP/1.0" if response.protocol == "HTTP/1.0" else b"HTTP/1.1"
    reason = response.reason or _PHRASES.get(response.status, b"")
    status_line = b"%s %d %s" % (version, response.status, reason)
    return _head(status_line, response.headers, body_size)


def request_head(request: Request) -> bytes:
    _, _, host, target = request.url.encode().split(b"/", 3)
    headers = request.headers
    if "host" not in headers.by_name:
        headers = Headers(((b"Host", host), *headers.fields))
    request_line = b"%s /%s HTTP/1.1" % (method_token(request.method).encode(), target)
    return _head(request_line, headers, len(request.body))


def method_token(method: str) -> str:
    return method if method.isalpha() else re.sub(r"[^!-~]", "_", method) or "_"


def _head(first_line: bytes, headers: Headers, body_size: int | None) -> bytes:
    lines = [first_line, *map(b": ".join, _storable(headers, body_size))]
    head = b"\r\n".join(lines)
    if not head.count(b"\n") == head.count(b"\r") == len(lines) - 1:
        # A folded value, or one that tries to pass for further fields.
        head = b"\r\n".join(_LINE_BREAK.sub(b" ", line) for line in lines)
    return head + HEAD_END


def _storable(headers: Headers, body_size: int | None) -> Sequence[Field]:
    names = headers.by_name
    lengths = names.get("content-length", ())
    is_framed = "transfer-encoding" not in names and (
        not lengths or (len(lengths) == 1 and _is_length(lengths[0], body_size))
    )
    if is_framed and (headers.parsed or _are_tokens(tuple(names))):
        return headers.fields
    fields = []
    for name, value in headers.fields:
        name = _NOT_IN_A_NAME.sub(b"_", name) or b"_"
        kind = name.lower()
        if kind == b"transfer-encoding" or (
            kind == b"content-length" and not _is_length(value, body_size)
        ):
            name = set_aside_name(name)
        fields.append((name, value))
    return fields


@lru_cache(64)
def _are_tokens(names: tuple[str, ...]) -> bool:
    return all(names) and not _NOT_IN_A_NAME.search("".join(names).encode(errors="replace"))


def _is_length(declared: bytes, body_size: int | None) -> bool:
    return body_size is None or declared.strip().lstrip(b"0") == (b"%d" % body_size).lstrip(b"0")
