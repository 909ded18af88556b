"""What the crawler needs of the place where its URLs wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from warcsieve.archive.frontier import Entry


class Frontier(Protocol):
    """The URLs of one run. An entry is known by its URL and kind."""

    def get(self, url: str, kind: str = "file") -> Entry | None: ...

    def put(self, entries: Iterable[Entry]) -> None:
        """Adds entries, or replaces them. One that is replaced keeps its turn."""

    def first(self, host: str) -> Entry | None:
        """The host's queued entry that is nearest to a seed, and of those the oldest."""

    def queue_lengths(self) -> dict[str, int]:
        """By host, in the order in which the hosts were met."""

    def in_state(self, state: str) -> Iterator[Entry]: ...

    def seeds(self) -> Iterator[Entry]:
        """The seeds, and the URLs that they redirect to."""

    def unaccounted(self) -> list[str]:
        """URLs that the run has captured but not charged: recovery finds such after a crash."""

    def swap_rules(self, rules: str) -> str | None:
        """Notes the rules in force, and gives those that were noted before."""
