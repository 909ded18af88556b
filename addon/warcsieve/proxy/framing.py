"""Sloppy response heads: made readable for mitmproxy, and made safe for the client."""

import copy
import re

from mitmproxy import http

_NAME = re.compile(rb"[!#$%&'*+\-.^_`|~0-9a-zA-Z]+")
_NO_FIELD = re.compile(rb"\A(?:[ \t].*\n)+|^(?::.*|[^ \t:\n][^:\n]*)\n", re.M)
_LENGTH = re.compile(rb"^content-length:(.*)\n", re.I | re.M)
_CODING = re.compile(rb"^transfer-encoding:(.*)\n", re.I | re.M)
_NUMBER = re.compile(rb"\d{1,18}")


def repaired(head: bytes) -> bytes:
    """An HTTP/1 head, less its blank line, as browsers read it. mitmproxy refuses what they mend.

    A framing header that has to be replaced stays under another name, for the archive.
    """
    status_line, _, fields = head.partition(b"\n")
    fields = _NO_FIELD.sub(b"", fields)
    if lengths := _members(_LENGTH, fields):
        numbers = list({b"%d" % int(text) for text in lengths if _NUMBER.fullmatch(text)})
        if numbers != lengths and len(numbers) < 2:
            fields = _replacing(_LENGTH, fields, b"Content-Length", numbers)
    if (codings := _members(_CODING, fields)) not in ([], [b"chunked"]):
        known = [b"chunked"] if b"chunked" in codings else []
        fields = _replacing(_CODING, fields, b"Transfer-Encoding", known)
    return b"%b\n%b" % (status_line, fields)


def _members(field: re.Pattern[bytes], fields: bytes) -> list[bytes]:
    return [part.strip().lower() for value in field.findall(fields) for part in value.split(b",")]


def _replacing(field: re.Pattern[bytes], fields: bytes, name: bytes, values: list[bytes]) -> bytes:
    added = b"".join(b"%b: %b\r\n" % (name, value) for value in values)
    return field.sub(rb"X-Archive-Orig-\g<0>", fields) + added


def problem_with(request: http.Request, response: http.Response) -> str | None:
    """Why this response can be neither passed on nor stored, if that is so."""
    if not 100 <= response.status_code <= 999:
        return f"{response.status_code} is not an HTTP status"
    if response.status_code == 101 and (request.is_http2 or "upgrade" not in request.headers):
        return "the server switched protocols unasked"
    return None


def for_client(request: http.Request, response: http.Response) -> http.Response:
    """Gives the body one clear framing, in which a cut shows, and drops malformed fields.

    The archive keeps the original.
    """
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
