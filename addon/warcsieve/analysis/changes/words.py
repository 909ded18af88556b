"""The words in which two texts differ, with some context, in time that grows with their length."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import pairwise
from typing import NamedTuple

_UNSPACED = "\u0e00-\u0eff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_WORD = re.compile(rf"[{_UNSPACED}]\s*|[^\s{_UNSPACED}]+\s*|\s+")
_SOURCE_TOKEN = re.compile(rf"[^\W{_UNSPACED}]+|\s+|.", re.S)
_CONTEXT_CHARACTERS = 60
_SHOWN_CHARACTERS = 100_000
# Common text that is no longer than this only breaks up the change around it.
_GLUE_CHARACTERS = 2
# difflib's time can grow with the cube of the length, so it gets only short stretches.
_DIFFLIB_PAIRS = 10_000
# Of items looked at. After that, a stretch that differs counts as replaced whole.
_EFFORT = 8_000_000
_ANCHOR_LENGTHS = (1, 4, 16)

type _Span = tuple[int, int, int, int]  # start and end in the old items, then in the new


class Fate(StrEnum):
    SAME = "same"
    REMOVED = "removed"
    ADDED = "added"


class Words(NamedTuple):
    fate: Fate
    text: str


type Passage = list[Words]


def passages(old: str, new: str, *, exact: bool = False) -> list[Passage]:
    """With `exact`, white space and each punctuation mark count as words."""
    found: list[Passage] = []
    position, new_position, space = 0, 0, ""
    for start, end, new_start, new_end in _changed_spans(old, new, exact):
        removed, added = old[start:end], new[new_start:new_end]
        # The two texts may differ in the white space that leads up to the change.
        between = space + (new[new_position:new_start] if added else old[position:start])
        if not exact:
            last = added or removed
            removed, added, space = removed.rstrip(), added.rstrip(), last[len(last.rstrip()) :]
        if found and len(between) <= 2 * _CONTEXT_CHARACTERS:
            found[-1].append(Words(Fate.SAME, between))
        else:
            if found:
                found[-1].append(Words(Fate.SAME, _opening(between)))
            found.append([Words(Fate.SAME, _ending(between))])
        found[-1] += Words(Fate.REMOVED, removed), Words(Fate.ADDED, added)
        position, new_position = end, new_end
    if found:
        found[-1].append(Words(Fate.SAME, _opening(space + new[new_position:])))
    return [[words for words in passage if words.text] for passage in found]


def abridged(found: list[Passage]) -> tuple[list[Passage], int]:
    """As much as a web page should show for one URL, and the number of passages left out."""
    shown: list[Passage] = []
    room = _SHOWN_CHARACTERS
    for passage in found:
        if room <= 0:
            break
        shown.append([])
        for fate, text in passage:
            if room <= 0 and fate is not Fate.SAME:
                return shown, len(found) - len(shown) + 1
            cut = (
                f"{text[: _SHOWN_CHARACTERS // 4]}…" if len(text) > _SHOWN_CHARACTERS // 4 else text
            )
            shown[-1].append(Words(fate, cut))
            room -= len(cut)
    return shown, len(found) - len(shown)


def _opening(text: str) -> str:
    """Up to the end of the next line."""
    if len(text) <= _CONTEXT_CHARACTERS:
        return text
    kept = "\n".join(text[:_CONTEXT_CHARACTERS].split("\n")[:2])
    return (re.sub(r"\s+\S{0,20}\Z", "", kept) if len(kept) == _CONTEXT_CHARACTERS else kept) + " …"


def _ending(text: str) -> str:
    """From the start of the line before."""
    if len(text) <= _CONTEXT_CHARACTERS:
        return text
    kept = "\n".join(text[-_CONTEXT_CHARACTERS:].split("\n")[-2:])
    return "… " + (re.sub(r"\A\S{0,20}\s+", "", kept) if len(kept) == _CONTEXT_CHARACTERS else kept)


def _changed_spans(old: str, new: str, exact: bool) -> list[_Span]:
    """In characters. Lines are matched first, and then the words of those that are left."""
    aligner, token = _Aligner(), _SOURCE_TOKEN if exact else _WORD
    spans: list[_Span] = []
    lines = old.splitlines(keepends=True), new.splitlines(keepends=True)
    for start, end, new_start, new_end in _in_characters(aligner.gaps(*lines), *lines):
        tokens = token.findall(old, start, end), token.findall(new, new_start, new_end)
        keys = tokens if exact else [list(map(str.rstrip, side)) for side in tokens]
        for a, b, c, d in _in_characters(aligner.gaps(*keys), *tokens):
            span = (start + a, start + b, new_start + c, new_start + d)
            if spans and span[0] - spans[-1][1] <= _GLUE_CHARACTERS:
                last = spans.pop()
                span = (last[0], span[1], last[2], span[3])
            spans.append(span)
    return spans


def _in_characters(gaps: list[_Span], old: list[str], new: list[str]) -> Iterator[_Span]:
    old_index = new_index = old_end = new_end = 0
    for a, b, c, d in gaps:
        old_start = old_end + sum(map(len, old[old_index:a]))
        new_start = new_end + sum(map(len, new[new_index:c]))
        old_end, new_end = old_start + sum(map(len, old[a:b])), new_start + sum(map(len, new[c:d]))
        old_index, new_index = b, d
        yield old_start, old_end, new_start, new_end


class _Aligner:
    """Patience diff: what occurs once on each side anchors the rest."""

    def __init__(self) -> None:
        self._effort = _EFFORT

    def gaps(self, old: Sequence[str], new: Sequence[str]) -> list[_Span]:
        """The stretches that do not match, in order."""
        found: list[_Span] = []
        waiting = [(0, len(old), 0, len(new))]
        while waiting:
            a, b, c, d = waiting.pop()
            while a < b and c < d and old[a] == new[c]:
                a, c = a + 1, c + 1
            while a < b and c < d and old[b - 1] == new[d - 1]:
                b, d = b - 1, d - 1
            if a == b and c == d:
                continue
            if a == b or c == d or self._effort < 0:
                found.append((a, b, c, d))
            elif (b - a) * (d - c) <= _DIFFLIB_PAIRS:
                self._effort -= (b - a) * (d - c) + 50
                steps = SequenceMatcher(None, old[a:b], new[c:d], autojunk=False).get_opcodes()
                found += ((a + i, a + j, c + k, c + m) for s, i, j, k, m in steps if s != "equal")
            elif anchors := self._anchors(old[a:b], new[c:d]):
                edges = [(-1, -1), *anchors, (b - a, d - c)]
                waiting += (
                    (a + i + 1, a + j, c + k + 1, c + m)
                    for (i, k), (j, m) in pairwise(edges)
                    if j - i > 1 or m - k > 1
                )
            else:
                found.append((a, b, c, d))
        return sorted(found)

    def _anchors(self, old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
        """Where no single item is unique, as in a table of figures, a run of them may be."""
        for length in _ANCHOR_LENGTHS:
            self._effort -= (len(old) + len(new)) * (length + 3) // 4
            if self._effort < 0:
                break
            in_new = _unique_runs(new, length)
            in_old = _unique_runs(old, length).items()
            if pairs := [(place, in_new[run]) for run, place in in_old if run in in_new]:
                return _longest_rising(pairs)
        return []


def _unique_runs(items: Sequence[str], length: int) -> dict[Hashable, int]:
    shifted = (items[offset:] for offset in range(length))
    runs: Sequence[Hashable] = items if length == 1 else list(zip(*shifted, strict=False))
    counts = Counter(runs)
    return {run: place for place, run in enumerate(runs) if counts[run] == 1}


def _longest_rising(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The most pairs whose second numbers rise, as their first ones do."""
    tops: list[int] = []
    heights = []
    for _, place in pairs:
        height = bisect_left(tops, place)
        tops[height : height + 1] = [place]
        heights.append(height)
    chosen: list[tuple[int, int]] = []
    for pair, height in zip(reversed(pairs), reversed(heights), strict=True):
        if height == len(tops) - len(chosen) - 1:
            chosen.append(pair)
    return chosen[::-1]
