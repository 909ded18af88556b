"""The one process that appends to an archive.

A record is on the disk before its row is committed. Commits happen only between two steps of
the event loop, so what a caller writes without an `await` in between is kept or lost as one.
After a failure nothing more is committed: the archive is left as a kill would leave it.
"""

from __future__ import annotations

import asyncio
import contextlib
import os
import sqlite3
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from warcsieve import dates, urls, workers
from warcsieve.archive import catalog, index, opening, runs
from warcsieve.archive.appender import Appender, lends_its_head
from warcsieve.archive.journal import Journal
from warcsieve.archive.locks import Lock
from warcsieve.archive.memories import RecentBodies
from warcsieve.archive.model import Capture, Run
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.redaction import REDACTED, has_secret, redact_url
from warcsieve.archive.upkeep import recovery
from warcsieve.errors import ArchiveError
from warcsieve.limits import KIB, MIB
from warcsieve.warc import building, files
from warcsieve.warc.records import Exchange
from warcsieve.warc.spool import Spool

COMMIT_SECONDS = 0.25
# So much may be written without a sync; a slow disk then slows the capture down.
_UNSYNCED_BYTES = 32 * MIB
_TURN_SECONDS = 2
# Hashing and compressing more than this takes longer than handing it to a thread.
_INLINE_BYTES = 256 * KIB


class ArchiveWriter(Journal):
    """An archive that also writes. Use it from one thread; it reads its own uncommitted rows."""

    def __init__(
        self, reader: Archive, lock: Lock, run: Run, resumed: bool, keep_secrets: bool
    ) -> None:
        super().__init__(reader.path, reader.db, run.id, keep_secrets)
        self.resumed = resumed
        self.failed = asyncio.Event()
        self.failure: ArchiveError | None = None
        self._lock = lock
        self._lost_files = recovery.lost_files(self.db, self.path)
        self._appender = Appender(self, run, self._lost_files)
        self._file_turn = asyncio.Lock()
        # Not the loop's own pool, which slow name look-ups can fill.
        self._threads = ThreadPoolExecutor(2, "archive")
        self._committed_at = time.monotonic()
        self._finished = False
        self._at_hand = RecentBodies()

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        kind: str = "crawl",
        seeds: Iterable[str] = (),
        keep_secrets: bool = False,
        resume: bool = False,
        job: str | None = None,
        secret_headers: Iterable[str] = (),
    ) -> Self:
        """Starts a run, creating the archive if need be.

        With `resume`, takes up the last run of this kind and these seeds, if it was interrupted.
        `secret_headers` names the user's own headers: all but the harmless ones are redacted.
        """
        path = Path(path)
        opening.create(path)
        with opening.as_only_writer(path) as lock, contextlib.ExitStack() as on_error:
            archive = on_error.enter_context(
                contextlib.closing(Archive(path, opening.recovered(path)))
            )
            named = tuple(seeds if keep_secrets else map(redact_url, seeds))
            run, resumed = runs.begin(archive.db, kind, named, job, resume)
            files.sync_path(path)
            writer = cls(archive, lock, run, resumed, keep_secrets)
            writer.redactor.add_headers(secret_headers)
            on_error.pop_all()
        return writer

    def latest(self, url: str, method: str = "GET", at: str | None = None) -> Capture | None:
        """What a missing or shortened file held counts as not held, so it is fetched again."""
        capture = super().latest(url, method, at)
        if capture and self._lost_files:
            records = (capture, self._with_head(capture))
            if self._lost_files & {capture.payload_warc_id, *(each.warc_id for each in records)}:
                return None
        return capture

    def latest_of(self, urls: Sequence[str]) -> dict[str, Capture]:
        """`latest` for many URLs at once. Those that are not held are left out."""
        hard = {url for url in urls if self._lost_files or has_secret(url) or REDACTED in url}
        found = catalog.latest_of(self.db, [url for url in urls if url not in hard])
        return found | {url: capture for url in hard if (capture := self.latest(url))}

    def body_at_hand(self, capture: Capture) -> bytes | None:
        """The payload, still in its Content-Encoding, if it is small and was just stored."""
        return self._at_hand.get(capture.digest)

    def raw_body(self, capture: Capture, start: int = 0) -> Iterator[bytes]:
        body = self.body_at_hand(capture)
        return iter([body[start:]]) if body else super().raw_body(capture, start)

    def set_job(self, job: str) -> None:
        """The next capture starts a new file, so that each warcinfo record tells the truth."""
        if job != self._appender.run.job:
            self._appender.run = replace(self._appender.run, job=job)
            runs.set_job(self.db, self.run_id, job)

    def spool(self) -> Spool:
        return Spool(self.path)

    async def store(self, exchange: Exchange, held: Capture | None = None) -> Capture:
        """Stores an exchange, waiting while the disk is behind. Raises ArchiveError.

        `held` is the copy whose validators the request carries, if the caller knows it.
        """
        async with self._file_turn:
            self._raise_failure()
            try:
                if self._appender.unsynced_bytes + exchange.body.size > _UNSYNCED_BYTES:
                    await self._sync_and_commit()
                if exchange.body.in_memory:
                    self._at_hand.add(exchange.body)
                    if capture := self._appender.append_built(exchange.body):
                        return capture
                exchange = self.redacted(exchange)
                write = self._appender.prepare(exchange, held and self._confirmed(held, exchange))
                if exchange.body.size <= _INLINE_BYTES:
                    return self._appender.index(write())
                return await self._in_thread(write, self._appender.index)
            except index.FAULTS as error:
                raise self.fail(error) from None

    async def build_ahead(
        self, exchanges: Iterable[Exchange], confirming: Iterable[tuple[Exchange, Capture]] = ()
    ) -> None:
        """Takes most of the work of the coming `store` calls to another core, if there is one.

        `confirming` are those that may be a 304, each with the `held` that `store` will be given.
        """
        pool = workers.shared_pool()
        pool.start(building.__name__)
        if pool.ready and not pool.pending:  # Records must not wait behind a long job.
            plain = map(self.redacted, filter(self._can_be_built_ahead, exchanges))
            await self._appender.build_ahead(plain, self._plainly_confirmed(confirming), pool)

    def _plainly_confirmed(
        self, confirming: Iterable[tuple[Exchange, Capture]]
    ) -> Iterator[tuple[Exchange, Capture]]:
        """The 304s whose record has only to name a copy, each with that copy."""
        for exchange, held in confirming:
            if not self.redactor.consults_archive(exchange):
                redacted = self.redacted(exchange)
                if (copy := self._confirmed(held, redacted)) and lends_its_head(copy):
                    yield redacted, copy

    def _can_be_built_ahead(self, exchange: Exchange) -> bool:
        """Whether its records are the same whatever is stored before it, but for a revisit."""
        is_small_answer = exchange.body.in_memory and exchange.response.status != 304
        return is_small_answer and not self.redactor.consults_archive(exchange)

    def append(self, exchange: Exchange) -> Capture:
        """`store`, for a caller with no event loop. It commits now and then by itself."""
        if time.monotonic() - self._committed_at > COMMIT_SECONDS:
            self.commit()
        self._raise_failure()
        try:
            return self._appender.index(self._appender.prepare(self.redacted(exchange))())
        except index.FAULTS as error:
            raise self.fail(error) from None
        except BaseException:
            # Ctrl-C can land between a record and its row, or in the middle of a record.
            self.fail(ArchiveError(f"a write to {self.path} was interrupted"))
            raise

    def _confirmed(self, held: Capture, exchange: Exchange) -> Capture | None:
        """The whole copy that a 304 vouches for, if `held` is that or an earlier 304 for it."""
        request = exchange.request
        if exchange.response.status != 304 or held.status != 200 or held.truncated:
            return None
        asked = request.headers.get("if-none-match"), request.headers.get("if-modified-since")
        is_about_it = held.url == request.url and asked == (held.etag, held.last_modified)
        return self._with_head(held) if is_about_it else None

    def redacted(self, exchange: Exchange) -> Exchange:
        if self.removals:
            exchange = self._without_removed(exchange)
        return exchange if self.keep_secrets else self.redactor.exchange(exchange)

    def _without_removed(self, exchange: Exchange) -> Exchange:
        request = exchange.request
        if reason := self.removals.reason_against(request.url):  # The policy should have said so.
            raise ArchiveError(f"cannot store {request.url}: {reason}")
        page = urls.resolve(request.url, request.headers.get("referer") or "")
        if not (page and self.removals.covering(page)):
            return exchange
        headers = request.headers.without("referer")
        return replace(exchange, request=replace(request, headers=headers))

    def commit(self) -> None:
        """Puts everything so far on the disk, for a caller with no event loop."""
        try:
            self._appender.sync()
            self._commit_rows()
            self._sync_rows()
        except index.FAULTS as error:
            raise self.fail(error) from None

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Commits in the background while the block runs."""
        committer = asyncio.create_task(self._keep_committing())
        try:
            yield
        except sqlite3.Error as error:
            raise self.fail(error) from error
        finally:
            committer.cancel()
            await asyncio.wait([committer])
            # Let the stores that are under way end.
            async with self._file_turn:
                pass

    async def _keep_committing(self) -> None:
        try:
            while True:
                await asyncio.sleep(COMMIT_SECONDS)
                self.flush()
                if not self.db.in_transaction:
                    continue
                if self._appender.unsynced_bytes:
                    async with self._file_turn:
                        await self._sync_and_commit()
                else:
                    self._commit_rows()
                await self._in_thread(self._sync_rows, lambda _: None)
        except Exception as error:
            self.fail(error)

    async def committed(self) -> None:
        """Returns once everything so far is on the disk."""
        async with self._file_turn:
            await self._sync_and_commit()
        await self._in_thread(self._sync_rows, lambda _: None)

    async def _sync_and_commit(self) -> None:
        await self._in_thread(self._appender.sync, lambda _: self._commit_rows())

    async def _in_thread[T, R](self, work: Callable[[], T], then: Callable[[T], R]) -> R:
        """Both steps are done even if the caller is cancelled, since a thread cannot be stopped."""
        future = asyncio.get_running_loop().run_in_executor(self._threads, work)
        cancellation = None
        while not future.done():
            try:
                await asyncio.wait([future])
            except asyncio.CancelledError as error:
                cancellation = error
        try:
            return then(future.result())
        except Exception as error:
            raise self.fail(error) from error
        finally:
            if cancellation:
                raise cancellation

    def _commit_rows(self) -> None:
        self._raise_failure()
        self.flush()
        self._appender.note_size()
        self.db.commit()
        self._committed_at = time.monotonic()
        turn = Lock(self.path, "turn")
        if turn.acquire(_TURN_SECONDS):
            turn.release()

    def _sync_rows(self) -> None:
        files.sync_path(self.path / f"{index.FILE}-wal")

    def fail(self, error: BaseException) -> ArchiveError:
        """Stops all writing. Gives the first failure, in words for a person."""
        if self.failure is None:
            self.failure = index.explain(error, self.path, "write to")
            self.failed.set()
        return self.failure

    def _raise_failure(self) -> None:
        if self.failure:
            raise ArchiveError(str(self.failure))
        if self._finished:
            raise ArchiveError(f"{self.path} is closed")

    def finish(self, state: str = "finished") -> None:
        """Ends the run and closes the archive. Raises ArchiveError only for a new failure."""
        if self._finished:
            return
        self._finished = True
        self._threads.shutdown()
        try:
            if not self.failure:
                self._appender.close()
                self.flush()
                query = "UPDATE runs SET state = ?, finished_at = ? WHERE id = ?"
                self.db.execute(query, (state, dates.now(), self.run_id))
                self.db.commit()
                self._sync_rows()
        except index.FAULTS as error:
            raise self.fail(error) from None
        finally:
            if self.failure:
                self._tidy_up()
            self.db.close()
            self._lock.release()

    def _tidy_up(self) -> None:
        """Recovers at once if the disk allows it; if not, the next command does."""
        self._appender.abandon()
        with contextlib.suppress(ArchiveError, *index.FAULTS):
            self.db.rollback()
            recovery.recover(self.db, self.path)

    def close(self) -> None:
        self.finish()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, sqlite3.Error):
            failure = self.fail(error)
            self.finish()
            raise failure from error
        if error is None:
            self.finish()
        else:
            self.finish("failed" if isinstance(error, Exception) else "interrupted")
