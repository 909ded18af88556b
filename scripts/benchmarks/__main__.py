"""Runs the named benchmarks, or all. Exits 1 if a check fails or a target is missed."""

import argparse
import compileall
import importlib
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType

from benchmarks import machine
from benchmarks.programs import REPOSITORY, Missing
from benchmarks.report import Failed, Target

_NAMES = "pages mirror hosts update proxy download verdicts search start inputs cluster scale"
CASES = {name: importlib.import_module(f"benchmarks.cases.{name}") for name in _NAMES.split()}


def main() -> int:
    options = _parse_arguments()
    if sys.platform != "linux":
        sys.exit("scripts/bench: it reads memory and CPU time from /proc, so it needs Linux")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # An installed package is compiled, also where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(REPOSITORY / "addon", quiet=1)
    print(machine.describe())
    outcomes = [_run(name, CASES[name], options.runs) for name in options.names or CASES]
    return 0 if all(outcomes) else 1


def _parse_arguments() -> argparse.Namespace:
    listing = (f"  {name:9} {_title(case)}" for name, case in CASES.items())
    parser = argparse.ArgumentParser(
        "scripts/bench",
        description=__doc__,
        epilog="\n".join(["benchmarks:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="BENCHMARK")
    parser.add_argument("--runs", type=int, metavar="N", help="how often to run each tool")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"no benchmark is named {unknown[0]!r}; there are {', '.join(CASES)}")
    if options.runs is not None and options.runs < 1:
        parser.error("--runs must be at least 1")
    return options


def _title(case: ModuleType) -> str:
    return (case.__doc__ or "").partition("\n")[0]


def _run(name: str, case: ModuleType, runs: int | None) -> bool:
    runs = runs or case.RUNS
    print(f"\n## {name}\n\n{_title(case)} Medians of {runs} runs.\n", flush=True)
    began, bystanders = time.monotonic(), machine.Bystanders()
    try:
        with tempfile.TemporaryDirectory(prefix="warcsieve-bench-") as folder:
            targets: list[Target] = case.run(Path(folder), runs)
    except Missing as missing:
        print(f"Skipped: {missing}")
        return True
    except Failed as failure:
        print(f"FAILED: {failure}")
        return False
    for target in targets:
        print(f"- {target}")
    print(f"\nTook {time.monotonic() - began:.0f} s. {bystanders.describe()}", flush=True)
    return all(target.holds for target in targets)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
