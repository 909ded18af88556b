"""The one comparison of two captures, and a URL's versions over time."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from warcsieve import dates, media
from warcsieve.analysis.changes import content, fleeting
from warcsieve.analysis.changes.content import Shown
from warcsieve.analysis.changes.words import Passage, passages
from warcsieve.archive import Archive, Capture
from warcsieve.archive.queries.changes import ABSENT, answers, bytes_differ, urls_starting
from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.errors import LimitExceeded
from warcsieve.policy.ignoring import compiled_pattern
from warcsieve.policy.job import Job
from warcsieve.text import human_size

_RANDOM_PAGE = re.compile(
    r"[/:=?]random(?:[-_]?(?:page|post|article))?(?:\.\w+)?(?:[/?&=]|$)", re.I
)
_TEMPORARY = (302, 303, 307)


class UrlChanges(NamedTuple):
    removed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()


@dataclass(frozen=True)
class Diff:
    """How two captures differ. `notes` say in words what text, links and files cannot."""

    before: Capture | None
    after: Capture | None
    notes: tuple[str, ...] = ()
    links: UrlChanges = field(default_factory=UrlChanges)
    files: UrlChanges = field(default_factory=UrlChanges)
    texts: tuple[str, str] = ("", "")
    of_source: bool = False
    is_code: bool = False
    bytes_differ: bool = True

    @cached_property
    def differs(self) -> bool:
        old, new = self.texts
        words_differ = old != new and (self.of_source or old.split() != new.split())
        return bool(words_differ or self.notes or any(self.links) or any(self.files))

    @cached_property
    def passages(self) -> list[Passage]:
        return passages(*self.texts, exact=self.of_source or self.is_code) if self.differs else []

    def as_json(self) -> dict[str, Any]:
        return {
            "before": self.before and self.before.as_json(),
            "after": self.after and self.after.as_json(),
            "changed": self.differs,
            "bytes_only": self.bytes_differ and not self.differs,
            "notes": self.notes,
            "passages": self.passages,
            "links": self.links._asdict(),
            "files": self.files._asdict(),
        }


class Comparer:
    """Each site's own job says what to ignore in it."""

    def __init__(self, archive: Archive, job: Job) -> None:
        self.archive = archive
        self._job = job
        self._shown = lru_cache(4)(self._read)
        self._pattern = lru_cache(None)(compiled_pattern)

    def diff(self, before: Capture | None, after: Capture | None, *, source: bool = False) -> Diff:
        """No capture stands for an empty page. Raises ArchiveError for a damaged record."""
        latest = after or before
        assert latest
        diff = Diff(before, after, of_source=source)
        if before and after and not bytes_differ(self.archive, before, after):
            return replace(diff, bytes_differ=before.url != after.url)
        if notes := self._answer_notes(before, after, source):
            diff = replace(diff, notes=notes)
        old, new = (each if each and _has_content(each) else None for each in (before, after))
        try:
            shown = [self._shown(each, latest, source) if each else Shown() for each in (old, new)]
        except (LimitExceeded, media.DecodeError) as error:
            return replace(diff, notes=(*notes, f"Compared by its bytes alone: {error}."))
        if shown[0] is None or shown[1] is None:
            return replace(diff, notes=(*notes, *_file_notes(old, new)))
        diff = replace(diff, texts=(shown[0].text, shown[1].text), is_code=shown[1].is_code)
        if source:
            return diff
        visits = old or latest, new or latest
        linked = (dict.fromkeys(each.links, "") for each in shown if each)
        return replace(
            diff,
            texts=self._steady_texts(diff, *visits),
            links=self._url_changes(*linked, before=visits[0], after=visits[1]),
            files=self._url_changes(
                shown[0].files, shown[1].files, before=visits[0], after=visits[1]
            ),
        )

    def steady_url(self, capture: Capture, url: str | None = None, mime: str | None = None) -> str:
        """The capture's own URL, or one that it names. Empty if the job ignores all of it."""
        if url is None:
            url, mime = capture.url, capture.mime
        url = self._without_ignored(url, self._job_of(capture))
        return fleeting.steady_url(url, dates.moment_of(capture.captured_at), mime)

    def versions(self, url: str) -> list[Capture]:
        """A URL's answers, oldest first, with those that other runs got under a renewed form."""
        own = answers(self.archive, url)
        if not own or (steady := self.steady_url(own[-1])) in ("", own[-1].url):
            return own
        runs, digests = {each.run_id for each in own}, {each.digest for each in own}
        others = defaultdict(list)
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(steady, own[-1].url, strict=False))
        prefix = "".join(character for character, _ in shared).partition("?")[0]
        for other in urls_starting(self.archive, prefix):
            for capture in answers(self.archive, other):
                if capture.run_id not in runs and self.steady_url(capture) == steady:
                    others[capture.run_id].append(capture)
        for captures in others.values():
            is_plain = len({capture.url for capture in captures}) == 1
            own += captures if is_plain else [c for c in captures if c.digest in digests][:1]
        return sorted(own, key=lambda capture: (capture.captured_at, capture.id))

    def _job_of(self, capture: Capture) -> Job:
        return self._job.sites_of(capture.run_id, capture.url)[0].job

    def _read(self, capture: Capture, latest: Capture, source: bool) -> Shown | None:
        job = self._job_of(latest)
        if capture.status == 206:
            return None
        if not source:
            return content.shown_by(self.archive, capture, job)
        text = content.source_of(self.archive, capture, content.type_of(self.archive, capture, job))
        return None if text is None else Shown(text)

    def _steady_texts(self, diff: Diff, before: Capture, after: Capture) -> tuple[str, str]:
        old, new = (self._without_ignored(text, self._job_of(after)) for text in diff.texts)
        if old == new or (diff.is_code and fleeting.only_versions_differ(old, new)):
            return old, old
        then, now = dates.moment_of(before.captured_at), dates.moment_of(after.captured_at)
        return old, fleeting.with_clocks_stopped(old, then, new, now)

    def _without_ignored(self, text: str, job: Job) -> str:
        for expression in job.collection.ignore_pattern:
            cut = self._pattern(expression).sub(b"", text.encode(errors="replace"))
            text = cut.decode(errors="replace")
        return text

    def _answer_notes(
        self, before: Capture | None, after: Capture | None, exact: bool
    ) -> tuple[str, ...]:
        if before is None:
            return (f"It is new, and {_answer(after)}.",)
        if after is None:
            return ("It is no longer linked.",)
        if before.location and after.location and not exact:
            targets = {self.steady_url(each, each.location) for each in (before, after)}
            is_random = after.status in _TEMPORARY and _RANDOM_PAGE.search(after.url)
            if len(targets) == 1 or is_random:
                return ()
        if (before.status, before.location) == (after.status, after.location):
            return ()
        return (f"It {_answer(after)}; before, it {_answer(before, past=True)}.",)

    def _url_changes(
        self, old: dict[str, str], new: dict[str, str], *, before: Capture, after: Capture
    ) -> UrlChanges:
        """`old` and `new` give the type that each URL is embedded as, if it is."""
        if old.keys() == new.keys():
            return UrlChanges()
        old_forms = {url: self.steady_url(before, url, mime) for url, mime in old.items()}
        new_forms = {url: self.steady_url(after, url, mime) for url, mime in new.items()}
        # A page need not name itself, or may under a renewed URL.
        no_change = {"", self.steady_url(after)}
        no_change |= set(old_forms.values()) & set(new_forms.values())
        removed = [url for url in old if url not in new and old_forms[url] not in no_change]
        added = [url for url in new if url not in old and new_forms[url] not in no_change]
        if removed and added:
            was = {url: self._identity(url, bool(old[url]), before) for url in removed}
            now = {url: self._identity(url, bool(new[url]), after) for url in added}
            renamed = set(was.values()) & set(now.values())
            removed = [url for url in removed if was[url] not in renamed]
            added = [url for url in added if now[url] not in renamed]
        return UrlChanges(*(tuple(sorted(map(redact_text, side))) for side in (removed, added)))

    def _identity(self, url: str, embedded: bool, page: Capture) -> str:
        """An embedded file is the same under any name, and a linked file under any query."""
        copy = None
        for each in answers(self.archive, url):
            if each.run_id == page.run_id or each.captured_at < page.captured_at:
                copy = each
        if copy and copy.status == 200 and not media.is_page(copy.mime):
            return copy.digest if embedded else f"{url.partition('?')[0]} {copy.digest}"
        return url


def _has_content(capture: Capture) -> bool:
    return not capture.location and capture.status not in ABSENT


def _answer(capture: Capture | None, past: bool = False) -> str:
    assert capture
    ending = "ed" if past else "s"
    if capture.location:
        return f"redirect{ending} ({capture.status}) to {capture.location}"
    return f"answer{ending} with status {capture.status}"


def _file_notes(old: Capture | None, new: Capture | None) -> list[str]:
    if not (old and new):
        return []
    was, now = (f"{each.mime or 'no type'}, {human_size(each.size)}" for each in (old, new))
    return [f"The file differs: {was} before, and {now} now."]
