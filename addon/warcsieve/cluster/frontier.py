"""A shared crawl's frontier, in PostgreSQL.

Changes stay in memory until `commit`, so nothing counts before its records are in the store. No row
is locked meanwhile: where two crawlers have changed one entry, `commit` joins their claims.
"""

from __future__ import annotations

import heapq
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any
from zlib import crc32

from warcsieve import urls
from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState
from warcsieve.archive.secrets.redaction import REDACTED, has_secret
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.cluster.database import Database, PostgresRow, host_name, key_of, key_range
from warcsieve.cluster.lessons import PostgresLessons

if TYPE_CHECKING:
    from warcsieve.archive.frontier import EntryKey, Renewal

_PAGE = 128
_NEW = 1 << 62  # the age from which entries count that the database does not have yet
_values = attrgetter(*(each.name for each in fields(FrontierEntry)))
_SELECT = "SELECT entry, state, version, age, lane FROM urls"
# One statement, which locks its rows in the order of their keys, so two cannot deadlock.
_WRITE = """
    WITH given AS (
        SELECT *, nextval('urls_age_seq') AS age FROM unnest(
            %b::bytea[], %b::int[], %b::text[], %b::int[], %b::text[], %b::int[], %b::bigint[],
            %b::text[], %b::int[], %b::text[]
        ) AS given (key, job, host, lane, state, rank, depth, role, version, entry)
    )
    INSERT INTO urls (key, job, host, lane, state, rank, depth, role, version, entry, age)
    SELECT * FROM given ORDER BY key
    ON CONFLICT (key) DO UPDATE SET
        lane = excluded.lane, state = excluded.state, rank = excluded.rank, depth = excluded.depth,
        role = excluded.role, version = excluded.version, entry = excluded.entry
    WHERE urls.version = excluded.version - 1
    RETURNING key
"""
_WAITING = (UrlState.QUEUED, UrlState.POSTPONED)
_REFUSED = (UrlState.REFUSED, UrlState.DROPPED)

type _Place = tuple[int, int, int]  # rank, depth and age


@dataclass(slots=True)
class _Known:
    """`stored` is the entry as it was read, in its `version`."""

    entry: FrontierEntry
    stored: FrontierEntry | None
    version: int
    age: int
    lane: int
    was_taken: bool = False

    @property
    def place(self) -> _Place:
        return self.entry.rank, self.entry.depth, self.age


@dataclass(slots=True)
class _Queue:
    """The database has no entry before `read_until` that is not in the heap."""

    heap: list[tuple[_Place, EntryKey]] = field(default_factory=list)
    read_until: _Place | None = (-1 << 30, 0, 0)


@dataclass(slots=True)
class Settlement:
    """What a commit has changed."""

    entries: list[FrontierEntry] = field(default_factory=list)
    queues: dict[tuple[str, int], None] = field(default_factory=dict)  # that have work
    waiting: int = 0
    refused_by: Counter[str] = field(default_factory=Counter)
    # Refusals that another crawler was the first to record.
    repeated: list[str] = field(default_factory=list)


class PostgresFrontier:
    """With `lanes`, each host's pages are spread over so many queues; lane 0 has all else.

    `take` gives only entries of the lane `lane`, whose queue no other crawler may take from.
    """

    def __init__(
        self, db: Database, job: int, host: str = "", lane: int = 0, lanes: int = 0
    ) -> None:
        self.lessons = PostgresLessons(db, job, host)
        self._db = db
        self._job = job
        self._lane = lane
        self._lanes = lanes
        self._known: dict[EntryKey, _Known] = {}
        self._absent: set[EntryKey] = set()
        self._queues: defaultdict[str, _Queue] = defaultdict(_Queue)
        self._ages = itertools.count(_NEW)
        self._whole_urls: dict[str, str] = {}
        self._renew: Renewal = lambda entry, rival: False
        self._rules: str | None = None

    def offer(self, entries: Sequence[FrontierEntry], renew: Renewal) -> list[FrontierEntry]:
        self._renew = renew
        self._read([(entry.url, entry.kind) for entry in entries])
        new = []
        for offered in entries:
            if not (known := self._known.get((offered.url, offered.kind))):
                self._keep(offered)
                new.append(offered)
            elif renew(entry := _copy(known.entry), offered):
                self._keep(entry)
        return new

    def take(self, host: str, count: int) -> list[FrontierEntry]:
        taken: list[FrontierEntry] = []
        while len(taken) < count and (known := self._first(host)):
            known.entry, known.was_taken = _copy(known.entry), True
            known.entry.state = UrlState.ACTIVE
            taken.append(_copy(known.entry))
        return taken

    def settle(self, entries: Sequence[FrontierEntry], renew: Renewal) -> None:
        self._renew = renew
        self._read([(entry.url, entry.kind) for entry in entries])
        for entry in entries:
            self._keep(entry)

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None:
        self._read([(url, kind)] if url else [])
        known = self._known.get((url, kind))
        return _copy(known.entry) if known else None

    def queue_lengths(self) -> dict[str, int]:
        return Counter(entry.host for entry in self.in_state(UrlState.QUEUED))

    def in_state(self, state: UrlState) -> Iterator[FrontierEntry]:
        where, values = "key BETWEEN %s AND %s AND state = %s", (*key_range(self._job), state.value)
        return self._all(where, values, lambda entry: entry.state is state)

    def seeds(self) -> Iterator[FrontierEntry]:
        return self._all("job = %s AND role = 'seed'", (self._job,), lambda entry: entry.seed)

    def misses(self) -> list[FrontierEntry]:
        where = "job = %s AND role = 'miss'"
        return list(self._all(where, (self._job,), lambda entry: entry.kind is UrlKind.MISS))

    def whole_url(self, url: str) -> str:
        if REDACTED in url and url not in self._whole_urls:
            keys = key_range(self._job, urls.authority(url))
            start = json.dumps([url.partition(REDACTED)[0]]).removesuffix('"]')
            self._load("key BETWEEN %s AND %s AND starts_with(entry, %s)", (*keys, start))
            self._whole_urls.setdefault(url, url)
        return self._whole_urls.get(url, url)

    def unaccounted(self) -> list[str]:
        """None, since records count only together with their entries."""
        return []

    def swap_rules(self, rules: str) -> str | None:
        before, self._rules = self._rules, rules
        return before

    def commit(self) -> Settlement:
        """Writes into the caller's transaction. What is still `active` is queued again."""
        changed: dict[bytes, _Known] = {}
        for known in sorted(self._known.values(), key=attrgetter("age")):
            if known.entry.state is UrlState.ACTIVE:
                known.entry.state = UrlState.QUEUED
            if known.entry != known.stored:
                changed[self._key(known.entry.url, known.entry.kind)] = known
        settlement = Settlement()
        self._write(changed, settlement)
        if changed:
            for row in self._db.rows(f"{_SELECT} WHERE key = ANY(%b)", (list(changed),)):
                theirs = _known_of(row)
                key = self._key(theirs.entry.url, theirs.entry.kind)
                self._join(changed[key], theirs, settlement)
                if changed[key].entry == changed[key].stored:
                    del changed[key]
            self._write(changed, settlement)
        self._known.clear()
        self._absent.clear()
        self._queues.clear()
        return settlement

    def _write(self, changed: dict[bytes, _Known], settlement: Settlement) -> None:
        """Leaves in `changed` those that another crawler has changed too. They are now locked."""
        rows = [self._row(key, known) for key, known in changed.items()]
        written = {key for (key,) in self._db.with_columns(_WRITE, rows)}
        for key in [key for key in changed if key in written]:
            known = changed.pop(key)
            settlement.entries.append(known.entry)
            if known.entry.state is UrlState.QUEUED:
                settlement.queues[host_name(known.entry.host), self._lane_of(known.entry)] = None
            for entry, step in ((known.stored, -1), (known.entry, +1)):
                if entry and entry.state in _WAITING:
                    settlement.waiting += step
                elif entry and entry.state in _REFUSED and entry.note:
                    settlement.refused_by[entry.note] += step

    def _join(self, ours: _Known, theirs: _Known, settlement: Settlement) -> None:
        own, other = ours.entry, _copy(theirs.entry)
        is_further = own.state is UrlState.QUEUED and (
            own.refetch or other.state is UrlState.REFUSED or (own.charged and not other.charged)
        )
        if ours.was_taken or is_further:
            self._renew(own, other)
            own.charged |= other.charged
        else:
            if own.state is UrlState.REFUSED and not ours.stored:
                settlement.repeated.append(own.url)
            self._renew(other, own)
            ours.entry = other
        ours.stored, ours.version = theirs.entry, theirs.version

    def _row(self, key: bytes, known: _Known) -> PostgresRow:
        entry = known.entry
        role = "miss" if entry.kind is UrlKind.MISS else "seed" if entry.seed else None
        queue = (host_name(entry.host), self._lane_of(entry))
        place = (entry.state.value, entry.rank, entry.depth)
        return key, self._job, *queue, *place, role, known.version + 1, json.dumps(packed(entry))

    def _key(self, url: str, kind: UrlKind) -> bytes:
        return key_of(self._job, urls.authority(url), f"{kind} {url}")

    def _lane_of(self, entry: FrontierEntry) -> int:
        if self._lanes and entry.document and entry.kind is UrlKind.FILE:
            return lane_of_page(entry.url, self._lanes)
        return 0

    def _first(self, host: str) -> _Known | None:
        queue = self._queues[host_name(host)]
        while True:
            if queue.read_until and not (queue.heap and queue.heap[0][0] <= queue.read_until):
                where = """job = %s AND host = %s AND state = 'queued' AND lane = %s
                    AND (rank, depth, age) > (%s, %s, %s) ORDER BY rank, depth, age LIMIT %s"""
                values = (self._job, host_name(host), self._lane, *queue.read_until, _PAGE)
                page = self._load(where, values)
                queue.read_until = page[-1].place if len(page) == _PAGE else None
            elif not queue.heap:
                return None
            else:
                place, key = queue.heap[0]
                known = self._known[key]
                is_due = known.entry.state is UrlState.QUEUED and known.lane == self._lane
                if is_due and known.place == place:
                    return (
                        known if host in (known.entry.host, host_name(known.entry.host)) else None
                    )
                heapq.heappop(queue.heap)

    def _all(
        self, where: str, values: Sequence[object], is_wanted: Callable[[FrontierEntry], bool]
    ) -> Iterator[FrontierEntry]:
        self._load(where, values)
        found = (known for known in self._known.values() if is_wanted(known.entry))
        return (_copy(known.entry) for known in sorted(found, key=attrgetter("age")))

    def _read(self, wanted: Iterable[EntryKey]) -> None:
        if unread := [key for key in wanted if key not in self._known and key not in self._absent]:
            self._load("key = ANY(%b)", (list(itertools.starmap(self._key, unread)),))
            self._absent.update(key for key in unread if key not in self._known)

    def _load(self, where: str, values: Sequence[object]) -> list[_Known]:
        """Gives the rows as they are stored. What this crawler knows already stays as it is."""
        loaded = [_known_of(row) for row in self._db.rows(f"{_SELECT} WHERE {where}", values)]
        for known in loaded:
            if (known.entry.url, known.entry.kind) not in self._known:
                self._add(known)
        return loaded

    def _keep(self, entry: FrontierEntry) -> None:
        entry, lane = _copy(entry), self._lane_of(entry)
        if known := self._known.get((entry.url, entry.kind)):
            known.entry, known.lane = entry, lane
            self._line_up(known)
        else:
            self._add(_Known(entry, None, 0, next(self._ages), lane))

    def _add(self, known: _Known) -> None:
        url = known.entry.url
        self._known[url, known.entry.kind] = known
        if has_secret(url):
            self._whole_urls |= dict.fromkeys(exact_spellings(url), url)
        self._line_up(known)

    def _line_up(self, known: _Known) -> None:
        entry = known.entry
        if entry.state is UrlState.QUEUED and known.lane == self._lane:
            heap = self._queues[host_name(entry.host)].heap
            heapq.heappush(heap, (known.place, (entry.url, entry.kind)))


def lane_of_page(url: str, lanes: int) -> int:
    return 1 + crc32(url.encode(errors="replace")) % lanes


def packed(entry: FrontierEntry) -> list[Any]:
    """For JSON."""
    return list(_values(entry))


def unpacked(values: list[Any]) -> FrontierEntry:
    entry = FrontierEntry(*values)
    entry.kind, entry.state = UrlKind(entry.kind), UrlState(entry.state)
    return entry


def _copy(entry: FrontierEntry) -> FrontierEntry:
    return FrontierEntry(*_values(entry))


def _known_of(row: PostgresRow) -> _Known:
    text, state, version, age, lane = row
    entry = unpacked(json.loads(text))
    if entry.state != state:  # The database itself queues some again.
        entry.state, entry.note = UrlState(state), None
    return _Known(entry, entry, version, age, lane)
