"""What the filters need to know about the world. The caller supplies it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from warcsieve.policy.robots import Robots


class RobotsNeeded(Exception):
    """There is no verdict until this origin's robots.txt is in the state."""

    def __init__(self, origin: str) -> None:
        super().__init__(origin)
        self.origin = origin


class PolicyState(Protocol):
    def url_labels(self, url: str, /) -> Mapping[str, str]: ...

    def host_labels(self, host: str, /) -> Mapping[str, str]: ...

    def removal(self, url: str, /) -> str | None:
        """Why the URL was taken out of the archive for good, if it was."""

    def budget_used(self, host: str, /) -> int: ...

    def charge_budget(self, host: str, /) -> None: ...

    def last_fetched(self, url: str, this_run_only: bool, /) -> str | None: ...

    def robots(self, origin: str, /) -> Robots | None: ...


class BlankState:
    """A world with no past, for a policy without an archive."""

    def __init__(self) -> None:
        self._budgets: Counter[str] = Counter()

    def url_labels(self, url: str) -> Mapping[str, str]:
        return {}

    def host_labels(self, host: str) -> Mapping[str, str]:
        return {}

    def removal(self, url: str) -> str | None:
        return None

    def budget_used(self, host: str) -> int:
        return self._budgets[host]

    def charge_budget(self, host: str) -> None:
        self._budgets[host] += 1

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        return None

    def robots(self, origin: str) -> Robots | None:
        return None
