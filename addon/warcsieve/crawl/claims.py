"""How a URL was reached, and which of two such claims is the better.

A claim is a depth and a rank, and whether the URL came as a seed, an embedded file, a document, or
by a link that does not act.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from warcsieve import urls
from warcsieve.archive.frontier import FrontierEntry, UrlKind
from warcsieve.crawl.traps.learner import COMPARISON, LISTED, STRAY
from warcsieve.policy import Candidate

_FLAG_BITS = 4
FLAGS = (1 << _FLAG_BITS) - 1
DEPTH_SHIFT = _FLAG_BITS + (STRAY - COMPARISON).bit_length()
RANK = (1 << DEPTH_SHIFT) - 1 - FLAGS
# About 100 MB, and just short of where a dict doubles its table.
_URLS_REMEMBERED = 1_350_000


class Referral(NamedTuple):
    """The fields of an entry that its URL gets from what led to it."""

    kind: UrlKind = UrlKind.FILE
    depth: int = 0
    seed: bool = False
    embedded: bool = False
    document: bool = True
    via: str | None = None
    referer: str | None = None
    redirects: int = 0
    nesting: int = 0
    action: str | None = None
    rank: int = LISTED

    @classmethod
    def linked_from(
        cls, page: FrontierEntry, action: str | None = None, rank: int = LISTED
    ) -> Referral:
        return cls(depth=page.depth + 1, via=page.url, referer=page.url, action=action, rank=rank)

    @classmethod
    def embedded_in(cls, page: FrontierEntry, *, document: bool) -> Referral:
        return cls(
            depth=page.depth,
            embedded=True,
            document=document,
            via=page.url,
            referer=page.url,
            nesting=page.nesting + 1,
        )

    @classmethod
    def of(cls, entry: FrontierEntry) -> Referral:
        """For a file that is reached just as this entry was."""
        return cls(UrlKind.FILE, *(getattr(entry, name) for name in cls._fields[1:]))

    @classmethod
    def redirected_from(cls, entry: FrontierEntry) -> Referral:
        return cls.of(entry)._replace(via=entry.url, redirects=entry.redirects + 1, action=None)

    def entry_for(self, url: str) -> FrontierEntry:
        return FrontierEntry(
            url, urls.authority(url), *self[:-2], action=self.action, rank=self.rank
        )


def candidate_of(entry: FrontierEntry) -> Candidate:
    return Candidate(
        entry.url,
        entry.depth,
        entry.embedded,
        entry.seed,
        entry.via,
        action=entry.action,
        redirected=entry.redirects > 0,
    )


def claim_of(referral: Referral | FrontierEntry) -> int:
    """What can change a verdict or the links taken, packed small: depth, rank and flags."""
    flags = (
        (not referral.action) << 3 | referral.seed << 2 | referral.embedded << 1 | referral.document
    )
    return referral.depth << DEPTH_SHIFT | (referral.rank - COMPARISON) << _FLAG_BITS | flags


def improve(entry: FrontierEntry, referral: Referral | FrontierEntry) -> bool:
    """Gives the entry the best of its own claim and the new one. Says whether that changed it."""
    before = claim_of(entry)
    # The way that a redirect took is kept, since loops are told by it.
    takes_referral = not (entry.seed or entry.redirects) and not (entry.charged and entry.via)
    entry.depth = min(entry.depth, referral.depth)
    entry.nesting = min(entry.nesting, referral.nesting)
    entry.seed |= referral.seed
    entry.embedded |= referral.embedded
    entry.document |= referral.document
    entry.action = entry.action if referral.action else None
    entry.rank = min(entry.rank, referral.rank)
    if not (changes := claim_of(entry) ^ before):
        return False
    if takes_referral and changes & ~RANK:
        entry.via, entry.referer, entry.redirects = (
            referral.via,
            referral.referer,
            referral.redirects,
        )
    return True


class KnownClaims:
    """The best claim of each file so far. Most links lead where others have led, and end here.

    A URL is known by its hash of 64 bits, so that its length costs no memory.
    """

    def __init__(self) -> None:
        self._claims: dict[int, int] = {}
        self._shared: dict[int, int] = {}  # One object for each number.

    def remember(self, entry: FrontierEntry) -> None:
        if entry.kind is UrlKind.FILE:
            if len(self._claims) >= _URLS_REMEMBERED:
                self.forget()
            claim = claim_of(entry)
            self._claims[hash(entry.url)] = self._shared.setdefault(claim, claim)

    def forget(self) -> None:
        self._claims, self._shared = {}, {}

    def bettered(self, found: Iterable[str], referral: Referral) -> list[str]:
        """Those that are unknown, or for which this claim is in some way better."""
        claim, known_claim = claim_of(referral), self._claims.get
        depth, rank, flags = referral.depth, claim & RANK, claim & FLAGS
        return [
            url
            for url in found
            if (known := known_claim(hash(url))) is None
            or known >> DEPTH_SHIFT > depth
            or known & RANK > rank
            or flags & ~known
        ]
