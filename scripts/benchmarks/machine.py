"""The hardware, and whether the benchmark had it to itself."""

import os
import platform
import re
import time
from pathlib import Path

TICK = 1 / os.sysconf("SC_CLK_TCK")
_QUIET = 0.1


def describe() -> str:
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB, Linux {platform.release()}, "
        f"Python {platform.python_version()}"
    )


class Bystanders:
    """The CPU time that programs other than this one and its children use from now on."""

    def __init__(self) -> None:
        self._began = time.monotonic()
        self._before = _cpu_of_others()

    def describe(self) -> str:
        """Children count only once they have ended."""
        cores = max(_cpu_of_others() - self._before, 0) / (time.monotonic() - self._began)
        warning = "" if cores <= _QUIET else ": THE MACHINE WAS NOT QUIET"
        return f"Other programs used {cores:.0%} of a core{warning}."


def _cpu_of_others() -> float:
    user, nice, system, _, _, _, _, stolen = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + stolen) * TICK - sum(os.times()[:4])
