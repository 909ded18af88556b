"""Runs the proxy that answers from an archive."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field

from warcsieve.archive import Archive
from warcsieve.capture import Tally
from warcsieve.jobs.core import Watcher, open_session, stopped_by_signals
from warcsieve.jobs.own_ports import is_dashboard_port
from warcsieve.jobs.proxying import at_job_address, check_address, recording_sieve
from warcsieve.jobs.traffic_log import log_outcome, log_request
from warcsieve.policy import Candidate, Policy
from warcsieve.policy.job import Job
from warcsieve.proxy.origins import Origins
from warcsieve.proxy.replaying import ReplayingSide
from warcsieve.proxy.server import RunningProxy
from warcsieve.proxy.sieve import Sieve
from warcsieve.replay import Answer, Replayer, ReplayMiss
from warcsieve.settings import JobSource


@dataclass(slots=True)
class ReplayTally:
    """`recorded` is what --record-missing added."""

    replayed: int = 0
    missing: int = 0
    recorded: Tally | None = None

    def count(self, url: str, answer: Answer) -> None:
        if isinstance(answer, ReplayMiss):
            self.missing += 1
            log_request("missing", url, answer.reason)
        else:
            self.replayed += 1
            log_request("replayed", url, str(answer.response.status))

    def as_json(self) -> dict[str, object]:
        recorded = self.recorded.as_json() if self.recorded else None
        return {"replayed": self.replayed, "missing": self.missing, "recorded": recorded}


@dataclass(slots=True)
class Replay:
    sieve: Sieve
    archive: Archive
    tally: ReplayTally
    stop: asyncio.Event = field(default_factory=asyncio.Event)


@contextlib.asynccontextmanager
async def open_replay(
    source: JobSource, signals: bool = True, watchers: Sequence[Watcher] = ()
) -> AsyncIterator[Replay]:
    """Only with `record_missing` does it take the writer's lock, or reach any origin."""
    job, tally = source.load(), ReplayTally()
    if job.proxy.record_missing:
        async with open_session(
            source, "replay", crawling=False, signals=signals, watchers=watchers
        ) as session:
            session.recorder.observe(log_outcome)
            tally.recorded = session.recorder.tally
            sieve = recording_sieve(session)
            replayer = Replayer(session.writer, job.at, whole_only=True)
            sieve.replaying = ReplayingSide(replayer, tally.count, answers_misses=False)
            yield Replay(sieve, session.writer, tally, session.stop)
        return
    with Archive.open(job.archive) as archive:
        replayer = Replayer(archive, job.at, explain=_explainer(job))
        replaying = ReplayingSide(replayer, tally.count, answers_misses=True)
        sieve = Sieve(Origins(job, None), replaying=replaying, is_dashboard=is_dashboard_port)
        replay = Replay(sieve, archive, tally)
        with stopped_by_signals(replay.stop) if signals else contextlib.nullcontext():
            yield replay


async def run_replay(
    source: JobSource,
    pages: Sequence[str],
    announce: Callable[[RunningProxy], None],
    watchers: Sequence[Watcher] = (),
) -> ReplayTally:
    """Replays until a signal comes, or until the window that `open` shows `pages` in is closed."""
    job = source.load()
    if job.display.open:
        from warcsieve.browser.background import is_background
        from warcsieve.jobs.browsing import check_browser, open_window

        check_browser(job)
    check_address(job)
    async with (
        open_replay(source, watchers=watchers) as replay,
        at_job_address(replay.sieve, job) as proxy,
    ):
        announce(proxy)
        if job.display.open:
            replay.sieve.ignored = is_background
            await open_window(job, proxy, pages or _first_pages(replay.archive), replay.stop)
        else:
            await replay.stop.wait()
    return replay.tally


def _explainer(job: Job) -> Callable[[str], str | None]:
    policy = Policy(job, crawling=False)

    def explain(url: str) -> str | None:
        verdict = policy.gates.judge_url(Candidate(url, embedded=True))
        return None if verdict.accepted else verdict.describe()

    return explain


def _first_pages(archive: Archive) -> list[str]:
    """What a replay's window opens on: the last seed, or else the first page."""
    seeds = (run.seeds[0] for run in reversed(archive.runs()) if run.seeds)
    pages = archive.select("status = 200 AND mime = 'text/html' AND method = 'GET'", ())
    first = next(seeds, None) or next((capture.url for capture in pages), None)
    return [first] if first else []
