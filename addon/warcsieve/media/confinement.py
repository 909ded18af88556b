"""Runs a library's parser on untrusted bytes in a child process, which may crash or be stopped."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from warcsieve import limits
from warcsieve.errors import LimitExceeded

_CPU_SECONDS = 30
_MEMORY_BYTES = limits.GIB
_BOOT = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve()"


def confined(parser: Callable[[bytes], list[str]], body: bytes) -> list[str]:
    """What a module-level function makes of the body. Raises LimitExceeded if it does not end."""
    package_folder = os.path.abspath(os.path.join(__file__, "..", "..", ".."))
    arguments = [parser.__module__, parser.__name__, *sys.path, package_folder]
    try:
        child = subprocess.run(
            [sys.executable, "-S", "-c", _BOOT, *arguments],
            input=body,
            capture_output=True,
            process_group=0,  # Ctrl-C is for the parent to handle.
        )
    except OSError as error:
        raise LimitExceeded(f"its parser could not start: {error}") from error
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise LimitExceeded(f"its parser gave up: {cause or 'too much time or memory'}")
    result: list[str] = json.loads(child.stdout)
    return result


def serve() -> None:
    """The child's main function."""
    caps = {
        resource.RLIMIT_CPU: _CPU_SECONDS,
        resource.RLIMIT_DATA: _MEMORY_BYTES,
        resource.RLIMIT_CORE: 0,
    }
    for kind, cap in caps.items():
        with suppress(ValueError):  # A lower cap is in force.
            resource.setrlimit(kind, (cap, cap))
    parser = getattr(import_module(sys.argv[1]), sys.argv[2])
    json.dump(parser(sys.stdin.buffer.read()), sys.stdout)
