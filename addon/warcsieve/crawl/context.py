"""What the crawler needs of the session that it runs in."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable

    from warcsieve.archive import ArchiveWriter
    from warcsieve.capture import Recorder
    from warcsieve.policy import Policy, Robots
    from warcsieve.policy.job import Job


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
