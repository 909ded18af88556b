"""A turn is one worker's right to one queue of a job, from Procrastinate's task to its end."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from warcsieve.cluster.database import Database, encode
from warcsieve.cluster.faults import TurnLost
from warcsieve.cluster.terms import Terms

_TURN = """
    SELECT task, job, host, lane, errors, revision, swept_until
    FROM turns JOIN jobs ON jobs.id = job WHERE task = %s AND state = 'running'
"""
_SPENT = """
    SELECT downloads, bytes, extract(epoch FROM now() - started_at)::float
    FROM jobs WHERE id = %s FOR UPDATE
"""


@dataclass(frozen=True, slots=True)
class Allowance:
    """One turn's share of the limits of a command."""

    urls: int | None = None
    bytes: int | None = None
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """Without a host it is a sweep, which judges again what was refused after `swept_until`."""

    task: int
    job: int
    host: str
    lane: int
    errors: int
    revision: int
    swept_until: bytes | None

    @classmethod
    def of(cls, db: Database, task: int) -> Turn | None:
        """None if it was given up, or its job does not run."""
        return next((cls(*row) for row in db.rows(_TURN, (task,))), None)

    def hold(self, db: Database) -> None:
        """Keeps the turn until the caller's transaction ends. Raises TurnLost."""
        if not db.rows("SELECT 1 FROM procrastinate_jobs WHERE id = %s FOR UPDATE", (self.task,)):
            raise TurnLost

    def allowance(self, db: Database, terms: Terms) -> Allowance | None:
        """None if nothing is left for it now. Stops the job at a limit."""
        if not (self.host and (terms.max_urls or terms.max_bytes or terms.max_time)):
            return Allowance()
        with db.transaction():
            self.hold(db)
            [(downloads, size, seconds)] = db.rows(_SPENT, (self.job,))
            sql = "SELECT count(*), sum(granted)::bigint FROM turns WHERE job = %s"
            [(turns, granted)] = db.rows(sql, (self.job,))
            left = {
                "max_urls": terms.max_urls and terms.max_urls - downloads,
                "max_bytes": terms.max_bytes and terms.max_bytes - size,
                "max_time": terms.max_time and terms.max_time - seconds,
            }
            for limit, rest in left.items():
                if rest is not None and rest <= 0:
                    stop_job(db, self.job, limit)
                    return None
            share = None
            if terms.max_urls:
                if (free := terms.max_urls - downloads - granted) <= 0:
                    return None
                share = min(free, -((downloads - terms.max_urls) // turns))
                db.rows("UPDATE turns SET granted = %s WHERE task = %s", (share, self.task))
        most_bytes = terms.max_bytes and -((size - terms.max_bytes) // turns)
        return Allowance(share, most_bytes, left["max_time"])


def end_turn(
    db: Database,
    task: int,
    wait: float = 0,
    errors: int | None = None,
    queues: Iterable[tuple[str, int]] = (),
) -> None:
    """Safe to repeat. The queue's next turn comes after `wait`, and `queues` get turns too."""
    hosts, lanes = [host for host, _ in queues], [lane for _, lane in queues]
    sql = "SELECT end_turn(%s, %s, %s, %s::text[], %s::int[])"
    db.rows(sql, (task, float(wait), errors, hosts, lanes))


def stop_job(db: Database, job: int, cause: str, problem: str | None = None) -> None:
    sql = """UPDATE jobs SET state = 'stopped', stopped_by = %s, problem = %s
        WHERE id = %s AND state = 'running'"""
    db.rows(sql, (cause, encode(problem), job))
