"""A job in the cluster, as the command that submitted it sees it."""

from __future__ import annotations

import hashlib
import itertools
import json
import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from warcsieve import dates
from warcsieve.archive import labels
from warcsieve.archive.frontier import FrontierEntry, SqliteFrontier, UrlKind, UrlState
from warcsieve.archive.queries.lending import budgets_used, origins_with_robots
from warcsieve.cluster.copies import SharedCopies
from warcsieve.cluster.database import Database
from warcsieve.cluster.facts import SharedFacts
from warcsieve.cluster.frontier import PostgresFrontier
from warcsieve.cluster.lessons import add_idle_parameters
from warcsieve.cluster.store import Store
from warcsieve.cluster.terms import Terms
from warcsieve.cluster.turns import stop_job
from warcsieve.crawl.claims import Referral
from warcsieve.errors import JobFailed
from warcsieve.http.cookies import Cookie
from warcsieve.version import VERSION

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context

_ENTRIES_AT_ONCE = 5000
_STATUS = """
    SELECT state, stopped_by, problem, waiting, downloads, bytes, (
        SELECT count(*) FROM procrastinate_jobs JOIN turns ON task = procrastinate_jobs.id
        WHERE status = 'doing' AND job = jobs.id
            AND worker_id IN (SELECT id FROM live_workers WHERE silence < 10)
    ) FROM jobs WHERE id = %s
"""
_TRY_AGAIN = """
    WITH again AS (
        UPDATE urls SET state = 'postponed', version = version + 1 WHERE key IN (
            SELECT key FROM urls WHERE key >= int4send(%(job)s) AND key < int4send(%(job)s + 1)
            AND state = ANY(%(states)s) FOR UPDATE SKIP LOCKED
        ) RETURNING 1
    )
    UPDATE jobs SET waiting = waiting + (SELECT count(*) FROM again) WHERE id = %(job)s
"""
_QUEUES = """
    SELECT call_for(%(job)s, array_agg(host ORDER BY age), array_agg(lane ORDER BY age), 0, 0)
    FROM (
        SELECT host, lane, min(age) AS age FROM urls
        WHERE job = %(job)s AND state = 'queued' GROUP BY host, lane
    ) AS queues
"""


class JobStatus(NamedTuple):
    state: str = "preparing"
    stopped_by: str | None = None
    problem: str | None = None
    waiting: int = 0
    downloads: int = 0
    bytes: int = 0
    under_way: int = 0


class Submission:
    """One thread at a time may use it. Raises DatabaseDown and StoreDown."""

    def __init__(self, db: Database, job: int, terms: Terms) -> None:
        self.db = db
        self.job = job
        self.terms = terms
        self.store = Store(terms.store, terms.folder)
        self.facts = SharedFacts(db, job)

    @classmethod
    def find(cls, db: Database, folder: str) -> Submission | None:
        sql = """SELECT id, terms FROM jobs
            WHERE folder = %s AND state != 'preparing' AND version = %s"""
        rows = db.rows(sql, (folder, VERSION))
        return next((cls(db, job, Terms.unpack(terms)) for job, terms in rows), None)

    @classmethod
    def create(cls, db: Database, terms: Terms, context: Context) -> Submission:
        """Takes the place of any earlier job of this archive and these seeds."""
        place = socket.gethostname(), os.path.abspath(context.job.archive)
        owner = hashlib.sha256(ascii((place, sorted(context.job.seeds))).encode()).hexdigest()
        db.rows("SELECT drop_job(id) FROM jobs WHERE owner = %s", (owner,))
        sql = (
            "INSERT INTO jobs (owner, folder, version, terms) VALUES (%s, %s, %s, %s) RETURNING id"
        )
        return cls(db, db.value(sql, (owner, terms.folder, VERSION, terms.pack())), terms)

    def fill(self, context: Context, frontier: SqliteFrontier) -> Iterator[None]:
        """Gives the workers all that the archive knows. Yields now and then."""
        writer, facts = context.writer, self.facts
        for entries in itertools.batched(_first_entries(context, frontier), _ENTRIES_AT_ONCE):
            shared = PostgresFrontier(self.db, self.job, lanes=self.terms.lanes)
            shared.offer(entries, _leave)
            self._commit(shared)
            yield
        yield from SharedCopies(self.db, self.job, self.store).lend(writer, context.job)
        facts.spend_budgets(budgets_used(writer))
        facts.add_scope_moves(context.policy.gates.scope.redirects)
        add_idle_parameters(self.db, self.job, frontier.lessons.idle_parameters().rows)
        if lifetime := context.policy.robots and context.policy.robots.cache_ttl:
            for origin in origins_with_robots(writer):
                file = writer.robots(origin)
                if file and (file.status or 500) < 500:
                    is_fresh = dates.seconds_since(file.fetched_at) < lifetime
                    facts.keep_robots({origin: file} if is_fresh else {})

    def requeue(self, entries: Sequence[FrontierEntry]) -> None:
        """For a job that has stopped. `start` gives their queues a turn."""
        shared = PostgresFrontier(self.db, self.job, lanes=self.terms.lanes)
        shared.settle(entries, _leave)
        self._commit(shared)

    def _commit(self, shared: PostgresFrontier) -> None:
        with self.db.transaction():
            sql = "UPDATE jobs SET waiting = waiting + %s WHERE id = %s"
            self.db.rows(sql, (shared.commit().waiting, self.job))

    def start(self, context: Context, terms: Terms, cookies: Iterable[Cookie]) -> None:
        """Sets it running under these terms, with the limits of a new command."""
        state, terms = self.status().state, replace(terms, lanes=self.terms.lanes)
        if state == "finished" and terms == self.terms:
            return
        with self.db.transaction(durable=True):
            if state == "preparing" or terms.login != self.terms.login:
                self.facts.forget("cookies")
                self.facts.change_cookies((), cookies)
            if state != "running":
                self.facts.forget("notes")
            if state != "running" and not self.reports(1):  # The archive has all that count.
                self.facts.forget("labels")
                self.facts.set_labels(labels.all_labels(context.writer))
            if state == "stopped":
                self.db.rows(_TRY_AGAIN, {"job": self.job, "states": [UrlState.FAILED.value]})
            if terms != self.terms:
                self._revise(terms)
            sql = """UPDATE jobs SET state = 'running', stopped_by = NULL, problem = NULL,
                downloads = 0, bytes = 0, started_at = now(), sweep_due = sweep_due OR %s
                WHERE id = %s"""
            self.db.rows(sql, (state != "running" and context.writer.resumed, self.job))
            self.db.rows(_QUEUES, {"job": self.job})
            self.db.rows("SELECT move_on(%s)", (self.job,))
        self.terms = terms

    def revise(self, terms: Terms) -> None:
        """The URLs keep their lanes."""
        if (terms := replace(terms, lanes=self.terms.lanes)) != self.terms:
            with self.db.transaction(durable=True):
                self._revise(terms)
            self.terms = terms

    def _revise(self, terms: Terms) -> None:
        if terms.rules != self.terms.rules:
            self.db.rows(_TRY_AGAIN, {"job": self.job, "states": [UrlState.DROPPED.value]})
        sql = "UPDATE jobs SET terms = %s, revision = revision + 1, sweep_due = true WHERE id = %s"
        self.db.rows(sql, (terms.pack(), self.job))

    def status(self) -> JobStatus:
        for state, cause, problem, *counts in self.db.rows(_STATUS, (self.job,)):
            return JobStatus(state, cause, json.loads(problem or "null"), *counts)
        raise JobFailed(
            f"the job is gone from {self.db.address}; the same command submits it again"
        )

    def stop(self, cause: str) -> None:
        with self.db.transaction(durable=True):
            stop_job(self.db, self.job, cause)

    def reports(self, count: int) -> list[tuple[int, bytes]]:
        sql = "SELECT id, report FROM reports WHERE job = %s ORDER BY id LIMIT %s"
        return [(number, packed) for number, packed in self.db.rows(sql, (self.job, count))]

    def forget_reports(self, numbers: list[int]) -> None:
        with self.db.transaction(durable=True):
            self.db.rows("DELETE FROM reports WHERE job = %s AND id = ANY(%s)", (self.job, numbers))

    def drop(self) -> None:
        self.db.rows("SELECT drop_job(%s)", (self.job,))
        self.store.discard_all("held")


def _first_entries(context: Context, frontier: SqliteFrontier) -> Iterator[FrontierEntry]:
    """Those of a run that goes on, and then the seeds."""
    for state in UrlState:
        yield from (entry for entry in frontier.in_state(state) if entry.kind is not UrlKind.MISS)
    yield from frontier.misses()
    job = context.job
    for referral, given in (
        (Referral(seed=True), job.seeds),
        (Referral(UrlKind.SITEMAP), job.sitemap),
    ):
        for entry in map(referral.entry_for, given):
            if not frontier.get(entry.url, entry.kind):
                entry.state = UrlState.QUEUED
                yield entry


def _leave(entry: FrontierEntry, rival: FrontierEntry) -> bool:
    return False
