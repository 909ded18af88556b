import subprocess
import sys

import pytest

PARENT = """
import os, sys, threading
from warcsieve import children
from warcsieve.workers import WorkerPool
sys.is_inherited = True
%s
children.fork_spares(2)
job = "hasattr(__import__('sys'), 'is_inherited'), __import__('os').getpgid(0)"
is_fork, group = WorkerPool(1).submit(eval, job, {}).result()
print(is_fork, group != os.getpgid(0), flush=True)
os.kill(os.getpid(), 9)
"""
THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()"


@pytest.mark.parametrize("before", ["", THREAD], ids=["alone", "beside a thread"])
def test_spares_are_forked_where_that_is_safe_and_none_outlives_a_kill(before):
    # This also waits for the children, which hold standard error open.
    done = subprocess.run([sys.executable, "-c", PARENT % before], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == (f"{sys.platform == 'linux' and not before} True\n", "")
