"""An import reads its files twice: first for what records need from one another, then to store.

Each foreign record becomes an ordinary capture with its whole body, so the archive never holds
a revisit that it cannot resolve. One whose original has not come yet waits for it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from warcsieve.archive import ArchiveWriter
from warcsieve.archive.index import FAULTS
from warcsieve.archive.merging import Merger
from warcsieve.archive.queries.import_history import Clues, ImportHistory, Provenance, Revisit
from warcsieve.archive.secrets.redaction import redact_response
from warcsieve.archive.side_files.import_scratch import Content, ImportScratch
from warcsieve.errors import ArchiveError, LimitExceeded, UsageError
from warcsieve.importing import mending
from warcsieve.importing.archives import ArchiveImport
from warcsieve.importing.originals import Originals
from warcsieve.importing.sources import InputFile, list_inputs, sources_in
from warcsieve.importing.storing import ImportReport, ImportStore, Selector
from warcsieve.warc.digests import digest_of
from warcsieve.warc.records import Damage, Quirk, parse_warcinfo
from warcsieve.warc.salvage import SalvageReader, SpooledRecord
from warcsieve.warc.streams import FileStream, reader_of

_SURVEYED = ("request", "continuation", "revisit")
_CAPTURES = ("response", "resource", "revisit")


def import_files(
    archive: Path,
    files: Sequence[Path],
    select: Selector | None = None,
    *,
    keep_secrets: bool = False,
    progress: Callable[[int, int], None] | None = None,
    job: str | None = None,
) -> ImportReport:
    """Damage is reported, not raised. `progress` is given the work done and the total.

    The files make one run, which remembers `job`. Other archives bring their own runs.
    """
    report = ImportReport()
    try:
        paths, archives = list_inputs(files, archive)
        if archives:
            with Merger.into(archive) as merger:
                for other in archives:
                    ArchiveImport(merger, select, keep_secrets, report).take(other, progress)
            if not paths:
                return report
        else:
            _require_a_source(paths)
        with ExitStack() as stack:
            writer = ArchiveWriter.open(archive, "import", keep_secrets=keep_secrets, job=job)
            stack.enter_context(writer)
            history = stack.enter_context(closing(ImportHistory(writer)))
            scratch = stack.enter_context(closing(ImportScratch(archive)))
            return _Import(writer, history, scratch, select, progress, report).run(paths)
    except FAULTS as error:
        raise ArchiveError(f"the import into {archive} stopped: {error}") from error


def _require_a_source(paths: list[Path]) -> None:
    problem = "nothing to import"
    for path in reversed(paths):
        for item in sources_in(path):
            if isinstance(item, InputFile):
                return
            problem = str(item)
    raise UsageError(problem)


class _Import:
    def __init__(
        self,
        writer: ArchiveWriter,
        history: ImportHistory,
        scratch: ImportScratch,
        select: Selector | None,
        progress: Callable[[int, int], None] | None,
        report: ImportReport,
    ) -> None:
        self._writer = writer
        self._history = history
        self._scratch = scratch
        self._select = select
        self._progress = progress
        self._report = report
        self._store = ImportStore(writer, history, select, self._report)
        self._done = self._total = 0
        self._by_warcsieve = False

    def run(self, paths: list[Path]) -> ImportReport:
        self._total = 2 * sum(path.stat().st_size for path in paths)
        if self._select:
            for _, _, revisit in self._history.waiting():
                self._scratch.want(revisit.clues.keys)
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
        self._report.waiting = self._history.count_current()
        return self._report

    def _commit(self) -> None:
        self._writer.commit()
        self._history.commit()

    def _records(
        self, path: Path, types: Collection[str], report: ImportReport | None = None
    ) -> Iterator[tuple[InputFile, SpooledRecord]]:
        report, folder = report or self._report, self._writer.path
        end = self._done + path.stat().st_size
        for source in sources_in(path, folder):
            if isinstance(source, Damage):
                report.note(source)
                continue
            stream, start = FileStream(reader_of(source.file), gzipped=source.gzipped), self._done
            reader = SalvageReader(
                source.name, stream, source.syntax, source.size, source.limit, types, folder
            )
            for item in reader:
                if isinstance(item, Damage):
                    report.note(item)
                elif item.type in types:
                    yield source, item
                self._done = min(start + stream.consumed, end)
                if self._progress:
                    self._progress(self._done, self._total)
        self._done = end

    def _note(self, source: str, record: SpooledRecord) -> None:
        if record.type == "continuation":
            self._scratch.add_segment(record)
        elif not (url := record.url()):
            return
        elif record.type == "request":
            self._scratch.add_request(source, record, url)
        elif self._select and self._select(url, None, None, None) is None:
            self._scratch.want(Clues.of(record, url, None).keys)

    def _take(self, source: str, record: SpooledRecord) -> str | None:
        """Stores, holds or turns away a record. Returns what is wrong with it, if anything."""
        if record.type == "warcinfo":
            facts = parse_warcinfo(next(record.chunks(), b""))
            self._by_warcsieve = facts.get("software", "").startswith("warcsieve")
        if record.type not in _CAPTURES:
            return None
        if not (url := record.url()):
            if (record.uri("warc-target-uri") or "http:").lower().startswith(("http:", "https:")):
                return "a record has no valid URL"
            self._report.skipped += 1
            return None
        if not (date := record.date()):
            return "a record has no valid date"
        if record.get("warc-segment-number") and not self._scratch.join_segments(record):
            return "a segmented record lacks a part; import all of its files in one command"
        if mending.is_unanswered(record):
            self._report.unanswered += 1
            problem = "a record with status 0, which stands for no answer, is skipped"
            self._report.note(Quirk(source, record.offset, problem, url))
            return None
        try:
            message = mending.message_of(record)
        except LimitExceeded as error:
            return f"a record has {error}"
        request = self._scratch.take_request(source, record, url)
        address, record_id = record.get("warc-ip-address"), record.uri("warc-record-id")
        provenance = Provenance(
            request, date, address, record_id, record.digest(), self._by_warcsieve
        )
        response = message[0] if message else None
        status = response.status if response else None
        if record.type == "revisit" or status == 304:
            if response and mending.is_from_browser(record):
                response = replace(response, headers=response.headers.without("content-length"))
            self._hold(Revisit(provenance, response, Clues.of(record, url, status)))
        elif message:
            self._offer(provenance, mending.content_of(record, request.method, *message))
        else:
            return "a response record holds no HTTP response"
        return None

    def _offer(self, provenance: Provenance, content: Content) -> None:
        url = provenance.request.url
        if not self._store.refuses(url, content.response, content.size):
            self._store.take(provenance, content)
        elif self._scratch.wants_any():
            names = (url, provenance.record_id, provenance.digest, digest_of(content.chunks()))
            if keys := self._scratch.wanted({str(name) for name in names if name}):
                self._scratch.keep_refused(keys, provenance.date, content)

    def _hold(self, revisit: Revisit) -> None:
        provenance, response, clues = revisit.provenance, revisit.response, revisit.clues
        typed = response if response and response.status != 304 else None
        if self._store.refuses(provenance.request.url, typed, None):
            return
        if not self._writer.keep_secrets:
            response = response and redact_response(response)
            clues = replace(clues, url=self._writer.redactor.url(clues.url))
        self._history.hold(Revisit(self._store.redacted(provenance), response, clues))

    def _resolve_waiting(self) -> bool:
        """Says whether any was resolved, since a revisit may refer to another."""
        originals = Originals(self._writer, self._history, self._scratch)
        progressed = False
        for handle, current, revisit in self._history.waiting():
            if not (content := originals.content_of(revisit)):
                continue
            url = revisit.provenance.request.url
            # The rules of an earlier import have selected its revisits already.
            if not (current and self._store.refuses(url, content.response, content.size)):
                self._store.take(revisit.provenance, content)
            self._history.release(handle)
            progressed = True
        return progressed
