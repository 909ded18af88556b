"""Finds the programs that the benchmarks run."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.report import Failed

REPOSITORY = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
PEER_BIN = REPOSITORY / ".venv-peers" / "bin"
WARCSIEVE = str(BIN / "warcsieve")


class Missing(Exception):
    """Something that a benchmark cannot do without is not installed."""


def find(name: str) -> str | None:
    # A user's PATH often lacks sbin, where nginx is.
    folders = [str(BIN), os.environ.get("PATH", os.defpath), "/usr/sbin", str(PEER_BIN)]
    return shutil.which(name, path=os.pathsep.join(folders))


def require(name: str) -> str:
    if program := find(name):
        return program
    raise Missing(f"{name} is not installed")


def environment(home: Path) -> dict[str, str]:
    """Without the user's proxies and settings, which would change what is measured."""
    return {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), "LANG": "C.UTF-8"}


def output_of(command: list[str], folder: Path) -> str:
    done = subprocess.run(
        command,
        cwd=folder,
        env=environment(folder),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise exit_failure(command, done.returncode, done.stdout)
    return done.stdout


def exit_failure(command: list[str], status: int, output: str) -> Failed:
    return Failed(f"{Path(command[0]).name} exited with status {status}:\n{output[-2000:]}")


def print_versions(names: list[str], folder: Path) -> None:
    print(", ".join(_version(name, folder) for name in dict.fromkeys(names)), end=".\n\n")


def _version(name: str, folder: Path) -> str:
    if not (program := find(name)):
        return f"{name} is not installed"
    found = re.search(r"\d+\.\d+[-.\d]*", output_of([program, "--version"], folder))
    return f"{name} {found[0]}" if found else name
