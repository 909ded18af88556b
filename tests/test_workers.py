import os
import signal
import subprocess
import sys

import pytest

from warcsieve.workers import WorkerPool


@pytest.fixture
def pool():
    pool = WorkerPool(1)
    yield pool
    pool.close()


def test_results_and_errors_come_back(pool):
    assert pool.submit(os.getpid).result() != os.getpid()
    assert pool.submit(print, "a stray print").result() is None
    assert pool.submit(bytes.upper, b"a" * 1_000_000).result() == b"A" * 1_000_000
    with pytest.raises(ValueError, match="invalid literal"):
        pool.submit(int, "x").result()


def test_jobs_outlive_a_dead_worker(pool):
    os.kill(pool.submit(os.getpid).result(), signal.SIGKILL)
    assert pool.submit(int, "7").result() == 7


def test_a_closed_pool_leaves_no_process_and_can_start_again(pool):
    worker = pool.submit(os.getpid).result()
    pool.close()
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    assert pool.submit(os.getpid).result() != os.getpid()


def test_without_a_spare_core_jobs_run_here():
    assert WorkerPool(0).submit(os.getpid).result() == os.getpid()


def test_a_busy_worker_dies_with_its_killed_parent(tmp_path):
    script = tmp_path / "without_main_guard.py"
    script.write_text(
        "from warcsieve.workers import WorkerPool\n"
        "job = 'import os, time; os.write(2, b\"busy\"); time.sleep(3600)'\n"
        "WorkerPool(1).submit(eval, f'exec({job!r}, {{}})', {}).result()\n"
    )
    with subprocess.Popen([sys.executable, script], stderr=subprocess.PIPE) as parent:
        assert parent.stderr.read(4) == b"busy"
        parent.kill()
        assert parent.stderr.read() == b""  # The worker holds this pipe open while it lives.


def test_each_job_gets_its_own_outcome(pool):
    sizes = [300_000 if number % 7 == 0 else number for number in range(200)]
    futures = [pool.submit(bytes.upper, b"a" * size) for size in sizes]
    assert [len(future.result()) for future in futures] == sizes


def test_a_thread_that_outlives_the_main_one_still_gets_its_results():
    script = (
        "import threading; from warcsieve.workers import WorkerPool\n"
        "def go(): threading.main_thread().join(); print(WorkerPool(1).submit(abs, -7).result())\n"
        "threading.Thread(target=go).start()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.stdout, done.stderr) == (b"7\n", b"")
