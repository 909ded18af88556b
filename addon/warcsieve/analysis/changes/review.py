"""Compares runs: what is new, changed and gone, and what the later run cannot tell."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from urllib.parse import unquote

from warcsieve import limits, media
from warcsieve.analysis.changes.versions import Comparer
from warcsieve.archive import Capture
from warcsieve.archive.model import Run
from warcsieve.archive.queries import changes
from warcsieve.archive.queries.changes import Change, ChangeKind, Obstacle, Unchecked
from warcsieve.errors import ArchiveError, UsageError
from warcsieve.text import counted, human_size

_MAJOR_TYPES = ("text", "image", "audio", "video", "font", "application")
# Among more URLs than this that differ only in a token, only equal bytes make a pair.
_TRIED_FOR_A_PAIR = 8
_UNFINISHED = {
    "running": "is still under way",
    "failed": "failed and did not finish",
    "pruned": "was pruned",
}


@dataclass(frozen=True, slots=True)
class ChangeFilter:
    """`url` is any part of a URL. In it and in `mime`, `*` stands for anything."""

    url: str | None = None
    mime: str | None = None
    kinds: frozenset[ChangeKind] = frozenset(ChangeKind)

    @classmethod
    def typed(
        cls, url: str | None, mime: str | None, kinds: Iterable[str] = ChangeKind
    ) -> "ChangeFilter":
        """Takes `image` for `image/*`, and `pdf` for its type."""
        if mime is not None and "/" not in mime:
            named = f"{mime}/*" if mime.lower() in _MAJOR_TYPES else media.type_for_extension(mime)
            if not named:
                raise UsageError(f"expected a type such as text/html, image/* or pdf, not {mime!r}")
            mime = named
        return cls(url, mime, frozenset(map(ChangeKind, kinds)))

    def allows(self, url: str, mime: str | None) -> bool:
        if self.url and not _matches(f"*{self.url}*", url, unquote(url)):
            return False
        return not self.mime or _matches(self.mime, mime or "", media.canonical_type(mime or ""))


def _matches(pattern: str, *texts: str) -> bool:
    only_stars = pattern.lower().replace("[", "[[]").replace("?", "[?]")
    return any(fnmatchcase(text.lower(), only_stars) for text in texts)


@dataclass(frozen=True, slots=True)
class Review:
    """Two runs of a site compared. `changes` and `bytes_only` are in the order of their URLs."""

    old: Run | None
    new: Run
    changes: list[Change]
    bytes_only: list[Change]
    unchecked: list[Unchecked]
    is_filtered: bool

    @property
    def site(self) -> str:
        seeds = self.new.seeds
        return (
            f"{seeds[0]}{' and more' * (len(seeds) > 1)}" if seeds else f"the {self.new.kind} run"
        )

    def listed(self, with_bytes: bool) -> list[Change]:
        every = self.changes + self.bytes_only if with_bytes else self.changes
        return sorted(every, key=lambda change: change.url)

    @property
    def caveats(self) -> list[str]:
        """Why there may be more changes than were found."""
        found, run = [], f"Run {self.new.id}"
        if self.new.state != "finished":
            state = _UNFINISHED.get(self.new.state, "did not finish")
            found.append(f"{run} {state}, so it cannot tell all that has changed or gone.")
        elif self.new.kind != "crawl" and self.old:
            found.append(f"{run} is no crawl, so it tells only of the URLs that it got.")
        if self.old and self.old.state == "pruned":
            found.append(f"Run {self.old.id} was pruned, so pages that changed may count as new.")
        if self.unchecked:
            causes = Counter(each.obstacle for each in self.unchecked)
            parts = ", ".join(f"{causes[cause]:,} {cause}" for cause in Obstacle if causes[cause])
            found.append(f"{counted(len(self.unchecked), 'URL')} could not be compared: {parts}.")
        return found

    def summary(self, with_bytes: bool) -> str:
        old, new = self.old, self.new
        runs = f"From run {old.id} to run {new.id}" if old else f"Run {new.id} is the first"
        counts = sorted(Counter(change.kind for change in self.listed(with_bytes)).items())
        if found := ", ".join(f"{count:,} {kind}" for kind, count in counts):
            return f"{runs}: {found}."
        if self.caveats:
            return f"{runs}: the comparison is incomplete."
        return f"{runs}: no {'such ' if self.is_filtered else ''}differences."

    @property
    def bytes_note(self) -> str:
        count = len(self.bytes_only)
        verb = "differs" if count == 1 else "differ"
        return f"{counted(count, 'URL')} {verb} only in bytes that a reader does not see"


def detail_of(change: Change) -> str:
    """A few words on a change, for a list."""
    before, after = change.before, change.after
    if before is None:
        return ""
    if after is None:
        return "no longer linked"
    if after.location:
        return f"redirects to {after.location}"
    if before.status != after.status:
        return f"status {before.status} -> {after.status}"
    sizes = f"{human_size(before.size)} -> {human_size(after.size)}"
    return sizes if before.url == after.url else f"{sizes}, was {before.url}"


def review(
    comparer: Comparer,
    old: Run | None,
    new: Run,
    wanted: ChangeFilter | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    archive, wanted = comparer.archive, wanted or ChangeFilter()
    met = changes.obstacles(archive, new)
    found, unchecked = _Renewals(comparer, met).joined(
        list(changes.compare(archive, old, new, progress)),
        list(changes.unchecked(archive, old, new, met, progress)),
    )
    if new.kind != "crawl":
        unchecked = [each for each in unchecked if each.obstacle is not Obstacle.NOT_REACHED]
    found = [one for one in found if one.kind in wanted.kinds and wanted.allows(one.url, one.mime)]
    unchecked = [each for each in unchecked if wanted.allows(each.before.url, each.before.mime)]
    result = Review(old, new, [], [], unchecked, is_filtered=wanted != ChangeFilter())
    for done, change in enumerate(sorted(found, key=lambda change: change.url)):
        if progress:
            progress(done, len(found))
        _file_under(result, change, comparer)
    return result


def _file_under(result: Review, change: Change, comparer: Comparer) -> None:
    before, after = change.before, change.after
    latest = after or before
    if latest and not comparer.steady_url(latest):
        return
    if not (change.kind is ChangeKind.CHANGED and before and after):
        result.changes.append(change)
    elif before.truncated or after.truncated:
        result.unchecked.append(Unchecked(before, Obstacle.CUT_SHORT))
    else:
        try:
            if comparer.diff(before, after).differs:
                result.changes.append(change)
            else:
                result.bytes_only.append(replace(change, bytes_only=True))
        except ArchiveError:
            result.unchecked.append(Unchecked(before, Obstacle.DAMAGED))


class _Renewals:
    """Finds the old copy of each URL that is new only because a token in it was renewed."""

    def __init__(self, comparer: Comparer, met: dict[str, Obstacle]) -> None:
        self._comparer = comparer
        self._met = met

    def joined(
        self, found: list[Change], unchecked: list[Unchecked]
    ) -> tuple[list[Change], list[Unchecked]]:
        old = [change.before for change in found if change.before and not change.after]
        old += (each.before for each in unchecked if each.obstacle is Obstacle.NOT_REACHED)
        new = [change.after for change in found if change.after and not change.before]
        pairs = list(self._pairs(old, new, self._comparer.steady_url, by_bytes_alone=False))
        paired = {capture.url for pair in pairs for capture in pair}
        # A parameter of any name is a token if the same file comes with each of its values.
        # The same page proves nothing, since scripts may fill it.
        old, new = (
            [each for each in side if each.url not in paired and not media.is_page(each.mime)]
            for side in (old, new)
        )
        pairs += self._pairs(old, new, _shape, by_bytes_alone=True)
        paired = {capture.url for pair in pairs for capture in pair}

        renewed = {
            after.url: Change(ChangeKind.CHANGED, after.url, before, after)
            for before, after in pairs
        }
        unchecked = [each for each in unchecked if each.before.url not in paired]
        found = [change for change in found if change.url not in paired]
        gone = (change.before for change in found if change.before and not change.after)
        blocked = list(self._behind_obstacles(list(gone)))
        unknown = {each.before.url for each in blocked}
        found = [change for change in found if change.url not in unknown]
        return [*found, *renewed.values()], unchecked + blocked

    def _pairs(
        self,
        old: list[Capture],
        new: list[Capture],
        key: Callable[[Capture], str],
        by_bytes_alone: bool,
    ) -> Iterator[tuple[Capture, Capture]]:
        """Several old URLs may pair with one new one, and the other way round."""
        groups: dict[str, tuple[list[Capture], list[Capture]]] = defaultdict(lambda: ([], []))
        for side, captures in enumerate((old, new) if old and new else ()):
            for capture in captures:
                groups[key(capture)][side].append(capture)
        for olds, news in groups.values():
            olds.sort(key=lambda capture: capture.captured_at)
            was, now = ({_answer(each): each for each in side} for side in (olds, news))
            yield from ((each, now[_answer(each)]) for each in olds if _answer(each) in now)
            yield from ((was[_answer(each)], each) for each in news if _answer(each) in was)
            if olds and news and not by_bytes_alone:
                # What earlier runs got has been renewed before.
                last_run = olds[-1].run_id
                stale = [each for each in olds if each.run_id != last_run]
                left = [e for e in olds if e.run_id == last_run and _answer(e) not in now]
                fresh = [each for each in news if _answer(each) not in was]
                pairs = list(self._alike(left, fresh))
                yield from ((each, pairs[0][1]) for each in stale if pairs)
                yield from pairs

    def _alike(self, olds: list[Capture], news: list[Capture]) -> Iterator[tuple[Capture, Capture]]:
        if 1 < max(len(olds), len(news)) <= _TRIED_FOR_A_PAIR:
            for new in list(news):
                if old := next((each for each in olds if self._shows_same(each, new)), None):
                    yield old, new
                    olds.remove(old)
                    news.remove(new)
        if len(olds) == len(news) == 1:
            yield olds[0], news[0]

    def _shows_same(self, old: Capture, new: Capture) -> bool:
        with suppress(ArchiveError):
            return not self._comparer.diff(old, new).differs
        return False

    def _behind_obstacles(self, gone: list[Capture]) -> Iterator[Unchecked]:
        """A URL is not gone if its renewed form failed, or that of a page on the way to it."""
        steady, archive = self._comparer.steady_url, self._comparer.archive
        gone = [capture for capture in gone if steady(capture) != capture.url]
        if not gone:
            return
        met = {steady(gone[0], url): obstacle for url, obstacle in self._met.items()}
        for capture in gone if met else ():
            url: str | None = capture.url
            for _ in range(limits.NESTING):
                if not url:
                    break
                if obstacle := met.get(steady(capture, url)):
                    yield Unchecked(
                        capture, obstacle if url == capture.url else Obstacle.NOT_REACHED
                    )
                    break
                url = _last(verdict.via for verdict in archive.verdicts(url))


def _last(values: Iterable[str | None]) -> str | None:
    return [None, *values][-1]


def _answer(capture: Capture) -> tuple[int, str]:
    return capture.status, capture.location or capture.digest


def _shape(capture: Capture) -> str:
    """The URL without the values of its parameters."""
    path, _, query = capture.url.partition("?")
    return f"{path}?{[field.partition('=')[0] for field in query.split('&') if '=' in field]}"
