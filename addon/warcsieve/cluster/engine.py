"""Procrastinate as a worker uses it: tasks under locks, heartbeats, and stalled tasks."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any

import psycopg
from procrastinate import App, JobContext, PsycopgConnector
from procrastinate.exceptions import AppNotOpen, ConnectorException
from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager
from procrastinate.worker import Worker

from warcsieve.cluster.database import SESSION, DatabaseAddress
from warcsieve.cluster.faults import DatabaseDown

_HEARTBEAT_SECONDS = 1
_POLL_SECONDS = 0.25
_CONNECT_SECONDS = 5


class _Manager(JobManager):
    """The queues are those of the jobs that this worker can serve at the moment."""

    queues: Callable[[], list[str]]
    on_fetch: Callable[[Job], None]

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        job = await super().fetch_job(served, worker_id) if (served := self.queues()) else None
        if job:
            self.on_fetch(job)
        return job

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        """A turn ends its task itself, in one transaction with its results."""


class Engine:
    """Lasts until `stop`, or until the database is lost. `work` gets each task's number."""

    def __init__(
        self,
        address: DatabaseAddress,
        slots: int,
        patience: float,
        queues: Callable[[], list[str]],
        on_fetch: Callable[[int, str], None],
        work: Callable[[int], Awaitable[None]],
    ) -> None:
        self._address = address
        self._patience = patience
        connector = PsycopgConnector(
            kwargs=address.options,
            min_size=1,
            max_size=1,
            timeout=_CONNECT_SECONDS,
            configure=_configure,
        )
        self._app = App(connector=connector)
        self._app.job_manager = self._manager = _Manager(connector)
        self._manager.queues = queues
        self._manager.on_fetch = lambda job: on_fetch(job.id or 0, job.queue)

        @self._app.task(name="batch", pass_context=True)
        async def batch(context: JobContext, /, **_: object) -> None:
            await work(context.job.id or 0)

        self._app.tasks = {"batch": batch}
        self._worker: Any = Worker(
            self._app,
            concurrency=slots,
            fetch_job_polling_interval=_POLL_SECONDS,
            install_signal_handlers=False,
            update_heartbeat_interval=_HEARTBEAT_SECONDS,
            stalled_worker_timeout=patience,
        )

    @property
    def worker_id(self) -> int | None:
        number: int | None = self._worker.worker_id
        return number

    async def run(self) -> None:
        """Raises DatabaseDown."""
        async with self._explained():
            try:
                await self._app.open_async()
                await self._worker.run()
            finally:
                await self._app.close_async()

    def stop(self) -> None:
        """`run` returns once the tasks under way have ended."""
        self._worker.stop()

    async def stalled_tasks(self) -> list[int]:
        async with self._explained():
            await self._manager.prune_stalled_workers(self._patience)
            stalled = await self._manager.get_stalled_jobs(seconds_since_heartbeat=self._patience)
        return [job.id or 0 for job in stalled]

    @contextlib.asynccontextmanager
    async def _explained(self) -> AsyncIterator[None]:
        try:
            yield
        except (AppNotOpen, ConnectorException, psycopg.Error) as error:
            raise DatabaseDown(self._address.explain(error.__cause__ or error)) from None


async def _configure(connection: psycopg.AsyncConnection[Any]) -> None:
    # So that a worker which freezes holds no lock.
    await connection.set_autocommit(True)
    await connection.execute(f"{SESSION}; SET synchronous_commit TO DEFAULT")
