"""The public Python API. Every other module is private.

Keyword `settings` are job file keys. They add to the job file `config`, as flags do.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from warcsieve import dates, urls
from warcsieve.errors import ArchiveError, JobFailed, UsageError, WarcsieveError
from warcsieve.http.messages import header_text
from warcsieve.settings import JobSource

if TYPE_CHECKING:
    from warcsieve import archive as storage
    from warcsieve.archive.queries import changes as queries

__all__ = [
    "Archive",
    "ArchiveError",
    "Capture",
    "Change",
    "ChangesResult",
    "CrawlResult",
    "DiffResult",
    "ExportResult",
    "JobFailed",
    "UsageError",
    "Verdict",
    "WarcsieveError",
    "changes",
    "crawl",
    "diff",
    "export",
    "judge",
]

type StrPath = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Verdict:
    """`stage` is the gate or filter that refused, and `source` the file and line of `rule`."""

    accepted: bool
    stage: str | None
    rule: str | None
    source: str | None
    reason: str


@dataclass(frozen=True, slots=True)
class CrawlResult:
    """`finished` is false if a limit stopped the crawl. The same call then resumes it."""

    run: int
    finished: bool
    kept: int
    refused: int
    failed: int


@dataclass(frozen=True, slots=True)
class ExportResult:
    """`entry` is the file to open. Of the `files`, `written` were new or had changed."""

    entry: Path
    files: int
    written: int


@dataclass(frozen=True, slots=True)
class Capture:
    """One stored response. `mime` is the server's type, and `size` the body's as it was sent."""

    url: str
    method: str
    status: int
    mime: str | None
    size: int
    captured_at: str
    run: int
    truncated: bool
    _stored: storage.Capture = field(repr=False, compare=False)


@dataclass(frozen=True, slots=True)
class Change:
    """`kind` is new, changed or gone. `after` is None for a URL that is no longer linked."""

    kind: str
    url: str
    before: Capture | None
    after: Capture | None


@dataclass(frozen=True, slots=True)
class ChangesResult:
    """Unless `complete`, there may be more changes, and `caveats` say why.

    `runs` has the old and the new run of each site. `unchecked` gives the cause, by URL.
    """

    runs: tuple[tuple[int | None, int], ...]
    changes: tuple[Change, ...]
    bytes_only: tuple[Change, ...]
    unchecked: dict[str, str]
    complete: bool
    caveats: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class DiffResult:
    """A passage is a row of pairs: same, removed or added, and the text."""

    before: Capture | None
    after: Capture
    changed: bool
    notes: tuple[str, ...]
    passages: tuple[tuple[tuple[str, str], ...], ...]
    links_removed: tuple[str, ...]
    links_added: tuple[str, ...]
    files_removed: tuple[str, ...]
    files_added: tuple[str, ...]
    caveats: tuple[str, ...]


def judge(
    url: str,
    *,
    size: int | None = None,
    mime: str | None = None,
    config: StrPath | None = None,
    **settings: object,
) -> Verdict:
    """What a crawl would make of a link to `url`. Reads no archive and no robots.txt."""
    from warcsieve.analysis import why

    verdict = why(_source(config, settings).load(), url, size=size, mime=mime).verdict
    return Verdict(verdict.accepted, verdict.stage, verdict.rule, verdict.source, verdict.reason)


def crawl(
    seeds: str | Iterable[str] = (), *, config: StrPath | None = None, **settings: object
) -> CrawlResult:
    """Crawls, resumes or updates, and blocks until that is done."""
    import asyncio

    from warcsieve import dashboard
    from warcsieve.jobs.crawling import crawl_sites
    from warcsieve.jobs.sites import sites_to_crawl

    source = _source(config, settings | {"seeds": seeds if isinstance(seeds, str) else list(seeds)})
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        in_event_loop = False
    else:
        in_event_loop = True
    with dashboard.watchers(source.load()) as watchers:
        runs = crawl_sites(sites_to_crawl(source), watchers)
        if in_event_loop:  # As in a notebook.
            with ThreadPoolExecutor(1) as thread:
                summaries = thread.submit(lambda: list(runs)).result()
        else:
            summaries = list(runs)
    if summaries[-1].stopped_by == "signal":
        raise KeyboardInterrupt
    if problems := [summary.problem for summary in summaries if summary.problem]:
        raise JobFailed("; ".join(problems))
    return CrawlResult(
        run=summaries[-1].run,
        finished=not any(summary.stopped_by for summary in summaries),
        kept=sum(summary.tally.kept for summary in summaries),
        refused=sum(summary.tally.refused for summary in summaries),
        failed=sum(summary.tally.failed for summary in summaries),
    )


def export(output: StrPath, *, config: StrPath | None = None, **settings: object) -> ExportResult:
    """Writes the archive as a folder, or in the given `format`."""
    from warcsieve import archive as storage
    from warcsieve.export import export_archive
    from warcsieve.jobs.sites import judging

    job = judging(_source(config, settings)).load()
    with storage.Archive.open(job.archive) as archive:
        report = export_archive(archive, Path(output), job)
    return ExportResult(report.entry, report.files, report.written)


def changes(
    old: int | str | None = None,
    new: int | str | None = None,
    *,
    url: str | None = None,
    mime: str | None = None,
    config: StrPath | None = None,
    **settings: object,
) -> ChangesResult:
    """What is new, changed and gone between two runs, each given by its number or a date."""
    from warcsieve import archive as storage
    from warcsieve.analysis.changes.choosing import runs_to_compare
    from warcsieve.analysis.changes.review import ChangeFilter, review
    from warcsieve.analysis.changes.versions import Comparer
    from warcsieve.jobs.sites import judging

    job, wanted = judging(_source(config, settings)).load(), ChangeFilter.typed(url, mime)
    with storage.Archive.open(job.archive) as archive:
        comparer = Comparer(archive, job)
        reviews = [review(comparer, *pair, wanted) for pair in runs_to_compare(archive, old, new)]
    caveats = tuple(caveat for each in reviews for caveat in each.caveats)
    return ChangesResult(
        runs=tuple((each.old.id if each.old else None, each.new.id) for each in reviews),
        changes=tuple(_public_change(one) for each in reviews for one in each.changes),
        bytes_only=tuple(_public_change(one) for each in reviews for one in each.bytes_only),
        unchecked={copy.url: why.value for each in reviews for copy, why in each.unchecked},
        complete=not caveats,
        caveats=caveats,
    )


def diff(
    url: str,
    old: int | str | None = None,
    new: int | str | None = None,
    *,
    source: bool = False,
    config: StrPath | None = None,
    **settings: object,
) -> DiffResult:
    """How two captures of `url` differ to a reader, or with `source` in their source."""
    from warcsieve import archive as storage
    from warcsieve.analysis.changes.choosing import versions_to_compare
    from warcsieve.analysis.changes.versions import Comparer
    from warcsieve.jobs.sites import judging

    job = judging(_source(config, settings)).load()
    with storage.Archive.open(job.archive) as archive:
        comparer = Comparer(archive, job)
        before, after, caveats = versions_to_compare(comparer, [_identity(url)], old, new)
        found = comparer.diff(before, after, source=source)
    return DiffResult(
        before=_public(before) if before else None,
        after=_public(after),
        changed=found.differs,
        notes=found.notes,
        passages=tuple(tuple((fate.value, text) for fate, text in each) for each in found.passages),
        links_removed=found.links.removed,
        links_added=found.links.added,
        files_removed=found.files.removed,
        files_added=found.files.added,
        caveats=tuple(caveats),
    )


class Archive:
    """An archive, open for reading, also while a capture writes to it. Use it from one thread."""

    def __init__(self, path: StrPath = "archive") -> None:
        from warcsieve import archive as storage

        self._archive = storage.Archive.open(path)

    def captures(self, url: str | None = None) -> Iterator[Capture]:
        """All captures, or those of one URL, oldest first."""
        return map(_public, self._archive.captures(None if url is None else _identity(url)))

    def latest(self, url: str, at: str | None = None) -> Capture | None:
        """The last GET capture of `url`, up to the end of the date `at`."""
        try:
            moment = None if at is None else dates.parse_date(at, end=True)
        except ValueError as error:
            raise UsageError(f"at: {error}") from None
        stored = self._archive.latest(_identity(url), at=moment)
        return _public(stored) if stored else None

    def headers(self, capture: Capture) -> list[tuple[str, str]]:
        fields = self._archive.response(capture._stored).headers
        return [(header_text(name), header_text(value)) for name, value in fields]

    def stream(self, capture: Capture) -> Iterator[bytes]:
        """The body in pieces of bounded size, with its Content-Encoding undone."""
        return self._archive.body(capture._stored)

    def read(self, capture: Capture) -> bytes:
        return b"".join(self.stream(capture))

    def close(self) -> None:
        self._archive.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _source(config: StrPath | None, settings: dict[str, object]) -> JobSource:
    return JobSource(settings, None if config is None else Path(config), default_job_file=False)


def _identity(url: str) -> str:
    try:
        return urls.parse_seed(url)[0]
    except urls.BadUrl as error:
        raise UsageError(str(error)) from None


def _public_change(change: queries.Change) -> Change:
    before, after = (_public(each) if each else None for each in (change.before, change.after))
    return Change(change.kind.value, change.url, before, after)


def _public(stored: storage.Capture) -> Capture:
    return Capture(
        url=stored.url,
        method=stored.method,
        status=stored.status,
        mime=stored.mime,
        size=stored.size,
        captured_at=stored.captured_at,
        run=stored.run_id,
        truncated=stored.truncated is not None,
        _stored=stored,
    )
