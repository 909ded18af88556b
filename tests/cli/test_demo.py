import os
import subprocess
from pathlib import Path

import pytest

from support.commands import REPOSITORY, warcsieve


def test_the_demo_gives_a_working_copy_and_commands_that_run(page):
    shown = warcsieve("demo").stdout

    for rule in ("-*.zip", "-*/calendar*", "-mime:video/*"):
        assert f"1  {rule}" in shown
    assert "warcsieve-demo/index.html" in shown
    page.goto(next(Path("warcsieve-demo").absolute().glob("127*/index.html")).as_uri())
    assert page.evaluate("document.images[0].naturalWidth") > 0
    page.click("text=The keeper's handbook")
    page.wait_for_selector("text=In fog")
    assert page.escapes == []


def test_scripts_run_works_from_any_folder_and_the_demo_suggests_it():
    script = os.path.relpath(REPOSITORY / "scripts/run")
    if not (REPOSITORY / ".venv/installed").exists():
        pytest.skip("needs the environment that scripts/test makes")

    shown = subprocess.run([script, "demo"], capture_output=True, text=True, check=True).stdout

    [why] = [line for line in shown.splitlines() if line.startswith(f"  {script} why ")]
    answer = subprocess.run(why, shell=True, capture_output=True, text=True, check=True).stdout
    assert "-mime:video/*" in answer
