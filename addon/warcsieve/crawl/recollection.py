"""What a crawler has only in its memory, as plain data for the one that goes on at its host."""

from dataclasses import dataclass, field

from warcsieve.crawl.consent import OpenedWall
from warcsieve.crawl.login_watch import WatchedLogin
from warcsieve.crawl.traps.idle import IdleEvidence


@dataclass(slots=True)
class Recollection:
    idle: IdleEvidence = field(default_factory=IdleEvidence)
    resting: set[str] = field(default_factory=set)
    wrong_guesses: dict[str, int] = field(default_factory=dict)
    walls: dict[str, list[OpenedWall]] = field(default_factory=dict)
    logins: dict[str, WatchedLogin] = field(default_factory=dict)
