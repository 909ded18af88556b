"""A worker: it takes turns from all the jobs that it can serve, until it is told to stop."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import socket
import tempfile
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from warcsieve.archive.secrets import private_key
from warcsieve.cluster import roster
from warcsieve.cluster.batch import Batch, BatchControl, BrowserOpener
from warcsieve.cluster.database import Database
from warcsieve.cluster.engine import Engine
from warcsieve.cluster.faults import DatabaseDown, PassedOn, StoreDown, TurnLost
from warcsieve.cluster.offers import Offers
from warcsieve.cluster.roster import Doing
from warcsieve.cluster.terms import Machine
from warcsieve.cluster.turns import Turn, end_turn, stop_job
from warcsieve.errors import WarcsieveError
from warcsieve.logs import NOTICE
from warcsieve.policy.job import Job

log = logging.getLogger(__name__)

_ROUND_SECONDS = 0.5
_MOST_ERRORS = 5


@dataclass(frozen=True, slots=True)
class Equipment:
    """What a worker needs from the parts above it. `check_browser` raises UsageError."""

    run_loop: Callable[[Coroutine[Any, Any, None]], None]
    open_browser: BrowserOpener
    check_browser: Callable[[Job], None]


@dataclass(slots=True)
class _Task:
    control: BatchControl
    has_browser: bool
    turn: Turn | None = None


class ClusterWorker:
    def __init__(self, db: Database, machine: Machine, equipment: Equipment, scratch: Path) -> None:
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._db = db
        self._machine = machine
        self._equipment = equipment
        self._scratch = scratch
        self._offers = Offers(db, machine, scratch, equipment.check_browser)
        self._tasks: dict[int, _Task] = {}
        self._threads = ThreadPoolExecutor(machine.batches, "batch")
        self._is_leaving = False
        self._outage: str | None = None

    async def serve(self, stop: asyncio.Event) -> None:
        """Batches under way keep what they have, and hand the rest back."""
        machine = self._machine
        with self._threads:
            while not stop.is_set():
                calls = self._queues, self._note_task, self._work
                engine = Engine(self._db.address, machine.batches, machine.patience, *calls)
                rounds = asyncio.create_task(self._keep_house(engine))
                leaving = asyncio.create_task(self._leave(engine, stop))
                try:
                    await engine.run()
                except DatabaseDown as outage:
                    self._tell_of(outage)
                finally:
                    rounds.cancel()
                    leaving.cancel()
                    await asyncio.wait([rounds, leaving])
                if not rounds.cancelled():
                    rounds.result()
                await asyncio.sleep(0 if stop.is_set() else _ROUND_SECONDS)

    async def _leave(self, engine: Engine, stop: asyncio.Event) -> None:
        await stop.wait()
        self._is_leaving = True
        while True:
            self._recall_all(engine)
            await asyncio.sleep(0.1)

    def _recall_all(self, engine: Engine) -> None:
        engine.stop()
        for task in self._tasks.values():
            task.control.is_recalled = True

    def _queues(self) -> list[str]:
        """One browser at a time, since mitmproxy keeps its state in globals."""
        has_browser = any(task.has_browser for task in self._tasks.values())
        return self._offers.queues(with_browser=not has_browser)

    def _note_task(self, number: int, queue: str) -> None:
        control = BatchControl(self._machine.batch_time, self._is_leaving)
        self._tasks[number] = _Task(control, queue.endswith("browser"))

    async def _keep_house(self, engine: Engine) -> None:
        try:
            while True:
                try:
                    await self._make_round(engine)
                except DatabaseDown as outage:
                    self._tell_of(outage)
                await asyncio.sleep(_ROUND_SECONDS if engine.worker_id else 0.05)
        finally:
            self._recall_all(engine)

    async def _make_round(self, engine: Engine) -> None:
        if not (worker_id := engine.worker_id):
            return None
        allows = self._machine.allow_private
        entry = worker_id, self.name, allows, self._doings()
        if not await asyncio.to_thread(roster.sign_in, self._db, *entry):
            log.warning("this worker was silent for too long; it drops its batches and joins again")
            return self._recall_all(engine)
        if self._outage:
            self._outage = None
            log.log(NOTICE, "The database is back.")
        await asyncio.to_thread(self._offers.refresh)
        for task in self._tasks.values():
            if task.turn:
                task.control.is_recalled |= not self._offers.still_wants(task.turn)
                task.control.rivals = self._offers.batches_under_way(task.turn.job)
        for number in await engine.stalled_tasks():
            await asyncio.to_thread(end_turn, self._db, number)
        return None

    def _doings(self) -> dict[int, Doing]:
        doings = {job: Doing(trouble=trouble) for job, trouble in self._offers.troubles().items()}
        for task in self._tasks.values():
            if task.turn:
                doing = doings.setdefault(task.turn.job, Doing())
                doing.hosts += filter(None, [task.turn.host])
                doing.kept += task.control.kept
                doing.trouble = doing.trouble or task.control.trouble
        return doings

    async def _work(self, number: int) -> None:
        try:
            work = partial(Context().run, self._take_turn, number, self._tasks[number])
            await asyncio.wrap_future(self._threads.submit(work))
        finally:
            del self._tasks[number]

    def _take_turn(self, number: int, task: _Task) -> None:
        """Whatever happens, the task is ended, here or by whoever finds this worker gone."""
        wait, problem = 0.0, None
        try:
            if self._crawl(number, task):
                return None
            wait = _ROUND_SECONDS
        except TurnLost:
            return None
        except PassedOn as reason:
            log.info("%s", reason)
        except Exception as error:
            problem = str(error) if isinstance(error, WarcsieveError) else f"{error!r}"
            if isinstance(error, DatabaseDown):
                self._tell_of(error)
            else:
                log.warning("a batch is handed back: %s", problem, exc_info=True)
            if isinstance(error, StoreDown) and task.turn and self._offers.lacks_store(task.turn):
                problem = None  # It is no fault of this queue's.
        while True:
            with contextlib.suppress(DatabaseDown):
                return self._hand_back(number, task.turn, wait, problem)
            if self._is_leaving:
                return None
            time.sleep(_ROUND_SECONDS)

    def _crawl(self, number: int, task: _Task) -> bool:
        """False if the turn has to wait."""
        task.turn = turn = Turn.of(self._db, number)
        commission = turn and self._offers.commission(turn)
        if not (turn and commission) or task.control.is_recalled:
            return False
        db = self._db.watched(lambda outage: None)  # A transaction needs a view of its own.
        if not (allowance := turn.allowance(db, commission.terms)):
            return False
        private_key.borrowed.set(commission.terms.key)
        with tempfile.TemporaryDirectory(dir=self._scratch) as folder:
            batch = Batch(db, turn, commission, task.control, self.name)
            self._equipment.run_loop(
                batch.work(Path(folder), allowance, self._equipment.open_browser)
            )
        return True

    def _hand_back(self, number: int, turn: Turn | None, wait: float, problem: str | None) -> None:
        """A queue that fails again and again stops its job, which could otherwise never end."""
        if not (turn and problem):
            return end_turn(self._db, number, wait)
        if turn.errors + 1 >= _MOST_ERRORS:
            stop_job(self._db, turn.job, "error", f"{turn.host}, on {self.name}: {problem}")
            return end_turn(self._db, number, errors=0)
        return end_turn(self._db, number, 2.0**turn.errors - 1, turn.errors + 1)

    def _tell_of(self, outage: DatabaseDown) -> None:
        if not self._outage:
            log.warning("%s; trying again", outage)
        self._outage = str(outage)
