"""Changes to a request that make its answer one that the archive can keep."""

from mitmproxy import http

from warcsieve.archive import Capture

_VALIDATORS = ("if-none-match", "if-modified-since")
# These codings need a dictionary from the browser's cache, without which a body is unreadable.
_DICTIONARY_CODINGS = ("dcb", "dcz", "sdch")


def prepare(request: http.Request) -> None:
    headers = request.headers
    names = {name.lower() for name, _ in headers.fields}
    if b"proxy-connection" in names:
        del headers["proxy-connection"]
    if b"upgrade" in names and headers["upgrade"].lower() != "websocket":
        # After any other upgrade, requests would pass unjudged and unrecorded.
        for name in ("upgrade", "http2-settings", "connection"):
            headers.pop(name, None)
    if b"available-dictionary" in names:
        del headers["available-dictionary"]
        offers = [offer.strip() for offer in headers.get("accept-encoding", "").split(",")]
        readable = [offer for offer in offers if not offer.startswith(_DICTIONARY_CODINGS)]
        headers["accept-encoding"] = ", ".join(readable)


def is_revalidation(request: http.Request) -> bool:
    """On other methods these headers guard a write, and must stay."""
    return request.method in ("GET", "HEAD") and any(
        name in request.headers for name in _VALIDATORS
    )


def validates(request: http.Request, held: Capture | None) -> bool:
    """Whether a 304 to this request could only mean that `held`, a whole copy, is current."""
    if held is None or held.status != 200 or held.truncated or request.method != "GET":
        return False
    tags, since = (request.headers.get(name) for name in _VALIDATORS)
    return (tags is None or tags.strip() == (held.etag or "").strip() != "") and (
        since is None or since.strip() == (held.last_modified or "").strip() != ""
    )


def strip_validators(request: http.Request) -> None:
    for name in _VALIDATORS:
        request.headers.pop(name, None)
