"""Tells what a page adds to the pages before it. No I/O.

All that is remembered is a set of marks, which are hashes. When there are too many, the oldest
are forgotten, so a page may be taken for newer than it is, but never for older.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from hashlib import blake2b

from warcsieve.links.gist import LENGTH_MASK, Gist
from warcsieve.shapes import Shape

MARKS_KEPT = 500_000
# What a page that its site disowns has to add, in characters: more than a form's instructions.
_SUBSTANTIAL = 400
_TABLE_FIGURES = 3
_COPIES = 50
_MARK_MASK = (1 << 62) - 1


class News(IntEnum):
    """What a page brought, the most first."""

    CONTENT = 0  # words, a table of numbers, a picture or a file
    FAINT = 1  # a number or a link, or what only its scripts will show
    COPY = 2  # another page's text in another folder, as in two versions of a manual
    ONWARD = 3  # only what is known, but that for the first time in its shape
    ECHO = 4  # nothing but dates and the words of its own URL
    NOTHING = 5


_ALL_NEWS = tuple(News)


@lru_cache(512, typed=True)  # A page and the one that led to it are asked about several times.
def mark_of(*facts: object) -> int:
    """The same in every process."""
    digest = blake2b(repr(facts).encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) & _MARK_MASK


class SeenMarks:
    """`unsaved` is for the caller to store and clear."""

    def __init__(self, saved: Iterable[int] = ()) -> None:
        self.unsaved: list[int] = []
        self._recent: set[int] = set()
        self._older = set(saved)

    def __contains__(self, mark: int) -> bool:
        return mark in self._recent or mark in self._older

    def unknown(self, marks: Iterable[int]) -> set[int]:
        return set(marks).difference(self._recent).difference(self._older)

    def add(self, marks: Iterable[int]) -> set[int]:
        """Gives those that are new."""
        fresh = set(marks).difference(self._recent)
        new = fresh.difference(self._older)
        self._make_room()
        self._recent |= fresh
        self.unsaved += fresh
        return new

    def add_one(self, mark: int) -> bool:
        """Says whether it is new."""
        if mark in self._recent:
            return False
        is_new = mark not in self._older
        self._make_room()
        self._recent.add(mark)
        self.unsaved.append(mark)
        return is_new

    def is_new(self, *facts: object) -> bool:
        return self.add_one(mark_of(*facts))

    def news_at(self, mark: int) -> News | None:
        """The best news that was added to this mark."""
        recent, older = self._recent, self._older
        for news in _ALL_NEWS:
            if (sought := mark + news) in recent or sought in older:
                return news
        return None

    def _make_room(self) -> None:
        if len(self._recent) > MARKS_KEPT // 2:
            self._older, self._recent = self._recent, set()


_FIGURE, _FILE, _ITEM, _LONE, _FRAME, _DISOWNED = (mark_of(n) for n in range(6))


def news_in(gist: Gist, url: str, shape: Shape, marks: SeenMarks, *, is_disowned: bool) -> News:
    """Notes all that the page shows."""
    figures = _salted(_telling_figures(gist, shape, marks), _FIGURE)
    files, items = _salted(gist.files, _FILE), _salted(gist.items, _ITEM)
    is_new_text = marks.is_new("text", gist.text)
    if is_disowned:
        # An edit form must not make old news of the article that is fetched after it.
        words = _salted(marks.add(_salted(marks.unknown(gist.wordings), _DISOWNED)), _DISOWNED)
        if marks.add(_salted(marks.unknown(files), _DISOWNED)):
            return News.CONTENT
        lengths = [mark & LENGTH_MASK for mark in words]
        if sum(lengths) >= _SUBSTANTIAL or LENGTH_MASK in lengths:  # That one may be far longer.
            return News.CONTENT
        return News.ONWARD if _goes_on(gist, shape, marks) else News.NOTHING
    words, figures = marks.add(gist.wordings), marks.add(figures)
    files, items = marks.add(files), marks.add(items)
    is_copy = not shape.names and _is_copy(gist, url, marks)
    # Each choice of filters has its own counts, so there they are no content.
    may_be_table = shape.is_numbered or len(shape.names) < 2
    if words or files or (may_be_table and len(figures) >= _TABLE_FIGURES):
        return News.CONTENT
    if figures or items:
        return News.FAINT
    if is_copy and not shape.is_dated:
        return News.COPY
    if _goes_on(gist, shape, marks):
        return News.ONWARD
    return News.ECHO if is_new_text else News.NOTHING


def _telling_figures(gist: Gist, shape: Shape, marks: SeenMarks) -> list[int]:
    """A line that pages of several shapes show once each, such as a counter, is the frame."""
    lone = set(filter(None, gist.figures.values()))
    first_here = _salted(marks.add(_salted(lone, salt := mark_of("lone", shape.pattern))), salt)
    elsewhere = first_here - _salted(marks.add(_salted(first_here, _LONE)), _LONE)
    marks.add(_salted(filter(LENGTH_MASK.__and__, elsewhere), _FRAME))
    frame = lone - _salted(marks.unknown(_salted(lone, _FRAME)), _FRAME)
    return [figure for figure, wording in gist.figures.items() if wording not in frame]


def _goes_on(gist: Gist, shape: Shape, marks: SeenMarks) -> bool:
    return bool(marks.add(_salted([*gist.items, *gist.wordings], mark_of("in", shape.pattern))))


def _is_copy(gist: Gist, url: str, marks: SeenMarks) -> bool:
    """Relative links under a catch-all page lead ever deeper, which copies do not."""
    if not gist.wordings:
        return False
    text, depth = mark_of(sum(gist.wordings)), url.count("/")
    if marks.add([text]):
        marks.add([text ^ mark_of("depth", depth + 1)])
        return False
    is_near = any(text ^ mark_of("depth", depth + up) in marks for up in range(3))
    return is_near and any(marks.add([text + count]) for count in range(1, _COPIES))


def _salted(marks: Iterable[int], salt: int) -> set[int]:
    """Marks of another kind. Salting twice gives the first ones back."""
    return set(map(salt.__xor__, marks))
