"""Work that leads to a private address is left to the workers that may go there.

Otherwise it would be chance whether such a URL is refused. Only a job that has never met one of
those workers has it refused.
"""

from __future__ import annotations

from collections.abc import Callable

from warcsieve import urls
from warcsieve.cluster.database import Database
from warcsieve.cluster.turns import Turn
from warcsieve.http.addresses import PUBLIC, AddressGuard, AddressRefused, known_addresses, zone_of
from warcsieve.policy.job import Job

PUBLIC_ONLY = "a worker goes there only if it was started with --allow-private"

_ALLOWING_WORKER = "EXISTS (SELECT FROM live_workers WHERE allows_private)"
_PASS_ON = f"""
    INSERT INTO private_hosts
    SELECT id, %s FROM jobs WHERE id = %s AND (met_private_worker OR {_ALLOWING_WORKER})
    ON CONFLICT (job, host) DO UPDATE SET host = excluded.host RETURNING host
"""
_UNSERVED = f"""
    SELECT host FROM private_hosts JOIN turns USING (job, host)
    WHERE job = %s AND NOT {_ALLOWING_WORKER} ORDER BY host LIMIT 1
"""


class PublicGuard(AddressGuard):
    """Allows public addresses alone, whatever the job says, and tells of each refusal."""

    def __init__(self, on_refusal: Callable[[], None]) -> None:
        super().__init__(None, remedy=PUBLIC_ONLY)
        self._on_refusal = on_refusal

    def _refusal(self, host: str, address: str) -> AddressRefused:
        self._on_refusal()
        return super()._refusal(host, address)


def note_private_worker(db: Database, job: int) -> None:
    sql = "UPDATE jobs SET met_private_worker = true WHERE id = %s AND NOT met_private_worker"
    db.rows(sql, (job,))


def pass_on(db: Database, turn: Turn) -> bool:
    """Whether the host's next turns go only to workers that allow private addresses."""
    return bool(db.rows(_PASS_ON, (turn.host, turn.job)))


def first_unserved(db: Database, job: int) -> str | None:
    """A host that waits for such a worker, while none runs."""
    host: str | None = db.value(_UNSERVED, (job,))
    return host


def is_plainly_private(job: Job) -> bool:
    """As far as can be told without a look-up."""
    addresses = (each for seed in job.seeds for each in known_addresses(urls.hostname(seed)))
    return job.allow_private or any(zone_of(address) != PUBLIC for address in addresses)
