"""Takes in another warcsieve archive, with its runs, dates, labels, verdicts and removals.

Its records are written anew, as every import's are, so that they are redacted and deduplicated.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from warcsieve import dates, urls
from warcsieve.archive import Archive, Capture, RecordedVerdict, Run, index, labels, merging, runs
from warcsieve.archive.merging import Merger
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.archive.secrets.redactor import Redactor
from warcsieve.archive.secrets.spellings import stored_spelling
from warcsieve.archive.stored_exchanges import stored_exchange
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import ByteRange
from warcsieve.importing.storing import ImportReport, Selector
from warcsieve.text import printable
from warcsieve.warc import files
from warcsieve.warc.records import Damage
from warcsieve.warc.spool import Spool

log = logging.getLogger(__name__)


class ArchiveImport:
    def __init__(
        self, merger: Merger, select: Selector | None, keep_secrets: bool, report: ImportReport
    ) -> None:
        self._merger = merger
        self._select = select
        self._redactor = None if keep_secrets else Redactor(merger)
        self._report = report
        self._removals = Removals.of(merger.path)

    def take(self, path: Path, progress: Callable[[int, int], None] | None) -> None:
        with merging.untouched(path, self._merger.path) as (source, problems):
            for problem in problems:
                file = str(path / problem.file)
                self._report.note(Damage(file, problem.offset, problem.reason, problem.url))
            self._take_removals(path)
            known, run_ids = len(self._merger.runs()), {}
            done, total = 0, index.table(source.db, "captures").count
            for run in source.runs():
                with self._merger.run(self._as_ours(run, path)) as run_ids[run.id]:
                    for capture in source.captures(run=run.id):
                        self._take_capture(source, capture)
                        if progress:
                            progress(done := done + 1, total)
            self._report.runs += len(self._merger.runs()) - known
            self._report.labels += self._merger.add_labels(self._labels_of(source))
            self._merger.add_verdicts(self._verdicts_of(source, run_ids))

    def _take_removals(self, path: Path) -> None:
        """Another archive has no say over what this one already holds."""
        before = kept = Removals.of(self._merger.path)
        theirs = Removals.of(path)
        for one in theirs.each():
            if len((joined := kept.including(one)).all) == len(kept.all):
                continue
            if held := next((c.url for c in self._merger.captures() if one.covering(c.url)), None):
                message = "%s was removed from %s, and stays here; `warcsieve remove` erases it"
                log.warning(message, held, path)
            else:
                kept = joined
        if kept is not before:
            kept.save(self._merger.path)
            self._report.removals += len(kept.all) - len(before.all)
        self._removals = kept.including(theirs)

    def _as_ours(self, run: Run, path: Path) -> Run:
        try:
            started_at = dates.parse_date(run.started_at)
            finished_at = run.finished_at and dates.parse_date(run.finished_at)
            seeds = [self._url(urls.normalize(seed)) for seed in run.seeds]
            kind, state = printable(run.kind), printable(run.state)
        except (ValueError, TypeError, AttributeError, urls.BadUrl):
            raise ArchiveError(f"run {run.id} of {path} has no valid date or seeds") from None
        kept = tuple(seed for seed in seeds if not self._removals.covering(seed))
        return runs.handed_over(Run(run.id, kind, started_at, finished_at, state, kept, run.job))

    def _take_capture(self, source: Archive, capture: Capture) -> None:
        report = self._report
        part = ByteRange.parse(capture.content_range) if capture.status == 206 else None
        size = part.total if part else capture.size
        if self._removals.covering(capture.url):
            report.removed += 1
        elif self._select and self._select(capture.url, capture.status, size, capture.mime):
            report.refused += 1
        elif (held := merging.twins(self._merger, capture)) and held >= merging.twins(
            source, capture, capture.id
        ):
            report.duplicates += 1
        elif problem := self._store(source, capture):
            file = str(source.path / files.FOLDER)
            report.note(Damage(file, None, problem, capture.url))
        else:
            report.added += 1

    def _store(self, source: Archive, capture: Capture) -> str | None:
        """Gives what is wrong with the capture, if anything."""
        body = Spool(self._merger.path)
        try:
            try:
                checked = capture._replace(
                    url=urls.normalize(capture.url),
                    captured_at=dates.parse_date(capture.captured_at),
                )
                exchange = stored_exchange(source, checked)
                if self._redactor:
                    exchange = self._redactor.exchange(exchange)
                held = None
                if capture.not_modified:
                    held = self._merger.held_copy(exchange.request.url, capture.digest)
                # All of it first, since damage must not come to light in the middle of a record.
                for chunk in () if held else exchange.body.chunks():
                    body.write(chunk)
            except (ArchiveError, ValueError, urls.BadUrl) as error:
                return str(error)
            if not held and body.digest != capture.digest:
                return "a record does not match its digest"
            self._merger.append(replace(exchange, body=body), held)
        finally:
            body.discard()
        return None

    def _url(self, url: str) -> str:
        return stored_spelling(self._merger.db, url) if self._redactor else url

    def _admits(self, url: str) -> bool:
        refused = self._select and self._select(url, None, None, None)
        return not (refused or self._removals.covering(url))

    def _labels_of(self, source: Archive) -> Iterator[labels.Label]:
        for label in labels.list_labels(source):
            if label.scope != "url":
                yield label
            elif self._admits(label.subject):
                yield label._replace(subject=self._url(label.subject))

    def _verdicts_of(self, source: Archive, run_ids: dict[int, int]) -> Iterator[RecordedVerdict]:
        clean = redact_text if self._redactor else str
        for each in source.verdicts():
            if {each.run_id, each.first_run_id} <= run_ids.keys() and self._admits(each.url):
                via = each.via and not self._removals.covering(each.via) and self._url(each.via)
                if each.via and not via and not any(source.captures(each.url)):
                    continue  # A link that was never followed is part of the removed page.
                yield replace(
                    each,
                    run_id=run_ids[each.run_id],
                    first_run_id=run_ids[each.first_run_id],
                    url=self._url(each.url),
                    via=via or None,
                    rule=each.rule and clean(each.rule),
                    reason=each.reason and clean(each.reason),
                )
