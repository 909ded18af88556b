"""What replay gives for a request, and the answers that it makes up itself."""

from __future__ import annotations

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from warcsieve.http.messages import Headers, Request, Response
from warcsieve.text import printable

if TYPE_CHECKING:
    from warcsieve.archive import Capture

_MISS_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>Not in the archive</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 44rem; margin: auto; padding: 2rem }}
code {{ overflow-wrap: anywhere }}
small {{ opacity: .7 }}
</style>
<h1>Not in the archive</h1>
<p><code>{method} {url}</code></p>
<p>{reason}</p>
<p><small>warcsieve replay answers from the archive alone.
With <code>--record-missing</code> it fetches what is missing, if the rules allow.</small></p>
"""


@dataclass(frozen=True)
class Answer:
    """The headers are final. If the chunks raise or fall short of them, break the connection.

    An empty chunk is a step of a long seek, and a moment to serve other clients.
    """

    response: Response
    chunks: Iterator[bytes]
    capture: Capture | None = None


@dataclass(frozen=True)
class ReplayMiss(Answer):
    reason: str = ""


def miss(request: Request, reason: str) -> ReplayMiss:
    texts = {"method": request.method, "url": request.url, "reason": reason}
    escaped = {name: html.escape(printable(text), quote=False) for name, text in texts.items()}
    body = _MISS_PAGE.format_map(escaped).encode()
    headers = [
        ("Content-Type", "text/html; charset=utf-8"),
        ("Content-Length", str(len(body))),
        ("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'"),
        ("Cache-Control", "no-store"),
        ("X-Warcsieve", "miss"),
    ]
    chunks = iter(() if request.method == "HEAD" else (body,))
    return ReplayMiss(Response(404, b"Not Found", Headers.of(headers)), chunks, reason=reason)


def preflight_method(request: Request) -> str | None:
    """The method that a CORS preflight asks about."""
    if request.method != "OPTIONS" or not request.headers.get("origin"):
        return None
    return request.headers.get("access-control-request-method")


def preflight_approval(request: Request) -> Answer:
    """Many tools record no preflights. The real response's own headers still guard its body."""
    echoed = {
        "Access-Control-Allow-Origin": "origin",
        "Access-Control-Allow-Methods": "access-control-request-method",
        "Access-Control-Allow-Headers": "access-control-request-headers",
    }
    headers = [
        (name, printable(value))
        for name, asked in echoed.items()
        if (value := request.headers.get(asked))
    ]
    headers += [("Access-Control-Allow-Credentials", "true"), ("Access-Control-Max-Age", "0")]
    return Answer(Response(204, b"No Content", Headers.of(headers)), iter(()))
