"""Module specifiers, resolved through a page's import maps as HTML says."""

import json
from collections.abc import Iterator

from warcsieve import limits, urls
from warcsieve.links.escaping import is_url_like


class ImportMap:
    def __init__(self) -> None:
        # By scope, then by specifier. The scope of `imports` is "", a prefix of every URL.
        self._scopes: dict[str, dict[str, str | None]] = {}

    def add(self, text: str, base: str) -> None:
        """Merge a map; earlier entries win. Like a browser, this ignores what is malformed."""
        try:
            parsed = json.loads(text)
        except (ValueError, RecursionError):
            return
        if not isinstance(parsed, dict):
            return
        self._add_scope("", parsed.get("imports"), base)
        if isinstance(scopes := parsed.get("scopes"), dict):
            for prefix, entries in scopes.items():
                if scope := urls.resolve(base, prefix):
                    self._add_scope(scope, entries, base)

    def resolve(self, specifier: str, referrer: str) -> str | None:
        as_url = _as_url(specifier, referrer)
        key = as_url or specifier
        for scope in (*_prefixes(referrer), ""):
            entries = self._scopes.get(scope, {})
            for prefix in _prefixes(key) if entries else ():
                if prefix not in entries:
                    continue
                address = entries[prefix]
                if address is None or prefix == key:
                    return address
                url = urls.resolve(address, key[len(prefix) :])
                return url if url and url.startswith(address) else None
        return as_url

    def _add_scope(self, scope: str, entries: object, base: str) -> None:
        if isinstance(entries, dict):
            known = self._scopes.setdefault(scope, {})
            for key, value in entries.items():
                address = _as_url(value, base) if isinstance(value, str) else None
                if address and key.endswith("/") and not address.endswith("/"):
                    address = None
                known.setdefault(_as_url(key, base) or key, address)


def _as_url(specifier: str, base: str) -> str | None:
    return urls.resolve(base, specifier) if is_url_like(specifier) else None


def _prefixes(text: str) -> Iterator[str]:
    """The text, then each start of it that ends in a slash, longest first."""
    yield text
    end = min(len(text) - 1, limits.URL_LENGTH)
    while (end := text.rfind("/", 0, end)) >= 0:
        yield text[: end + 1]
