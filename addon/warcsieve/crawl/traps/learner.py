"""Keeps a record for each shape of URL, and rests the shapes that only breed. No I/O.

A link has a rank, which comes from the page that it is on. What a page with content lists is
never rested, so a crawl cannot lose what such a page plainly links to. The other ranks wait their
turn, and are rested once their shape has long brought nothing. An endless site is endless only
through those.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from warcsieve import shapes, urls
from warcsieve.archive.learning import ShapeRecord
from warcsieve.crawl.traps.novelty import News, SeenMarks, mark_of, news_in
from warcsieve.links.gist import Gist
from warcsieve.shapes import Shape, shape_of

# The ranks, best first. Between STEP and STRAY, a rank tells how far a series has run dry.
COMPARISON = -1  # settles whether a parameter is idle
LISTED = 0
ONWARD = 1  # the next page of a list that is still moving on
VIEW = 2  # another view of a page with content, or a link that is marked `nofollow`
STEP = 3  # the next number, from a page without news
LAST_STEP = STEP + 500
STRAY = 1000  # any other link on a page without news

_LONG_STRIDE = 12  # for dates and filtered lists, which so get 41 steps
_PATIENCE = 16
_MOST_PATIENCE = 512
_FAMILY_PATIENCE = 24
_STEP_PATIENCE = 90
_NUMBERED_PATIENCE = 5000
_FAINT_PAGES = 500
_FAINT_FILTERS = 40
_DISOWNED_WEIGHT = 8
_VIEWS_ON_A_PAGE = 3
# A disowned shape is a way to content if one in so many of its pages is.
_INDEX_SHARE = 4
_NAMESPACE_FLUKES = 2  # Among a namespace's unlike pages, so many lists say nothing of the rest.
_INDEX_PATIENCE = 8 * _DISOWNED_WEIGHT  # Some letters of an A to Z are empty.
# After so many pages with content in a row, only a sample of a shape's pages is looked at.
_TRUST = 12


@dataclass(slots=True)
class Sighting:
    """A fetched URL. It has no `gist` if it is no page, or if `wants_gist` said no."""

    url: str
    rank: int
    status: int
    digest: str
    is_page: bool
    gist: Gist | None = None
    rendered_links: Sequence[str] = ()  # those that its scripts made


class Rest(NamedTuple):
    pattern: str
    reason: str


class TrapLearner:
    """`unsaved` is for the caller to store and clear, as is `woken`: a rest may have ended."""

    def __init__(self, records: Iterable[ShapeRecord] = (), marks: Iterable[int] = ()) -> None:
        self.marks = SeenMarks(marks)
        self.unsaved: dict[str, ShapeRecord] = {}
        self.woken = False
        self._records = {record.pattern: record for record in records}
        self.resting: set[str] = set()
        # Most sites disown no page, which spares each URL several look-ups.
        self._has_disowned = any(record.disowned for record in self._records.values())

    def wants_gist(self, url: str, digest: str, *, is_static: bool) -> bool:
        """Spares a site of plain pages most of the cost: there, new bytes are new content."""
        if "?" in url or ";" in url or shapes.is_sample(url) or mark_of(digest) in self.marks:
            return True
        shape = shape_of(url)
        record = self._records.get(shape.pattern) or ShapeRecord(shape.pattern)
        is_plain = is_static and not (record.drought or record.disowned or shape.is_dated)
        return not is_plain and record.streak < _TRUST

    def news_of(self, url: str) -> News | None:
        """What a URL was last found to bring, unless that is forgotten."""
        return self.marks.news_at(mark_of("news", url))

    def observe(self, page: Sighting) -> News:
        """A URL counts once, however often it is seen."""
        if (news := self.news_of(page.url)) is not None:
            return news
        shape = shape_of(page.url)
        is_disowned = self._is_disowned(page, shape)
        news = self._weigh(page, shape, is_disowned)
        self.marks.add_one(mark_of("news", page.url) + news)
        if is_disowned:
            self._has_disowned = True
            self.marks.is_new("disowned", page.url)
        if page.is_page or not shape.is_file:
            self._count(page, shape, news, is_disowned)
        return news

    def credit(self, url: str, news: News) -> bool:
        """Notes that a URL has led to content. Says whether that is more than it had brought."""
        before = self.news_of(url)
        if before is None or before is News.CONTENT:
            return False
        shape = shape_of(url)
        self._change(shape.family).faint = 0
        if self.is_disowned(url) or not self.marks.is_new("credit", url):
            return False
        self._bear_fruit(shape)
        self.marks.add_one(mark_of("news", url) + news)
        return before > max(news, News.FAINT)

    def credit_index(self, url: str) -> None:
        """Notes that a disowned page was the first to link to content, as `noindex` lists are."""
        if not self.is_disowned(url):
            return
        shape = shape_of(url)
        if shape.is_tool or not self.marks.is_new("credit", url):
            return
        flukes = range(0 if shape.names else _NAMESPACE_FLUKES)
        if any(self.marks.is_new("fluke", shape.pattern, count) for count in flukes):
            return
        record = self._change(shape.pattern)
        if (record.fruitful + 1) * _INDEX_SHARE >= record.disowned:
            self._bear_fruit(shape)
        else:
            record.fruitful += 1

    def is_disowned(self, url: str) -> bool:
        return self._has_disowned and mark_of("disowned", url) in self.marks

    def ranks(self, page: Sighting, news: News, links: Iterable[str]) -> dict[str, int]:
        if not page.gist:
            return dict.fromkeys(links, STRAY if news is News.NOTHING else LISTED)
        links = list(dict.fromkeys(links))
        if news <= News.FAINT and not self.is_disowned(page.url):
            views = _views(page.url, page.gist, links)
            if news is News.FAINT and "?" in page.url:
                views.update(link for link in links if _is_refinement(page.url, link))
            return {link: VIEW if link in views else LISTED for link in links}
        step = ONWARD if news <= News.FAINT or news is News.ONWARD else _next_step(page, news)
        other = VIEW if news is News.COPY else STRAY
        ranks = {link: step if shapes.is_step(page.url, link) else other for link in links}
        if news is News.COPY:
            ranks |= {link: LISTED for link in links if ranks[link] == VIEW and "?" not in link}
        return ranks

    def rest_for(self, url: str, rank: int, via: str | None) -> Rest | None:
        if rank <= ONWARD:
            if rank != LISTED or not (self._has_disowned and self._is_machinery(shape_of(url))):
                return None
            rank = VIEW
        shape = shape_of(url)
        if rest := self._rest_for(url, rank, shape) or self._rest_by_origin(shape, rank, via):
            self.resting.update((shape.pattern, shape.family))
        return rest

    def _is_machinery(self, shape: Shape) -> bool:
        """Whether even a plain link to it promises nothing, as one to an unwritten page's form."""
        record = self._records.get(shape.pattern)
        if not record or record.fruitful or not record.disowned:
            return False
        return shape.is_tool or record.repeats >= _PATIENCE

    def _rest_for(self, url: str, rank: int, shape: Shape) -> Rest | None:
        record = self._records.get(shape.pattern) or ShapeRecord(shape.pattern)
        if LAST_STEP < rank < STRAY:
            return Rest(shape.pattern, "the pages that lead to it have long brought nothing new")
        if record.drought >= _patience(record, shape, rank):
            if rank == VIEW and not record.disowned and shapes.is_sample(url):
                return None
            advice = ", and the site marks them noindex" if record.disowned else ""
            return Rest(shape.pattern, f"pages of this shape brought nothing new{advice}")
        family = self._records.get(shape.family)
        if not family or family.drought < _FAMILY_PATIENCE or record.fruitful > 1:
            return None
        is_doubtful = rank == VIEW and (len(shape.names) > 2 or (shape.names and family.disowned))
        if shape.is_file or not (rank == STRAY or is_doubtful):
            return None
        if shape.is_numbered and len(shape.names) < 2:
            return None
        if self.marks.unknown(_terms(shape)) and (rank == VIEW or not family.disowned):
            return None
        return Rest(shape.family, "pages like it brought nothing new, and led only to more of them")

    def _rest_by_origin(self, shape: Shape, rank: int, via: str | None) -> Rest | None:
        """Cuts short the trial of each form and filter that the site's disowned pages offer.

        A shape is tried once a second page has its own URL of it, as a list has its own items.
        """
        if rank != STRAY or len(shape.names) < 2 or not via or not self.is_disowned(via):
            return None
        origin, record = self._records.get(shape_of(via).pattern), self._records.get(shape.pattern)
        if not origin or origin.drought < _PATIENCE or (record and record.fruitful):
            return None
        if not record:
            first = mark_of("offered", shape.pattern, via)
            if self.marks.is_new("offered", shape.pattern):
                self.marks.add([first])
            if first not in self.marks:
                return None
        return Rest(shape.family, "it is linked from noindex pages that brought nothing new")

    def _is_disowned(self, page: Sighting, shape: Shape) -> bool:
        """`noindex` tells nothing where all pages have it, as on a test site or behind a login."""
        if not page.gist or page.status >= 300:
            return False
        indexed = mark_of("indexed", urls.authority(page.url))
        if not page.gist.is_unindexed:
            self.marks.add([indexed])
            return False
        if page.rank != VIEW and shape.is_numbered:
            return False
        is_apart = page.rank == VIEW or len(shape.names) > 1 or shape.is_namespaced
        return is_apart and indexed in self.marks

    def _weigh(self, page: Sighting, shape: Shape, is_disowned: bool) -> News:
        if page.status >= 300:
            return News.NOTHING
        has_new_bytes = self.marks.is_new(page.digest)
        if not page.gist:
            return News.CONTENT if has_new_bytes else News.NOTHING
        news = news_in(page.gist, page.url, shape, self.marks, is_disowned=is_disowned)
        if not is_disowned and self.marks.add(_rendered_items(page)):
            return News.CONTENT
        if page.gist.is_shell and (page.rendered_links or page.rank <= VIEW):
            news = min(news, News.FAINT)
        if news is News.FAINT:
            family = self._change(shape.family)
            family.faint += 1
            is_filter = len(shape.names) > 1 and not shape.is_numbered
            if family.faint > (_FAINT_FILTERS if is_filter else _FAINT_PAGES):
                return News.ECHO
        return news

    def _count(self, page: Sighting, shape: Shape, news: News, is_disowned: bool) -> None:
        record, family = self._change(shape.pattern), self._change(shape.family)
        if shape.names or shape.verbs:
            self.marks.add(_terms(shape))
        is_barren = news > News.FAINT or is_disowned
        record.streak = 0 if is_barren else record.streak + (news is News.CONTENT)
        if is_disowned:
            record.disowned += 1
            family.disowned += 1
            record.repeats *= news is News.NOTHING
        if news is News.CONTENT and is_disowned:
            weight = _weight(page, shape, is_disowned)
            # The first page of any shape has words of its own.
            is_form = shape.is_tool or record.disowned == 1
            record.drought = max(0, record.drought + (weight if is_form else -weight))
        elif news is News.CONTENT:
            self._bear_fruit(shape)
        elif news >= News.ONWARD and (news > News.ONWARD or page.rank != ONWARD):
            record.drought += _weight(page, shape, is_disowned)
            record.repeats += news is News.NOTHING
            family.drought += page.rank in (VIEW, STRAY)

    def _bear_fruit(self, shape: Shape) -> None:
        record = self._change(shape.pattern)
        record.fruitful += 1
        record.drought = record.repeats = 0
        if record.fruitful > 1 and not shape.names:
            self._change(shape.family).drought = 0
        if shape.pattern in self.resting or (shape.family in self.resting and not shape.names):
            self.resting -= {shape.pattern, shape.family}
            self.woken = True

    def _change(self, pattern: str) -> ShapeRecord:
        if pattern not in self._records:
            self._records[pattern] = ShapeRecord(pattern)
        record = self.unsaved[pattern] = self._records[pattern]
        return record


def _rendered_items(page: Sighting) -> list[int]:
    """The stored page cannot tell what its scripts showed, but the links that they made can."""
    return [
        mark_of("rendered", shapes.steady(link))
        for link in page.rendered_links
        if not (shapes.is_step(page.url, link) or shape_of(link).is_dated)
        and not ("?" in page.url and _is_refinement(page.url, link))
    ]


def _terms(shape: Shape) -> list[int]:
    return [mark_of(shape.family, term) for term in (*shape.names, *shape.verbs)]


def _is_plain_series(shape: Shape) -> bool:
    return shape.is_numbered and not shape.is_dated and len(shape.names) < 2


def _weight(page: Sighting, shape: Shape, is_disowned: bool) -> int:
    if is_disowned and (shape.names or page.rank == VIEW):
        return _DISOWNED_WEIGHT
    canonical = page.gist and page.gist.canonical
    return 2 if canonical and canonical != page.url else 1


def _patience(record: ShapeRecord, shape: Shape, rank: int) -> int:
    """The drought at which a link of this rank is rested."""
    earned = min(_PATIENCE * max(1, record.fruitful), _MOST_PATIENCE)
    if record.disowned and record.fruitful and shape.names:
        earned = max(earned, _INDEX_PATIENCE)
    if rank == VIEW:
        return earned if record.disowned else max(earned, 2 * _PATIENCE)
    if _is_plain_series(shape):
        if record.repeats < (_STEP_PATIENCE if shape.names else _MOST_PATIENCE):
            return _NUMBERED_PATIENCE
        return earned
    return earned if rank == STRAY or record.disowned else max(earned, _STEP_PATIENCE)


def _next_step(page: Sighting, news: News) -> int:
    shape = shape_of(page.url)
    if shape.names and not (shape.is_paged or shape.is_dated or _is_plain_series(shape)):
        return STRAY
    is_slow = _is_plain_series(shape) and not (page.gist and page.gist.is_month)
    stride = 1 if is_slow and (news is News.ECHO or not shape.names) else _LONG_STRIDE
    return min((page.rank if STEP <= page.rank < STRAY else STEP) + stride, STRAY - 1)


def _is_refinement(url: str, link: str) -> bool:
    return link.startswith(url.partition("?")[0] + "?") and not shape_of(link).is_numbered


def _subject(url: str) -> set[str]:
    """The words by which a URL names its page: its values, or else the end of its path."""
    values = [value for _, value in shapes.parameters(shapes.steady(url))]
    name = urls.path(url).rstrip("/").rpartition("/")[2].partition(".")[0]
    return set(shapes.words_of("///" + "/".join(values or [name])))


def _views(url: str, gist: Gist, links: list[str]) -> set[str]:
    """The links that show the page's own subject again: sorted, filtered, as a form or as it was.

    Those of a list's items may name the list too, but there are many of one shape.
    """
    location, _, query = shapes.steady(url).partition("?")
    own = set(shapes.parameters(shapes.steady(url)))
    subjects = [words for words in map(_subject, {url, gist.canonical or url}) if words]
    unfollowed = set(gist.unfollowed)
    views: set[str] = set()
    suspects: set[str] = set()
    for link in links:
        if shapes.is_step(url, link) or shapes.is_later_page(url, link):
            continue
        if query and link.startswith(f"{location}?"):
            fields = set(shapes.parameters(shapes.steady(link)))
            if len(fields) > 1 and (fields & own or len(own) > 1):
                (suspects if shape_of(link).is_numbered else views).add(link)
        if link in unfollowed:
            (suspects if shape_of(link).is_numbered else views).add(link)
        elif any(words.issubset(shapes.words_of(link)) for words in subjects):
            suspects.add(link)
    counts = Counter(shape_of(link).pattern for link in suspects)
    if any(shape_of(link).is_numbered for link in suspects):  # A number may match by chance.
        others = (shape_of(link) for link in links if link not in suspects)
        counts.update(shape.pattern for shape in others if shape.is_numbered)
    return views | {link for link in suspects if counts[shape_of(link).pattern] <= _VIEWS_ON_A_PAGE}
