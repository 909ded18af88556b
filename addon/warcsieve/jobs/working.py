"""Runs a cluster's worker until a signal comes."""

import asyncio
import contextlib
import logging
import tempfile
from pathlib import Path

from warcsieve.cluster.database import Database, DatabaseAddress, refuse_other_versions
from warcsieve.cluster.serving import ClusterWorker, Equipment
from warcsieve.cluster.terms import Machine
from warcsieve.jobs import loop
from warcsieve.jobs.browsing import browser_fetcher, check_browser
from warcsieve.jobs.core import stopped_by_signals
from warcsieve.logs import NOTICE
from warcsieve.workers import shared_pool

log = logging.getLogger(__name__)


async def run_worker(cluster: str, machine: Machine) -> None:
    equipment, stop = Equipment(loop.run, browser_fetcher, check_browser), asyncio.Event()
    shared_pool().size = 0  # The other cores have workers of their own.
    with (
        contextlib.closing(Database(DatabaseAddress(cluster))) as db,
        tempfile.TemporaryDirectory(prefix="warcsieve-worker-") as scratch,
        stopped_by_signals(stop),
    ):
        refuse_other_versions(db)
        worker = ClusterWorker(db, machine, equipment, Path(scratch))
        log.log(NOTICE, "Worker %s has joined %s. Ctrl-C stops it.", worker.name, db.address)
        await worker.serve(stop)
