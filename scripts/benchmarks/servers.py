"""Starts a server on a free loopback port, and sees to it that it ends."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmarks.programs import environment, exit_failure
from benchmarks.report import Failed

HOST = "127.0.0.1"
_PATIENCE = 60


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serving(command: list[str], port: int, folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Yields once the port takes connections."""
    log = folder / "output.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + _PATIENCE
        while not _listens(port):
            if process.poll() is not None:
                raise exit_failure(command, process.returncode, log.read_text())
            if time.monotonic() > deadline:
                raise Failed(f"{command[0]} did not listen within {_PATIENCE} s")
            time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def _listens(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection((HOST, port)):
        return True
    return False
