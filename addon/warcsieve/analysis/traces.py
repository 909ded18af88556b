"""What the rest of an archive shows of pages that are about to go: their text, and links to them.

Text is compared in runs of four words within a paragraph. A run that many other pages have is the
site's own furniture, and counts for nothing.
"""

import html
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from urllib.parse import parse_qsl, unquote, urlencode

from warcsieve import limits, links, media
from warcsieve.archive import Archive, Capture
from warcsieve.archive.removals import page_key
from warcsieve.errors import ArchiveError, LimitExceeded

_RUN_WORDS = 4
# Eight words in a row.
_RUNS_IN_A_QUOTE = 5
_RUNS_COMPARED = 500_000
_FEW_PAGES = 5
_MANY_PAGES = 50
_BREAK = "\u2042"
_BLOCK_TAG = re.compile(
    r"<(?=/?(?:p|div|li|d[dt]|h[1-6]|t[dhr]|br|ul|ol|form|label|option|button|section|article"
    r"|main|nav|header|footer|aside|blockquote|pre|textarea|figcaption|caption|address)\b)",
    re.I,
)
_FURNITURE_TAG = re.compile(r"<(/?)(?:nav|footer|aside)(?=[\s>])", re.I)
_DATA_BREAK = re.compile(r'</?[a-zA-Z][^<>]*>|\\[nr]|["\r\n]')
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})")
_WORD = re.compile(r"[\u2e80-\ud7ff]|[^\W_\u2e80-\ud7ff]+")
_ADDRESS = re.compile(r"https?://\S+")
_PROSE_TYPE = re.compile(r"text/(?!css|javascript).*|.*[/+](?:json|xml)")
_VIEW_SUFFIX = re.compile(r"[/.](?:print|printable|amp|embed|raw|source|json|txt|md)$")
_UNREADABLE = (ArchiveError, LimitExceeded, media.DecodeError)

type _Fields = set[tuple[str, str]]


class Resemblance(StrEnum):
    VIEW = "view"  # Its URL names the page, and it has most of the page's text.
    SAME_BYTES = "same bytes"
    MOST = "most of the text"
    PASSAGE = "a passage"


@dataclass(frozen=True, order=True)
class TextCopy:
    url: str
    of: str
    resemblance: Resemblance


@dataclass
class Linkage:
    """`linking` are the pages and redirects that lead there; `orphans` what only they embedded."""

    linking: list[str] = field(default_factory=list)
    orphans: list[str] = field(default_factory=list)


class _PageNames:
    """Finds the pages that a URL names: with more parameters, with a suffix, or in a parameter."""

    def __init__(self, pages: Iterable[str]) -> None:
        self._by_place: dict[str, list[tuple[str, _Fields]]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], set[str]] = defaultdict(set)
        for page in set(pages):
            place, fields = _taken_apart(page)
            self._by_place[place].append((page, fields))
            host, *segments = unquote(place).replace("_", " ").split("/")
            for start in range(0 if fields else len(segments)):
                self._by_name[host, "/".join(segments[start:])].add(page)

    def named_by(self, url: str) -> set[str]:
        place, fields = _taken_apart(url)
        pages = {
            page
            for each in (place, _VIEW_SUFFIX.sub("", place))
            for page, own_fields in self._by_place.get(each, ())
            if own_fields <= fields
        }
        return pages.union(*(self.named_in(place, value) for _, value in fields))

    def named_in(self, place: str, value: str) -> set[str]:
        host = unquote(place).replace("_", " ").partition("/")[0]
        return self._by_name.get((host, value.replace("_", " ").strip("/")), set())


def selectors_of(view: TextCopy) -> Iterator[str]:
    """Its URL with only the parameter that names the page, as in `index.php?title=Jane`."""
    place, fields = _taken_apart(view.url)
    for name, value in fields if view.resemblance is Resemblance.VIEW else ():
        # A number names too many things, such as `?page=7` for `/7`.
        if not value.isdecimal() and _PageNames([view.of]).named_in(place, value):
            yield f"{view.url.partition('?')[0]}?{urlencode({name: value})}"


def _taken_apart(url: str) -> tuple[str, _Fields]:
    place, _, query = page_key(url).partition("?")
    return place.rstrip("/"), set(parse_qsl(query, keep_blank_values=True))


def find_copies(
    archive: Archive, going: Sequence[Capture], step: Callable[[], None]
) -> tuple[list[TextCopy], bool]:
    """The other URLs that show what these captures do, and whether all could be compared."""
    leaving = {capture.url for capture in going}
    names = _PageNames(leaving)
    comparison = _Comparison(archive, going, names)
    # Error pages and redirects are alike all over a site.
    by_digest = {each.digest: each.url for each in going if each.size and each.status < 300}
    found = []
    for capture in _distinct(archive.captures()):
        step()
        if capture.url in leaving:
            continue
        if page := by_digest.get(capture.digest):
            kind = (
                Resemblance.VIEW if page in names.named_by(capture.url) else Resemblance.SAME_BYTES
            )
            found.append(TextCopy(capture.url, page, kind))
        else:
            comparison.see(capture)
    closest: dict[str, TextCopy] = {}
    order = list(Resemblance)
    for each in sorted([*found, *comparison.results()], key=lambda e: order.index(e.resemblance)):
        closest.setdefault(each.url, each)
    return sorted(closest.values()), comparison.is_complete


class _Comparison:
    def __init__(self, archive: Archive, going: Sequence[Capture], names: _PageNames) -> None:
        self._names = names
        self.is_complete = True
        self._archive = archive
        self._versions: list[tuple[str, set[int]]] = []
        self._owners: dict[int, list[int]] = defaultdict(list)
        self._hits: list[tuple[str, int, set[int]]] = []
        self._strangers: dict[int, set[str]] = defaultdict(set)
        self._pages: set[str] = set()
        for capture in _distinct(each for each in going if each.status < 300):
            if len(self._owners) > _RUNS_COMPARED:
                self.is_complete = False
                break
            if runs := _runs_of(archive, capture, with_furniture=False):
                for run in runs:
                    self._owners[run].append(len(self._versions))
                self._versions.append((capture.url, runs))
        for run, versions in list(self._owners.items()):
            if len({self._versions[version][0] for version in versions}) > _MANY_PAGES:
                del self._owners[run]

    def see(self, capture: Capture) -> None:
        if not self._versions or not (runs := _runs_of(self._archive, capture)):
            return
        self._pages.add(capture.url)
        shared = {run for run in runs if run in self._owners}
        by_version: dict[int, set[int]] = defaultdict(set)
        for run in shared:
            for version in self._owners[run]:
                by_version[version].add(run)
        named = self._names.named_by(capture.url)
        # A page's own views and whole copies do not make its text common.
        for version, hits in by_version.items():
            page, all_runs = self._versions[version]
            self._hits.append((capture.url, version, hits))
            if hits == all_runs or page in named:
                shared -= hits
        for run in shared:
            self._strangers[run].add(capture.url)
            if len(self._strangers[run]) > _MANY_PAGES:
                del self._owners[run], self._strangers[run]

    def results(self) -> Iterator[TextCopy]:
        count = len(self._pages)
        few = max(1, min(_FEW_PAGES, count // 3), count // 50)
        own = {run for run in self._owners if len(self._strangers.get(run, ())) <= few}
        sizes = [(len(runs & own), _long(runs & own)) for _, runs in self._versions]
        for url, version, hits in self._hits:
            page, shown = self._versions[version][0], hits & own
            size, long_size = sizes[version]
            if 2 * len(shown) > size or 2 * _long(shown) > long_size:
                kind = Resemblance.VIEW if page in self._names.named_by(url) else Resemblance.MOST
                yield TextCopy(url, page, kind)
            elif _long(shown) >= _RUNS_IN_A_QUOTE:
                yield TextCopy(url, page, Resemblance.PASSAGE)


def _long(runs: set[int]) -> int:
    return sum(run > 0 for run in runs)


def _runs_of(archive: Archive, capture: Capture, with_furniture: bool = True) -> set[int]:
    """Hashes. That of a whole paragraph which is too short for a run is negative."""
    runs: set[int] = set()
    for paragraph in _paragraphs(archive, capture, with_furniture):
        words = _WORD.findall(_ADDRESS.sub(" ", paragraph).lower())
        if len(words) >= _RUN_WORDS:
            shifted = (words[start:] for start in range(_RUN_WORDS))
            runs.update(map(abs, map(hash, zip(*shifted, strict=False))))
        elif words:
            runs.add(-abs(hash(tuple(words))))
    return runs


def _paragraphs(archive: Archive, capture: Capture, with_furniture: bool) -> list[str]:
    kind = capture.mime or "text/html"
    if not _PROSE_TYPE.fullmatch(kind) or not (body := _body(archive, capture)):
        return []
    text = media.decode_text(body, capture.charset, kind)
    if not media.is_page(kind):
        text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        return _DATA_BREAK.split(html.unescape(html.unescape(text)))
    if not with_furniture:
        text = "".join(_outside_furniture(text))
    try:
        return links.visible_text(_BLOCK_TAG.sub(f"{_BREAK}<", text).encode(), "utf-8")[1].split(
            _BREAK
        )
    except LimitExceeded:
        return []


def _outside_furniture(markup: str) -> Iterator[str]:
    depth = start = 0
    for tag in _FURNITURE_TAG.finditer(markup):
        if not depth:
            yield markup[start : tag.start()]
        if not depth or tag[1]:
            start = tag.start()
        depth = max(0, depth + (-1 if tag[1] else 1))
    yield markup[start:]


def find_linkage(
    archive: Archive, is_going: Callable[[str], bool], step: Callable[[], None]
) -> Linkage:
    resolver = links.Resolver()
    linking, embedded, still_used = set[str](), set[str](), set[str]()
    for capture in _distinct(archive.captures()):
        step()
        targets = dict(_targets(archive, capture, resolver))
        if is_going(capture.url):
            embedded |= {url for url, is_embedded in targets.items() if is_embedded}
            continue
        still_used.update(targets)
        if any(map(is_going, targets)):
            linking.add(capture.url)
    orphans = (url for url in embedded - still_used if not is_going(url) and archive.latest(url))
    return Linkage(sorted(linking), sorted(orphans))


def _targets(
    archive: Archive, capture: Capture, resolver: links.Resolver
) -> list[tuple[str, bool]]:
    """Each URL, and whether it is embedded; those that are come last."""
    if capture.location:
        return [(capture.location.partition("#")[0], False)]
    kind = capture.mime or "text/html"
    if not links.can_scan(kind) or not (body := _body(archive, capture)):
        return []
    try:
        scan = links.scan(body, kind, capture.charset)
    except LimitExceeded:
        return []
    found = zip(resolver.resolve(scan, capture.url), scan.targets, strict=True)
    return sorted(((url, t.embedded) for url, t in found if url), key=lambda each: each[1])


def _body(archive: Archive, capture: Capture) -> bytes:
    try:
        return media.first_bytes(archive.body(capture), limits.PARSED_BYTES)
    except _UNREADABLE:
        return b""


def _distinct(captures: Iterable[Capture]) -> Iterator[Capture]:
    seen = set()
    for capture in captures:
        if (key := (capture.url, capture.digest, capture.location)) not in seen:
            seen.add(key)
            yield capture
