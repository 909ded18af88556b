"""An import reads its files twice: first for what records need from one another, then to store.

Each foreign record becomes an ordinary capture with its whole body, so the archive never holds
a revisit that it cannot resolve. One whose original has not come yet waits in the ledger.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive.redaction import redact_response, redact_url
from warcsieve.errors import ArchiveError, LimitExceeded, UsageError
from warcsieve.http.messages import Request, Response
from warcsieve.importing import blocks
from warcsieve.importing.intake import Intake, Selector
from warcsieve.importing.ledger import Ledger
from warcsieve.importing.model import Clues, Content, Revisit, Visit
from warcsieve.importing.originals import Originals
from warcsieve.importing.records import Fault, Record, RecordReader
from warcsieve.importing.report import Damage, ImportReport
from warcsieve.importing.sources import Source, list_files, sources_in
from warcsieve.importing.streams import Stream
from warcsieve.importing.survey import Survey
from warcsieve.media import media_type
from warcsieve.warc.digests import digest_of

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter

_SURVEYED = ("request", "continuation", "revisit")
_CAPTURES = ("response", "resource", "revisit")
_TRUNCATIONS = ("length", "time", "disconnect")


def import_files(
    archive: Path,
    files: Sequence[Path],
    select: Selector | None = None,
    *,
    keep_secrets: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> ImportReport:
    """Damage is reported, not raised. `progress` is given the work done and the total."""
    from warcsieve.archive import ArchiveWriter

    paths = list_files(files)
    try:
        _require_a_source(paths)
        with ExitStack() as stack:
            writer = ArchiveWriter.open(archive, kind="import", keep_secrets=keep_secrets)
            stack.enter_context(writer)
            ledger = stack.enter_context(closing(Ledger(archive)))
            survey = stack.enter_context(closing(Survey(archive)))
            return _Import(writer, ledger, survey, select, progress).run(paths)
    except (OSError, sqlite3.Error) as error:
        raise ArchiveError(f"the import into {archive} stopped: {error}") from error


def _require_a_source(paths: list[Path]) -> None:
    problem = "nothing to import"
    for path in reversed(paths):
        for item in sources_in(path):
            if isinstance(item, Source):
                return
            problem = str(item)
    raise UsageError(problem)


class _Import:
    def __init__(
        self,
        writer: ArchiveWriter,
        ledger: Ledger,
        survey: Survey,
        select: Selector | None,
        progress: Callable[[int, int], None] | None,
    ) -> None:
        self._writer = writer
        self._ledger = ledger
        self._survey = survey
        self._select = select
        self._progress = progress
        self._report = ImportReport()
        self._intake = Intake(writer, ledger, select, self._report)
        self._done = self._total = 0
        self._by_warcsieve = False

    def run(self, paths: list[Path]) -> ImportReport:
        self._total = 2 * sum(path.stat().st_size for path in paths)
        if self._select:
            for _, _, revisit in self._ledger.waiting():
                self._survey.want(revisit.clues.keys)
        for path in paths:
            for source, record in self._records(path, _SURVEYED, ImportReport()):
                self._note(source.name, record)
        for path in paths:
            for source, record in self._records(path, (*_SURVEYED, *_CAPTURES, "warcinfo")):
                if problem := self._take(source.name, record):
                    url = record.uri("warc-target-uri")
                    self._report.note(Damage(source.name, record.offset, problem, url))
            self._commit()
        while self._resolve_waiting():
            self._commit()
        self._report.waiting = self._ledger.count_current()
        return self._report

    def _commit(self) -> None:
        self._writer.commit()
        self._ledger.db.commit()

    def _records(
        self, path: Path, types: Collection[str], report: ImportReport | None = None
    ) -> Iterator[tuple[Source, Record]]:
        report, scratch = report or self._report, self._writer.path
        end = self._done + path.stat().st_size
        for source in sources_in(path, scratch):
            if isinstance(source, Damage):
                report.note(source)
                continue
            stream, start = Stream(source.file, gzipped=source.gzipped), self._done
            reader = RecordReader(stream, source.syntax, source.size, source.limit, types, scratch)
            for item in reader:
                if isinstance(item, Fault):
                    report.note(Damage(source.name, item.offset, item.problem, item.url))
                elif item.type in types:
                    yield source, item
                self._done = min(start + stream.consumed, end)
                if self._progress:
                    self._progress(self._done, self._total)
        self._done = end

    def _note(self, source: str, record: Record) -> None:
        if record.type == "continuation":
            self._survey.add_segment(record)
        elif not (url := record.url()):
            return
        elif record.type == "request":
            self._survey.add_request(source, record, url)
        elif self._select and self._select(url, None, None, None) is None:
            self._survey.want(Clues.of(record, url, None).keys)

    def _take(self, source: str, record: Record) -> str | None:
        """Stores, holds or turns away a record. Returns what is wrong with it, if anything."""
        if record.type == "warcinfo":
            software = blocks.parse_fields(
                next(blocks.read_range(record.block, 0, record.size), b"")
            )
            self._by_warcsieve = (software.get("software") or "").startswith("warcsieve")
        if record.type not in _CAPTURES:
            return None
        if not (url := record.url()):
            if (record.uri("warc-target-uri") or "http:").lower().startswith(("http:", "https:")):
                return "a record has no valid URL"
            self._report.skipped += 1
            return None
        if not (date := record.date()):
            return "a record has no valid date"
        if record.fields.get("warc-segment-number") and not self._survey.join_segments(record):
            return "a segmented record lacks a part; import all of its files in one command"
        try:
            message = _message(record)
        except LimitExceeded as error:
            return f"a record has {error}"
        request = self._survey.take_request(source, record, url)
        address, record_id = record.fields.get("warc-ip-address"), record.uri("warc-record-id")
        visit = Visit(request, date, address, record_id, record.payload_digest, self._by_warcsieve)
        response = message[0] if message else None
        status = response.status if response else None
        if record.type == "revisit" or status == 304:
            if response and _from_browser(record):
                response = replace(response, headers=response.headers.without("content-length"))
            self._hold(Revisit(visit, response, Clues.of(record, url, status)))
        elif message:
            self._store(visit, _content(record, request, *message))
        else:
            return "a response record holds no HTTP response"
        return None

    def _store(self, visit: Visit, content: Content) -> None:
        url = visit.request.url
        if not self._intake.refuses(url, content.response, content.size):
            self._intake.take(visit, content)
        elif self._survey.wants_any():
            names = (url, visit.record_id, visit.digest, digest_of(content.chunks()))
            if keys := self._survey.wanted({str(name) for name in names if name}):
                self._survey.shelve(keys, visit.date, content)

    def _hold(self, revisit: Revisit) -> None:
        visit, response, clues = revisit.visit, revisit.response, revisit.clues
        typed = response if response and response.status != 304 else None
        if self._intake.refuses(visit.request.url, typed, None):
            return
        if not self._writer.keep_secrets:
            response = response and redact_response(response)
            clues = replace(clues, url=redact_url(clues.url))
        self._ledger.hold(Revisit(self._intake.redacted(visit), response, clues))

    def _resolve_waiting(self) -> bool:
        """Says whether any was resolved, since a revisit may refer to another."""
        originals = Originals(self._writer, self._ledger, self._survey)
        progressed = False
        for handle, current, revisit in self._ledger.waiting():
            if not (content := originals.content_of(revisit)):
                continue
            url = revisit.visit.request.url
            # The rules of an earlier import have selected its revisits already.
            if not (current and self._intake.refuses(url, content.response, content.size)):
                self._intake.take(revisit.visit, content)
            self._ledger.release(handle)
            progressed = True
        return progressed


def _from_browser(record: Record) -> bool:
    """ArchiveWeb.page and Browsertrix store decoded bodies under the encoded length."""
    return record.fields.get("warc-page-id") is not None


def _message(record: Record) -> tuple[Response, blocks.Payload] | None:
    content_type = record.fields.get("content-type")
    says_http = media_type(content_type) in ("application/http", "message/http", None)
    if (record.type != "resource" or says_http) and (found := blocks.parse_response(record.block)):
        return found
    if record.type == "revisit" or (record.type == "response" and says_http):
        return None
    return blocks.bare_response(record.block, content_type)


def _content(
    record: Record, request: Request, response: Response, payload: blocks.Payload
) -> Content:
    truncated = record.fields.get("warc-truncated")
    if truncated is not None:
        truncated = truncated if truncated in _TRUNCATIONS else "unspecified"
    elif blocks.expects_body(request.method, response.status) and not _from_browser(record):
        truncated = "unspecified" if blocks.lacks_bytes(response, payload) else None
    response = blocks.without_false_coding(response, payload)
    return Content(response, payload.size, truncated, payload.chunks)
