"""How one exported file refers to another."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

from warcsieve import urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.export.site import File, Site, quoted_name, way_between

_REMEMBERED = 20_000


class Addresses(ABC):
    @abstractmethod
    def link(self, origin: File, url: str) -> str:
        """What to write in `origin` for a URL: the URL itself, if it has no better address."""

    def links(self, origin: File, targets: Sequence[str | None]) -> list[str | None]:
        return [url and self.link(origin, url) for url in targets]


class RelativePaths(Addresses):
    """Links inside a folder. They keep their query, which a page's scripts may read."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._place_of = lru_cache(_REMEMBERED)(self._find_place)

    def link(self, origin: File, url: str) -> str:
        return self.links(origin, [url])[0] or url

    def links(self, origin: File, targets: Sequence[str | None]) -> list[str | None]:
        if self._site.looked_up is not None:
            self._site.looked_up.update(filter(None, targets))
        here, place_of = origin.path.rpartition("/")[0], self._place_of
        return [
            way_between(here, place[0]) + place[1] if url and (place := place_of(url)) else url
            for url in targets
        ]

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


class FinalUrls(Addresses):
    """Links inside an MHTML file, whose parts go by their URLs and cannot redirect."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def link(self, origin: File, url: str) -> str:
        found = self._site.find(url)
        return _with_fragment(found[0].url, found[1]) if found else url


def _with_fragment(link: str, fragment: str | None) -> str:
    return link if fragment is None else f"{link}#{fragment}"
