"""The door of an import: asks the rules, turns away what the archive has, and writes the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from warcsieve.archive.login_forms import LoginForms
from warcsieve.archive.model import Exchange
from warcsieve.archive.redaction import redact_request, redact_url, request_digest
from warcsieve.http.messages import Response
from warcsieve.importing.blocks import expects_body, with_true_length
from warcsieve.importing.ledger import Ledger, fingerprint
from warcsieve.importing.model import Content, Visit
from warcsieve.importing.report import ImportReport
from warcsieve.media import media_type

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter


class Refusal(Protocol):
    @property
    def stage(self) -> str | None: ...
    @property
    def rule(self) -> str | None: ...
    @property
    def source(self) -> str | None: ...
    @property
    def reason(self) -> str: ...


# Given a URL, status, size and media type. With no status, only the URL is to be judged.
type Selector = Callable[[str, int | None, int | None, str | None], Refusal | None]


class Intake:
    def __init__(
        self, writer: ArchiveWriter, ledger: Ledger, select: Selector | None, report: ImportReport
    ) -> None:
        self._writer = writer
        self._ledger = ledger
        self._select = select
        self._report = report
        self._forms = LoginForms(writer)

    def redacted(self, visit: Visit) -> Visit:
        if self._writer.keep_secrets:
            return visit
        return replace(visit, request=redact_request(self._forms.redact(visit.request)))

    def refuses(self, url: str, response: Response | None, size: int | None) -> bool:
        """Counts and records a refusal."""
        if not self._select:
            return False
        status = mime = None
        if response:
            status, mime = response.status, media_type(response.headers.get("content-type"))
            size = response.resource_size if status == 206 else size
        if (refusal := self._select(url, status, size, mime)) is None:
            return False
        self._report.refused += 1
        self._writer.record_verdict(
            url,
            "refuse",
            stage=refusal.stage,
            rule=refusal.rule,
            source=refusal.source,
            reason=refusal.reason,
            status=status,
            size=size,
            mime=mime,
        )
        return True

    def take(self, visit: Visit, content: Content) -> None:
        visit = self.redacted(visit)
        request, response = visit.request, content.response
        if expects_body(request.method, response.status) and not content.truncated:
            response = with_true_length(response, content.size)
        body = self._writer.spool()
        try:
            for chunk in content.chunks():
                body.write(chunk)
            if visit.digest and not content.truncated:
                self._ledger.note_digest(visit.digest, body.digest)
            if self._is_held(visit, response, body.digest):
                self._report.duplicates += 1
                return
            exchange = Exchange(request, response, body, visit.date, visit.ip, content.truncated)
            capture = self._writer.append(exchange)
        finally:
            body.discard()
        self._report.added += 1
        self._writer.record_verdict(
            request.url,
            "accept",
            reason="imported",
            status=capture.status,
            size=capture.size,
            mime=capture.mime,
        )

    def _is_held(self, visit: Visit, response: Response, digest: str) -> bool:
        """Asks the archive itself, so that the answer holds after a crash and after a reindex."""
        request, url = visit.request, redact_url(visit.request.url)
        facts = (visit.date, digest, request.method, response.status)
        part = response.headers.get("content-range")
        # Foreign POSTs go by their record IDs, since a form imported later changes their redaction.
        where = """url IN (?, ?) AND captured_at = ? AND +digest = ? AND method = ? AND status = ?
            AND (status != 206 OR content_range IS ?) AND (NOT ? OR request_digest IS ?)"""
        values = (request.url, url, *facts, part, visit.by_warcsieve, request_digest(request))
        twins = sum(1 for _ in self._writer.select(where, values))
        if not visit.record_id:
            return twins > 0
        # Dates in whole seconds can make two real fetches alike in all but their record IDs.
        # Our own files are another matter: they hold the same captures under new IDs.
        mark = fingerprint(url, *facts, part, visit.by_warcsieve and visit.record_id)
        rank = self._ledger.rank(mark, visit.record_id)
        self._ledger.note_record(mark, visit.record_id, url, visit.date, digest)
        return twins > rank
