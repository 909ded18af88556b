"""Between mitmproxy's messages and our own."""

import copy
import re
import time
from functools import lru_cache

from mitmproxy import http
from mitmproxy.net.http import url as their_urls

from warcsieve import urls
from warcsieve.http import parser
from warcsieve.http.errors import BadMessage
from warcsieve.http.messages import Field, Headers, Request, Response, has_body

_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_BODY_FRAMING = (b"content-length", b"transfer-encoding")
_TARGET = re.compile(rb"(?:(https?)://([^/?#]+))?(.*)", re.I)
_VERSION = re.compile(rb"HTTP/\d\.\d")
_BLANK_REQUEST = http.Request("", 0, b"", b"", b"", b"", b"", (), None, None, 0, None)
_BLANK_RESPONSE = http.Response(b"", 0, b"", (), None, None, 0, None)


def headers_of(message: http.Message) -> Headers:
    """Its fields as our own value, which is the same one until an addon changes them."""
    theirs = message.headers
    ours: Headers | None = vars(theirs).get("warcsieve")
    if ours is None or ours.fields is not theirs.fields:
        ours = vars(theirs)["warcsieve"] = Headers(theirs.fields)
    return ours


def _headers_from(ours: Headers) -> http.Headers:
    theirs = http.Headers()
    theirs.fields = ours.fields
    vars(theirs)["warcsieve"] = ours
    return theirs


def url_of(flow: http.HTTPFlow) -> str:
    """The URL that the request is really sent to, whatever its Host header says. Raises BadUrl."""
    request = flow.request
    host = request.host
    if flow.client_conn.proxy_mode.type_name == "socks5" and _IP_ADDRESS.fullmatch(host):
        host = request.pretty_host  # The client has looked the name up by itself.
    target = _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], request.data.path).decode()
    if not target.startswith("/"):
        raise urls.BadUrl(f"{target!r} is not a path")
    host = f"[{host}]" if ":" in host else host
    return urls.normalize(f"{request.scheme}://{host}:{request.port}{target}")


def request_of(flow: http.HTTPFlow, url: str) -> Request:
    """A large upload is left out, and the headers that framed it are renamed to say so."""
    request = flow.request
    headers, body = headers_of(request), request.raw_content
    if "proxy-authorization" in headers.by_name:
        headers = headers.without("proxy-authorization")
    if "host" not in headers.by_name and request.is_http2:
        headers = Headers(((b"host", request.data.authority), *headers.fields))
    if body is None:
        headers = headers.setting_aside("content-length", "transfer-encoding")
    return Request(request.method, url, headers, body or b"")


def response_of(response: http.Response) -> Response:
    data = response.data
    return Response(data.status_code, data.reason, headers_of(response), response.http_version)


def response_from(response: Response) -> http.Response:
    """The head alone, with its fields untouched."""
    return _like(
        _BLANK_RESPONSE,
        http_version=b"HTTP/1.0" if response.protocol == "HTTP/1.0" else b"HTTP/1.1",
        status_code=response.status,
        reason=response.reason,
        headers=_headers_from(response.headers),
        timestamp_start=time.time(),
    )


def request_from(request_line: list[bytes], headers: Headers) -> http.Request:
    """The head that a client sent. Raises ValueError for a line that leads nowhere."""
    method, target, version = request_line
    parts = _TARGET.match(target)
    assert parts
    scheme, authority, path = (b"", target, b"") if method == b"CONNECT" else parts.groups(b"")
    scheme = scheme.lower()
    host, port = _address(scheme, authority) if authority else ("", 0)
    if scheme and not path.startswith(b"/"):
        path = b"/" + path
    if not _VERSION.fullmatch(version) or not (authority or path.startswith(b"/") or path == b"*"):
        raise ValueError("not a request line")
    return _like(
        _BLANK_REQUEST,
        host=host,
        port=port,
        method=method,
        scheme=scheme,
        authority=authority,
        path=path,
        http_version=version,
        headers=_headers_from(headers),
        timestamp_start=time.time(),
    )


@lru_cache(256)
def _address(scheme: bytes, authority: bytes) -> tuple[str, int]:
    host, port = their_urls.parse_authority(authority, check=True)
    if not (port := port or their_urls.default_port(scheme)):
        raise ValueError("no port")
    return host, port


def _like[M: (http.Request, http.Response)](model: M, **changes: object) -> M:
    """A copy with these changes to its `data`."""
    message = copy.copy(model)
    message.data = copy.copy(model.data)
    for name, value in changes.items():
        setattr(message.data, name, value)
    return message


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
    fields, values = head.headers.fields, head.headers.by_name
    declared = [(name, value) for name in _BODY_FRAMING for value in values.get(name.decode(), ())]
    needs_http11 = response.is_http10 and length is None and framing
    if declared == framing and not needs_http11:
        return response
    kept = [field for field in fields if field[0].lower() not in _BODY_FRAMING]
    added = [(name.title(), value) for name, value in framing]
    framed = _like(response, headers=http.Headers((*kept, *added)))
    if needs_http11:
        framed.http_version = "HTTP/1.1"
    return framed
