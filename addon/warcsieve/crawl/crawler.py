"""The crawl's main loop: gives each ready host its next step, until it is done or stopped."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from warcsieve.archive import Capture
from warcsieve.archive.frontier import IndexFault, UrlKind, UrlState
from warcsieve.crawl.claims import Referral
from warcsieve.crawl.fetching.fetcher import CeilingReached
from warcsieve.crawl.intake import Intake
from warcsieve.crawl.planner import Need, Operation, Planner
from warcsieve.crawl.resuming import mend, seeds_that_set_cookies
from warcsieve.crawl.scheduler import Lease, Scheduler, Work
from warcsieve.crawl.summary import CrawlSummary, Spent, summary_of
from warcsieve.errors import ArchiveError

if TYPE_CHECKING:
    from warcsieve.crawl.context import Context, Frontier
    from warcsieve.crawl.fetching.fetcher import Fetcher
    from warcsieve.crawl.fetching.robots import RobotsKeeper
    from warcsieve.crawl.fetching.user_agent import UserAgent
    from warcsieve.crawl.recollection import Recollection
    from warcsieve.crawl.repairing import WantedUrl
    from warcsieve.policy import Candidate
    from warcsieve.policy.job import Job
    from warcsieve.scanning import Scanner

log = logging.getLogger(__name__)

# Downloads wait while this many captures wait to be stored or scanned.
_UNSCANNED = 256
# How many URLs are dealt with before the rest of the program gets a turn.
_STRETCH = 200

# Work on the frontier that yields after each URL.
type Chore = Iterator[None]


class BatchEnd(NamedTuple):
    stopped_by: str | None
    downloads: int
    scope_moved: bool
    lapsed_at: str | None
    recollection: Recollection


class Repair(NamedTuple):
    """Has a finished run go on with these URLs alone. `spent` counts towards its limits."""

    misses: Sequence[WantedUrl]
    spent: Spent = Spent()


def rules_digest(job: Job) -> str:
    """Changes with whatever could undo a refusal on an answer. A rule may hold a secret."""
    texts = [rule.text for rule in job.rules]
    rules = repr((texts, job.scope.max_file_size, job.scope.max_page_size, job.allow_private))
    return hashlib.sha256(rules.encode()).hexdigest()


class Crawler:
    def __init__(
        self,
        context: Context,
        frontier: Frontier,
        agent: UserAgent,
        robots: RobotsKeeper,
        fetcher: Fetcher,
        scanner: Scanner,
        repair: Repair | None = None,
    ) -> None:
        """`fetcher` is the agent itself, or a browser that works through it."""
        self._repair = repair
        self._cookies = agent.requests.cookies
        self._spent = repair.spent if repair else Spent()
        self._context = context
        self._frontier = frontier
        self._meter = agent.meter
        self._meter.total = self._spent.bytes
        self._robots = robots
        self._scheduler = Scheduler(context, agent.host)
        self._intake = Intake(context, frontier, self._scheduler)
        self._planner = Planner(
            context, self._scheduler, self._intake, agent, robots, fetcher, scanner
        )
        self._tasks: dict[asyncio.Task[None], tuple[Lease, Need]] = {}
        self._chores: list[Chore] = []
        self._started = time.monotonic()
        self._downloads = self._spent.downloads
        self._errors = 0
        self._stopped_by: str | None = None
        self._stop_at_once = False

    def progress(self) -> dict[str, object]:
        tally = self._context.recorder.tally
        return {
            "kept": tally.kept,
            "refused": tally.refused,
            "failed": tally.failed,
            "queued": self._scheduler.waiting,
            "active": self._scheduler.active,
            "bytes": self._meter.total,
            "seconds": time.monotonic() - self._started,
        }

    async def run(self) -> CrawlSummary:
        """The whole crawl."""
        last_chores = [self._planner.login_watch.last_checks(), self._add_misses()]
        await self._work(self._start, partial(self._take_up_rest, last_chores))
        self._intake.claims.forget()  # The export needs the memory before the collector comes.
        return self._summary()

    async def run_batch(
        self,
        earlier: Recollection,
        begin: Callable[[Intake], None],
        is_last: Callable[[], bool],
    ) -> BatchEnd:
        """Works off what a shared frontier gives. The crawl's start and end are the caller's."""
        self._planner.take_up(earlier)
        login_watch = self._planner.login_watch
        last_chores = [login_watch.last_checks()]

        def start() -> None:
            self._count_queues()
            begin(self._intake)

        await self._work(start, lambda: last_chores.pop() if last_chores and is_last() else None)
        if login_watch.lapsed_at:
            login_watch.ask_again()
            self._intake.hand_back()
        return BatchEnd(
            self._stopped_by,
            self._downloads,
            self._planner.follower.scope_moved,
            login_watch.lapsed_at,
            self._planner.recollection(),
        )

    async def _work(self, start: Callable[[], None], when_dry: Callable[[], Chore | None]) -> None:
        context, loop = self._context, asyncio.get_running_loop()
        context.writer.before_commit(self._intake.flush)
        context.on_reload(self._reloaded)
        context.recorder.observe(self._count_errors)
        helpers = [loop.create_task(self._stop_when_told()), loop.create_task(self._make_way())]
        seconds = context.job.crawl.max_time
        deadline = (
            loop.call_later(seconds - self._spent.seconds, self._stop, "max_time")
            if seconds
            else None
        )
        try:
            start()
            await self._dispatch(when_dry)
        finally:
            if deadline:
                deadline.cancel()
            for task in (*helpers, *self._tasks):
                task.cancel()
            await asyncio.wait([*helpers, *self._tasks])
            await self._planner.backlog.drain()
            await self._robots.close()
        if context.writer.failure:
            raise context.writer.failure
        self._intake.hand_back()

    def _start(self) -> None:
        if self._context.writer.resumed:
            mend(self._context, self._frontier, retry_failed=not self._repair)
        self._count_queues()
        if self._context.writer.resumed and not self._repair:
            self._planner.login_watch.ask_again()
        if self._context.writer.resumed and self._lacks_cookies():
            for seed in seeds_that_set_cookies(self._context, self._frontier):
                self._intake.requeue(seed, refetch=True)
        self._reloaded()
        self._intake.offer(self._context.job.seeds, Referral(seed=True))
        self._intake.offer(self._context.job.sitemap, Referral(UrlKind.SITEMAP))

    def _count_queues(self) -> None:
        for host, count in self._frontier.queue_lengths().items():
            self._scheduler.add(host, count)

    def _lacks_cookies(self) -> bool:
        return self._context.job.requests.cookie_jar and not any(self._cookies)

    def _add_misses(self) -> Chore:
        """Last of all, since a run that has lost its frontier first finds its pages again."""
        if self._repair:
            self._planner.misses.add(self._repair.misses)
        yield

    def _reloaded(self) -> None:
        """What is queued meets the new policy in its turn. What was refused is judged again now."""
        job = self._context.job
        self._meter.bandwidth = job.crawl.bandwidth
        rules = rules_digest(job)
        if (before := self._frontier.swap_rules(rules)) is not None:
            self._chores.append(self._intake.reconsider())
            if before != rules:
                self._chores.append(self._intake.requeue_all(UrlState.DROPPED))
        self._scheduler.changed.set()

    async def _dispatch(self, when_dry: Callable[[], Chore | None]) -> None:
        scheduler = self._scheduler
        while not self._stop_at_once:
            scheduler.changed.clear()
            if self._work_a_stretch():
                await asyncio.sleep(0)
            elif self._tasks or (scheduler.waiting and not self._stopped_by):
                await scheduler.changed.wait()
            elif not self._stopped_by and (chore := when_dry()):
                self._chores.append(chore)
            else:
                return

    def _take_up_rest(self, last_chores: list[Chore]) -> Chore | None:
        """What a crawl has left to do when nothing is queued."""
        follower = self._planner.follower
        if next(self._intake.in_state(UrlState.POSTPONED), None):
            return self._intake.requeue_all(UrlState.POSTPONED)
        if follower.scope_moved:
            follower.scope_moved = False
            return self._intake.reconsider()
        return last_chores.pop() if last_chores else None

    def _work_a_stretch(self) -> bool:
        """Starts what can be started, and says whether there may be more."""
        for _ in range(_STRETCH):
            if self._stopped_by:
                return False
            self._intake.admit()
            if self._chores:
                if next(self._chores[0], "end") == "end":
                    self._chores.pop(0)
                continue
            has_room = len(self._tasks) - self._scheduler.active < _UNSCANNED
            if not (queue := has_room and self._scheduler.next_ready()):
                return False
            lease = self._intake.take(queue)
            if lease and (operation := self._planner.plan(lease)):
                self._begin(lease, operation)
            self._scheduler.offer(queue)
        return True

    def _begin(self, lease: Lease, operation: Operation) -> None:
        if operation.need is not Need.NONE:
            if limit := self._limit_reached(lease):
                self._stopped_by = limit
                self._scheduler.put_back(lease)
                return
            self._downloads += operation.need is Need.DOWNLOAD and not lease.attempts
            self._scheduler.begin_request(lease, exclusive=operation.need is Need.EXCLUSIVE)
        # A request takes its host's turn at once, so that the scheduler sees the delay begin.
        task = asyncio.Task(
            self._perform(lease, operation),
            loop=asyncio.get_running_loop(),
            eager_start=operation.need is not Need.NONE,
        )
        self._tasks[task] = lease, operation.need
        task.add_done_callback(self._finished)

    def _limit_reached(self, lease: Lease) -> str | None:
        job = self._context.job
        if job.crawl.max_bytes and self._meter.total >= job.crawl.max_bytes:
            return "max_bytes"
        if job.crawl.max_urls and self._downloads >= job.crawl.max_urls and not lease.attempts:
            return "max_urls"
        return None

    async def _perform(self, lease: Lease, operation: Operation) -> None:
        try:
            try:
                rest: Work | None = await operation.work()
            finally:
                if operation.need is not Need.NONE:
                    self._scheduler.end_request(lease)
            while rest:
                rest = await rest()
        except CeilingReached:
            self._stop("max_bytes")
        except (ArchiveError, IndexFault):
            raise
        except Exception as error:
            log.info("%s", error, exc_info=True)
            self._planner.failures.fail(lease, f"internal error: {error!r}", None)

    def _finished(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        self._scheduler.changed.set()
        if self._planner.login_watch.lapsed_at and not self._stop_at_once:
            self._stopped_by = "login"
        if not task.cancelled() and (error := task.exception()):
            self._context.writer.fail(error)
            self._stop("signal")

    async def _make_way(self) -> None:
        """Puts a slow download back, to go on later, when such have taken every connection."""
        while True:
            await asyncio.sleep(1)
            if not (in_the_way := self._scheduler.in_the_way()):
                continue
            tasks = {lease: t for t, (lease, need) in self._tasks.items() if need is Need.DOWNLOAD}
            if lease := next(filter(tasks.__contains__, in_the_way), None):
                self._interrupt(lease, tasks[lease])

    def _interrupt(self, lease: Lease, task: asyncio.Task[None]) -> None:
        log.info("%s: making way for another host", lease.entry.url)
        lease.excused += 1
        task.add_done_callback(lambda _: self._scheduler.put_back(lease))
        task.cancel()

    async def _stop_when_told(self) -> None:
        await self._context.stop.wait()
        self._stop("signal")

    def _stop(self, cause: str) -> None:
        self._stopped_by, self._stop_at_once = cause, True
        self._scheduler.changed.set()

    def _count_errors(self, _: Candidate, outcome: object) -> None:
        self._errors += isinstance(outcome, Capture) and outcome.status >= 400

    def _summary(self) -> CrawlSummary:
        context, login_watch = self._context, self._planner.login_watch
        context.recorder.stand_in_judge.accept_earlier()
        if login_watch.lapsed_at:
            login_watch.ask_again()
        self._intake.hand_back()
        context.writer.flush()
        left = sum(self._frontier.queue_lengths().values()) + self._intake.unsettled
        left += sum(1 for _ in self._frontier.in_state(UrlState.POSTPONED))
        seconds = time.monotonic() - self._started
        return summary_of(
            context,
            self._frontier,
            stopped_by=self._stopped_by,
            lapsed_at=login_watch.lapsed_at,
            left=left,
            errors=self._errors,
            seconds=seconds,
            spent=Spent(self._downloads, self._meter.total, self._spent.seconds + seconds),
        )
