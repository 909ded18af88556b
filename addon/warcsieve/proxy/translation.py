"""Between mitmproxy's flows and our own messages."""

import re
from http import HTTPStatus

from mitmproxy import http

from warcsieve import urls
from warcsieve.http.messages import Headers, Request, Response
from warcsieve.proxy.internals import controls_of

_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
# In the other modes mitmproxy knows the origin only by its IP address.
_MODES_THAT_NAME_HOSTS = ("regular", "upstream", "reverse")
_BODY_FRAMING = (b"content-length", b"transfer-encoding")


def url_of(flow: http.HTTPFlow) -> str:
    """The URL that the request is really sent to, whatever its Host header says. Raises BadUrl."""
    request = flow.request
    named = flow.client_conn.proxy_mode.type_name in _MODES_THAT_NAME_HOSTS
    host = request.host if named else request.pretty_host
    target = _HIGH_BYTE.sub(lambda byte: b"%%%02X" % byte[0][0], request.data.path).decode()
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
    if not controls_of(flow).large_upload:
        return Request(request.method, url, Headers(tuple(fields)), request.raw_content or b"")
    renamed = tuple(
        (b"X-Archive-Orig-" + name if name.lower() in _BODY_FRAMING else name, value)
        for name, value in fields
    )
    return Request(request.method, url, Headers(renamed))


def response_of(response: http.Response) -> Response:
    headers = Headers(response.headers.fields)
    return Response(response.status_code, response.data.reason, headers, response.http_version)


def to_mitmproxy(response: Response) -> http.Response:
    """The head alone, with its fields untouched."""
    made = http.Response.make(response.status)
    made.headers = http.Headers(response.headers.fields)
    if response.reason:
        made.data.reason = response.reason
    elif response.status in HTTPStatus:
        made.reason = HTTPStatus(response.status).phrase
    return made


def origin_ip(flow: http.HTTPFlow) -> str | None:
    server = flow.server_conn
    return server.peername[0] if server.peername and not server.via else None
