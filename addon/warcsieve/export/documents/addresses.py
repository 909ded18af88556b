"""How one exported file refers to another."""

from functools import lru_cache
from typing import Protocol

from warcsieve import urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.export.site import File, Site, quoted_name, way_between

_REMEMBERED = 20_000


class Addresses(Protocol):
    def link(self, origin: File, url: str) -> str:
        """What to write in `origin` for a URL: the URL itself, if it has no better address."""


class RelativePaths:
    """Links inside a folder. They keep their query, which a page's scripts may read."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._place_of = lru_cache(_REMEMBERED)(self._find_place)

    def link(self, origin: File, url: str) -> str:
        self._site.note_look_up(url)
        if (place := self._place_of(url)) is None:
            return url
        return way_between(origin.path.rpartition("/")[0], place[0]) + place[1]

    def forget(self) -> None:
        self._place_of.cache_clear()

    def _find_place(self, url: str) -> tuple[str, str] | None:
        """The directory that a URL leads to, and the link to it from there."""
        site, ending = self._site, ""
        spellings = exact_spellings(url) if site.only_copies else ()
        if not (path := next(filter(None, map(site.only_copies.get, spellings)), None)):
            if not (found := site.find(url)):
                return None
            file, fragment = found
            query = urls.query(redact_url(file.url))
            path, ending = file.path, _with_fragment("" if query is None else f"?{query}", fragment)
        directory, _, name = path.rpartition("/")
        return directory, quoted_name(name) + ending


class FinalUrls:
    """Links inside an MHTML file, whose parts go by their URLs and cannot redirect."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def link(self, origin: File, url: str) -> str:
        found = self._site.find(url)
        return _with_fragment(found[0].url, found[1]) if found else url


def _with_fragment(link: str, fragment: str | None) -> str:
    return link if fragment is None else f"{link}#{fragment}"
