"""How a URL was reached. Of several ways to one URL, its entry keeps the best of each."""

from __future__ import annotations

from typing import NamedTuple

from warcsieve import urls
from warcsieve.archive.frontier import Entry
from warcsieve.policy import Candidate

FLAG_BITS = 4
FLAGS = (1 << FLAG_BITS) - 1


class Way(NamedTuple):
    """The fields of an entry that its URL gets from what led to it."""

    kind: str = "file"
    depth: int = 0
    seed: bool = False
    embedded: bool = False
    document: bool = True
    via: str | None = None
    referer: str | None = None
    redirects: int = 0
    nesting: int = 0
    action: str | None = None

    @classmethod
    def linked_from(cls, page: Entry, action: str | None = None) -> Way:
        return cls(depth=page.depth + 1, via=page.url, referer=page.url, action=action)

    @classmethod
    def embedded_in(cls, page: Entry, *, document: bool) -> Way:
        way = cls(depth=page.depth, embedded=True, document=document, nesting=page.nesting + 1)
        return way._replace(via=page.url, referer=page.url)

    @classmethod
    def redirected_from(cls, entry: Entry) -> Way:
        way = cls(*(getattr(entry, name) for name in cls._fields))
        return way._replace(via=entry.url, redirects=entry.redirects + 1, action=None)

    def entry_for(self, url: str) -> Entry:
        return Entry(url, urls.authority(url), *self[:-1], action=self.action)


def candidate_of(entry: Entry) -> Candidate:
    return Candidate(
        entry.url, entry.depth, entry.embedded, entry.seed, entry.via, action=entry.action
    )


def claim_of(way: Way | Entry) -> int:
    """What can change a verdict or the links taken, packed small: the depth, above the flags."""
    flags = (not way.action) << 3 | way.seed << 2 | way.embedded << 1 | way.document
    return way.depth << FLAG_BITS | flags


def improve(entry: Entry, way: Way) -> bool:
    """Gives the entry the best of its own claim and the new one. Says whether that changed it."""
    before = claim_of(entry)
    # The way that a redirect took is kept, since loops are told by it.
    takes_way = not (entry.seed or entry.redirects) and not (entry.charged and entry.via)
    entry.depth = min(entry.depth, way.depth)
    entry.nesting = min(entry.nesting, way.nesting)
    entry.seed |= way.seed
    entry.embedded |= way.embedded
    entry.document |= way.document
    entry.action = entry.action if way.action else None
    if claim_of(entry) == before:
        return False
    if takes_way:
        entry.via, entry.referer, entry.redirects = way.via, way.referer, way.redirects
    return True
