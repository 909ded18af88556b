"""Has the workers of a cluster do a crawl, and gathers it into the archive as one run."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from warcsieve.archive.frontier import FrontierEntry, SqliteFrontier, UrlState
from warcsieve.cluster.database import Database, DatabaseAddress, refuse_other_versions
from warcsieve.cluster.following import JobFollower
from warcsieve.cluster.lessons import all_idle_parameters
from warcsieve.cluster.store import Store, place_of
from warcsieve.cluster.submission import JobStatus, Submission
from warcsieve.cluster.terms import Terms
from warcsieve.crawl.crawler import rules_digest
from warcsieve.crawl.fetching.direct import DirectFetcher
from warcsieve.crawl.fetching.user_agent import UserAgent
from warcsieve.crawl.intake import Intake
from warcsieve.crawl.login_watch import LoginWatch
from warcsieve.crawl.resuming import mend
from warcsieve.crawl.scheduler import Scheduler
from warcsieve.crawl.summary import CrawlSummary, Spent, summary_of
from warcsieve.errors import JobFailed, WarcsieveError
from warcsieve.http.addresses import AddressGuard
from warcsieve.http.cookies import CookieJar
from warcsieve.jobs import sites
from warcsieve.jobs.core import Session, Watcher, open_session
from warcsieve.logs import NOTICE

if TYPE_CHECKING:
    from warcsieve.settings import JobSource

log = logging.getLogger(__name__)

# In the place of the frontier's rules, with the job's folder. A crawl on this machine replaces
# it, so the job is found again only while the archive is in step with it.
_SHARED = "shared "
_STEPS_WORTH_A_WORD = 10


async def run_shared_crawl(
    source: JobSource, cookies: CookieJar, watchers: Sequence[Watcher]
) -> CrawlSummary:
    """What is wrong with the database or the store is raised before a run begins."""
    network = source.load().network
    address, place = DatabaseAddress(network.cluster or ""), place_of(network.store or "")
    with contextlib.closing(Database(address)) as db:
        refuse_other_versions(db)
        Store.create(place).remove()
        async with open_session(
            source, "crawl", crawling=True, resume=True, watchers=watchers
        ) as session:
            session.outcome = "interrupted"
            try:
                return await _share(session, db, cookies, place)
            except WarcsieveError as error:
                problem = error  # Raised in the session, it would end the run for good.
    raise problem


async def _share(session: Session, db: Database, cookies: CookieJar, place: str) -> CrawlSummary:
    sites.report_reuse(session.source, session.job)
    writer = session.writer
    frontier = SqliteFrontier(writer.db, writer.run_id)
    if not (submission := await _submit(session, db, frontier, cookies, place)):
        return _summary(session, frontier, JobStatus("stopped", "signal"), 0, 0)
    follower = JobFollower(session, submission, frontier)
    session.progress = follower.progress

    def current_terms() -> Terms:
        return Terms.of(session.source, session, cookies, submission.store)

    def revise() -> None:
        follower.revised = current_terms()

    if submission.status().state == "stopped":
        await follower.follow()  # Only the whole of what was done tells what to ask again.
        submission.requeue(_ask_again(session, frontier))
    session.on_reload(revise)
    submission.start(session, current_terms(), cookies)
    await follower.follow()
    status = follower.status
    if status.stopped_by == "error":
        raise JobFailed(f"the workers keep failing at {status.problem}; the same command resumes")
    if status.stopped_by != "signal":
        for _, move in submission.facts.scope_moves():
            session.policy.seed_redirected(*move)
        frontier.lessons.save_idle_parameters(all_idle_parameters(db, submission.job))
    summary = _summary(session, frontier, status, follower.gatherer.errors, follower.seconds)
    if status.state == "finished":
        frontier.swap_rules(rules_digest(session.job))
        await writer.committed()
        submission.drop()
        frontier.forget_secrets()
    session.outcome = summary.state
    return summary


async def _submit(
    session: Session,
    db: Database,
    frontier: SqliteFrontier,
    cookies: CookieJar,
    place: str,
) -> Submission | None:
    """None if a signal comes first."""
    writer, noted = session.writer, frontier.rules() or ""
    submission = Submission.find(db, noted.removeprefix(_SHARED))
    if submission and submission.terms.suit(session.job, place):
        log.log(NOTICE, "Attached to job %d at %s", submission.job, db.address)
        return submission
    if submission:
        submission.drop()
    if writer.resumed:
        mend(session, frontier, retry_failed=True)
        _ask_again(session, frontier)
    terms = Terms.of(session.source, session, cookies, Store.create(place))
    submission = Submission.create(db, terms, session)
    for step, _ in enumerate(submission.fill(session, frontier)):
        if step == _STEPS_WORTH_A_WORD:
            log.log(NOTICE, "Handing what the archive holds to the cluster.")
        await asyncio.sleep(0)
        if session.stop.is_set():
            submission.drop()
            return None
    frontier.swap_rules(_SHARED + terms.folder)
    await writer.committed()
    return submission


def _ask_again(session: Session, frontier: SqliteFrontier) -> list[FrontierEntry]:
    """Queues what came as a stand-in or without the login, as any run does that resumes."""
    unused = DirectFetcher(session.job, session.recorder, AddressGuard(None))
    agent = UserAgent(session, unused, CookieJar())
    intake = Intake(session, frontier, Scheduler(session, agent.host))
    LoginWatch(session, intake, agent).ask_again()
    return [entry for entry in intake.in_state(UrlState.QUEUED) if entry.refetch]


def _summary(
    session: Session, frontier: SqliteFrontier, status: JobStatus, errors: int, seconds: float
) -> CrawlSummary:
    session.recorder.stand_in_judge.accept_earlier()
    session.writer.flush()
    return summary_of(
        session,
        frontier,
        stopped_by=status.stopped_by,
        lapsed_at=status.problem,
        left=status.waiting,
        errors=errors,
        seconds=seconds,
        spent=Spent(status.downloads, status.bytes, seconds),
    )
