"""Starts a job as a process of its own, which outlives whoever started it."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from warcsieve import dates
from warcsieve.errors import JobFailed, UsageError
from warcsieve.jobs.board import JobNotice, Pigeonhole

# -P keeps a file in the working folder from standing in for a module.
_PROGRAM = (sys.executable, "-P", "-m", "warcsieve.cli.background")


class JobAction(StrEnum):
    UPDATE = "update"  # Also begins or resumes.
    FETCH = "fetch"  # What the rules have come to accept since the last crawl.
    EXPORT = "export"
    REPAIR = "repair"


class JobOrder(Struct, frozen=True):
    """It travels through a pipe, since `settings` may hold a login."""

    action: JobAction
    archive: str
    folder: str | None = None
    settings: dict[str, Any] = {}
    config: str | None = None
    log_in: bool = False


def start(order: JobOrder, address: str | None = None) -> Pigeonhole:
    """The job has the mirror's lock from its first moment, so no second one can slip in."""
    archive = Path(order.archive)
    hole = Pigeonhole.of(archive)
    try:
        hole.enter(archive, Path(order.folder) if order.folder else None, address)
        if (claim := hole.claim()) is None:
            raise UsageError("a job is at work on this mirror already")
        try:
            hole.post(JobNotice(dates.now()))
            _launch(order, claim, hole.log)
        finally:
            os.close(claim)
    except OSError as error:
        raise JobFailed(f"cannot start the job: {error}") from None
    return hole


def _launch(order: JobOrder, claim: int, log: Path) -> None:
    with log.open("wb") as output:
        process = subprocess.Popen(
            [*_PROGRAM, str(claim)],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            pass_fds=[claim],
            start_new_session=True,  # Out of reach of this terminal's Ctrl-C and hang-up.
        )
    assert process.stdin
    threading.Thread(target=process.wait, daemon=True).start()
    with contextlib.closing(process.stdin):
        process.stdin.write(json.dumps(msgspec.to_builtins(order)).encode())


def received() -> tuple[JobOrder, int]:
    """In the new process: its order, and the descriptor of its lock."""
    claim = int(sys.argv[1])
    os.set_inheritable(claim, False)
    return msgspec.convert(json.load(sys.stdin), JobOrder), claim
