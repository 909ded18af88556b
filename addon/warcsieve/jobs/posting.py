"""A job's side of the board: it posts how far it is, and follows the wishes that it finds."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import dates, locking
from warcsieve.archive.secrets.redaction import redact_text, redact_url
from warcsieve.errors import LoginLacking
from warcsieve.jobs.board import JobEnding, JobNotice, JobStage, Pigeonhole, Wish
from warcsieve.jobs.core import Session, in_background
from warcsieve.logs import NOTICE

if TYPE_CHECKING:
    from warcsieve.crawl.summary import CrawlSummary
    from warcsieve.policy.job import Job

log = logging.getLogger(__name__)

type Steps = Callable[[int, int], None]

_POST_SECONDS = 0.25


class StopWished(KeyboardInterrupt):
    """Ends an export or a check as Ctrl-C would."""


class Posting:
    """Without a pigeonhole it posts nothing: no job fails for the sake of the board.

    A job that `waits` stays alive while it is paused, so that whoever started it still gets its
    result. Any other ends, and Resume starts a new one.
    """

    def __init__(self, hole: Pigeonhole | None, *, waits: bool) -> None:
        self.notice = JobNotice(dates.now(), pid=os.getpid())
        self.followed: Wish | None = None
        self._hole = hole
        self._waits = waits
        self._next_post = 0.0

    def begin(self, stage: JobStage) -> None:
        self.notice.stage, self.notice.steps = stage, None
        self._post()

    @contextlib.asynccontextmanager
    async def watch(self, session: Session) -> AsyncIterator[None]:
        """A Watcher. A repair's crawl is part of its check, and leaves the stage as it is."""
        self.notice.files = [os.path.abspath(path) for path in session.source.files]
        if self.notice.stage in (JobStage.STARTING, JobStage.PAUSED):
            self.begin(JobStage.CRAWLING)

        async def follow() -> None:
            while True:
                await asyncio.sleep(_POST_SECONDS)
                self._note_progress(session)
                self._post()
                wish = None if session.stop.is_set() else self._wish()
                if wish in (Wish.PAUSE, Wish.STOP):
                    self.followed = wish
                    session.stop.set()
                elif wish and self.notice.stage is JobStage.LOGIN:
                    session.stop.set()  # The window closes, and the job goes on.

        try:
            async with in_background(follow()):
                yield
        finally:
            self._note_progress(session)
            self._drop_wish()

    def is_resumed(self) -> bool:
        """Sits out a pause, and says whether the crawl is to go on."""
        if self.followed is not Wish.PAUSE or not self._waits:
            return False
        log.log(NOTICE, "Paused from the dashboard. Resume it there, or press Ctrl-C.")
        self.begin(JobStage.PAUSED)
        while (wish := self._wish()) not in (Wish.RESUME, Wish.STOP):
            time.sleep(_POST_SECONDS)
        self._drop_wish()
        self.followed = Wish.STOP if wish is Wish.STOP else None
        return wish is Wish.RESUME

    def steps(self, stage: JobStage, shown: Steps | None) -> Steps:
        """The progress callback for a stage. It also calls `shown`."""
        self.begin(stage)

        def report(done: int, total: int) -> None:
            if shown:
                shown(done, total)
            if time.monotonic() >= self._next_post:
                self.notice.steps = done, total
                self._post()
                if self._wish() is Wish.STOP:
                    self._drop_wish()
                    self.followed = Wish.STOP
                    raise StopWished

        return report

    def note_crawls(self, summaries: Sequence[CrawlSummary]) -> None:
        causes = {summary.stopped_by for summary in summaries} - {None}
        if "signal" in causes:
            self.notice.ending = JobEnding.INTERRUPTED
        elif "login" in causes:
            self.notice.ending = JobEnding.LAPSED
        elif causes:
            self.notice.ending = JobEnding.LIMIT
        if problems := [summary.problem for summary in summaries if summary.problem]:
            self.notice.problem = redact_text(problems[-1])

    def end(self, error: BaseException | None) -> None:
        notice = self.notice
        if self.followed:
            notice.ending = JobEnding.PAUSED if self.followed is Wish.PAUSE else JobEnding.STOPPED
        if isinstance(error, Exception):
            notice.ending = (
                JobEnding.LAPSED if isinstance(error, LoginLacking) else JobEnding.FAILED
            )
            notice.problem = redact_text(str(error))
        elif error and not self.followed:
            notice.ending = JobEnding.INTERRUPTED
        elif notice.problem and notice.ending in (None, JobEnding.LIMIT):
            notice.ending = JobEnding.FAILED
        notice.ending, notice.ended_at = notice.ending or JobEnding.FINISHED, dates.now()
        self.begin(JobStage.ENDED)

    def _note_progress(self, session: Session) -> None:
        before, now = self.notice.progress, session.figures()
        if before and now and session.stop.is_set():
            # The downloads that a stop calls off are still to be done.
            now["total"] = max(before["total"], now["total"])
        self.notice.progress = now

    def _post(self) -> None:
        self._next_post = time.monotonic() + _POST_SECONDS
        if self._hole:
            with contextlib.suppress(OSError):
                self._hole.post(self.notice)

    def _wish(self) -> Wish | None:
        return self._hole.wish() if self._hole else None

    def _drop_wish(self) -> None:
        if self._hole:
            with contextlib.suppress(OSError):
                self._hole.leave_wish(None)


@contextlib.contextmanager
def posted(job: Job, folder: Path | None) -> Iterator[Posting]:
    """For a job that a person or a script has started."""
    hole, claim = Pigeonhole.of(job.archive), None
    try:
        address = redact_url(job.seeds[0]) if job.seeds else None
        hole.enter(job.archive, folder, address, shared=bool(job.network.cluster))
        claim = hole.claim()
    except OSError as error:
        log.info("no dashboard will list this job: %s", error)
    with holding(hole, claim, waits=True) as posting:
        yield posting


@contextlib.contextmanager
def holding(hole: Pigeonhole, claim: int | None, *, waits: bool) -> Iterator[Posting]:
    """Posts the job's end, whatever that is, and then lets go of the lock."""
    posting = Posting(None if claim is None else hole, waits=waits)
    posting.begin(JobStage.STARTING)
    try:
        yield posting
    except BaseException as error:
        posting.end(error)
        raise
    else:
        posting.end(None)
    finally:
        if claim is not None:
            with contextlib.suppress(OSError):
                locking.unlock(claim)  # A forked worker may still have the descriptor.
            os.close(claim)
