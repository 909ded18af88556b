"""Selected captures as WARC records that need nothing else, and as one WARC file."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import asdict

from warcsieve.archive.appender import may_refer_to
from warcsieve.archive.description import Description
from warcsieve.archive.secrets.redaction import request_digest
from warcsieve.archive.side_files.scratch_map import ScratchMap
from warcsieve.archive.stored_exchanges import stored_exchange
from warcsieve.export.single.cdxj import ExportTotals
from warcsieve.export.single.drafts import replacing
from warcsieve.warc.record_writer import RecordWriter, new_mark

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job


def description_of(job: Job | None) -> Description:
    return Description.of(asdict(job.collection)) if job else Description()


def write_warc(
    archive: Archive, path: Path, captures: Iterable[Capture], job: Job | None = None
) -> ExportTotals:
    count = 0
    with closing(RecordCopier(archive)) as copier, replacing(path) as file:
        records = RecordWriter(file.write, new_mark(), gzipped=path.suffix.lower() != ".warc")
        # The first field tells this file from an archive's own, which no export may replace.
        facts = {"warcsieve-export": "warc", **description_of(job).warcinfo_fields()}
        records.warcinfo(path.name, facts)
        for capture in captures:
            copier.copy(capture, records)
            count += 1
        return ExportTotals(count, 0, file.tell())


class RecordCopier:
    """Records are written anew, since a selection may hold a revisit without its original.

    So every revisit gets a head of its own, also one that was stored without.
    """

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._originals = ScratchMap()

    def close(self) -> None:
        self._originals.close()

    def copy(self, capture: Capture, records: RecordWriter) -> Capture:
        """Gives the capture with the type and the place of its new record."""
        original, exchange = self._original_of(capture), stored_exchange(self._archive, capture)
        answer = records.exchange(exchange, request_digest(exchange.request), original)
        if capture.size and capture.method == "GET" and not original and not capture.truncated:
            self._originals.add(capture.digest, f"{capture.id} {answer.fields['WARC-Record-ID']}")
        kind = answer.fields["WARC-Type"]
        return capture._replace(record_type=kind, offset=answer.offset, length=answer.length)

    def _original_of(self, capture: Capture) -> Capture | None:
        if capture.truncated or not (noted := self._originals.get(capture.digest)):
            return None
        number, record_id = noted.split()
        original = self._archive.capture(int(number))
        if not (original and may_refer_to(original, capture.url)):
            return None
        return original._replace(record_id=record_id)
