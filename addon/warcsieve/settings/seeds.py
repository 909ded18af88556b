"""Seeds as they are given: one by one, as a block of text, or in a list of their own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warcsieve import urls
from warcsieve.errors import UsageError
from warcsieve.policy import Source
from warcsieve.policy.job import Credentials
from warcsieve.settings.assignments import Assignment
from warcsieve.settings.table import SETTINGS

_COMMENT = re.compile(r"(?:^|\s)#.*")
_SCHEME = re.compile(r"\s*https?:", re.I)


class Seed(NamedTuple):
    """A `bare` seed was typed without a scheme."""

    url: str
    login: tuple[str, str] | None
    bare: bool
    foreign: bool = False

    @classmethod
    def of_stranger(cls, stored: str) -> "Seed":
        """From an archive, which may hold any text."""
        try:
            return cls(urls.normalize(stored), None, bare=False, foreign=True)
        except urls.BadUrl as error:
            raise UsageError(f"a seed in the archive: {error}") from None


def seeds_of(entry: Assignment) -> list[Seed]:
    if isinstance(entry.value, str) and "\n" in entry.value:
        return list(seeds_by_line(entry.value, entry.source))
    return [_seed(entry)]


def seeds_by_line(text: str, start: Source) -> Iterator[Seed]:
    for offset, line in enumerate(text.split("\n")):
        if typed := _COMMENT.sub("", line).strip():
            # Spreadsheets quote a URL that holds a comma.
            unquoted = typed[1:-1] if typed[0] == typed[-1] == '"' else typed
            source = Source(start.name, start.line and start.line + offset)
            yield _seed(Assignment(SETTINGS["seeds"], unquoted, source))


def credentials(seeds: Sequence[Seed], login: str | None) -> tuple[Credentials, ...]:
    """A login inside a seed's URL is for that host. The `auth` setting is for the other seeds'."""
    logins: dict[str, tuple[str, str]] = {}
    if login:
        user, _, password = login.partition(":")
        logins = {urls.authority(seed.url): (user, password) for seed in seeds}
    logins |= {urls.authority(seed.url): seed.login for seed in seeds if seed.login}
    return tuple(Credentials(authority, *pair) for authority, pair in logins.items())


def _seed(entry: Assignment) -> Seed:
    url, login = entry.parsed()
    return Seed(url, login, bare=not _SCHEME.match(str(entry.value)))
