"""A dictionary that moves to a temporary file once it is large, so that memory levels off."""

import errno
import sqlite3
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from typing import Any, overload

import msgspec

from warcsieve.archive import index

_HELD = 25_000
_ROWS_AT_ONCE = 500
_CACHE_KIB = 10_000
_PUT = "INSERT INTO map VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value"


class SpillingMap[K: (str, int), V](MutableMapping[K, V]):
    """A value is never None, and must be stored again if it changes.

    Text keys keep the order of insertion. Numbers are never negative, and come in any order. While
    it is iterated over, values may be replaced, but no key added or deleted.
    """

    def __init__(self, value_type: type[V]) -> None:
        self._held: dict[K, V] = {}
        self._db: sqlite3.Connection | None = None
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(value_type).decode

    def __del__(self) -> None:
        if self._db:
            self._db.close()

    @overload  # type: ignore[override]
    def get(self, key: K) -> V | None: ...

    @overload
    def get(self, key: K, default: V) -> V: ...

    def get(self, key: K, default: V | None = None) -> V | None:
        if self._db is None:
            return self._held.get(key, default)
        rows = self._run("SELECT value FROM map WHERE key = ?", (key,))
        return self._decode(rows[0][0]) if rows else default

    def __getitem__(self, key: K) -> V:
        value = self.get(key)
        if value is None:
            raise KeyError(key)
        return value

    def __contains__(self, key: Any) -> bool:
        return key in self._held if self._db is None else self.get(key) is not None

    def __setitem__(self, key: K, value: V) -> None:
        if self._db is not None:
            self._run(_PUT, (key, self._encode(value)))
            return
        self._held[key] = value
        if len(self._held) > _HELD:
            self._spill()

    def __delitem__(self, key: K) -> None:
        if self._db is None:
            del self._held[key]
        else:
            self._run("DELETE FROM map WHERE key = ?", (key,))

    def __bool__(self) -> bool:
        return bool(self._held if self._db is None else self._run("SELECT 1 FROM map LIMIT 1"))

    def __len__(self) -> int:
        return len(self._held) if self._db is None else self._run("SELECT count(*) FROM map")[0][0]

    def __iter__(self) -> Iterator[K]:
        return iter(self._held) if self._db is None else (row[1] for row in self._rows())

    def values(self) -> Iterable[V]:  # type: ignore[override]
        if self._db is None:
            return self._held.values()
        return (self._decode(row[2]) for row in self._rows())

    def items(self) -> Iterable[tuple[K, V]]:  # type: ignore[override]
        if self._db is None:
            return self._held.items()
        return ((row[1], self._decode(row[2])) for row in self._rows())

    def values_for(self, keys: Sequence[K]) -> Iterable[V | None]:
        """In any order, and perhaps without the None of a key that is not there."""
        if self._db is None:
            return map(self._held.get, keys)
        query = "SELECT map.value FROM json_each(?) AS wanted JOIN map ON map.key = wanted.value"
        rows = self._run(query, (msgspec.json.encode(list(keys)).decode(),))
        return [self._decode(row[0]) for row in rows]

    def by_key(self, *, descending: bool = False) -> Iterator[tuple[K, V]]:
        if self._db is None:
            return ((key, self._held[key]) for key in sorted(self._held, reverse=descending))
        rows = self._db.execute(f"SELECT key, value FROM map ORDER BY key {'DESC' * descending}")
        return ((key, self._decode(value)) for key, value in rows)

    def _rows(self) -> Iterator[tuple[int, K, bytes]]:
        query = "SELECT rowid, key, value FROM map WHERE rowid > ? ORDER BY rowid LIMIT ?"
        last = -1
        while rows := self._run(query, (last, _ROWS_AT_ONCE)):
            yield from rows
            last = rows[-1][0]

    def _spill(self) -> None:
        self._db = index.connect(None)
        self._run("PRAGMA journal_mode = OFF")
        self._run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        held, self._held = self._held, {}
        key = "INTEGER PRIMARY KEY" if isinstance(next(iter(held)), int) else "UNIQUE"
        self._run(f"CREATE TABLE map (key {key}, value)")
        self.update(held)

    def _run(self, statement: str, values: Sequence[object] = ()) -> list[Any]:
        assert self._db
        try:
            return self._db.execute(statement, values).fetchall()
        except sqlite3.OperationalError as error:
            code = errno.ENOSPC if error.sqlite_errorcode == sqlite3.SQLITE_FULL else errno.EIO
            raise OSError(code, f"{error}, in the folder for temporary files") from None
