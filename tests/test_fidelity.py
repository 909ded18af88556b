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

LIST_CASES = "from fidelity.cases import CASES\nfor case in CASES: print(case.id, case.kind)"


def python(*arguments):
    environment = os.environ | {
        "PYTHONPATH": str(shared_path("fidelity").parent),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


@pytest.mark.parametrize(
    ("kinds", "flags"),
    [({"static"}, []), ({"static", "script"}, ["--browser"])],
    ids=["static-cases", "all-cases-with-browser"],
)
@pytest.mark.slow
def test_every_case_passes(kinds, flags):
    chromium_path()
    cases = [line.split() for line in python("-c", LIST_CASES).splitlines()]
    ids = [name for name, kind in cases if kind in kinds]
    assert len(ids) >= 42
    mirror = [WARCSIEVE, "mirror", "{url}", "-o", "{out}", "--delay", "0", "--no-check", *flags]
    only = [f"--only={name}" for name in ids]
    python("-m", "fidelity", "run", *only, "--json", "results.json", "--", *mirror)
    results = json.loads(Path("results.json").read_text())
    assert {result["id"]: result["failure"] for result in results} == dict.fromkeys(ids)
