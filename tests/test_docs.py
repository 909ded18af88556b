"""Runs the manual's examples against the demo site, and checks that it is complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.browsing import chromium_path
from support.commands import BIN, REPOSITORY
from warcsieve import limits
from warcsieve.cli.group import COMMANDS
from warcsieve.demo import served_site
from warcsieve.settings import JobSource
from warcsieve.settings.table import SETTINGS

README = REPOSITORY / "README.md"
PAGES = [README, *sorted((REPOSITORY / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.M | re.S)


def blocks(page, *languages):
    return [block for block in _BLOCK.findall(page.read_text()) if block[0] in languages]


def pages_with(*languages):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, *languages)]


@pytest.fixture(scope="module")
def site():
    with served_site() as url:
        yield url.rstrip("/")


@pytest.mark.parametrize("doc", pages_with("sh", "python"))
@pytest.mark.slow
def test_the_examples_run(doc, site):
    environment = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    for language, example in blocks(doc, "sh", "python"):
        if "--browser" in example:
            chromium_path()
        code = example.replace("https://www.example.com", site)
        code = code.replace("www.example.com", site.removeprefix("http://"))
        runner = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]

        done = subprocess.run(
            [*runner, "-c", code], capture_output=True, env=environment, stdin=subprocess.DEVNULL
        )

        assert done.returncode == 0, f"{example}\n{done.stderr.decode()}"


@pytest.mark.parametrize("doc", pages_with("yaml"))
def test_the_example_jobs_load(doc):
    for _, example in blocks(doc, "yaml"):
        for name in re.findall(r"(?:rules|seeds)_file: *([\w.-]+)", example):
            Path(name).touch()
        Path("job.yaml").write_text(example)
        source = JobSource({}, Path("job.yaml"))

        source.load()

        assert source.given, example


def test_every_command_setting_and_limit_is_documented():
    def page(name):
        return (REPOSITORY / "docs" / name).read_text()

    missing = [name for name in COMMANDS if f"| `{name}" not in page("commands.md")]
    missing += [key for key in SETTINGS if f"`{key}`" not in page("job-file.md")]
    bounds = {name for name in vars(limits) if name.isupper()} - {"KIB", "MIB", "GIB"}
    missing += [name for name in bounds if f"`{name}`" not in page("limits.md")]

    assert missing == []


def test_the_readme_lists_every_page_and_no_link_is_broken():
    def linked(page):
        prose = re.sub(r"`[^`\n]*`", "", _BLOCK.sub("", page.read_text()))
        return {(page.parent / name).resolve() for name in re.findall(r"\]\(([^):#]+)[)#]", prose)}

    assert set(PAGES[1:]) <= linked(README)
    assert [(page.name, to) for page in PAGES for to in linked(page) if not to.exists()] == []
