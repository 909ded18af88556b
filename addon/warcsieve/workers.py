"""A few worker processes, so that crawl and export can use more than one core.

`concurrent.futures` queues the jobs, and its threads hand them to child processes over pipes.
`ProcessPoolExecutor` would import the caller's main module, and loky needs two more processes,
which print warnings after a kill. A job whose worker fails runs in the parent.
"""

import atexit
import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import IO, Any

from warcsieve.children import start_child

_MAX_WORKERS = 3
# One thread's job waits in the pipe, so a worker never idles until its parent's threads get a turn.
_THREADS_PER_WORKER = 2

type _Outcome = tuple[bool, Any]


class WorkerPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self.ready = False
        self._executor: ThreadPoolExecutor | None = None
        self._workers: list[_Worker] = []
        self._free: SimpleQueue[_Worker] = SimpleQueue()
        self._unfinished: set[Future[Any]] = set()
        self._lock = threading.RLock()

    @property
    def pending(self) -> int:
        return len(self._unfinished)

    def start(self, module: str = __name__) -> None:
        """Begin to boot the workers; `ready` turns true when one has imported `module`."""
        with self._lock:
            if self.size and not self._executor:
                self._executor = ThreadPoolExecutor(self.size * _THREADS_PER_WORKER)
                self._workers, self._free = [_Worker() for _ in range(self.size)], SimpleQueue()
                for worker in self._workers * _THREADS_PER_WORKER:
                    self._free.put(worker)
                with suppress(RuntimeError):  # See `submit`.
                    for _ in self._workers:
                        self._executor.submit(self._await_boot, module)

    def submit[T](self, function: Callable[..., T], *arguments: object) -> Future[T]:
        """Run a module-level function. Its arguments and its result must pickle."""
        with self._lock:
            self.start()
            # Executors take no more jobs once the main thread has ended, though others may go on.
            with suppress(RuntimeError):
                if self._executor:
                    future: Future[T] = self._executor.submit(self._run, function, arguments)
                    self._unfinished.add(future)
                    future.add_done_callback(self._unfinished.discard)
                    return future
        future = Future()
        succeeded, value = _outcome(function, arguments)
        (future.set_result if succeeded else future.set_exception)(value)
        return future

    def close(self) -> None:
        """Cancel the jobs that have not begun, and wait for the workers to end."""
        with self._lock:
            if self._executor:
                self._executor.shutdown(cancel_futures=True)
            while self._workers:
                self._workers.pop().stop()
            self._executor, self.ready = None, False

    def _await_boot(self, module: str) -> None:
        if self._run(_boot, (module,)) != os.getpid():
            self.ready = True

    def _run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        worker = self._free.get()
        try:
            succeeded, value = worker.run(function, arguments) or _outcome(function, arguments)
        finally:
            self._free.put(worker)
        if not succeeded:
            raise value
        return value


class _Worker:
    def __init__(self) -> None:
        self._process = start_child(_serve)
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome | None:
        """The job's outcome, or None if the worker cannot give it."""
        if not (process := self._process):
            return None
        try:
            with ExitStack() as turn:
                with self._sending:  # Outcomes come in the order in which the jobs were sent.
                    process.send((function, arguments))
                    turn.enter_context(self._receiving)
                outcome = self._receive(process.output)
        except Exception:
            self.stop()
            return None
        return outcome

    def _receive(self, pipe: IO[bytes]) -> _Outcome:
        try:
            outcome: _Outcome = pickle.load(pipe)
        except Exception:
            self.stop()  # Before the next thread's turn, which would read the rest of this outcome.
            raise
        return outcome

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()


def _outcome(function: Callable[..., Any], arguments: tuple[Any, ...]) -> _Outcome:
    try:
        return True, function(*arguments)
    except Exception as error:
        return False, error


def _boot(module: str) -> int:
    __import__(module)
    return os.getpid()


def _serve(jobs: IO[bytes], results: IO[bytes]) -> None:
    """A worker's main loop."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    while True:
        results.write(pickle.dumps(_outcome(*pickle.load(jobs)), pickle.HIGHEST_PROTOCOL))
        results.flush()


def _exit_with_parent() -> None:
    """Even in the middle of a job, which might go on writing files that the next run owns."""
    import select

    hangup = select.poll()
    hangup.register(0, select.POLLHUP)
    hangup.poll()
    os._exit(0)


def _spare_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return (len(affinity(0)) if affinity else os.cpu_count() or 1) - 1


_pool = WorkerPool(min(_spare_cores(), _MAX_WORKERS))
atexit.register(_pool.close)


def shared_pool() -> WorkerPool:
    """The one pool of this process. It starts no worker until it is used."""
    return _pool


def close_pool() -> None:
    _pool.close()
