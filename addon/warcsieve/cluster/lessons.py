"""What a shared crawl has learnt about one site's traps."""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import fields
from operator import attrgetter, sub

from warcsieve.archive.learning import ShapeRecord
from warcsieve.cluster.database import Database, decode, encode, key_of, key_range
from warcsieve.crawl.traps.novelty import MARKS_KEPT
from warcsieve.shapes import IdleParameter, IdleParameters

_counts = attrgetter(*(each.name for each in fields(ShapeRecord)[1:]))
# Counts are added up, since several batches may work on one site.
_ADD_COUNTS = """
    INSERT INTO shapes SELECT key, pattern, counts::int[]
    FROM unnest(%s::bytea[], %s::text[], %s::text[]) AS given (key, pattern, counts) ORDER BY key
    ON CONFLICT (key) DO UPDATE SET counts = ARRAY(
        SELECT greatest(0, old + change)
        FROM unnest(shapes.counts, excluded.counts) AS _ (old, change)
    )
"""
_FORGET_MARKS = """
    DELETE FROM marks WHERE key = %(key)s AND id IN (
        SELECT id FROM (
            SELECT id, sum(length(marks)) OVER (ORDER BY id DESC) - length(marks) AS newer
            FROM marks WHERE key = %(key)s
        ) AS sizes WHERE newer > %(bytes)s
    )
"""


class PostgresLessons:
    """Changes stay in memory until `commit`."""

    def __init__(self, db: Database, job: int, host: str) -> None:
        self._db = db
        self._job = job
        self._site = host.removeprefix("www.")
        self._keys = key_range(job, self._site)
        self._stored: dict[str, list[int]] = {}
        self._changed: dict[str, ShapeRecord] = {}
        self._marks: list[int] = []
        self._idle_before: set[IdleParameter] = set()
        self._idle_now: set[IdleParameter] = set()

    def records(self) -> list[ShapeRecord]:
        sql = "SELECT pattern, counts FROM shapes WHERE key BETWEEN %s AND %s"
        self._stored = {json.loads(text): counts for text, counts in self._db.rows(sql, self._keys)}
        stored = {
            pattern: ShapeRecord(pattern, *counts) for pattern, counts in self._stored.items()
        }
        return list((stored | self._changed).values())

    def marks(self) -> Iterator[int]:
        """The newest first."""
        yield from reversed(self._marks)
        sql = "SELECT marks FROM marks WHERE key = %s ORDER BY id DESC"
        for (packed,) in self._db.rows(sql, self._keys[:1]):
            yield from array("q", packed)

    def save(self, records: Iterable[ShapeRecord], marks: list[int]) -> None:
        self._changed |= {record.pattern: record for record in records}
        self._marks += marks

    def idle_parameters(self) -> IdleParameters:
        if self._idle_now == self._idle_before:
            sql = "SELECT parameter FROM idle_parameters WHERE key BETWEEN %s AND %s"
            rows = self._db.rows(sql, self._keys)
            self._idle_before = {decode(text, IdleParameter) for (text,) in rows}
            self._idle_now = set(self._idle_before)
        return IdleParameters(self._idle_now)

    def save_idle_parameters(self, parameters: IdleParameters) -> None:
        self._idle_now = set(parameters.rows)

    def commit(self) -> None:
        """Writes into the caller's transaction."""
        rows = []
        for pattern, record in self._changed.items():
            counts = _counts(record)
            changes = map(sub, counts, self._stored.get(pattern) or [0] * len(counts))
            listed = f"{{{','.join(map(str, changes))}}}"
            rows.append((key_of(self._job, self._site, pattern), json.dumps(pattern), listed))
            self._stored[pattern] = list(counts)
        self._db.with_columns(_ADD_COUNTS, rows)
        if self._marks:
            key, marks = self._keys[0], array("q", self._marks)
            self._db.rows(_FORGET_MARKS, {"key": key, "bytes": MARKS_KEPT * marks.itemsize})
            self._db.rows("INSERT INTO marks (key, marks) VALUES (%s, %b)", (key, marks.tobytes()))
        if refuted := [_key(self._job, each) for each in self._idle_before - self._idle_now]:
            self._db.rows("DELETE FROM idle_parameters WHERE key = ANY(%s)", (refuted,))
        add_idle_parameters(self._db, self._job, self._idle_now - self._idle_before)
        self._changed, self._marks, self._idle_before = {}, [], set(self._idle_now)


def add_idle_parameters(db: Database, job: int, parameters: Iterable[IdleParameter]) -> None:
    sql = "INSERT INTO idle_parameters SELECT * FROM unnest(%s::bytea[], %s::text[])"
    rows = sorted((_key(job, each), encode(each)) for each in parameters)
    db.with_columns(f"{sql} ON CONFLICT DO NOTHING", rows)


def all_idle_parameters(db: Database, job: int) -> IdleParameters:
    sql = "SELECT parameter FROM idle_parameters WHERE key BETWEEN %s AND %s"
    return IdleParameters(decode(text, IdleParameter) for (text,) in db.rows(sql, key_range(job)))


def _key(job: int, parameter: IdleParameter) -> bytes:
    site = parameter.place.partition("/")[0].removeprefix("www.")
    return key_of(job, site, encode(parameter))
