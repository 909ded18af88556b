"""What the policy's filters may ask about the running capture."""

from collections.abc import Mapping

from warcsieve.archive import ArchiveWriter
from warcsieve.policy import Robots


class RunState:
    """A PolicyState. It knows only the robots.txt files that this process was given."""

    def __init__(self, writer: ArchiveWriter) -> None:
        self._writer = writer
        self._robots: dict[str, Robots] = {}

    def url_labels(self, url: str) -> Mapping[str, str]:
        return self._writer.url_labels(url)

    def host_labels(self, host: str) -> Mapping[str, str]:
        return self._writer.host_labels(host)

    def removal(self, url: str) -> str | None:
        return self._writer.removals.reason_against(url)

    def budget_used(self, host: str) -> int:
        return self._writer.budget_used(host)

    def charge_budget(self, host: str) -> None:
        self._writer.charge_budget(host)

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        return self._writer.last_fetched(url, this_run_only)

    def robots(self, origin: str) -> Robots | None:
        return self._robots.get(origin)

    def set_robots(self, origin: str, status: int | None, body: bytes) -> Robots:
        self._writer.save_robots(origin, status, body)
        return self.use_robots(origin, status, body)

    def use_robots(self, origin: str, status: int | None, body: bytes) -> Robots:
        """For a stored copy, which must keep its date."""
        self._robots[origin] = Robots.from_reply(status, body)
        return self._robots[origin]

    def forget_robots(self, origin: str) -> None:
        self._robots.pop(origin, None)
