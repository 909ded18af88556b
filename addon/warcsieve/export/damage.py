"""Damage deep in a body shows only when it is copied, and by then other files link to it."""

from collections.abc import Callable, Iterable

from warcsieve.errors import ArchiveError


class Unreadable(Exception):
    """Ends an attempt that has chosen bodies which it cannot read."""

    def __init__(self, urls: set[str]) -> None:
        self.urls = urls


def avoiding_damage[T](attempt: Callable[[set[str]], T], known: Iterable[str] = ()) -> T:
    """Tries until one attempt ends. Each is told the URLs whose bodies to test before choosing."""
    suspects = set(known)
    while True:
        try:
            return attempt(suspects)
        except Unreadable as unreadable:
            if again := unreadable.urls & suspects:
                message = f"cannot read {min(again)} reliably; run `warcsieve verify`"
                raise ArchiveError(message) from None
            suspects |= unreadable.urls
