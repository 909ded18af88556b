"""Start the commands that need no network, and see what they import."""

import sys
from pathlib import Path

from benchmarks.measuring import measure, median_of
from benchmarks.programs import WARCSIEVE, output_of
from benchmarks.report import Target, print_table

RUNS = 11
_HEAVY = frozenset({"mitmproxy", "aiohttp", "playwright"})
_COMMANDS = (
    ["--help"],
    ["mirror", "--help"],
    ["proxy", "--help"],
    ["why", "https://www.example.com/a.zip", "--rules=-*.zip"],
)


def run(work: Path, runs: int) -> list[Target]:
    commands = {"python -c pass": [sys.executable, "-c", "pass"]}
    commands |= {" ".join(["warcsieve", *words]): [WARCSIEVE, *words] for words in _COMMANDS}
    rounds = [[measure(command, work) for command in commands.values()] for _ in range(runs)]
    print_table(
        ["Command", "Time"],
        (
            [f"`{name}`", f"{median_of(usages).seconds * 1000:.0f} ms"]
            for name, usages in zip(commands, zip(*rounds, strict=True), strict=True)
        ),
    )
    heavy = _HEAVY & set().union(*(packages_imported(words, work) for words in _COMMANDS))
    names = ", ".join(sorted(heavy or _HEAVY))
    return [Target(f"they import {names if heavy else f'none of {names}'}", not heavy)]


def packages_imported(arguments: list[str], work: Path) -> set[str]:
    output = output_of([sys.executable, "-X", "importtime", WARCSIEVE, *arguments], work)
    lines = (line for line in output.splitlines() if line.startswith("import time:"))
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
