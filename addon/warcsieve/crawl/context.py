"""What the crawler needs of the session that it runs in, and of the place where its URLs wait."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

from warcsieve.archive.frontier import FrontierEntry, UrlKind, UrlState

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from warcsieve.archive import ArchiveWriter
    from warcsieve.archive.frontier import Renewal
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


class ProxyContext(Context, Protocol):
    """One that a browser's proxy can run in."""

    ui_authority: str | None


class Lessons(Protocol):
    """Where a run keeps what it learns about traps."""

    def records(self) -> list[ShapeRecord]: ...

    def marks(self) -> Iterator[int]: ...

    def save(self, records: Iterable[ShapeRecord], marks: list[int]) -> None: ...

    def idle_parameters(self) -> IdleParameters: ...

    def save_idle_parameters(self, parameters: IdleParameters) -> None: ...


class Frontier(Protocol):
    """The URLs of one run, which several crawlers may share. An entry is known by URL and kind.

    The usual URL is offered, taken and settled, each time in a batch that names it only once.
    """

    @property
    def lessons(self) -> Lessons: ...

    def offer(self, entries: Sequence[FrontierEntry], renew: Renewal) -> list[FrontierEntry]:
        """Adds those that nobody has met, and gives them.

        For each of the others it calls `renew(stored, offered)`, and keeps what that changes.
        """

    def take(self, host: str, count: int) -> list[FrontierEntry]:
        """Up to `count` queued entries, by rank, depth and age. They become `active`."""

    def settle(self, entries: Sequence[FrontierEntry], renew: Renewal) -> None:
        """Stores entries in whatever state they have. One that is replaced keeps its age.

        Where another crawler has bettered a claim meanwhile, `renew(entry, stored)` comes first.
        """

    def get(self, url: str, kind: UrlKind = UrlKind.FILE) -> FrontierEntry | None: ...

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
