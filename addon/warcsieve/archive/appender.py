"""Appends one run's exchanges to its WARC files, and adds their rows."""

import hashlib
import re
from asyncio import wrap_future
from collections.abc import Callable, Container, Iterable
from functools import partial
from typing import NamedTuple

from warcsieve import dates
from warcsieve.archive import catalog, checksums, runs
from warcsieve.archive.memories import Sightings
from warcsieve.archive.model import Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import (
    has_secret,
    redact_response,
    redact_url,
    request_digest,
)
from warcsieve.archive.stand_ins import table
from warcsieve.errors import ArchiveError
from warcsieve.http.messages import Request
from warcsieve.warc import building, files, http_heads
from warcsieve.warc.record_reader import is_sound
from warcsieve.warc.record_writer import RecordWriter, new_mark
from warcsieve.warc.records import AnswerRecord, Exchange
from warcsieve.warc.spool import Spool
from warcsieve.workers import WorkerPool

ROLLOVER_BYTES = 10**9
_ENTITY_TAG = re.compile(r'"[^"]*"|[^\s,"]+')


def lends_its_head(held: Capture) -> bool:
    """Whether a 304 for this copy can do without a block.

    pywb then takes the head from the record with the payload, and fails if there is no payload.
    """
    return held.record_type == "response" and held.size > 0


def may_refer_to(original: Capture, url: str) -> bool:
    """Whether a revisit of `url` may name this original, which pywb will look for as a GET."""
    return original.method == "GET" and not _gives_secret_away(original, url)


def _gives_secret_away(original: Capture, url: str) -> bool:
    return has_secret(original.url) and not has_secret(url)


class _BuiltAhead(NamedTuple):
    exchange: Exchange
    original: Capture | None
    mark: str
    records: building.BuiltRecords


class Appender:
    """Takes one exchange at a time: `prepare`, the call that it returns, then `index`."""

    def __init__(self, archive: Archive, run: Run, lost_files: Container[int]) -> None:
        self._archive = archive
        self._db = archive.db
        self._lost_files = lost_files
        self.run = self._described = run
        self._file: files.OpenWarc | None = None
        self._records: RecordWriter | None = None
        self._warc_id = 0
        self._sha256 = hashlib.sha256()
        self._indexed_size = self._synced_size = 0
        self._target: Capture | None = None  # What the record in hand refers to.
        self._last_original: Capture | None = None
        # In a new archive nearly every payload is new, which this tells without a query.
        self._payloads = Sightings() if catalog.is_empty(self._db) else None
        self._built: dict[Spool, _BuiltAhead] = {}

    def prepare(
        self, exchange: Exchange, held: Capture | None = None
    ) -> Callable[[], AnswerRecord]:
        """Gives the writing as a call that leaves the index alone, so that a thread can make it.

        `held` is the copy that the exchange confirms, where its request does not tell.
        """
        records = self._records_now()
        self._target = held
        if not held and exchange.response.status == 304:
            held = self._confirmed(exchange.request)
        if held and (confirmed := self._holder_of_payload(held, exchange.request.url)):
            return partial(records.not_modified, exchange, confirmed, self._head_to_repeat(held))
        original = self._target = self._original_of(exchange)
        earlier_file = None
        if original and original.run_id != self.run.id:
            earlier_file = self._archive.warc_path(original.warc_id)

        def write() -> AnswerRecord:
            # Where the disk has spoilt the copy that is held, here is a good one.
            spoilt = original and earlier_file and not is_sound(earlier_file, original.offset)
            digest = request_digest(exchange.request)
            return records.exchange(exchange, digest, None if spoilt else original)

        return write

    async def build_ahead(
        self,
        exchanges: Iterable[Exchange],
        confirmations: Iterable[tuple[Exchange, Capture]],
        pool: WorkerPool,
    ) -> None:
        """Has a worker build records, for `append_built`. No request may have a body.

        A confirmation is a 304 and the copy that it is about, which must lend its head.
        """
        if not (self._file and self._records):
            return
        mark, new_payloads = self._records.mark, set()
        chosen: list[tuple[Exchange, Capture | None]] = [*confirmations]
        for exchange in exchanges:
            original = self._original_of(exchange)
            # One that repeats an earlier one here can name it only once that has its row.
            if exchange.body.digest in new_payloads or (
                original and original.run_id != self.run.id
            ):
                continue
            if exchange.body.size and not original:
                new_payloads.add(exchange.body.digest)
            chosen.append((exchange, original))
        job = pool.submit(building.build, mark, [building.packed(*each) for each in chosen])
        self._built = {
            exchange.body: _BuiltAhead(exchange, original, mark, records)
            for (exchange, original), records in zip(chosen, await wrap_future(job), strict=True)
        }

    def append_built(self, body: Spool) -> Capture | None:
        """Writes and indexes the exchange with this body, if its records are built already."""
        built = self._built.pop(body, None)
        if not built or (records := self._records_now()).mark != built.mark:
            return None
        self._target = built.original
        return self.index(records.adopt(built.exchange, *built.records))

    def index(self, answer: AnswerRecord) -> Capture:
        capture = catalog.add_capture(self._db, self.run.id, self._warc_id, answer, self._target)
        self._indexed_size = answer.offset + answer.length
        if capture.record_type == "response":
            self._last_original = None
            if self._payloads:
                self._payloads.add(capture.digest)
        return capture

    def _records_now(self) -> RecordWriter:
        if self._file and (self._file.size >= ROLLOVER_BYTES or self._described is not self.run):
            self.close()
        return (self._file and self._records) or self._open_file()

    def _original_of(self, exchange: Exchange) -> Capture | None:
        if not exchange.body.size or exchange.truncated:
            return None
        digest = exchange.body.digest
        if self._payloads and not self._payloads.may_hold(digest):
            return None
        # One answer, such as an error page, often comes many times in a row.
        original = self._last_original
        if not (original and original.digest == digest and original.run_id == self.run.id):
            original = catalog.original_of(self._db, digest)
        if not original or original.warc_id in self._lost_files:
            return None
        self._last_original = original
        return original if may_refer_to(original, exchange.request.url) else None

    def _confirmed(self, request: Request) -> Capture | None:
        """The copy that a 304 vouches for, if the request was about our copy."""
        if request.method != "GET":
            return None
        condition, values = "1", []
        if tags := request.headers.get("if-none-match"):
            strong = [tag for tag in _ENTITY_TAG.findall(tags) if tag != "W/"][:50]
            values = [tags.strip(), *strong]
            condition = " OR ".join(["? IN (etag, substr(etag, 3))"] * len(values))
        elif since := request.headers.get("if-modified-since"):
            condition, values = "coalesce(last_modified, ?) = ?", [since, since.strip()]
        condition = f"({condition}) AND {table.GENUINE}"
        return catalog.held_copy(self._db, request.url, condition, *values)

    def _holder_of_payload(self, held: Capture, url: str) -> Capture | None:
        if held.record_type != "revisit":
            return held
        original = catalog.original_of(self._db, held.digest)
        if original and _gives_secret_away(original, url):
            return original._replace(url=redact_url(original.url))
        return original

    def _head_to_repeat(self, held: Capture) -> bytes:
        if lends_its_head(held):
            return b""
        try:
            response = self._archive.response(held)
        except ArchiveError:  # The damage is for `verify` to report, and must not end a capture.
            return b""
        return http_heads.response_head(redact_response(response), held.size)

    def _open_file(self) -> RecordWriter:
        mark, self._described = new_mark(), self.run
        taken = [name for (name,) in self._db.execute("SELECT name FROM warcs")]
        name = files.next_name(taken, dates.now(), mark)
        self._file = file = files.OpenWarc(self._archive.path / files.FOLDER / name)
        self._sha256 = sha256 = hashlib.sha256()

        def append(data: bytes) -> None:
            sha256.update(data)
            file.append(data)

        self._records = RecordWriter(append, mark)
        self._records.warcinfo(name, runs.warcinfo_fields(self.run))
        added = self._db.execute("INSERT INTO warcs VALUES (NULL, ?, ?, 0)", (name, self.run.id))
        self._warc_id = added.lastrowid or 0
        self._indexed_size, self._synced_size = file.size, 0
        return self._records

    @property
    def unsynced_bytes(self) -> int:
        """How much of what has a row may not be on the disk. No commit is safe before it is 0."""
        return max(0, self._indexed_size - self._synced_size) if self._file else 0

    def sync(self) -> None:
        """Leaves the index alone, so that a thread can do it; but not during an append."""
        if self._file and self.unsynced_bytes:
            self._file.sync()
            self._synced_size = self._indexed_size

    def note_size(self) -> None:
        """Records how far the file is indexed, as part of the coming commit."""
        if self._file:
            query = "UPDATE warcs SET size = ? WHERE id = ?"
            self._db.execute(query, (self._indexed_size, self._warc_id))

    def close(self) -> None:
        if self._file:
            self.note_size()
            self._file.close()
            checksums.update(self._archive.path, {self._file.path.name: self._sha256.hexdigest()})
            self._file = None

    def abandon(self) -> None:
        if self._file:
            self._file.abandon()
            self._file = None
