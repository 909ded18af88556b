"""What a benchmark prints: Markdown tables, and targets that hold or not."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

MB = 1_000_000


class Failed(Exception):
    """A tool did not do the work, so its time means nothing."""


class Target(NamedTuple):
    claim: str
    holds: bool

    def __str__(self) -> str:
        return f"{'holds' if self.holds else 'MISSED'}: {self.claim}"


def at_least(what: str, value: float, bound: float, unit: str) -> Target:
    return Target(f"{what} is {value:.2f}{unit} (at least {bound:.3g}{unit})", value >= bound)


def in_every_run(what: str, ratios: Sequence[float], bound: float) -> Target:
    figures = ", ".join(f"{ratio:.2f}x" for ratio in ratios)
    return Target(f"{what} is {figures} (at least {bound:g}x in each run)", min(ratios) >= bound)


def at_most(what: str, value: float, bound: float, unit: str) -> Target:
    return Target(f"{what} is {value:.2f}{unit} (at most {bound:.3g}{unit})", value <= bound)


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    lines = [heads, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for first, *rest in lines:
        cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print(f"| {' | '.join(cells)} |")
    print(flush=True)
