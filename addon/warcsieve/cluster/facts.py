"""What the workers of one job all have to know: labels, budgets, robots.txt, cookies and scope."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import replace

from warcsieve import urls
from warcsieve.archive.labels import Label
from warcsieve.archive.model import StoredRobots
from warcsieve.cluster.database import Database, decode, encode, key_of, key_range
from warcsieve.http.cookies import Cookie, registered_name

type ScopeMove = tuple[str, str]


class SharedFacts:
    """Rows are written in the order of their keys, so that two transactions cannot deadlock."""

    def __init__(self, db: Database, job: int) -> None:
        self._db = db
        self._job = job

    def labels(self, scope: str, subject: str) -> dict[str, str]:
        sql = "SELECT name, value FROM labels WHERE key = %s"
        rows = self._db.rows(sql, (key_of(self._job, scope, subject),))
        return {json.loads(name): json.loads(value) for name, value in rows}

    def set_labels(self, labels: Iterable[Label]) -> None:
        sql = """INSERT INTO labels SELECT * FROM unnest(%s::bytea[], %s::text[], %s::text[])
            ON CONFLICT (key, name) DO UPDATE SET value = excluded.value"""
        rows = [(key_of(self._job, *each[:2]), *map(encode, each[2:])) for each in labels]
        self._db.with_columns(sql, sorted(rows))

    def budget_spent(self, host: str) -> int:
        sql = "SELECT used FROM budgets WHERE key = %s AND task = 0"
        return int(self._db.value(sql, (key_of(self._job, host),)) or 0)

    def draw_budget(self, host: str, task: int, limit: int) -> tuple[int, int]:
        sql = "SELECT * FROM draw_budget(%s, %s, %s)"
        [(gone, lent)] = self._db.rows(sql, (key_of(self._job, host), task, limit))
        return gone, lent

    def spend_budgets(self, charges: Mapping[str, int]) -> None:
        sql = """INSERT INTO budgets SELECT key, 0, used
            FROM unnest(%s::bytea[], %s::bigint[]) AS given (key, used)
            ON CONFLICT (key, task) DO UPDATE SET used = budgets.used + excluded.used"""
        rows = [(key_of(self._job, host), used) for host, used in charges.items()]
        self._db.with_columns(sql, sorted(rows))

    def robots(self, origin: str) -> StoredRobots | None:
        sql = "SELECT file FROM robots WHERE key = %s"
        text = self._db.value(sql, (key_of(self._job, origin),))
        return decode(text, StoredRobots) if text else None

    def keep_robots(self, files: Mapping[str, StoredRobots]) -> None:
        """Why a file is out of reach decides what becomes of its URLs, so each turn asks again."""
        sql = """INSERT INTO robots SELECT * FROM unnest(%s::bytea[], %s::text[])
            ON CONFLICT (key) DO UPDATE SET file = excluded.file"""
        rows = [(key_of(self._job, at), encode(file)) for at, file in files.items() if file.status]
        self._db.with_columns(sql, sorted(rows))

    def cookies(self, authority: str | None) -> list[Cookie]:
        """Those of this host's site, or all."""
        site = authority and _site_of(urls.hostname(f"http://{authority}/"))
        sql = "SELECT cookie FROM cookies WHERE key BETWEEN %s AND %s ORDER BY id"
        return [decode(text, Cookie) for (text,) in self._db.rows(sql, key_range(self._job, site))]

    def change_cookies(self, before: Iterable[Cookie], now: Iterable[Cookie]) -> None:
        old, new = ({self._key(cookie): cookie for cookie in each} for each in (before, now))
        changed = {key: replace(old[key], value="", expires=1) for key in old.keys() - new.keys()}
        changed |= {key: cookie for key, cookie in new.items() if old.get(key) != cookie}
        sql = """
            WITH given AS (
                SELECT *, nextval('cookies_id_seq') AS id
                FROM unnest(%s::bytea[], %s::text[]) AS given (key, cookie)
            )
            INSERT INTO cookies SELECT key, id, cookie FROM given ORDER BY key
            ON CONFLICT (key) DO UPDATE SET cookie = excluded.cookie
        """
        self._db.with_columns(sql, [(key, encode(cookie)) for key, cookie in changed.items()])

    def forget(self, table: str) -> None:
        self._db.rows(f"DELETE FROM {table} WHERE key BETWEEN %s AND %s", key_range(self._job))

    def scope_moves(self, after: int = 0) -> list[tuple[int, ScopeMove]]:
        sql = "SELECT id, move FROM scope_moves WHERE job = %s AND id > %s ORDER BY id"
        rows = self._db.rows(sql, (self._job, after))
        return [(number, tuple(json.loads(text))) for number, text in rows]

    def add_scope_moves(self, moves: Iterable[ScopeMove]) -> None:
        """The job's row must be locked, so that they appear in the order of their ids."""
        sql = "INSERT INTO scope_moves (job, move) SELECT * FROM unnest(%s::int[], %s::text[])"
        self._db.with_columns(sql, [(self._job, encode(move)) for move in moves])

    def _key(self, cookie: Cookie) -> bytes:
        name = ascii((cookie.domain, cookie.host_only, cookie.path, cookie.name))
        return key_of(self._job, _site_of(cookie.domain), name)


def _site_of(host: str) -> str:
    return registered_name(host.strip("[]"))
