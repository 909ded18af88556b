"""How one exported file refers to another."""

from typing import Protocol

from warcsieve import urls
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.export.site import File, Site, relative

_REMEMBERED = 20_000


class Addresses(Protocol):
    def link(self, origin: File, url: str) -> str:
        """What to write in `origin` for a URL: the URL itself, if it has no better address."""


class RelativePaths:
    """Links inside a folder. They keep their query, which a page's scripts may read."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._origin: File | None = None
        self._directory = ""
        self._known: dict[str, str] = {}

    def link(self, origin: File, url: str) -> str:
        if origin is not self._origin:
            self._move_to(origin)
        link = self._known.get(url)
        if link is None:
            link = url
            if path := self._only_copy(url):
                link = relative(origin.path, path)
            elif found := self._site.find(url):
                file, fragment = found
                query = urls.query(redact_url(file.url))
                link = relative(origin.path, file.path) + ("" if query is None else f"?{query}")
                link = _with_fragment(link, fragment)
            self._known[url] = link
        return link

    def _only_copy(self, url: str) -> str | None:
        return next(filter(None, map(self._site.only_copies.get, exact_spellings(url))), None)

    def _move_to(self, origin: File) -> None:
        directory = origin.path.rpartition("/")[0]
        if directory != self._directory or len(self._known) > _REMEMBERED:
            self._known.clear()
        self._origin, self._directory = origin, directory


class FinalUrls:
    """Links inside an MHTML file, whose parts go by their URLs and cannot redirect."""

    def __init__(self, site: Site) -> None:
        self._site = site

    def link(self, origin: File, url: str) -> str:
        found = self._site.find(url)
        return _with_fragment(found[0].url, found[1]) if found else url


def _with_fragment(link: str, fragment: str | None) -> str:
    return link if fragment is None else f"{link}#{fragment}"
