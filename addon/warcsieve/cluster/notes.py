"""What one turn of a queue leaves for the next, which may be another worker's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from warcsieve.archive import Capture
from warcsieve.capture import Recorder
from warcsieve.cluster.database import Database, decode, encode, key_of
from warcsieve.cluster.turns import Turn
from warcsieve.crawl.fetching.politeness import HostHealth
from warcsieve.crawl.recollection import Recollection
from warcsieve.media import is_page

_URLS_KEPT = 8


@dataclass(slots=True)
class QueueNotes:
    """`pages` are the last that a login has opened, and `suspects` may yet prove stand-ins."""

    is_first: bool = True
    health: HostHealth = field(default_factory=HostHealth)
    recollection: Recollection = field(default_factory=Recollection)
    likenesses: set[str] = field(default_factory=set)
    pages: list[str] = field(default_factory=list)
    suspects: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, db: Database, turn: Turn) -> QueueNotes:
        text = db.value("SELECT notes FROM notes WHERE key = %s", (_key(turn),))
        return decode(text, cls) if text else cls()

    @property
    def urls(self) -> list[str]:
        """Those whose copies the next batch has to know from its start."""
        doubted = (url for login in self.recollection.logins.values() for url in login.doubts)
        return [*self.pages, *self.suspects, *doubted]

    def add(self, captures: Sequence[Capture], recorder: Recorder) -> None:
        self.is_first = False
        self.suspects += (each.url for each in captures if recorder.stand_in_judge.suspects(each))
        if recorder.policy.job.has_login:
            self.pages += (c.url for c in captures if c.status == 200 and is_page(c.mime))
        del self.pages[:-_URLS_KEPT], self.suspects[:-_URLS_KEPT]

    def save(self, db: Database, turn: Turn) -> None:
        sql = """INSERT INTO notes VALUES (%s, %s)
            ON CONFLICT (key) DO UPDATE SET notes = excluded.notes"""
        db.rows(sql, (_key(turn), encode(self)))


def _key(turn: Turn) -> bytes:
    return key_of(turn.job, turn.host, str(turn.lane))
