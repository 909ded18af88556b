"""Child processes that run one of our functions, and talk to their parent through two pipes.

A fresh interpreter spends a quarter of a second on imports that its parent has already made. So a
program that will want children forks spares early, while it has no thread, lock or database.
"""

import atexit
import contextlib
import gc
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from typing import IO, NoReturn

_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from warcsieve.children import obey; obey()"

# Is given the pipes from its parent and to it.
type ChildMain = Callable[[IO[bytes], IO[bytes]], None]


class Child:
    """It leads a process group of its own, since Ctrl-C is for the parent to handle."""

    def __init__(self, create: Callable[[int, int], int]) -> None:
        (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
        self.input, self.output = os.fdopen(to_it, "wb"), os.fdopen(from_it, "rb")
        try:
            self._pid = create(its_input, its_output)
        finally:
            os.close(its_input)
            os.close(its_output)

    def send(self, message: object) -> None:
        self.input.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
        self.input.flush()

    def kill(self) -> None:
        with contextlib.suppress(OSError):
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
        for pipe in (self.input, self.output):
            with contextlib.suppress(OSError):
                pipe.close()


_spares: list[Child] = []


def start_child(main: ChildMain) -> Child | None:
    """None if there is no process to be had. `main` must be a module-level function."""
    try:
        child = _spares.pop() if _spares else Child(_spawn)
    except OSError:
        return None
    with contextlib.suppress(OSError):  # Its user learns soon enough that it has died.
        child.send(main)
    return child


def fork_spares(count: int) -> None:
    """A fork copies only its own thread, and on macOS it upsets the system's libraries."""
    if sys.platform != "linux" or threading.active_count() > 1:
        return
    gc.freeze()  # A collection would write to every shared page.
    with contextlib.suppress(OSError):
        while len(_spares) < count:
            _spares.append(Child(_fork))


@atexit.register
def _dismiss_spares() -> None:
    while _spares:
        _spares.pop().kill()


def _fork(its_input: int, its_output: int) -> int:
    if pid := os.fork():
        return pid
    try:
        os.setpgid(0, 0)
        os.dup2(its_input, 0)
        os.dup2(its_output, 1)
        _spares.clear()
        # While a child holds the parent's end of a pipe, the parent's death would go unnoticed.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        obey()
    finally:
        os._exit(1)


def _spawn(its_input: int, its_output: int) -> int:
    # A frozen program, such as mitmproxy's own builds, has no interpreter to start.
    if not sys.executable or getattr(sys, "frozen", False):
        raise FileNotFoundError
    # mitmproxy takes our own folder off `sys.path` once it has loaded the addon.
    path = [*sys.path, os.path.dirname(os.path.dirname(os.path.abspath(__file__)))]
    streams = [(os.POSIX_SPAWN_DUP2, its_input, 0), (os.POSIX_SPAWN_DUP2, its_output, 1)]
    command = [sys.executable, "-S", "-c", _BOOT, *path]
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setpgroup=0)


def obey() -> NoReturn:
    """A child's whole life."""
    from_parent, to_parent = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A stray print must not corrupt the results.
    gc.set_threshold(20_000)  # Scans make many small objects, and next to no cycles.
    with contextlib.suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        main: ChildMain = pickle.load(from_parent)
        main(from_parent, to_parent)
    os._exit(0)
