"""Between mitmproxy's messages and our own."""

import copy
import re
import time

from mitmproxy import http

from warcsieve import urls
from warcsieve.http import parser
from warcsieve.http.errors import BadMessage
from warcsieve.http.messages import Field, Headers, Request, Response, has_body

_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_BODY_FRAMING = (b"content-length", b"transfer-encoding")


def escape_high_bytes(target: bytes) -> bytes:
    return _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], target)


def url_of(flow: http.HTTPFlow) -> str:
    """The URL that the request is really sent to, whatever its Host header says. Raises BadUrl."""
    request = flow.request
    host = request.host
    if flow.client_conn.proxy_mode.type_name == "socks5" and _IP_ADDRESS.fullmatch(host):
        host = request.pretty_host  # The client has looked the name up by itself.
    target = escape_high_bytes(request.data.path).decode()
    if not target.startswith("/"):
        raise urls.BadUrl(f"{target!r} is not a path")
    host = f"[{host}]" if ":" in host else host
    return urls.normalize(f"{request.scheme}://{host}:{request.port}{target}")


def request_of(flow: http.HTTPFlow, url: str) -> Request:
    """A large upload is left out, and the headers that framed it are renamed to say so."""
    request = flow.request
    fields = [
        field for field in request.headers.fields if field[0].lower() != b"proxy-authorization"
    ]
    if request.is_http2 and "host" not in request.headers:
        fields.insert(0, (b"host", request.data.authority))
    if request.raw_content is not None:
        return Request(request.method, url, Headers(tuple(fields)), request.raw_content)
    return Request(
        request.method,
        url,
        Headers(tuple(fields)).setting_aside("content-length", "transfer-encoding"),
    )


def response_of(response: http.Response) -> Response:
    headers = Headers(response.headers.fields)
    return Response(response.status_code, response.data.reason, headers, response.http_version)


def to_mitmproxy(response: Response) -> http.Response:
    """The head alone, with its fields untouched."""
    version = b"HTTP/1.0" if response.protocol == "HTTP/1.0" else b"HTTP/1.1"
    headers = http.Headers(response.headers.fields)
    return http.Response(
        version, response.status, response.reason, headers, None, None, time.time(), None
    )


def origin_ip(flow: http.HTTPFlow) -> str | None:
    server = flow.server_conn
    return server.peername[0] if server.peername and not server.via else None


def problem_with(request: http.Request, response: http.Response) -> str | None:
    """Why this response can be neither passed on nor stored, if that is so."""
    if not 100 <= response.status_code <= 999:
        return f"{response.status_code} is not an HTTP status"
    if response.status_code == 101 and (request.is_http2 or "upgrade" not in request.headers):
        return "the server switched protocols unasked"
    try:
        parser.check_response(response_of(response))
    except BadMessage as error:
        return error.reason
    return None


def with_one_framing(response: http.Response, method: str, may_chunk: bool) -> http.Response:
    """The response, or a copy, with a framing that every reader takes alike.

    A body of no declared length gets chunks if it may, so that a cut shows.
    """
    head = response_of(response)
    length = 0 if head.status == 205 else head.content_length
    framing: list[Field] = []
    if length is not None:
        framing = [(b"content-length", b"%d" % length)]
    elif may_chunk and has_body(method, head.status):
        framing = [(b"transfer-encoding", b"chunked")]
    fields = head.headers.fields
    declared = [(name.lower(), value) for name, value in fields if name.lower() in _BODY_FRAMING]
    needs_http11 = response.is_http10 and length is None and framing
    if declared == framing and not needs_http11:
        return response
    framed = copy.copy(response)
    framed.data = copy.copy(response.data)
    kept = [field for field in fields if field[0].lower() not in _BODY_FRAMING]
    framed.headers = http.Headers([*kept, *((name.title(), value) for name, value in framing)])
    if needs_http11:
        framed.http_version = "HTTP/1.1"
    return framed
