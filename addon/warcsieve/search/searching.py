"""Brings the search index up to date, and asks it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from warcsieve import limits
from warcsieve.archive.side_files.search_index import SearchIndex, with_search_index
from warcsieve.archive.stand_ins import table
from warcsieve.errors import ArchiveError
from warcsieve.search import words
from warcsieve.search.pages import may_be_page, read_page

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture

_log = logging.getLogger(__name__)
_INDEXED_BYTES = 8 * limits.MIB


@dataclass(frozen=True, slots=True)
class Hit:
    """Title and snippet are plain text from the web: escape them. `marks` index the snippet."""

    url: str
    title: str
    captured_at: str
    snippet: str
    marks: tuple[tuple[int, int], ...]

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
    if (expression := words.match_expression(typed)) is None:
        return []

    def text_of(capture: Capture) -> tuple[str, str] | None:
        try:
            page = read_page(archive, capture, _INDEXED_BYTES)
        except ArchiveError as error:
            _log.warning("%s is left out of the search: %s", capture.url, error)
            return None
        return page and (words.indexable(page.title), words.indexable(page.text))

    def is_wanted(capture: Capture) -> bool:
        return may_be_page(capture) and not table.kind_of(archive.db, capture)

    def ask(index: SearchIndex) -> list[Hit]:
        index.catch_up(is_wanted, text_of, progress)
        rows = index.matches(expression, limit, history, words.MARK_START, words.MARK_END)
        return [
            Hit(url, words.readable(title), date, *words.split_marks(snippet))
            for url, date, title, snippet in rows
        ]

    return with_search_index(archive, ask)
