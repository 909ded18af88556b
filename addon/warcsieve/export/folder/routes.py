"""A file for each address that only a page's router knows. It opens that page at the address."""

import html
from typing import NamedTuple

from warcsieve import urls
from warcsieve.export.folder.layout import Layout
from warcsieve.export.folder.names import wanted_path
from warcsieve.export.runtime.scripts import js_literal
from warcsieve.export.site import File, Site, relative
from warcsieve.media import is_page


class RouteFile(NamedTuple):
    url: str
    path: str
    router: File

    def markup(self) -> bytes:
        """js/location.js takes the route from the fragment."""
        link = relative(self.path, self.router.path)
        route = f"escape({js_literal(self.url)} + location.search + location.hash)"
        return (
            f'<!doctype html><meta charset="utf-8"><title>{html.escape(self.url)}</title>\n'
            f'<script>location.replace({js_literal(link)} + "#warcsieve-route=" + {route})</script>'
            f'\n<noscript><a href="{html.escape(link)}">This page needs scripts.</a></noscript>\n'
        ).encode()


def take_routes(site: Site, known: dict[str, str]) -> dict[str, str]:
    """The routes that the server has no page for, with their routers' pages.

    The server's error page for one leaves the site, so that the route gets its name.
    """
    routers = {}
    for url, page in sorted(known.items()):
        router, answer = site.find(page), site.find(url)
        if not router or router[0].is_error or not is_page(router[0].type):
            continue
        if urls.origin(url) == urls.origin(page) and (not answer or answer[0].is_error):
            routers[url] = page
            site.files.pop(url, None)
            site.redirects.pop(url, None)
    return routers


def place_routes(site: Site, routers: dict[str, str], layout: Layout) -> list[RouteFile]:
    return [
        RouteFile(url, layout.claim(wanted_path(url, "text/html")), router[0])
        for url, page in routers.items()
        if (router := site.find(page))
    ]
