"""The stretch of a page that best shows why it was found. FTS5's own takes quadratic time."""

import re
from itertools import islice

from warcsieve.archive.side_files.search_index import Phrase
from warcsieve.search.words import WORD_CHARACTER, folded

_LEAD_CHARACTERS = 50
_CHARACTERS = 160
_MATCHES_WEIGHED = 50
_STEP = 4096

type Marks = tuple[tuple[int, int], ...]


def snippet_of(text: str, phrases: list[Phrase]) -> tuple[str, Marks]:
    """Plain text, and the start and end of each match in it."""
    patterns = [_pattern(phrase) for phrase in phrases]
    start, end = (_unfolded(text, place) for place in _best_match(folded(text), patterns))
    first = max(0, min(start - _LEAD_CHARACTERS, len(text) - _CHARACTERS))
    last = max(first + _CHARACTERS, end)
    if first and (space := text.find(" ", first - 1, start)) >= 0:
        first = space + 1
    if last < len(text) and (space := text.rfind(" ", max(end, last - 30), last + 1)) >= 0:
        last = space
    snippet = "…" * (first > 0) + text[first:last] + "…" * (last < len(text))
    return snippet, _marks(snippet, patterns)


def _pattern(phrase: Phrase) -> re.Pattern[str]:
    # The look-behind comes after the first word, so that the search can skip ahead to that.
    first, *rest = phrase.words
    others = "".join(f"[^{WORD_CHARACTER[1:]}++{word}" for word in rest)
    return re.compile(f"{first}(?<!{WORD_CHARACTER}{first}){others}(?!{WORD_CHARACTER})")


def _best_match(text: str, patterns: list[re.Pattern[str]]) -> tuple[int, int]:
    """The first match that has the most other phrases close behind it."""
    matches = sorted(
        (*match.span(), number)
        for number, pattern in enumerate(patterns)
        for match in islice(pattern.finditer(text), _MATCHES_WEIGHED)
    )

    def company(index: int) -> int:
        reach = matches[index][0] + _CHARACTERS - _LEAD_CHARACTERS
        return len({n for _, end, n in matches[index : index + _MATCHES_WEIGHED] if end <= reach})

    return matches[max(range(len(matches)), key=company)][:2] if matches else (0, 0)


def _unfolded(text: str, place: int) -> int:
    """The place in the text that this place in its folded form comes from."""
    if text.isascii():
        return place
    position = 0
    for step in (_STEP, 1):
        while position < len(text):
            if (length := len(folded(text[position : position + step]))) > place:
                break
            position, place = position + step, place - length
    return min(position, len(text))


def _marks(snippet: str, patterns: list[re.Pattern[str]]) -> Marks:
    lengths = [len(folded(character)) for character in snippet]
    origins = [index for index, length in enumerate(lengths) for _ in range(length)]
    text = folded(snippet)
    spans = sorted(match.span() for pattern in patterns for match in pattern.finditer(text))
    marks: list[tuple[int, int]] = []
    for start, end in ((origins[start], origins[end - 1] + 1) for start, end in spans):
        if marks and start <= marks[-1][1]:
            marks[-1] = marks[-1][0], max(end, marks[-1][1])
        else:
            marks.append((start, end))
    return tuple(marks)
