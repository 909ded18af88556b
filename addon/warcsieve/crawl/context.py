"""What the crawler needs of the session that it runs in, and of the place where its URLs wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable, Iterable, Iterator

    from warcsieve.archive import ArchiveWriter
    from warcsieve.archive.learning import ShapeRecord
    from warcsieve.capture import Recorder
    from warcsieve.policy import Policy, Robots
    from warcsieve.policy.job import Job
    from warcsieve.shapes import IdleParameters


class RobotsStore(Protocol):
    def set_robots(self, origin: str, status: int | None, body: bytes) -> Robots: ...

    def use_robots(self, origin: str, status: int | None, body: bytes) -> Robots: ...

    def forget_robots(self, origin: str) -> None: ...


class Context(Protocol):
    """`job` and `policy` are replaced when their files are saved, so nobody keeps a copy."""

    job: Job
    policy: Policy
    writer: ArchiveWriter
    recorder: Recorder
    stop: asyncio.Event

    @property
    def state(self) -> RobotsStore: ...

    def on_reload(self, callback: Callable[[], None]) -> None: ...


class Lessons(Protocol):
    """Where a run keeps what it learns about traps."""

    def records(self) -> list[ShapeRecord]: ...

    def marks(self) -> Iterator[int]: ...

    def save(self, records: Iterable[ShapeRecord], marks: list[int]) -> None: ...

    def idle_parameters(self) -> IdleParameters: ...

    def save_idle_parameters(self, parameters: IdleParameters) -> None: ...


class Frontier(Protocol):
    """The URLs of one run. An entry is known by its URL and kind."""

    @property
    def lessons(self) -> Lessons: ...

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None: ...

    def put(self, entries: Iterable[FrontierEntry]) -> None:
        """Adds entries, or replaces them. One that is replaced keeps its turn."""

    def first(self, host: str) -> FrontierEntry | None:
        """The host's next queued entry: by rank, then by depth, then by age."""

    def queue_lengths(self) -> dict[str, int]:
        """By host, in the order in which the hosts were met."""

    def in_state(self, state: UrlState) -> Iterator[FrontierEntry]: ...

    def seeds(self) -> Iterator[FrontierEntry]:
        """The seeds, and the URLs that they redirect to."""

    def misses(self) -> list[FrontierEntry]:
        """What repairs have fetched, in this run and in earlier ones."""

    def whole_url(self, url: str) -> str:
        """The URL that a capture's stands for, since that one may have its secret redacted."""

    def unaccounted(self) -> list[str]:
        """URLs that the run has captured but not charged: recovery finds such after a crash."""

    def swap_rules(self, rules: str) -> str | None:
        """Notes the rules in force, and gives those that were noted before."""
