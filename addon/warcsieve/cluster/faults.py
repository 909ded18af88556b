"""What can keep a worker, or the command that gathers, from going on for now."""

from warcsieve.errors import ArchiveError


class Outage(ArchiveError):
    """A server that may come back. As an ArchiveError, it stops a crawler and fails no URL."""


class DatabaseDown(Outage):
    pass


class StoreDown(Outage):
    pass


class TurnLost(Outage):
    def __init__(self) -> None:
        super().__init__("this batch was given to another worker")


class PassedOn(Outage):
    def __init__(self) -> None:
        super().__init__("this batch is left to a worker that allows private addresses")
