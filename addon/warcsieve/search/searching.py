"""Brings the search index up to date, and asks it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from warcsieve import limits, media
from warcsieve.archive.bodies import BodyReader
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.archive.side_files.search_index import Indexing, SearchIndex, with_search_index
from warcsieve.errors import ArchiveError
from warcsieve.search import words
from warcsieve.search.pages import read_page
from warcsieve.search.snippets import Marks, snippet_of

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_log = logging.getLogger(__name__)
_INDEXED_BYTES = 8 * limits.MIB
_UNREAD_TYPES = ("text/css", "text/javascript", "font/")


@dataclass(frozen=True, slots=True)
class Hit:
    """Title and snippet are plain text from the web: escape them. `marks` index the snippet."""

    url: str
    readable_url: str
    title: str
    captured_at: str
    snippet: str
    marks: Marks

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


def search(
    archive: Archive,
    typed: str,
    limit: int = 20,
    progress: Callable[[int, int], None] | None = None,
    *,
    history: bool = False,
) -> list[Hit]:
    """The pages that have all the words, best first. With `history`, their earlier versions too."""
    if not (phrases := words.phrases_of(typed)):
        return []

    def text_of(capture: Capture) -> tuple[str, str]:
        try:
            page = read_page(bodies, capture, _INDEXED_BYTES)
        except ArchiveError as error:
            _log.warning("the text of %s is left out of the search: %s", capture.url, error)
            return "", ""
        return (words.tidied(page.title), words.tidied(page.text)) if page else ("", "")

    def ask(index: SearchIndex) -> list[Hit]:
        index.catch_up(Indexing(_is_wanted, text_of, _searchable), progress)
        return [
            Hit(url, words.readable_url(redact_url(url)), title, date, *snippet_of(text, phrases))
            for url, date, title, text in index.matches(phrases, limit, history)
        ]

    with closing(BodyReader(archive)) as bodies:
        return with_search_index(archive, ask)


def _is_wanted(capture: Capture) -> bool:
    """A file without text is found by its URL, unless it only serves a page's looks or works."""
    return not media.canonical_type(capture.mime or "").startswith(_UNREAD_TYPES)


def _searchable(url: str, title: str, text: str) -> tuple[str, str, str, str]:
    address = words.folded(words.tidied(words.readable_url(redact_url(url))))
    return words.folded(title), words.folded(text), address.split("/", 3)[-1], address
