"""A session: one run's job, policy, archive and recorder, from start to clean stop."""

import asyncio
import contextlib
import logging
import os
import signal
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from typing import Any

from warcsieve.archive import ArchiveWriter
from warcsieve.archive.queries.progress import kept_urls
from warcsieve.capture import Recorder
from warcsieve.errors import UsageError
from warcsieve.jobs.sites import remember
from warcsieve.jobs.state import RunState
from warcsieve.logs import NOTICE
from warcsieve.policy import Policy, warnings
from warcsieve.policy.job import Job
from warcsieve.policy.topics import ScopeSettings
from warcsieve.settings import JobSource
from warcsieve.settings.files import stamp_of
from warcsieve.settings.table import SETTINGS

log = logging.getLogger(__name__)

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# The settings that a saved file changes at once. The others hold for the whole run.
LIVE_KEYS = (
    *("rules", "filters", "labels", "assume", "delay", "concurrency", "bandwidth"),
    *ScopeSettings.__struct_fields__,
)
_POLL_SECONDS = 0.2


class FileWatch:
    """Notices a saved file. Make it, and call `note_loaded`, right after loading the job."""

    def __init__(self, source: JobSource) -> None:
        self._source = source
        self.note_loaded()

    def note_loaded(self) -> None:
        self._loaded = dict(self._source.stamps)

    async def run(self, reload: Callable[[], None]) -> None:
        previous = self._loaded
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            current = {path: stamp_of(path) for path in self._loaded}
            # Editors empty or rename a file before they write it, so wait until it is at rest.
            if current == previous and current != self._loaded:
                reload()
            previous = current


class Session:
    """`stop` is set by a signal or a failing write. `outcome` is the state that the run ends in."""

    def __init__(
        self, source: JobSource, job: Job, writer: ArchiveWriter, crawling: bool, watch: FileWatch
    ) -> None:
        self.source = source
        self.job = job
        self.writer = writer
        self.state = RunState(writer)
        self.policy = Policy(job, self.state, crawling=crawling)
        self.recorder = Recorder(writer, lambda: self.policy)
        self.stop = asyncio.Event()
        self.outcome = "finished"
        self.progress: Callable[[], dict[str, object]] | None = None
        self.reload_error: str | None = None
        self.ui_authority: str | None = None
        self._watch = watch
        self._saved = job
        self._reload_callbacks: list[Callable[[], None]] = []
        self._kept_before = kept_urls(writer.db, writer.run_id) if writer.resumed else 0

    def figures(self) -> dict[str, Any] | None:
        """The crawl's progress, with `done` and `total` for all sittings of the run together."""
        if not self.progress:
            return None
        now: dict[str, Any] = self.progress()
        done = self._kept_before + now["kept"] + now["failed"]
        return {"done": done, "total": done + now["queued"] + now["active"]} | now

    def on_reload(self, callback: Callable[[], None]) -> None:
        self._reload_callbacks.append(callback)

    def reload(self) -> None:
        """Reads the job's files again. A broken edit keeps the old policy."""
        try:
            saved = self.source.load()
            live = {key: saved.setting(key) for key in LIVE_KEYS}
            job = self.job.changed(**live)
            policy = self.policy.replacing(job)
        except UsageError as error:
            self.reload_error = str(error)
            log.error("the edit is not in use, and the old policy stays: %s", error)
            return
        finally:
            self._watch.note_loaded()
        known_warnings = warnings(self.job)
        self.job, self.policy, self.reload_error = job, policy, None
        self.writer.set_job(remember(self.source, saved, crawling=policy.crawling))
        for callback in self._reload_callbacks:
            callback()
        files = ", ".join(map(str, self.source.files)) or "the edited rules"
        log.log(NOTICE, "Reloaded the policy from %s", files)
        if waiting := _changed_keys(self._saved, saved):
            log.warning("the change to %s takes effect in the next run", ", ".join(waiting))
        self._saved = saved
        for warning in warnings(job):
            if warning not in known_warnings:
                log.warning("%s", warning)


def _changed_keys(old: Job, new: Job) -> list[str]:
    """Of those that a running session cannot change."""
    fixed = (key for key in SETTINGS if key not in LIVE_KEYS)
    return [key for key in fixed if old.setting(key) != new.setting(key)]


# Whoever shows a run, such as a progress line or the dashboard. It is entered while the run lasts.
type Watcher = Callable[[Session], contextlib.AbstractAsyncContextManager[object]]


@contextlib.asynccontextmanager
async def open_session(
    source: JobSource,
    kind: str,
    crawling: bool,
    resume: bool = False,
    signals: bool = True,
    watchers: Sequence[Watcher] = (),
) -> AsyncIterator[Session]:
    """Raises the writer's error on leaving, if a write failed.

    Pass `signals=False` where the program around us handles signals, as mitmdump does.
    """
    job = source.load()
    watch = FileWatch(source)
    for warning in warnings(job):
        log.warning("%s", warning)
    async with contextlib.AsyncExitStack() as stack:
        writer = stack.enter_context(
            ArchiveWriter.open(
                job.archive,
                kind,
                seeds=job.seeds,
                keep_secrets=job.requests.keep_secrets,
                resume=resume,
                secret_headers=job.secret_headers,
                job=remember(source, job, crawling=crawling),
            )
        )
        session = Session(source, job, writer, crawling, watch)
        if signals:
            stack.enter_context(stopped_by_signals(session.stop))
        async with (
            writer.running(),
            in_background(watch.run(session.reload), _on_failure(session)),
            contextlib.AsyncExitStack() as services,
        ):
            for watcher in watchers:
                await services.enter_async_context(watcher(session))
            yield session
        if writer.failure:
            raise writer.failure
        writer.finish(session.outcome)


async def _on_failure(session: Session) -> None:
    await session.writer.failed.wait()
    session.stop.set()


@contextlib.asynccontextmanager
async def in_background(*work: Coroutine[object, object, None]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(coroutine) for coroutine in work]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


@contextlib.contextmanager
def stopped_by_signals(stop: asyncio.Event) -> Iterator[None]:
    """The first signal stops cleanly. A second one ends the process, which loses no capture."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    loop = asyncio.get_running_loop()

    def on_signal(number: int) -> None:
        if stop.is_set() and number == signal.SIGINT:
            os._exit(128 + number)
        stop.set()

    # nohup ignores SIGHUP so that a run outlives its terminal.
    ignored = {signal.SIGHUP} if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else set()
    previous = {number: signal.getsignal(number) for number in set(_STOP_SIGNALS) - ignored}
    for number in previous:
        loop.add_signal_handler(number, on_signal, number)
    try:
        yield
    finally:
        for number, handler in previous.items():
            loop.remove_signal_handler(number)
            signal.signal(number, handler)
