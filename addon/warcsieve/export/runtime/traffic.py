"""Tells from a recorded request whether a browser made it, and whether a script read the reply."""

from collections.abc import Iterator
from typing import NamedTuple

from warcsieve.archive import Capture
from warcsieve.archive.stand_ins import table
from warcsieve.export.site import UNREADABLE, Site
from warcsieve.http.messages import Request

# Elements load these from disk, and modules have their own way.
_LOADED_BY_ELEMENTS = frozenset({"font", "script", "worker", "manifest", "audio", "video"})


class Asked(NamedTuple):
    capture: Capture
    request: Request


def is_browser_navigation(request: Request) -> bool:
    if mode := request.headers.get("sec-fetch-mode"):
        return mode == "navigate"
    return request.headers.get("upgrade-insecure-requests") is not None


def is_read_by_script(request: Request, capture: Capture) -> bool:
    headers = request.headers
    if is_browser_navigation(request):
        return False
    if request.method != "GET":
        return request.method != "OPTIONS"
    if destination := headers.get("sec-fetch-dest"):
        needs_cors = headers.get("sec-fetch-mode") in ("cors", "same-origin")
        return destination == "empty" or (needs_cors and destination not in _LOADED_BY_ELEMENTS)
    # Over plain HTTP a browser does not name the purpose, but Accept gives most of them away.
    if not headers.get("accept-language") or (capture.mime or "").startswith(("font/", "video/")):
        return False
    return not (headers.get("accept") or "").startswith(("image/", "text/css"))


def script_requests(site: Site, *, with_gets: bool) -> Iterator[Asked]:
    """Oldest first. Reading every request is slow, so GETs are left out unless asked for."""
    judged = table.kinds(site.archive.db)
    for capture in site.selection.captures(site.archive):
        if capture.id in judged:
            continue
        if capture.truncated or not 200 <= capture.status < 600 or capture.status == 304:
            continue
        if with_gets or capture.method != "GET":
            try:
                request = site.archive.request(capture)
            except UNREADABLE:
                continue
            if is_read_by_script(request, capture):
                yield Asked(capture, request)
