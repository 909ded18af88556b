"""Takes the workers' files and verdicts into an ordinary archive, through its own recorder."""

from __future__ import annotations

import logging
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive import Capture, Exchange, merging
from warcsieve.archive.borrowing import LentCopy
from warcsieve.archive.frontier import SqliteFrontier, UrlKind
from warcsieve.cluster.frontier import unpacked
from warcsieve.cluster.private_hosts import PUBLIC_ONLY
from warcsieve.cluster.reports import BatchReport, Ruling
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import Request, Response
from warcsieve.http.parser import parse_request, parse_response
from warcsieve.warc.record_reader import open_record, read_payload

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context

log = logging.getLogger(__name__)


class Gatherer:
    """A report may come twice, after a crash. What the archive has already is passed over."""

    def __init__(self, context: Context, frontier: SqliteFrontier) -> None:
        self.errors = 0
        self.kept_by: Counter[str] = Counter()
        self._context = context
        self._frontier = frontier

    async def take(self, report: BatchReport, folder: Path) -> None:
        """`folder` holds the report's files. Raises ArchiveError."""
        writer, recorder = self._context.writer, self._context.recorder
        entries = list(map(unpacked, report.entries))
        listed = {entry.url for entry in entries if entry.kind is UrlKind.FILE}
        refused_by = Counter(report.refused_by)
        for ruling in report.rulings:
            url = ruling.candidate.url
            if ruling.accepted:
                await self._keep(ruling, report.copies[ruling.capture_id], folder)
                self.kept_by[report.worker] += 1
            elif ruling.accepted is None:
                self._fail(ruling, ruling.verdict.reason)
            else:
                recorder.record_refusal(
                    ruling.candidate,
                    ruling.verdict,
                    status=ruling.status,
                    size=ruling.size,
                    mime=ruling.mime,
                )
                refused_by[ruling.verdict.cause] -= url in listed  # Its entry has counted it.
                is_asked_for = ruling.candidate.seed or self._context.job.allow_private
                if is_asked_for and ruling.verdict.reason.endswith(PUBLIC_ONLY):
                    self._warn_of(ruling, ruling.verdict.reason)
        # Last, so that no crash leaves a URL done without its record.
        self._frontier.settle(entries, lambda entry, rival: False)
        recorder.tally.refused_by += refused_by
        for host, count in report.charges.items():
            for _ in range(count):
                writer.charge_budget(host)
        for origin, file in report.robots.items():
            writer.save_robots(origin, file.status, file.body)

    async def _keep(self, ruling: Ruling, copy: LentCopy, folder: Path) -> None:
        writer, theirs = self._context.writer, copy.capture
        if writer.removals.covering(theirs.url):
            return
        if writer.resumed and merging.twins(writer, theirs):
            capture = next(
                each
                for each in writer.captures(theirs.url)
                if each.captured_at == theirs.captured_at
            )
        elif not theirs.not_modified:
            capture = await self._store(copy, folder)
        elif held := self._confirmed_by(theirs):
            request = Request("GET", theirs.url)
            exchange = Exchange(request, Response(304), writer.spool(), theirs.captured_at)
            capture = await writer.store(exchange, held)
        else:
            self._fail(ruling, "it is unchanged, but the archive has lost its copy")
            return
        log.info("%s %s", 304 if capture.not_modified else capture.status, ruling.candidate.url)
        if capture.status >= 400:
            self.errors += 1
            self._warn_of(ruling, f"HTTP {capture.status}")
        self._context.recorder.record_capture(
            ruling.candidate, capture, ruling.verdict, ruling.size or 0
        )

    async def _store(self, copy: LentCopy, folder: Path) -> Capture:
        writer, theirs, head, payload = self._context.writer, *copy[:3]
        assert head and payload, "a worker's file is self-contained"
        body = writer.spool()
        try:
            with open_record(folder / head.file, head.start) as record:
                request = parse_request(record.head, theirs.url, b"".join(record.payload()))
            with open_record(folder / head.file, head.answer) as record:
                response, address = parse_response(record.head), record.get("warc-ip-address")
                is_here = payload == head
                for chunk in (
                    record.payload()
                    if is_here
                    else read_payload(folder / payload.file, payload.answer)
                ):
                    body.write(chunk)
            if body.digest != theirs.digest:
                raise ArchiveError(f"the record of {theirs.url} in {head.file} is damaged")
            exchange = Exchange(
                request, response, body, theirs.captured_at, address, theirs.truncated
            )
            return await writer.store(exchange)
        finally:
            body.discard()

    def _confirmed_by(self, theirs: Capture) -> Capture | None:
        for held in reversed(list(self._context.writer.captures(theirs.url))):
            is_whole = held.status == 200 and not held.truncated and held.method == "GET"
            if is_whole and (held.url, held.digest) == (theirs.url, theirs.digest):
                return held
        return None

    def _fail(self, ruling: Ruling, reason: str) -> None:
        self._warn_of(ruling, reason)
        self._context.recorder.record_failure(ruling.candidate, reason, status=ruling.status)

    def _warn_of(self, ruling: Ruling, reason: str) -> None:
        candidate = ruling.candidate
        if not (candidate.seed and len(self._context.job.seeds) == 1):  # The last line says so.
            via = f" (from {candidate.via})" if candidate.via else ""
            log.warning("%s: %s%s", candidate.url, reason, via)
