"""Stops `remove` and `prune` before each of their changes to a file, by death or a full disk."""

import errno
import itertools
import os
import random
import shutil
import sys
from pathlib import Path

import pytest

from support.histories import SITE, contents, files_holding, without_index, write_history
from warcsieve.archive import opening
from warcsieve.archive.removals import Removals
from warcsieve.archive.upkeep.pruning import plan_pruning, prune
from warcsieve.archive.upkeep.reindexing import reindex
from warcsieve.errors import WarcsieveError
from warcsieve.jobs.removing import Takedown, apply_removal, plan_removal

ARCHIVE = Path("archive")
DONE, STOPPED = 0, 9
JOBS = {
    "prune": (lambda: plan_pruning(ARCHIVE, 1, None), prune),
    "remove": (lambda: plan_removal(ARCHIVE, Takedown([f"{SITE}/1"])), apply_removal),
}


def stopped_at(step, dies, work):
    """Says whether the child was stopped. Once its disk is full, it can make no more files."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (DONE, STOPPED)
        return status == STOPPED
    steps, status = itertools.count(), 1

    def watch(event, details):
        makes = event == "os.mkdir" or (event == "open" and details[2] & os.O_CREAT)
        changes = makes or (dies and event in ("os.rename", "os.remove", "os.rmdir"))
        if changes and "locks" not in str(details[0]) and next(steps) >= step:
            if dies:
                os._exit(STOPPED)
            raise OSError(errno.ENOSPC, "No space left on device")

    try:
        sys.addaudithook(watch)
        work()
        status = DONE
    except WarcsieveError as error:
        status = STOPPED if "No space left on device" in str(error) else 1
    finally:
        os._exit(status)


def fresh(source, target):
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(source, Path(target))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("job", "dies"), [("remove", True), ("remove", False), ("prune", True)])
def test_the_old_or_the_new_state_is_whole(job, dies, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # No power is cut here.
    planned, apply = JOBS[job]
    write_history(ARCHIVE, random.Random(3), runs=2, pages=4)
    old, plan = contents(ARCHIVE), planned()
    fresh(ARCHIVE, "start")
    apply(plan)
    new, met = contents(ARCHIVE), []
    assert new != old

    def read_only(path):
        raise OSError(errno.EROFS, "Read-only file system")

    for step in itertools.count():
        fresh("start", ARCHIVE)
        if not stopped_at(step, dies, lambda: apply(plan)):
            break
        if step % 2:
            assert contents(without_index(fresh(ARCHIVE, "copy"))) in (old, new)
        else:
            assert reindex(fresh(ARCHIVE, "copy")).problems == []
        with monkeypatch.context() as patched:
            patched.setattr(opening, "_in_place", read_only)
            unsettled = contents(ARCHIVE)
        met.append(state := contents(ARCHIVE))
        assert state in (old, new) and state == unsettled
        assert bool(Removals.of(ARCHIVE)) == (job == "remove" and state == new)
        assert not list(ARCHIVE.glob("warcs/rewriting"))
        if job == "remove" and state == new:
            apply(plan_removal(ARCHIVE, Takedown()))
            assert files_holding(ARCHIVE, f"{SITE}/1") == []
    assert old in met and (new in met or not dies)
