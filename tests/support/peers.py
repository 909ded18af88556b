"""pywb, wacz and warcprox, which live in an environment of their own."""

import functools
import json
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


_PYWB = """
import json, sys
from pywb.apps.frontendapp import FrontEndApp
from pywb.manager.manager import main
from werkzeug.test import Client

main(["init", "ours"])
main(["add", "ours", *sys.argv[2:]])
client = Client(FrontEndApp(None, {"enable_memento": False}))
answers = [client.get(f"/ours/{path}") for path in json.loads(sys.argv[1])]
print(json.dumps([(a.status_code, dict(a.headers), a.get_data().hex()) for a in answers]))
"""


def replayed_by_pywb(warcs, asked):
    """The status, headers and body for each URL and date. It makes a collection here."""
    paths = [f"{''.join(filter(str.isdigit, date))[:14]}id_/{url}" for url, date in asked]
    answers = json.loads(
        run_peer("python", "-c", _PYWB, json.dumps(paths), *warcs).splitlines()[-1]
    )
    return [(status, headers, bytes.fromhex(body)) for status, headers, body in answers]
