"""Reads a cookies.txt file, as browser extensions, curl and wget write it."""

import logging
import re

from warcsieve import urls
from warcsieve.errors import UsageError
from warcsieve.http.cookies import Cookie
from warcsieve.text import counted

log = logging.getLogger(__name__)

_HTTP_ONLY = "#HttpOnly_"
# Editors and chat windows turn the tabs into spaces.
_SPACED = re.compile(r"(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s+(\S+)\s*(.*)")
_TABBED = re.compile(r"([^\t]+)\t([^\t]+)\t([^\t]*)\t([^\t]+)\t([^\t]*)\t([^\t]*)\t?(.*)")
_EXPECTED = "expected 7 fields: domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name, value"


def parse_cookie_file(text: str, name: str) -> list[Cookie]:
    """Raises UsageError, which names the line but does not quote it, since it holds a secret."""
    if text.lstrip().startswith(("[", "{")) and not text.lstrip().startswith("[:"):
        raise UsageError(f"{name}: this is JSON; export the cookies in Netscape format instead")
    cookies = []
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        if line and (line.startswith(_HTTP_ONLY) or not line.startswith("#")):
            try:
                cookies.append(_parse_line(line))
            except ValueError as error:
                raise UsageError(f"{name}:{number}: {error}") from None
    if expired := sum(cookie.expired for cookie in cookies):
        log.warning("%s: passing over %s", name, counted(expired, "expired cookie"))
    return cookies


def _parse_line(line: str) -> Cookie:
    fields = line.removeprefix(_HTTP_ONLY)
    if not (found := _TABBED.fullmatch(fields) or _SPACED.fullmatch(fields)):
        raise ValueError(_EXPECTED)
    domain, subdomains, path, secure, expiry, name, value = (f.strip() for f in found.groups())
    if {subdomains.upper(), secure.upper()} - {"TRUE", "FALSE"}:
        raise ValueError(_EXPECTED)
    if not re.fullmatch(r"-?[0-9]*(\.[0-9]*)?", expiry):
        raise ValueError("expected the expiry, in the fifth field, as seconds since 1970")
    seconds = float(expiry.rstrip("-.") or 0)
    return Cookie(
        name,
        value,
        _host(domain.removeprefix(".")),
        path or "/",
        host_only=subdomains.upper() == "FALSE" and not domain.startswith("."),
        secure=secure.upper() == "TRUE",
        http_only=line.startswith(_HTTP_ONLY),
        expires=seconds if seconds > 0 else None,
    )


def _host(domain: str) -> str:
    """Drops the port that wget adds, and spells the name as URLs do."""
    if domain.count(":") > 1 and not domain.startswith("["):
        domain = f"[{domain}]"
    try:
        return urls.hostname(urls.normalize(f"http://{domain}/")).strip("[]")
    except urls.BadUrl:
        raise ValueError("expected a domain in the first field") from None
