"""The jobs that are running, and which of them this worker can serve."""

from __future__ import annotations

import logging
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from warcsieve.cluster import private_hosts
from warcsieve.cluster.commissions import Commission
from warcsieve.cluster.database import Database
from warcsieve.cluster.faults import StoreDown
from warcsieve.cluster.terms import Machine, Terms
from warcsieve.cluster.turns import Turn
from warcsieve.errors import WarcsieveError
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job
from warcsieve.version import VERSION

log = logging.getLogger(__name__)

_RUNNING = """
    SELECT id, revision, version, (
        SELECT count(*) FROM procrastinate_jobs
        WHERE status = 'doing' AND worker_id IS NOT NULL
            AND split_part(queue_name, ' ', 1) = jobs.id::text
    ) FROM jobs WHERE state = 'running'
"""
_RETRY_SECONDS = 2
_VETTING_THREADS = 4


@dataclass(slots=True)
class _Offer:
    """`trouble` keeps the worker from the job, or only from its pages if it `is_served`."""

    revision: int
    under_way: int = 1
    commission: Commission | None = None
    is_served: bool = False
    trouble: str | None = None
    vetting: Future[None] | None = None
    vetted_at: float = 0


class Offers:
    """One thread at a time may `refresh`. A store that hangs holds up no other job."""

    def __init__(
        self, db: Database, machine: Machine, scratch: Path, check_browser: Callable[[Job], None]
    ) -> None:
        self._db = db
        self._machine = machine
        self._scratch = scratch
        self._check_browser = check_browser
        self._offers: dict[int, _Offer] = {}
        self._threads = ThreadPoolExecutor(_VETTING_THREADS, "vetting")

    def refresh(self) -> None:
        offers = {}
        for job, revision, version, under_way in self._db.rows(_RUNNING):
            offer = self._offers.get(job)
            offers[job] = offer = (
                offer if offer and offer.revision == revision else _Offer(revision)
            )
            offer.under_way = max(1, under_way)
            is_due = not offer.is_served and time.monotonic() - offer.vetted_at > _RETRY_SECONDS
            if is_due and (not offer.vetting or offer.vetting.done()):
                offer.vetting = self._threads.submit(self._vet, job, version, offer)
        self._offers = offers

    def queues(self, *, with_browser: bool) -> list[str]:
        served = {job: offer for job, offer in self._offers.items() if offer.is_served}
        pages = (job for job, offer in served.items() if with_browser and not offer.trouble)
        zones = ("", " private") if self._machine.allow_private else ("",)
        return [
            *(f"{job}{zone}" for job in served for zone in zones),
            *(f"{job}{zone} browser" for job in pages for zone in zones),
        ]

    def commission(self, turn: Turn) -> Commission | None:
        offer = self._offers.get(turn.job)
        return offer.commission if offer and offer.revision == turn.revision else None

    def still_wants(self, turn: Turn) -> bool:
        return self.commission(turn) is not None

    def batches_under_way(self, job: int) -> int:
        return offer.under_way if (offer := self._offers.get(job)) else 1

    def troubles(self) -> dict[int, str]:
        return {job: offer.trouble for job, offer in self._offers.items() if offer.trouble}

    def lacks_store(self, turn: Turn) -> bool:
        """If so, the job is not served until the store is back."""
        if not ((offer := self._offers.get(turn.job)) and offer.commission):
            return True
        try:
            offer.commission.store.check()
        except StoreDown as outage:
            offer.trouble, offer.is_served = str(outage), False
        return not offer.is_served

    def _vet(self, job: int, version: str, offer: _Offer) -> None:
        is_served, trouble = False, None
        try:
            commission = offer.commission = offer.commission or self._read(job, version, offer)
            if not (trouble := self._lack_for(commission)):
                commission.store.check()
                if self._machine.allow_private:
                    private_hosts.note_private_worker(self._db, job)
                is_served = True
                if commission.terms.lanes:
                    self._check_browser(commission.job)
        except WarcsieveError as error:
            trouble = str(error)
        except (ValueError, LookupError, TypeError, zlib.error) as error:
            trouble = f"the job cannot be read: {error!r}"
        if trouble and trouble != offer.trouble:
            log.warning("job %d: %s", job, trouble)
        elif not trouble:
            log.log(NOTICE, "Working on job %d.", job)
        offer.trouble, offer.is_served, offer.vetted_at = trouble, is_served, time.monotonic()

    def _read(self, job: int, version: str, offer: _Offer) -> Commission:
        if version != VERSION:
            raise WarcsieveError(
                f"it is from warcsieve {version}, and this worker is {VERSION}; "
                "all machines of a cluster need the same version"
            )
        terms = Terms.unpack(self._db.value("SELECT terms FROM jobs WHERE id = %s", (job,)))
        return Commission(terms, self._machine, self._scratch / f"job-{job}-{offer.revision}")

    def _lack_for(self, commission: Commission) -> str | None:
        if commission.terms.needs_proxy and not self._machine.upstream_proxy:
            return "the job goes through a proxy, so this worker needs --upstream-proxy"
        return None
