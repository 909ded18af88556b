"""Connections to the cluster's PostgreSQL database, and the forms that values have in it."""

from __future__ import annotations

import contextlib
import copy
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import blake2b
from importlib import resources
from typing import Any, Self

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool

from warcsieve.cluster.faults import DatabaseDown, Outage
from warcsieve.errors import JobFailed, UsageError
from warcsieve.version import VERSION

# Raised when an older warcsieve could no longer use the tables.
FORMAT = 1
# Every query has an index. The planner doubts that of a table which has just grown from nothing.
# Only what ends a batch or gathers it waits for the disk.
SESSION = """
    SET search_path = warcsieve; SET enable_seqscan = off; SET jit = off;
    SET synchronous_commit = off; SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '10s'
"""
_CONNECTIONS = 4
_PATIENCE_SECONDS = 10
_POOL_SECONDS = 15  # A frozen worker's transaction may hold all others up until it is ended.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
_INSTALLING = 0x77617263
_LONGEST_HOST = 300
_CROWDED = re.compile("too many (clients|connections)|connection slots are reserved")
# The pool's, and two of Procrastinate's.
_MORE_CONNECTIONS = (
    f"; each worker needs up to {_CONNECTIONS + 2} connections, so raise max_connections"
)
_EXPECTED = "expected a PostgreSQL address, such as postgresql://USER@HOST/DATABASE"

type PostgresRow = tuple[Any, ...]
type Parameters = Sequence[object] | Mapping[str, object]

# They would report, at length, the outages that we report in a line.
for _name in ("psycopg", "procrastinate"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class DatabaseAddress:
    """Its text has no password. Raises UsageError, which quotes nothing of what was typed."""

    def __init__(self, typed: str) -> None:
        login = re.match(r"postgres(?:ql)?://[^:/@]*:(.*)@", typed)
        if login and re.search("[@/]", login[1]):  # libpq would take a part of it for the host.
            raise UsageError("--cluster: write @ and / in a password as %40 and %2F")
        try:
            given = conninfo_to_dict(typed)
        except (psycopg.Error, UnicodeError):
            raise UsageError(f"--cluster: {_EXPECTED}") from None
        self.options: dict[str, Any] = {"fallback_application_name": "warcsieve", **_KEEPALIVES}
        if "PGCONNECT_TIMEOUT" not in os.environ:
            self.options["connect_timeout"] = _PATIENCE_SECONDS
        self.options |= given
        host, port, name = (
            given.get(key) or os.environ.get(variable, "")
            for key, variable in (("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDATABASE"))
        )
        if not re.fullmatch(r"[0-9,]*", str(port)):  # It may be a password that lacks its host.
            raise UsageError(f"--cluster: {_EXPECTED}")
        user = f"{given['user']}@" if given.get("user") else ""
        self._shown = f"postgresql://{user}{host}{f':{port}' if port else ''}/{name}"

    def __str__(self) -> str:
        return self._shown

    def explain(self, error: BaseException) -> str:
        cause = str(error).strip().partition("\n")[0].rpartition("failed: ")[2]
        remedy = _MORE_CONNECTIONS if _CROWDED.search(cause) else ""
        return f"cannot use the database {self}: {' '.join(cause.split())}{remedy}"


class Database:
    """Any thread may use it. Raises DatabaseDown."""

    def __init__(self, address: DatabaseAddress) -> None:
        self.address = address
        self._held: psycopg.Connection[PostgresRow] | None = None
        self._on_outage: Callable[[Outage], object] = lambda outage: None
        try:
            with psycopg.connect(**address.options, autocommit=True) as first:
                _prepare(first, address)
        except psycopg.OperationalError as error:
            raise DatabaseDown(address.explain(error)) from None
        except psycopg.Error as error:
            raise JobFailed(address.explain(error)) from None
        self._pool = ConnectionPool(
            kwargs={**address.options, "autocommit": True},
            min_size=1,
            max_size=_CONNECTIONS,
            configure=_configure,
            timeout=_POOL_SECONDS,
            reconnect_timeout=_PATIENCE_SECONDS,
            open=True,
        )

    def close(self) -> None:
        self._pool.close(timeout=1)

    def watched(self, on_outage: Callable[[Outage], object]) -> Self:
        """The same database, for a caller whose own callers may swallow an error."""
        view = copy.copy(self)
        view._on_outage = on_outage
        return view

    def rows(self, sql: str, parameters: Parameters = ()) -> list[PostgresRow]:
        with self._connection() as connection:
            cursor = connection.execute(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        rows = self.rows(sql, parameters)
        return rows[0][0] if rows else None

    def with_columns(self, sql: str, rows: Sequence[Sequence[object]]) -> list[PostgresRow]:
        """For a statement that unnests one array for each column. No rows, no statement."""
        return self.rows(sql, [list(column) for column in zip(*rows, strict=True)]) if rows else []

    @contextlib.contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """All statements of this view belong to it, so one thread alone may use the view."""
        with self._connection() as connection, connection.transaction():
            if durable:
                connection.execute("SET LOCAL synchronous_commit TO DEFAULT")
            self._held = connection
            try:
                yield
            finally:
                self._held = None

    @contextlib.contextmanager
    def _connection(self) -> Iterator[psycopg.Connection[PostgresRow]]:
        if self._held:
            yield self._held
            return
        try:
            connection = self._pool.getconn()
            try:
                yield connection
            finally:
                self._pool.putconn(connection)
        except psycopg.Error as error:
            self._on_outage(outage := DatabaseDown(self.address.explain(error)))
            raise outage from None


def _configure(connection: psycopg.Connection[PostgresRow]) -> None:
    connection.execute(SESSION)


def _prepare(connection: psycopg.Connection[PostgresRow], address: DatabaseAddress) -> None:
    """Makes the tables if there are none."""
    _configure(connection)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(%s)", (_INSTALLING,))
        made = "SELECT tablename FROM pg_tables WHERE schemaname = 'warcsieve'"
        if ("format",) not in connection.execute(made).fetchall():
            from procrastinate.schema import SchemaManager

            connection.execute("SET LOCAL synchronous_commit TO DEFAULT")
            if not connection.execute(
                "SELECT FROM pg_namespace WHERE nspname = 'warcsieve'"
            ).rowcount:
                connection.execute("CREATE SCHEMA warcsieve")
            connection.execute(SchemaManager.get_schema())
            connection.execute((resources.files(__package__) / "schema.sql").read_bytes())
            connection.execute("INSERT INTO format VALUES (%s)", (FORMAT,))
        if connection.execute("SELECT FROM format WHERE number > %s", (FORMAT,)).rowcount:
            raise JobFailed(
                f"the database {address} was set up by a newer warcsieve than {VERSION}; upgrade"
            )


def refuse_other_versions(db: Database) -> None:
    """Two versions could judge one URL differently."""
    sql = "SELECT name, version FROM live_workers WHERE version != %s"
    for name, version in db.rows(sql, (VERSION,)):
        raise JobFailed(
            f"the worker {name} at {db.address} runs warcsieve {version}, and this is {VERSION}; "
            "all machines of a cluster need the same version"
        )
    sql = "SELECT id, version FROM jobs WHERE state = 'running' AND version != %s"
    for job, version in db.rows(sql, (VERSION,)):
        raise JobFailed(
            f"job {job} at {db.address} runs warcsieve {version}, and this is {VERSION}; finish or "
            f"pause it with that version, or give it up with SELECT warcsieve.drop_job({job})"
        )


def host_name(authority: str) -> str:
    """No real name is cut by this, and an index could not hold every made-up one."""
    return authority[:_LONGEST_HOST]


def key_of(job: int, group: str, name: str = "") -> bytes:
    """The keys of one job lie together, and within them those of one group, such as a host."""
    return job.to_bytes(4) + _digest(group, 8) + (_digest(name, 12) if name else b"")


def key_range(job: int, group: str | None = None) -> tuple[bytes, bytes]:
    """For `key BETWEEN`."""
    start = job.to_bytes(4) if group is None else key_of(job, group)
    return start, start.ljust(24, b"\xff")


def _digest(text: str, size: int) -> bytes:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=size).digest()


def encode(value: object) -> str:
    """As JSON in ASCII, since PostgreSQL's text holds neither NUL nor half a surrogate pair."""
    return json.dumps(msgspec.to_builtins(value, str_keys=True), separators=(",", ":"))


def decode[T](text: str | bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(text), kind, str_keys=True)
