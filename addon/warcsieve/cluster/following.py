"""Follows a submitted job: gathers what its workers have done, until it ends or is paused."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import shlex
import shutil
import time
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import SqliteFrontier
from warcsieve.cluster import private_hosts, roster
from warcsieve.cluster.faults import Outage
from warcsieve.cluster.gathering import Gatherer
from warcsieve.cluster.reports import BatchReport
from warcsieve.cluster.roster import ListedWorker
from warcsieve.cluster.submission import JobStatus, Submission
from warcsieve.cluster.terms import Terms
from warcsieve.logs import NOTICE

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_REPORTS_AT_ONCE = 32
_SILENCE_SECONDS = 5
# How long a job that has stopped waits for the batches under way. The rest come when it resumes.
_WINDING_DOWN_SECONDS = 15
_DOWNLOADS = ".gathering"


class JobFollower:
    """Set `revised` to give the workers new terms."""

    def __init__(self, context: Context, submission: Submission, frontier: SqliteFrontier) -> None:
        self.gatherer = Gatherer(context, frontier)
        self.status = JobStatus()
        self.revised: Terms | None = None
        self._context = context
        self._submission = submission
        self._workers: list[ListedWorker] = []
        self._unserved: str | None = None
        self._is_private = private_hosts.is_plainly_private(context.job)
        self._started = time.monotonic()
        self._said: set[str] = set()
        self._gathered: list[int] = []

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def progress(self) -> dict[str, object]:
        tally = self._context.recorder.tally
        in_hand = sum(each.doing.kept for each in self._workers if each.silence < _SILENCE_SECONDS)
        return {
            "kept": tally.kept + in_hand,
            "refused": tally.refused,
            "failed": tally.failed,
            "queued": max(0, self.status.waiting - in_hand),
            "active": 0,
            "bytes": self.status.bytes,
            "seconds": self.seconds,
            "workers": [
                {
                    "name": worker.name,
                    "state": _state_of(worker),
                    "hosts": worker.doing.hosts,
                    "kept": self.gatherer.kept_by[worker.name] + worker.doing.kept,
                    "problem": worker.doing.trouble,
                }
                for worker in self._workers
            ],
        }

    async def follow(self) -> None:
        """Sits out outages. Afterwards `status` says how the job stands."""
        stop, ends_at = self._context.stop, None
        while True:
            try:
                await asyncio.to_thread(self._look, stop.is_set())
                has_more = await self._gather()
                self._say(self._news())
            except Outage as outage:
                if stop.is_set():
                    if self.status.state == "running":
                        log.warning("the job could not be paused, so its workers go on: %s", outage)
                    break
                self._say({f"{outage}; trying again": logging.WARNING})
                await self._pause(1)
                continue
            if self.status.state != "running":
                ends_at = ends_at or time.monotonic() + _WINDING_DOWN_SECONDS
                is_late = time.monotonic() > ends_at
                if not has_more and (is_late or not self.status.under_way):
                    return
                if is_late and stop.is_set():
                    break
            if not has_more:
                await asyncio.sleep(_POLL_SECONDS)
        self.status = self.status._replace(state="stopped", stopped_by="signal")

    def _look(self, is_pausing: bool) -> None:
        submission, most_seconds = self._submission, self._context.job.crawl.max_time
        if is_pausing or (most_seconds and self.seconds > most_seconds):
            submission.stop("signal" if is_pausing else "max_time")
        elif terms := self.revised:
            submission.revise(terms)
        self.status = submission.status()
        self._workers = roster.workers_on(submission.db, submission.job)
        self._unserved = private_hosts.first_unserved(submission.db, submission.job)

    async def _gather(self) -> bool:
        """Says whether there may be more. A report is forgotten once the archive has it safe."""
        submission, writer = self._submission, self._context.writer
        await self._forget_gathered()
        rows = await asyncio.to_thread(submission.reports, _REPORTS_AT_ONCE)
        folder = writer.path / _DOWNLOADS
        try:
            for number, packed in rows:
                report = await asyncio.to_thread(self._download, packed, folder)
                await self.gatherer.take(report, folder)
                self._gathered.append(number)
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        await self._forget_gathered()
        return len(rows) == _REPORTS_AT_ONCE

    async def _forget_gathered(self) -> None:
        if self._gathered:
            await self._context.writer.committed()
            await asyncio.to_thread(self._submission.forget_reports, self._gathered)
            self._gathered = []

    def _download(self, packed: bytes, folder: Path) -> BatchReport:
        report = BatchReport.unpack(packed)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(0o700)
        for name in report.files:
            self._submission.store.download(name, folder)
        return report

    def _news(self) -> dict[str, int]:
        """What keeps the job waiting, each with its log level."""
        if self.status.state != "running":
            return {}
        command = f"warcsieve worker --cluster {shlex.quote(str(self._submission.db.address))}"
        if self._unserved or self._is_private:
            command += " --allow-private"
        if not self._workers:
            return {f"Waiting for a worker. Start one, on any machine: {command}": NOTICE}
        troubled = (each for each in self._workers if each.doing.trouble)
        news = [f"worker {each.name}: {each.doing.trouble}" for each in troubled]
        if host := self._unserved:
            news.append(f"{host} leads to a private address, and waits for this worker: {command}")
        return dict.fromkeys(news, logging.WARNING)

    def _say(self, news: dict[str, int]) -> None:
        for text in news.keys() - self._said:
            log.log(news[text], "%s", text)
        self._said = set(news)

    async def _pause(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._context.stop.wait(), seconds)


def _state_of(worker: ListedWorker) -> str:
    if worker.silence > _SILENCE_SECONDS:
        return "silent"
    if worker.doing.trouble:
        return "troubled"
    return "working" if worker.doing.hosts else "idle"
