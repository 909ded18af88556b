"""Cookies in the form that Chromium's DevTools protocol and Playwright use."""

from collections.abc import Mapping
from typing import Any

from warcsieve.http.cookies import Cookie, capped_expiry


def from_browser(cookie: Mapping[str, Any]) -> Cookie:
    domain, expires = cookie["domain"], cookie.get("expires", -1)
    return Cookie(
        cookie["name"],
        cookie["value"],
        domain.removeprefix("."),
        cookie["path"],
        host_only=not domain.startswith("."),
        secure=cookie["secure"],
        http_only=cookie["httpOnly"],
        expires=expires if expires > 0 else None,
    )


def for_browser(cookie: Cookie) -> dict[str, Any]:
    return {
        "name": cookie.name,
        "value": cookie.value,
        "domain": cookie.domain if cookie.host_only else f".{cookie.domain}",
        "path": cookie.path,
        "secure": cookie.secure,
        "httpOnly": cookie.http_only,
        "expires": -1 if cookie.expires is None else max(capped_expiry(cookie.expires), 1),
        # The crawl's jar keeps no SameSite, and sends a cookie wherever its domain is.
        "sameSite": "None" if cookie.secure else "Lax",
    }
