"""One turn's work: the ordinary crawler on a scratch archive, then the store, then the database.

Nothing counts before the last step, which is one transaction, and fails if the turn was given up.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import limits
from warcsieve.archive.borrowing import BorrowingWriter
from warcsieve.archive.frontier import FrontierEntry
from warcsieve.cluster import private_hosts
from warcsieve.cluster.batch_frontier import BatchFrontier
from warcsieve.cluster.commissions import Commission
from warcsieve.cluster.copies import SharedCopies
from warcsieve.cluster.database import Database
from warcsieve.cluster.facts import SharedFacts
from warcsieve.cluster.faults import Outage, PassedOn, StoreDown, TurnLost
from warcsieve.cluster.frontier import packed
from warcsieve.cluster.gate import SharedPoliteness
from warcsieve.cluster.notes import QueueNotes
from warcsieve.cluster.reports import BatchReport, ReportingRecorder
from warcsieve.cluster.state import BatchState, SharedRobots
from warcsieve.cluster.store import new_names
from warcsieve.cluster.turns import Allowance, Turn, end_turn, stop_job
from warcsieve.crawl.crawler import BatchEnd, Crawler
from warcsieve.crawl.fetching.direct import DirectFetcher
from warcsieve.crawl.fetching.user_agent import UserAgent
from warcsieve.http.cookies import CookieJar
from warcsieve.scanning import Scanner

if TYPE_CHECKING:
    from warcsieve.archive import ArchiveWriter
    from warcsieve.capture import Recorder
    from warcsieve.crawl.context import ProxyContext
    from warcsieve.crawl.fetching.fetcher import Fetcher
    from warcsieve.crawl.fetching.robots import RobotsKeeper
    from warcsieve.crawl.intake import Intake
    from warcsieve.http.addresses import AddressGuard
    from warcsieve.policy import Policy

type BrowserOpener = Callable[
    [ProxyContext, UserAgent, RobotsKeeper, AddressGuard],
    contextlib.AbstractAsyncContextManager[Fetcher],
]

_MOST_BYTES = 256 * limits.MIB
# A longer wait for the host is left to Procrastinate, and frees the thread for another host.
_LONG_WAIT = 3
# What is known of a guess is lost with its batch, and it may need several requests.
_STEPS_FOR_GUESSES = 32
_BROWSER_FACTOR = 4  # Each batch starts its own browser.
_WATCH_SECONDS = 0.2
_STORE_PATIENCE = 90
_STORE_PAUSE = 2


@dataclass(slots=True)
class BatchControl:
    """Shared with the worker's other threads, which set the first three."""

    seconds: float
    is_recalled: bool = False
    rivals: int = 1  # the job's batches under way, which share its bandwidth
    kept: int = 0
    trouble: str | None = None


class Batch:
    """A ProxyContext for one run of `work`, on a thread and an event loop of its own."""

    writer: ArchiveWriter
    recorder: Recorder
    policy: Policy
    state: BatchState

    def __init__(
        self, db: Database, turn: Turn, commission: Commission, control: BatchControl, worker: str
    ) -> None:
        self.job = commission.job
        self.stop = asyncio.Event()
        self.ui_authority: str | None = None
        self._turn = turn
        self._commission = commission
        self._control = control
        self._worker = worker
        self._outage: Outage | None = None
        self._db = db.watched(self._spoil)
        self._facts = SharedFacts(self._db, turn.job)
        self._copies = SharedCopies(self._db, turn.job, commission.store.watched(self._spoil))
        self._frontier = BatchFrontier(self._db, turn, commission.terms.lanes)

    def on_reload(self, callback: Callable[[], None]) -> None:
        """An edit ends the batch instead."""

    async def work(self, folder: Path, allowance: Allowance, browser: BrowserOpener) -> None:
        turn, commission, terms = self._turn, self._commission, self._commission.terms
        notes = QueueNotes.of(self._db, turn)
        cookies = self._facts.cookies(None if turn.lane and terms.has_login else turn.host)
        run, likenesses = commission.run_at(turn.host), notes.likenesses.union(terms.likenesses)
        with (
            commission.policy(self._facts) as self.policy,
            BorrowingWriter.in_folder(folder, run, self._copies, likenesses) as writer,
        ):
            writer.borrow([*self._copies.sample_of(turn.host), *notes.urls])
            recorder = self._record_into(writer)
            agent, end = await self._crawl(CookieJar(cookies), notes, allowance, browser)
            if self._outage:
                raise self._outage
            files, copies = writer.close_files(new_names("batch"))
            notes.recollection = end.recollection
            notes.likenesses = writer.likenesses().difference(terms.likenesses)
            notes.add([copy.capture for copy in copies.values()], recorder)
            for file in files:
                self._upload(file)
            names, state = [file.name for file in files], self.state
            report = BatchReport(
                self._worker, names, copies, recorder.rulings, state.charges, state.fetched_robots
            )
            try:
                with self._db.transaction(durable=True):
                    turn.hold(self._db)
                    self._facts.change_cookies(cookies, agent.requests.cookies)
                    notes.save(self._db, turn)
                    self._settle(report, end, agent)
            except TurnLost:
                for name in names:
                    commission.store.discard(name)
                raise

    def _record_into(self, writer: BorrowingWriter) -> ReportingRecorder:
        commission = self._commission
        self.job = self.job.changed(archive=writer.path)
        self.writer, writer.removals = writer, commission.removals
        writer.redactor.add_headers(self.job.secret_headers)
        contested = commission.budget if commission.terms.lanes and self._turn.host else None
        self.state = BatchState(writer, self._facts, self._turn.task, contested)
        self.policy.consult(self.state)
        self._frontier.on_take = partial(self._prepare_for, writer)
        self.recorder = recorder = ReportingRecorder(writer, lambda: self.policy)
        return recorder

    async def _crawl(
        self, cookies: CookieJar, notes: QueueNotes, allowance: Allowance, browser: BrowserOpener
    ) -> tuple[UserAgent, BatchEnd]:
        turn, guard = self._turn, self._commission.guard(self._pass_on)
        async with contextlib.AsyncExitStack() as stack:
            direct = DirectFetcher(self.job, self.recorder, guard)
            stack.callback(direct.close)
            agent = UserAgent(self, direct, cookies, partial(SharedPoliteness, self._db, turn.task))
            agent.host(turn.host).health = notes.health
            # Only now, since the agent's ceiling for one transfer is that of the whole job.
            self.job = self.job.changed(
                max_urls=allowance.urls, max_bytes=allowance.bytes, max_time=allowance.seconds
            )
            robots = SharedRobots(self, agent, self.state)
            for scheme in ("http", "https") if turn.host and self.policy.robots else ():
                robots.current(f"{scheme}://{turn.host}")  # For its Crawl-delay.
            fetcher: Fetcher = agent
            if turn.lane:
                fetcher = await stack.enter_async_context(browser(self, agent, robots, guard))
            scanner = stack.enter_context(Scanner(self.job.archive, with_workers=False))
            crawler = Crawler(self, self._frontier, agent, robots, fetcher, scanner)
            # A queue's first batch is short, since other workers may wait for its links.
            is_long = turn.lane and not notes.is_first
            seconds = self._control.seconds * (_BROWSER_FACTOR if is_long else 1)

            def begin(intake: Intake) -> None:
                if turn.host:
                    stack.callback(asyncio.create_task(self._watch(intake, agent, seconds)).cancel)
                else:
                    for _ in intake.reconsider():
                        pass

            frontier = self._frontier
            end = await crawler.run_batch(notes.recollection, begin, lambda: not frontier.is_closed)
        return agent, end

    async def _watch(self, intake: Intake, agent: UserAgent, seconds: float) -> None:
        """Ends the batch when it has had its time. What has begun is finished, retries and all."""
        control, frontier, tally = self._control, self._frontier, self.recorder.tally
        host, began = agent.host(self._turn.host), time.monotonic()
        with contextlib.suppress(Outage):  # `_spoil` has heard of it.
            while not control.is_recalled:
                if bandwidth := self.job.crawl.bandwidth:
                    agent.meter.bandwidth = max(1, bandwidth // control.rivals)
                await asyncio.sleep(_WATCH_SECONDS)
                control.kept, wait = tally.kept, host.seconds_to_wait()
                is_over = time.monotonic() - began > seconds or wait > _LONG_WAIT
                fewest = _STEPS_FOR_GUESSES if frontier.has_guessed else 1
                if (is_over and frontier.taken >= fewest) or tally.kept_bytes > _MOST_BYTES:
                    frontier.is_closed = True
                    intake.hand_back()
                if wait > _WATCH_SECONDS and not intake.unsettled and frontier.is_closed:
                    break
        self.stop.set()

    def _prepare_for(self, writer: BorrowingWriter, entries: list[FrontierEntry]) -> None:
        writer.borrow(entry.url for entry in entries)
        if (gates := self.policy.gates).has_whole_rules:
            for entry in entries:
                step: FrontierEntry | None = entry
                needs = []
                for _ in range(limits.NESTING * limits.REDIRECTS):
                    if not (step and step.via and (step.embedded or step.redirects)):
                        break
                    needs.append((step.via, step.url))
                    step = self._frontier.get(step.via)
                gates.note_needs(needs)

    def _pass_on(self) -> None:
        with contextlib.suppress(Outage):  # `_spoil` has heard of it.
            if private_hosts.pass_on(self._db, self._turn):
                self._spoil(PassedOn())

    def _spoil(self, outage: Outage) -> None:
        """The crawler passes over some errors, and what it then does must not count."""
        self._outage = self._outage or outage
        self.stop.set()

    def _upload(self, file: Path) -> None:
        """Sits out a short outage, so that the batch need not be fetched again."""
        deadline = time.monotonic() + _STORE_PATIENCE
        while True:
            try:
                self._commission.store.put(file)
                self._control.trouble = None
                return
            except StoreDown as outage:
                self._control.trouble = str(outage)
                if time.monotonic() > deadline or self._control.is_recalled:
                    raise
            time.sleep(_STORE_PAUSE)

    def _settle(self, report: BatchReport, end: BatchEnd, agent: UserAgent) -> None:
        """Every batch writes the tables in this order. All need the job's row, so it is last."""
        db, turn, frontier = self._db, self._turn, self._frontier
        settlement = frontier.commit()
        frontier.lessons.commit()
        self.state.commit()
        self._copies.add(report.copies.values())
        repeated = set(settlement.repeated)
        report.rulings = [
            each
            for each in report.rulings
            if not (each.accepted is False and each.candidate.url in repeated)
        ]
        report.entries = list(map(packed, settlement.entries))
        report.refused_by = settlement.refused_by
        moves = self.policy.gates.scope.redirects
        sweeps = end.scope_moved or self.state.was_outbid or bool(moves and len(self.job.seeds) > 1)
        sql = """
            WITH job AS (
                UPDATE jobs SET waiting = waiting + %s, downloads = downloads + %s,
                    bytes = bytes + %s, sweep_due = sweep_due OR %s,
                    swept_until = CASE WHEN %s THEN swept_until ELSE %s END
                WHERE id = %s RETURNING id
            )
            INSERT INTO reports (job, report) SELECT id, %b FROM job
        """
        spent = settlement.waiting, end.downloads, agent.meter.total
        sweep = sweeps, bool(turn.host), frontier.swept_until
        db.rows(sql, (*spent, *sweep, turn.job, report.pack()))
        self._facts.add_scope_moves(moves)
        if end.lapsed_at:
            stop_job(db, turn.job, "login", end.lapsed_at)
        wait = agent.host(turn.host).seconds_to_wait()
        end_turn(db, turn.task, wait if wait > _WATCH_SECONDS else 0, 0, settlement.queues)
