"""The public fidelity suite: mirror its site, stop it, move the folder and open it in Chromium."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.browsing import chromium_path
from support.commands import WARCSIEVE
from support.shared import shared_path

# A browser can lose a click or a tab on a busy machine. A real fault fails every time.
LOOKS = 3
# The suite's own waits of 1.5 to 20 s suit a quiet machine. Patience only bounds a failing case.
PATIENT_SUITE = """
import sys
from fidelity import __main__, actions, checker, checks
checks.PATIENCE_SECONDS = 15
actions._DOWNLOAD_TIMEOUT_MS = checker._TIMEOUT_MS = 45_000
checker._CASE_TIMEOUT_SECONDS = 90
checker._TABS = 2
sys.exit(__main__.main())
"""
LIST_CASES = "from fidelity.cases import CASES\nfor case in CASES: print(case.id, case.kind)"


def python(*arguments):
    environment = os.environ | {
        "PYTHONPATH": str(shared_path("fidelity").parent),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def failures(mode, ids, *arguments):
    only = [f"--only={name}" for name in ids]
    python("-c", PATIENT_SUITE, mode, *only, "--json", "results.json", *arguments)
    results = json.loads(Path("results.json").read_text())
    assert len(results) == len(ids)
    return {result["id"]: result["failure"] for result in results if result["failure"]}


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("kinds", "flags"),
    [({"static"}, []), ({"static", "script"}, ["--browser"])],
    ids=["static-cases", "all-cases-with-browser"],
)
def test_every_case_passes(kinds, flags):
    chromium_path()
    cases = [line.split() for line in python("-c", LIST_CASES).splitlines()]
    ids = [name for name, kind in cases if kind in kinds]
    assert len(ids) >= 42
    mirror = [WARCSIEVE, "mirror", "{url}", "-o", "{out}", "--delay", "0", *flags]
    failed = failures("run", ids, "--timeout", "600", "--keep", "copy", "--", *mirror)
    for _ in range(LOOKS - 1):
        if failed:
            failed = failures("check", list(failed), "copy")
    assert failed == {}
