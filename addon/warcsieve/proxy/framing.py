"""The head of an origin's response as the client gets it. The archive keeps the original."""

import copy
import re

from mitmproxy import http

_NAME = re.compile(rb"[!#$%&'*+\-.^_`|~0-9a-zA-Z]+")


def for_client(request: http.Request, response: http.Response) -> http.Response:
    """Gives the body one clear framing, in which a cut shows, and drops malformed fields."""
    fields = response.headers.fields
    names = [name.lower() for name, _ in fields]
    has_body = (
        request.method != "HEAD"
        and response.status_code >= 200
        and response.status_code not in (204, 304)
    )
    coded = b"transfer-encoding" in names
    folded = any(b"\n" in value for _, value in fields)
    well_formed = not folded and all(map(_NAME.fullmatch, names))
    if well_formed and not coded and (b"content-length" in names or not has_body):
        return response

    unwanted = {b"transfer-encoding", b"content-length"} if coded and has_body else set()
    if not has_body:
        unwanted = {b"transfer-encoding"}
    kept = [
        (name, value.replace(b"\r\n", b""))
        for name, value in fields
        if _NAME.fullmatch(name) and name.lower() not in unwanted
    ]
    sent = copy.copy(response)
    sent.data = copy.copy(response.data)
    sent.headers = http.Headers(kept)
    if has_body and request.is_http11 and "content-length" not in sent.headers:
        sent.headers["Transfer-Encoding"] = "chunked"
        if response.is_http10:
            sent.http_version = "HTTP/1.1"
    return sent
