"""Runs the installed `warcsieve` command as a user does."""

import json
import subprocess
import sys
import time
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
WARCSIEVE = str(BIN / "warcsieve")


def warcsieve(*arguments, status=0, text=True, timeout=240, **options):
    """Asserts the exit status (None allows any), and that no traceback was shown."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = [WARCSIEVE, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=text, timeout=timeout, **options)
    errors = done.stderr if text else done.stderr.decode(errors="replace")
    assert "Traceback (most recent call last)" not in errors, errors
    assert status in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{errors}"
    return done


def json_lines(*arguments, **options):
    output = warcsieve(*arguments, "--json", **options).stdout
    return [json.loads(line) for line in output.splitlines()]


def wait_until(condition, what="the condition", patience=90):
    """Polls for something that is bound to happen. Patience only bounds a failing test."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result


def peak_memory(pid):
    """The most bytes that a running process has held in memory."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
