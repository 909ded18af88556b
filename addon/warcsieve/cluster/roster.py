"""Who the workers are and what each is doing, as they tell it themselves."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from warcsieve.cluster.database import Database, decode, encode
from warcsieve.version import VERSION


@dataclass(slots=True)
class Doing:
    """One worker's part in one job. `kept` counts in the batches under way."""

    hosts: list[str] = field(default_factory=list)
    kept: int = 0
    trouble: str | None = None


class ListedWorker(NamedTuple):
    name: str
    silence: float  # seconds since its heartbeat
    doing: Doing


def sign_in(
    db: Database, worker_id: int, name: str, allows_private: bool, doings: dict[int, Doing]
) -> bool:
    """False if the worker has been taken for dead."""
    sql = """
        INSERT INTO workers SELECT id, %s, %s, %s, %s FROM procrastinate_workers WHERE id = %s
        ON CONFLICT (id) DO UPDATE SET doings = excluded.doings RETURNING id
    """
    return bool(db.rows(sql, (VERSION, name, allows_private, encode(doings), worker_id)))


def workers_on(db: Database, job: int) -> list[ListedWorker]:
    sql = "SELECT DISTINCT ON (name) name, silence, doings FROM live_workers ORDER BY name, id DESC"
    return [
        ListedWorker(name, silence, decode(doings, dict[int, Doing]).get(job, Doing()))
        for name, silence, doings in db.rows(sql)
    ]
