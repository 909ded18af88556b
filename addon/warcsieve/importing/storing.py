"""Asks the rules, turns away what the archive has, and writes the rest."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Protocol

from warcsieve.archive import ArchiveWriter
from warcsieve.archive.queries.import_history import ImportHistory, Provenance
from warcsieve.archive.side_files.import_scratch import Content
from warcsieve.http.messages import Response, has_body
from warcsieve.importing.mending import with_true_length
from warcsieve.warc.records import Damage, Exchange, Quirk

_LISTED = 1_000


@dataclass(slots=True)
class ImportReport:
    """Each response, resource and revisit record that could be read is in one of the counts."""

    added: int = 0
    duplicates: int = 0
    refused: int = 0
    removed: int = 0  # taken out of this archive for good
    skipped: int = 0  # not http or https
    unanswered: int = 0  # requests that failed, which Browsertrix records with status 0
    waiting: int = 0  # revisits whose original is yet to be imported
    damaged: int = 0
    damage: list[Damage] = field(default_factory=list)  # the first thousand
    notes: list[Quirk] = field(default_factory=list)  # likewise
    # New to the archive, from other warcsieve archives:
    runs: int = 0
    labels: int = 0
    removals: int = 0

    def note(self, damage: Damage) -> None:
        if isinstance(damage, Quirk):
            if len(self.notes) < _LISTED:
                self.notes.append(damage)
            return
        self.damaged += 1
        if len(self.damage) < _LISTED:
            self.damage.append(damage)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)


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


class ImportStore:
    def __init__(
        self,
        writer: ArchiveWriter,
        history: ImportHistory,
        select: Selector | None,
        report: ImportReport,
    ) -> None:
        self._writer = writer
        self._history = history
        self._select = select
        self._report = report

    def redacted(self, provenance: Provenance) -> Provenance:
        if self._writer.keep_secrets:
            return provenance
        return replace(provenance, request=self._writer.redactor.request(provenance.request))

    def refuses(self, url: str, response: Response | None, size: int | None) -> bool:
        """Counts and records a refusal."""
        if self._writer.removals.covering(url):
            self._report.removed += 1
            return True
        if not self._select:
            return False
        status = mime = None
        if response:
            status, mime = response.status, response.media_type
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

    def take(self, provenance: Provenance, content: Content) -> None:
        provenance = self.redacted(provenance)
        request, response = provenance.request, content.response
        if has_body(request.method, response.status) and not content.truncated:
            response = with_true_length(response, content.size)
        body = self._writer.spool()
        try:
            for chunk in content.chunks():
                body.write(chunk)
            if provenance.digest and not content.truncated:
                self._history.note_digest(provenance.digest, body.digest)
            if self._history.is_duplicate(provenance, response, body.digest):
                self._report.duplicates += 1
                return
            exchange = Exchange(
                request, response, body, provenance.date, provenance.ip, content.truncated
            )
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
