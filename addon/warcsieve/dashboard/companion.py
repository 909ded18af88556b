"""The dashboard of `--ui`. It has a thread of its own, and so outlasts each part of the job."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import AsyncIterator, Coroutine, Iterator
from concurrent.futures import Future

from warcsieve.dashboard.api import Api
from warcsieve.dashboard.server import serving
from warcsieve.jobs.core import Session
from warcsieve.jobs.own_ports import listen
from warcsieve.settings import JobSource


class Companion:
    """It begins to serve with the first session, when there is an archive to show."""

    def __init__(self, listener: socket.socket, loop: asyncio.AbstractEventLoop) -> None:
        self._listener = listener
        self._loop = loop
        self._server = contextlib.AsyncExitStack()
        self._api: Api | None = None
        self._hurry = asyncio.Event()

    @property
    def url(self) -> str | None:
        return self._api.access.url if self._api else None

    @contextlib.asynccontextmanager
    async def watch(self, session: Session) -> AsyncIterator[None]:
        """A Watcher."""
        capture_loop = asyncio.get_running_loop()

        async def attach() -> None:
            api = await self._started(session.source)
            api.mirrors.named(None).attach(session, capture_loop)
            session.ui_authority = api.access.authority
            self._announce()

        async def detach() -> None:
            (await self._started(session.source)).mirrors.named(None).detach()
            (self._hurry.set if session.stop.is_set() else self._hurry.clear)()

        await asyncio.wrap_future(self._submit(attach()))
        try:
            yield
        finally:
            await asyncio.wrap_future(self._submit(detach()))

    def show(self, source: JobSource) -> None:
        """For a job that has no session."""
        self._submit(self._started(source)).result()
        self._announce()

    def hurry(self) -> None:
        """Work that the page has begun is called off at the end, and not waited for."""
        self._loop.call_soon_threadsafe(self._hurry.set)

    def close(self) -> None:
        async def wind_up() -> None:
            if self._api:
                await self._api.mirrors.finish(unless=self._hurry)
                await self._api.audience.dismiss()

        try:
            self._submit(wind_up()).result()
        finally:
            self._submit(self._server.aclose()).result()

    def _announce(self) -> None:
        if self._api:
            self._api.access.announce()

    async def _started(self, source: JobSource) -> Api:
        if not self._api:
            self._api = await self._server.enter_async_context(serving(self._listener, source))
        return self._api

    def _submit[T](self, work: Coroutine[object, object, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)


@contextlib.contextmanager
def accompanying(port: int) -> Iterator[Companion]:
    with listen(port) as listener, contextlib.closing(asyncio.new_event_loop()) as loop:
        thread = threading.Thread(target=loop.run_forever, name="dashboard", daemon=True)
        thread.start()
        companion = Companion(listener, loop)
        try:
            yield companion
        except KeyboardInterrupt:
            companion.hurry()
            raise
        finally:
            try:
                companion.close()
            finally:
                loop.call_soon_threadsafe(loop.stop)
                thread.join()
