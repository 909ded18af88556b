"""What an import did."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from typing import Any

_LISTED = 1_000


@dataclass(frozen=True, slots=True)
class Damage:
    """`offset` counts the file's own bytes; in a gzipped file it is that of the member."""

    file: str
    offset: int | None
    problem: str
    url: str | None = None

    def __str__(self) -> str:
        place = self.file if self.offset is None else f"{self.file}, byte {self.offset:,}"
        return f"{place}: {self.problem}" + (f" ({self.url})" if self.url else "")


@dataclass(slots=True)
class ImportReport:
    """Each response, resource and revisit record that could be read is in one of the counts."""

    added: int = 0
    duplicates: int = 0
    refused: int = 0
    skipped: int = 0  # not http or https
    waiting: int = 0  # revisits whose original is yet to be imported
    damaged: int = 0
    damage: list[Damage] = field(default_factory=list)  # the first thousand

    def note(self, damage: Damage) -> None:
        self.damaged += 1
        if len(self.damage) < _LISTED:
            self.damage.append(damage)

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
