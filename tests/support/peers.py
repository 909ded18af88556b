"""pywb, wacz and warcprox, which live in an environment of their own."""

import functools
import subprocess
from pathlib import Path

import pytest

from support.commands import REPOSITORY


@functools.cache
def _built():
    script = REPOSITORY / "scripts" / "peer-env"
    return subprocess.run([script], capture_output=True, text=True, stdin=subprocess.DEVNULL)


def peer_bin():
    """Call inside a test: it skips the test when the environment cannot be built."""
    if (done := _built()).returncode:
        pytest.skip(f"scripts/peer-env could not install the peers: {done.stderr[-300:]}")
    return Path(done.stdout.strip())


def run_peer(program, *arguments, **options):
    command = [peer_bin() / program, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
