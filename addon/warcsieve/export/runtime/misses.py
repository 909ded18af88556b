"""What pages asked of the runtime in vain: its console lines, and the archive's memory of them.

A capture does not say that a script will read it, nor that an address is a route. A look at the
copy does, and every later export acts on what is remembered here.
"""

import logging
import os
import re
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self

import msgspec

from warcsieve.archive.secrets.redaction import redact_url

log = logging.getLogger(__name__)

_FILE_NAME = "script-uses.json"


class Use(StrEnum):
    PAGE = "page"
    ROUTE = "route"  # An address that a router moved to.
    FRAME = "frame"
    SCRIPT = "script"
    STYLE = "style"
    IMAGE = "image"
    MEDIA = "media"
    DATA = "data"
    SENT = "sent"  # A request that is no GET.


_LINE = re.compile(
    rf"warcsieve: not in this copy: ({'|'.join(Use)}) (https?://\S+) from (https?://\S+)"
    r"( \(unnoticed\))?"
)


class Miss(NamedTuple):
    """`page` is the URL of the file that was open. No reader would notice a tracker's miss."""

    use: Use
    url: str
    page: str
    is_noticed: bool = True

    @classmethod
    def parse(cls, console_line: str) -> Self | None:
        found = _LINE.fullmatch(console_line)
        return cls(Use(found[1]), found[2], found[3], not found[4]) if found else None


class ScriptUses(msgspec.Struct):
    """`routes` gives the page whose router knows each; `read` are URLs that scripts load."""

    routes: dict[str, str] = {}
    read: set[str] = set()

    @classmethod
    def of(cls, archive: Path) -> Self:
        try:
            return msgspec.json.decode((archive / _FILE_NAME).read_bytes(), type=cls)
        except FileNotFoundError:
            return cls()
        except msgspec.DecodeError as error:
            log.warning("ignoring %s: %s", archive / _FILE_NAME, error)
            return cls()

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self, order="sorted")


def remember_misses(archive: Path, misses: Iterable[Miss]) -> bool:
    """Returns whether any was new, so that another export may mend it."""
    uses = ScriptUses.of(archive)
    known = uses.to_bytes()
    for miss in misses:
        if miss.use is Use.ROUTE:
            uses.routes.setdefault(redact_url(miss.url.partition("?")[0]), redact_url(miss.page))
        elif miss.use in (Use.DATA, Use.SCRIPT):
            uses.read.add(redact_url(miss.url))
    if (updated := uses.to_bytes()) == known:
        return False
    _save(archive, updated)
    return True


def forget_misses(archive: Path, is_removed: Callable[[str], bool]) -> None:
    for abandoned in archive.glob(f"{_FILE_NAME}.*.tmp"):
        abandoned.unlink()
    if (archive / _FILE_NAME).exists():
        uses = ScriptUses.of(archive)
        routes = dict(pair for pair in uses.routes.items() if not any(map(is_removed, pair)))
        read = {url for url in uses.read if not is_removed(url)}
        _save(archive, ScriptUses(routes, read).to_bytes())


def _save(archive: Path, content: bytes) -> None:
    draft = archive / f"{_FILE_NAME}.{os.getpid()}.tmp"
    draft.write_bytes(content)
    draft.replace(archive / _FILE_NAME)
