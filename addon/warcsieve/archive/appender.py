"""Appends one run's exchanges to its WARC files, and adds their rows."""

import re
from collections.abc import Callable, Container

from warcsieve import dates
from warcsieve.archive import catalog, runs
from warcsieve.archive.model import Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import request_digest
from warcsieve.archive.stand_ins import table
from warcsieve.http.messages import Request
from warcsieve.warc import files
from warcsieve.warc.record_reader import is_sound
from warcsieve.warc.record_writer import RecordWriter, new_mark
from warcsieve.warc.records import AnswerRecord, Exchange

ROLLOVER_BYTES = 10**9
_ENTITY_TAG = re.compile(r'"[^"]*"|[^\s,"]+')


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
        self._indexed_size = self._synced_size = 0

    def prepare(self, exchange: Exchange) -> Callable[[], AnswerRecord]:
        """Gives the writing as a call that leaves the index alone, so that a thread can make it."""
        if self._file and (self._file.size >= ROLLOVER_BYTES or self._described is not self.run):
            self.close()
        records = (self._file and self._records) or self._open_file()
        confirmed = self._confirmed(exchange.request) if exchange.response.status == 304 else None
        original = self._original_of(exchange)
        earlier_file = None
        if original and original.run_id != self.run.id:
            earlier_file = self._archive.warc_path(original.warc_id)

        def write() -> AnswerRecord:
            if confirmed:
                return records.not_modified(exchange, confirmed)
            # Where the disk has spoilt the copy that is held, here is a good one.
            spoilt = original and earlier_file and not is_sound(earlier_file, original.offset)
            digest = request_digest(exchange.request)
            return records.exchange(exchange, digest, None if spoilt else original)

        return write

    def index(self, answer: AnswerRecord) -> Capture:
        capture = catalog.add_capture(self._db, self.run.id, self._warc_id, answer)
        self._indexed_size = answer.offset + answer.length
        return capture

    def _original_of(self, exchange: Exchange) -> Capture | None:
        if not exchange.body.size or exchange.truncated:
            return None
        original = catalog.original_of(self._db, exchange.body.digest)
        return original if original and original.warc_id not in self._lost_files else None

    def _confirmed(self, request: Request) -> Capture | None:
        """The record with the payload that a 304 vouches for, if the request was about our copy."""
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
        held = catalog.held_copy(self._db, request.url, condition, *values)
        if held and held.record_type == "revisit":
            return catalog.original_of(self._db, held.digest)
        return held

    def _open_file(self) -> RecordWriter:
        mark, self._described = new_mark(), self.run
        taken = [name for (name,) in self._db.execute("SELECT name FROM warcs")]
        name = files.next_name(taken, dates.now(), mark)
        self._file = file = files.OpenWarc(self._archive.path / files.FOLDER / name)
        self._records = RecordWriter(file.append, mark)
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
            self._file = None

    def abandon(self) -> None:
        if self._file:
            self._file.abandon()
            self._file = None
