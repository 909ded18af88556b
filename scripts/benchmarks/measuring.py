"""Time, CPU and memory of a process and its children."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.machine import TICK
from benchmarks.programs import environment, exit_failure

_SAMPLE_SECONDS = 0.02


class Usage(NamedTuple):
    seconds: float
    cpu: float
    memory: float


def median_of(usages: Sequence[Usage]) -> Usage:
    return Usage(*map(median, zip(*usages, strict=True)))


def measure(command: list[str], folder: Path, statuses: Container[int] = (0,)) -> Usage:
    """Runs a program from start to exit. Its memory is the sum of its processes' peaks."""
    os.sync()  # Or this program would pay for writing out the files of the one before.
    with tempfile.TemporaryFile() as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(folder),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        peaks: dict[int, int] = {}
        ended = threading.Event()
        threading.Thread(target=_watch, args=(process.pid, peaks, ended)).start()
        try:
            cpu = wait_for_cpu(process)
            seconds = time.perf_counter() - began
        finally:
            ended.set()
            process.kill()
        if process.returncode not in statuses:
            output.seek(0)
            raise exit_failure(command, process.returncode, output.read().decode(errors="replace"))
    return Usage(seconds, cpu, sum(peaks.copy().values()))


def wait_for_cpu(process: subprocess.Popen[bytes]) -> float:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_utime + usage.ru_stime


def cpu_so_far(root: int) -> float:
    """Of a process and its children, living or not."""
    try:
        stats = [Path(f"/proc/{pid}/stat").read_text() for pid in _family(root)]
    except (FileNotFoundError, ProcessLookupError):
        os.kill(root, 0)
        return cpu_so_far(root)  # A child has just ended, and now counts under its parent.
    return sum(sum(map(int, stat.rpartition(")")[2].split()[11:15])) for stat in stats) * TICK


def peak_memory(root: int) -> int:
    """Of a process and its living children."""
    return sum(map(_peak, _family(root)))


def _peak(pid: int) -> int:
    """Not `ru_maxrss`, which starts from the size of the process that did the fork."""
    _, _, rest = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")
    return int(rest.split()[0]) * 1024 if rest else 0


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _watch(root: int, peaks: dict[int, int], ended: threading.Event) -> None:
    while not ended.wait(_SAMPLE_SECONDS):
        with suppress(OSError):
            for pid in _family(root):
                peaks[pid] = _peak(pid) or peaks.get(pid, 0)


def _family(pid: int) -> Iterator[int]:
    yield pid
    for thread in os.listdir(f"/proc/{pid}/task"):
        for child in Path(f"/proc/{pid}/task/{thread}/children").read_text().split():
            yield from _family(int(child))
