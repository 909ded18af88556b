"""Writes a WARC file anew without some of its captures, and points the index at the draft.

Records are copied byte for byte, but for those that lean on one that goes. The first revisit of a
payload that goes becomes the response that holds it, and the later ones refer to that. Likewise
the first 304 that confirmed a copy that goes takes over that copy's request and head.
"""

import json
import logging
import os
import sqlite3
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from warcsieve import dates, urls
from warcsieve.archive.appender import lends_its_head, may_refer_to
from warcsieve.archive.model import Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.removals import Removals
from warcsieve.archive.upkeep import recovery, switching
from warcsieve.errors import ArchiveError
from warcsieve.limits import MIB
from warcsieve.warc import files
from warcsieve.warc.digests import digest_of
from warcsieve.warc.record_reader import OwnRecord, open_record
from warcsieve.warc.record_writer import RecordWriter, referring_to
from warcsieve.warc.records import IDENTICAL_PAYLOAD, Damage, Damaged, parse_warcinfo
from warcsieve.warc.salvage import own_records

log = logging.getLogger(__name__)

_OF_A_REVISIT = ("WARC-Refers-To", "WARC-Profile", "WARC-Truncated")
_PLACE = 'UPDATE captures SET (warc_id, "offset", length, request_offset) = (?, ?, ?, ?)'

type _Place = tuple[int, int]


@dataclass(frozen=True)
class Cut:
    """By id: the captures that go, the runs that go with them, and the runs left incomplete."""

    captures: Set[int]
    whole_runs: Set[int] = frozenset()
    thinned_runs: Set[int] = frozenset()


def files_touched(archive: Archive, cut: Cut) -> set[int]:
    """The ids of the files with a record that goes, or that leans on one that does."""
    touched, payloads = set(), set()
    for capture in archive.captures():
        if capture.id in cut.captures:
            touched.add(capture.warc_id)
            if capture.record_type == "response" and capture.size:
                payloads.add(capture.digest)
        elif capture.held_id in cut.captures or (
            capture.record_type == "revisit" and capture.digest in payloads
        ):
            touched.add(capture.warc_id)
    rows = archive.db.execute("SELECT id, run_id FROM warcs")
    return touched | {warc_id for warc_id, run_id in rows if run_id in cut.whole_runs}


def files_naming(archive: Archive, removals: Removals) -> set[int]:
    """The ids of the files in which a removed URL is a seed or a request's Referer."""
    seeded = {run.id for run in archive.runs() if any(map(removals.covering, run.seeds))}
    naming = set()
    for warc_id, run_id in archive.db.execute("SELECT id, run_id FROM warcs").fetchall():
        query = "SELECT request_offset FROM captures WHERE warc_id = ? AND request_offset NOT NULL"
        with files.reading(archive.warc_path(warc_id)) as descriptor:
            heads = (_head_at(descriptor, at) for (at,) in archive.db.execute(query, (warc_id,)))
            if run_id in seeded or any(_without_referer(h, removals) != h for h in heads):
                naming.add(warc_id)
    return naming


def _head_at(descriptor: int, offset: int) -> bytes:
    try:
        return OwnRecord(descriptor, offset).head
    except Damaged:
        return b""


def _without_referer(head: bytes, removals: Removals) -> bytes:
    def names_removed(line: bytes) -> bool:
        if line[:8].lower() != b"referer:":
            return False
        url = urls.resolve("http://-/", line[8:].decode(errors="replace"))
        return bool(url and removals.covering(url))

    return b"\r\n".join(line for line in head.split(b"\r\n") if not names_removed(line))


class _Draft:
    """A new file, and the old one that it is made from."""

    def __init__(self, path: Path, source: int, warc_id: int) -> None:
        self.warc_id = warc_id
        self.file = files.OpenWarc(path)
        self.records = RecordWriter(self.file.append, files.mark_of(path.name))
        self.source = source

    def copy(self, record: OwnRecord) -> None:
        for start in range(record.offset, record.end, MIB):
            self.file.append(os.pread(self.source, min(MIB, record.end - start), start))


class Redrafter:
    """Takes the files in the order of writing. `old` sees the index as it was; `db` changes it."""

    def __init__(self, db: sqlite3.Connection, old: Archive, cut: Cut, removals: Removals) -> None:
        self.drafts: dict[str, Path] = {}  # By the old file's name.
        self.payloads_moved = 0
        self._db = db
        self._old = old
        self._cut = cut
        self._removals = removals
        self._heirs: dict[_Place, list[Capture]] = {}  # By the place that a payload had.
        self._successors: dict[int, Capture] = {}  # By the id of a confirmed copy that goes.
        db.execute("CREATE TEMP TABLE moved (warc_id, at, to_id, to_at, PRIMARY KEY (warc_id, at))")

    def redraft(self, warc_id: int, name: str, size: int) -> Iterator[int]:
        """Yields how far it has read. A file of a pruned run with nothing left gets no draft."""
        query = "SELECT run_id FROM warcs WHERE id = ?"
        (run_id,) = self._old.db.execute(query, (warc_id,)).fetchone()
        ids = self._old.db.execute("SELECT id FROM captures WHERE warc_id = ?", (warc_id,))
        if run_id in self._cut.whole_runs and all(each in self._cut.captures for (each,) in ids):
            return
        taken = {each for (each,) in self._db.execute("SELECT name FROM warcs")}
        new_name = files.rewritten_name(name, taken, dates.now())
        path = switching.drafts_folder(self._old.path) / new_name
        query = "INSERT INTO warcs (name, run_id, size) VALUES (?, ?, 0)"
        new_id = self._db.execute(query, (path.name, run_id)).lastrowid or 0
        with files.reading(self._old.warc_path(warc_id)) as source:
            draft = _Draft(path, source, new_id)
            try:
                yield from self._fill(draft, warc_id, name, size, run_id in self._cut.thinned_runs)
                draft.file.close()
            finally:
                draft.file.abandon()
        path.chmod(self._old.warc_path(warc_id).stat().st_mode & 0o777)
        self._db.execute("UPDATE warcs SET size = ? WHERE id = ?", (draft.file.size, new_id))
        self.drafts[name] = path

    def finish(self, replaced: Iterable[int]) -> None:
        self._db.execute(
            "UPDATE captures SET payload_warc_id = to_id, payload_offset = to_at FROM moved "
            "WHERE (payload_warc_id, payload_offset) = (moved.warc_id, at)"
        )
        self._db.execute("DROP TABLE moved")
        self._db.executemany("DELETE FROM warcs WHERE id = ?", ((each,) for each in replaced))

    def _fill(
        self, draft: _Draft, warc_id: int, name: str, size: int, is_thinned: bool
    ) -> Iterator[int]:
        places = self._old.db.execute(
            'SELECT id, "offset" FROM captures WHERE warc_id = ?', (warc_id,)
        )
        going = {offset for capture_id, offset in places if capture_id in self._cut.captures}
        rows = self._old.select("warc_id = ?", (warc_id,), '"offset"')
        kept = (capture for capture in rows if capture.id not in self._cut.captures)
        due, request = next(kept, None), None
        for record in own_records(draft.source, name, 0, size, lambda _: None):
            if isinstance(record, Damage):
                log.warning("%s; it is left out of the rewritten file", record)
                continue
            if due and record.offset == due.offset:
                if due.request_offset not in (None, request and request.offset):
                    break
                self._keep(draft, due, None if due.request_offset is None else request, record)
                due, request = next(kept, None), None
            elif record.type == "request":
                request = record
            elif record.type == "warcinfo":
                self._describe(draft, record, is_thinned)
            elif record.offset not in going and not self._names_removed(record):
                if request and request.uri("warc-record-id") in record.concurrent_to:
                    self._keep_request(draft, request)
                draft.copy(record)  # The index has no use for it, but someone else may.
            yield record.end
        if due:
            raise ArchiveError(
                f"the capture of {due.url} in {name} is damaged, so nothing was changed; "
                "restore the file, or run `warcsieve reindex` to go on without what is lost"
            )

    def _names_removed(self, record: OwnRecord) -> bool:
        named = filter(None, (record.url(), record.url("warc-refers-to-target-uri")))
        return any(map(self._removals.covering, named))

    def _describe(self, draft: _Draft, record: OwnRecord, is_thinned: bool) -> None:
        facts = parse_warcinfo(b"".join(OwnRecord(draft.source, record.offset).payload()))
        if is_thinned:
            facts[recovery.PRUNED_FIELD] = dates.now()
        if described := facts.get("warcsieve-run"):
            run = json.loads(described)
            run["seeds"] = [seed for seed in run["seeds"] if not self._removals.covering(seed)]
            facts["warcsieve-run"] = json.dumps(run)
        draft.records.warcinfo(draft.file.path.name, facts)

    def _keep(
        self, draft: _Draft, capture: Capture, request: OwnRecord | None, answer: OwnRecord
    ) -> None:
        held = None
        if capture.held_id is not None and capture.held_id in self._cut.captures:
            held = self._old.capture(capture.held_id)
        fields, head = dict(answer.fields), answer.head
        request_offset = draft.file.size if request else None
        if held and held.id not in self._successors:
            request_offset = None if held.request_offset is None else draft.file.size
            fields, head = self._take_over(draft, capture, fields, held)
        elif request:
            self._keep_request(draft, request)
        offset = draft.file.size
        if capture.record_type == "response":
            draft.copy(answer)
            row = (capture.warc_id, capture.offset, draft.warc_id, offset)
            self._db.execute("INSERT INTO moved VALUES (?, ?, ?, ?)", row)
        else:
            self._keep_revisit(draft, capture, answer, fields, head)
        place = (draft.warc_id, offset, draft.file.size - offset, request_offset)
        self._db.execute(f"{_PLACE} WHERE id = ?", (*place, capture.id))
        if held:
            successor = self._successors.setdefault(held.id, capture)
            held_id = None if successor is capture else successor.id
            self._db.execute("UPDATE captures SET held_id = ? WHERE id = ?", (held_id, capture.id))

    def _keep_request(self, draft: _Draft, request: OwnRecord) -> None:
        if _without_referer(request.head, self._removals) == request.head:
            draft.copy(request)
        else:
            self._write_request(draft, OwnRecord(draft.source, request.offset), {})

    def _write_request(self, draft: _Draft, request: OwnRecord, changes: dict[str, str]) -> None:
        head, body = _without_referer(request.head, self._removals), b"".join(request.payload())
        fields = dict(request.fields) | changes | {"WARC-Block-Digest": digest_of([head, body])}
        draft.records.record(fields, head, [body], len(body))

    def _take_over(
        self, draft: _Draft, capture: Capture, own: dict[str, str], held: Capture
    ) -> tuple[dict[str, str], bytes]:
        """Writes the request of the copy that a 304 confirmed, and gives its fields and head."""
        path, dated = self._old.warc_path(held.warc_id), {"WARC-Date": capture.captured_at}
        with open_record(path, held.offset) as record:
            fields = dict(record.fields) | dated | {"WARC-Record-ID": own["WARC-Record-ID"]}
        fields.pop("WARC-Concurrent-To", None)
        fields.setdefault("Warcsieve-Head-Date", held.captured_at)
        if held.request_offset is not None:
            fields["WARC-Concurrent-To"] = request_id = draft.records.new_id()
            with open_record(path, held.request_offset) as request:
                self._write_request(draft, request, dated | {"WARC-Record-ID": request_id})
        return fields, record.head

    def _keep_revisit(
        self,
        draft: _Draft,
        capture: Capture,
        answer: OwnRecord,
        fields: dict[str, str],
        head: bytes,
    ) -> None:
        original = self._original_of(capture)
        is_as_before = fields == dict(answer.fields)
        if is_as_before and not (
            original.id in self._cut.captures or self._names_what_goes(answer)
        ):
            draft.copy(answer)
            return
        profile = fields.get("WARC-Profile", IDENTICAL_PAYLOAD)
        fields = {name: v for name, v in fields.items() if not name.startswith(_OF_A_REVISIT)}
        is_304 = is_as_before and capture.not_modified
        if not (holder := self._holder_for(capture, original, is_304)):
            holder = self._inherit(draft, capture, fields, head)
        else:
            fields |= {"WARC-Type": "revisit"} | referring_to(holder, profile)
            if not is_304:
                fields["WARC-Refers-To"] = holder.record_id or ""
                fields |= {"WARC-Truncated": "length", "WARC-Block-Digest": digest_of([head])}
            elif head := self._head_for_304(capture, holder):
                fields["Content-Type"] = "application/http; msgtype=response"
            else:
                fields.pop("Content-Type", None)
            draft.records.record(fields, head)
        query = "UPDATE captures SET payload_warc_id = ?, payload_offset = ? WHERE id = ?"
        self._db.execute(query, (holder.warc_id, holder.offset, capture.id))

    def _names_what_goes(self, revisit: OwnRecord) -> bool:
        named = (revisit.get("warc-refers-to-target-uri"), revisit.get("warc-refers-to-date"))
        targets = self._old.select("url = ? AND captured_at = ?", named)
        return any(target.id in self._cut.captures for target in list(targets))

    def _original_of(self, revisit: Capture) -> Capture:
        where = """digest = ? AND record_type = 'response' AND warc_id = ? AND "offset" = ?"""
        place = (revisit.payload_warc_id, revisit.payload_offset)
        if not (found := list(self._old.select(where, (revisit.digest, *place)))):
            raise ArchiveError(f"the index of {self._old.path} is damaged; run `warcsieve reindex`")
        return found[0]

    def _holder_for(self, revisit: Capture, original: Capture, is_304: bool) -> Capture | None:
        """The response that a revisit is to refer to, if there is one yet."""
        holders = self._heirs.get((original.warc_id, original.offset), [])
        if original.id not in self._cut.captures:
            holders = [original, *holders]
        fit = (each for each in holders if may_refer_to(each, revisit.url))
        return next(fit, holders[0] if holders and is_304 else None)

    def _head_for_304(self, capture: Capture, holder: Capture) -> bytes:
        held = self._old.capture(capture.held_id or 0) or holder
        if self._successors.get(held.id, held).id == holder.id and lends_its_head(holder):
            return b""
        with open_record(self._old.warc_path(held.warc_id), held.offset) as record:
            return record.head

    def _inherit(
        self, draft: _Draft, heir: Capture, fields: dict[str, str], head: bytes
    ) -> Capture:
        """Writes a revisit as a response, and gives it as it now is."""
        fields["WARC-Type"] = "response"
        fields["WARC-Block-Digest"] = digest_of(chain([head], self._old.raw_body(heir)))
        offset, record_id = draft.file.size, fields["WARC-Record-ID"]
        draft.records.record(fields, head, self._old.raw_body(heir), heir.size)
        query = "UPDATE captures SET record_type = 'response', record_id = ? WHERE id = ?"
        self._db.execute(query, (record_id, heir.id))
        holder = heir._replace(
            record_type="response", record_id=record_id, warc_id=draft.warc_id, offset=offset
        )
        self._heirs.setdefault((heir.payload_warc_id, heir.payload_offset), []).append(holder)
        self.payloads_moved += 1
        return holder
