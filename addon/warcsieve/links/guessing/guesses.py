"""Turns clues into URLs that are worth a request.

A string may be relative to its script, to the page, or to a folder that is named elsewhere. Each
reading of a list of like strings is a *series*. A few URLs of it are tried first, and the rest
only once one of those has proved to exist. So a wrong reading costs a few requests, however long
the list is.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import add
from typing import NamedTuple

from warcsieve import urls
from warcsieve.links.model import Clue, ClueKind
from warcsieve.media import extension_of, is_page, type_for_extension
from warcsieve.patterns import lazy

_TRIED_WHOLE = 12
_SAMPLES = 6
_SAMPLES_OF_PATTERN = 2
_SAMPLED_READINGS = 3
_OPEN_SAMPLES = 100_000
_WAITING_NAMES = 500_000
_MANIFEST_LEVELS = 2  # A manifest may list manifests. What these list is only data.
_PATTERNS = 200
_WORD_LISTS = 2000
_FIRST_FOLDER = lazy(r"(?:https?:)?//[^/]*+/|/?[^/]*+/|/")
_ABSOLUTE = lazy(r"/|https?:", re.I)


class ClueSource(NamedTuple):
    """Where clues were found."""

    url: str
    page: str  # The base URL of the page that is, or that loads, this document.
    is_page: bool = False
    encoding: str = "utf-8"
    scripts: Sequence[str] = ()  # Those that a page loads.


class Guess(NamedTuple):
    url: str
    via: str
    is_link: bool = False  # It is opened as a page, whatever its name.


@dataclass(frozen=True, slots=True)
class _FilledPattern:
    """The names that words make of a pattern. Most are never needed, so none is made before."""

    pattern: Clue = field(compare=False)
    words: Clue = field(compare=False)
    identity: Hashable

    def __len__(self) -> int:
        return len(self.words.texts) // (len(self.pattern.texts) - 1)

    def __getitem__(self, index: int) -> str:
        first, *rest = self.pattern.texts
        filling = self.words.texts[index * len(rest) : (index + 1) * len(rest)]
        return first + "".join(map(add, filling, rest))


class _Reading(NamedTuple):
    """Names, and a base that they may be relative to."""

    source: ClueSource
    base: str
    names: tuple[str, ...] | _FilledPattern
    via: str
    is_link: bool = False

    @property
    def size(self) -> int:
        return len(self.names) if isinstance(self.names, tuple) else 1


@dataclass(slots=True, eq=False)
class _Series:
    is_proved: bool = False
    sampled: int = 0
    waiting: list[_Reading] = field(default_factory=list)


class GuessMaker:
    """For one origin. `exists` tells whether a URL has been fetched well."""

    def __init__(self, exists: Callable[[str], bool]) -> None:
        self._exists = exists
        self._series: dict[Hashable, _Series] = defaultdict(_Series)
        self._read: set[int] = set()
        self._samples: dict[str, list[_Series]] = defaultdict(list)
        self._waiting = 0
        self._patterns: dict[Hashable, tuple[ClueSource, Clue]] = {}
        self._words: list[tuple[str, Clue]] = []
        # By a guessed URL: the script that led to it, whose patterns alone its words may fill.
        self._scripts: dict[str, str] = {}
        # By a guessed URL: how many manifests led to it.
        self._levels: dict[str, int] = {}

    def found(self, url: str) -> list[Guess]:
        """The guesses that were waiting to hear that this URL exists."""
        return [guess for series in self._samples.pop(url, ()) for guess in self._prove(series)]

    def guesses(self, source: ClueSource, clues: Iterable[Clue]) -> list[Guess]:
        made: list[Guess] = []
        for clue in clues:
            if clue.kind == ClueKind.PATTERN:
                made += self._add_pattern(source, clue)
            elif clue.kind in (ClueKind.WORDS, ClueKind.PAIRS):
                made += self._add_words(source, clue)
            else:
                made += self._add_names(source, clue)
        return made

    def _add_names(self, source: ClueSource, clue: Clue) -> Iterator[Guess]:
        for names in _like_names(clue.texts):
            count = len(names) if len(names) <= _TRIED_WHOLE else _SAMPLES
            for way, base in _bases(source, clue, names[0]).items():
                reading = _Reading(source, base, names, source.url, clue.kind == ClueKind.PAGES)
                # The pages of a site repeat their scripts, and so share what these have shown.
                yield from self._extend((way, hash(names)), reading, count)

    def _add_pattern(self, source: ClueSource, pattern: Clue) -> Iterator[Guess]:
        key = (*pattern.texts, "" if source.is_page else source.url)
        is_for_pages = is_page(type_for_extension(extension_of(pattern.texts[-1])))
        if key not in self._patterns and len(self._patterns) < _PATTERNS and not is_for_pages:
            self._patterns[key] = source, pattern
            for manifest, words in self._words:
                yield from self._fill(source, pattern, manifest, words)

    def _add_words(self, source: ClueSource, words: Clue) -> Iterator[Guess]:
        if self._levels.get(source.url, 0) >= _MANIFEST_LEVELS:
            return
        if len(self._words) < _WORD_LISTS:
            self._words.append((source.url, words))
        for owner, pattern in self._patterns.values():
            yield from self._fill(owner, pattern, source.url, words)

    def _fill(
        self, source: ClueSource, pattern: Clue, manifest: str, words: Clue
    ) -> Iterator[Guess]:
        if self._scripts.get(manifest) not in (None, source.url):
            return
        first, *rest = pattern.texts
        if len(rest) != (2 if words.kind == ClueKind.PAIRS else 1):
            return
        names = _FilledPattern(pattern, words, (manifest, words.where, *pattern.texts))
        bases = list(_bases(source, pattern, names[0]).values())
        # The parts are likely to be beside their manifest, but a script's own words are not.
        if manifest != source.url and not _ABSOLUTE.match(first):
            beside = _folder_of(manifest)
            bases = [beside] if beside in bases and not pattern.where else [beside, *bases]
        for base in bases:
            key = (base, *pattern.texts, words.where)
            yield from self._extend(
                key, _Reading(source, base, names, manifest), _SAMPLES_OF_PATTERN
            )

    def _extend(self, key: Hashable, reading: _Reading, count: int) -> Iterator[Guess]:
        names = reading.names
        if (mark := hash((reading.base, names))) in self._read:
            return
        self._read.add(mark)
        series = self._series[key]
        if not series.is_proved and series.sampled < _SAMPLED_READINGS:
            series.sampled += 1
            spread = sorted({(2 * n + 1) * len(names) // (2 * count) for n in range(count)})
            yield from self._sample(series, reading._replace(names=tuple(names[n] for n in spread)))
        if series.is_proved:
            yield from self._made(reading)
        elif self._waiting <= _WAITING_NAMES:
            self._waiting += reading.size
            series.waiting.append(reading)

    def _sample(self, series: _Series, samples: _Reading) -> Iterator[Guess]:
        for guess in self._made(samples):
            if self._exists(guess.url):
                yield from self._prove(series)
                return
            if len(self._samples) < _OPEN_SAMPLES:
                self._samples[guess.url].append(series)
                yield guess

    def _prove(self, series: _Series) -> Iterator[Guess]:
        series.is_proved = True
        while series.waiting:
            reading = series.waiting.pop()
            self._waiting -= reading.size
            yield from self._made(reading)

    def _made(self, reading: _Reading) -> Iterator[Guess]:
        source = reading.source
        origins = (urls.origin(source.page), urls.origin(reading.base))
        script = self._scripts.get(source.url) or (None if source.is_page else source.url)
        for index in range(len(reading.names)):
            url = urls.resolve(reading.base, reading.names[index], source.encoding)
            if url and urls.origin(url) in origins:
                if script and type_for_extension(extension_of(url)) in (None, "application/json"):
                    self._scripts.setdefault(url, script)
                if reading.via != source.url:
                    self._levels.setdefault(url, self._levels.get(reading.via, 0) + 1)
                yield Guess(url, reading.via, reading.is_link)


def _like_names(names: Iterable[str]) -> list[tuple[str, ...]]:
    """Names with one extension and one first folder, which are likely to have one base."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name in names:
        start = _FIRST_FOLDER.match(name)
        groups[start[0] if start else "", extension_of(name)].append(name)
    return list(map(tuple, groups.values()))


def _bases(source: ClueSource, clue: Clue, name: str) -> dict[str, str]:
    """What a name may be relative to, by the way of reading it."""
    origin = urls.origin(source.page)
    if _ABSOLUTE.match(name):
        return {"root": origin + "/"}
    page, own = _folder_of(source.page), _folder_of(source.url)
    bases = {}
    if clue.where and not name.startswith("."):
        bases["named"] = urls.resolve(source.page, clue.where) or page
        if not source.is_page:
            bases["named by it"] = urls.resolve(source.url, clue.where) or own
    # `assets/b.js` in `/app/assets/a.js` is in `/app/`.
    first = f"/{name.partition('/')[0]}/"
    anchors = (url for url in (*source.scripts, source.url) if first in urls.path(url))
    if anchor := next(anchors, None) if "/" in name else None:
        bases["shared"] = anchor[: anchor.rindex(first) + 1]
    if source.is_page:
        # A query alone keeps the page's file name.
        bases["page"] = source.page if clue.kind == ClueKind.PAGES else page
    elif not anchor:
        bases |= {"own": own, "page": page}
        if not name.startswith(".") and urls.origin(own) == origin:
            bases["site"] = _shared_folder(page, own)
    # A bundle's chunks are on its own host, also where that is not the page's.
    is_bundled = clue.kind == ClueKind.CHUNKS or anchor
    origins = (origin, urls.origin(anchor or own)) if is_bundled else (origin,)
    distinct = {base: way for way, base in bases.items() if urls.origin(base) in origins}
    return {way: base for base, way in distinct.items()}


def _shared_folder(one: str, other: str) -> str:
    while one and not other.startswith(one):
        one = one[: one.rfind("/", 0, -1) + 1]
    return one


def _folder_of(url: str) -> str:
    return url.partition("?")[0].rpartition("/")[0] + "/"
