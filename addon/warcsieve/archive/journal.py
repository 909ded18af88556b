"""What a run notes in the index besides its captures: verdicts, budgets, labels, robots.txt."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from warcsieve import dates
from warcsieve.archive import labels
from warcsieve.archive.model import RecordedVerdict
from warcsieve.archive.reader import Archive
from warcsieve.archive.removals import Removals
from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.archive.secrets.redactor import Redactor
from warcsieve.archive.secrets.spellings import exact_spellings
from warcsieve.archive.verdict_log import VerdictLog
from warcsieve.text import printable


class Journal(Archive):
    """Writes into the open transaction, which its subclass commits."""

    def __init__(self, path: Path, db: sqlite3.Connection, run_id: int, keep_secrets: bool) -> None:
        super().__init__(path, db)
        self.run_id = run_id
        self.keep_secrets = keep_secrets
        self.redactor = Redactor(self)
        self.removals = Removals.of(path)
        self._charges: Counter[str] = Counter()
        self._verdicts = VerdictLog(db, run_id)
        self._grounds = lru_cache(256)(self._storable_grounds)
        self._before_commit: list[Callable[[], None]] = []

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        yield self.db

    def before_commit(self, write: Callable[[], None]) -> None:
        """Has `write` add the rows that it holds back to every commit, and to every `flush`."""
        self._before_commit.append(write)

    def flush(self) -> None:
        """Puts all rows that are held back into the open transaction, where SQL can see them."""
        for write in self._before_commit:
            write()
        self._verdicts.flush()
        if self._charges:
            self._write_charges()

    def record_verdict(
        self,
        url: str,
        verdict: str,
        *,
        stage: str | None = None,
        rule: str | None = None,
        source: str | None = None,
        reason: str | None = None,
        via: str | None = None,
        depth: int | None = None,
        embedded: bool = False,
        seed: bool = False,
        status: int | None = None,
        size: int | None = None,
        mime: str | None = None,
    ) -> None:
        """There is none for a URL that was removed, so that no report can name it."""
        if self.removals.all:
            if self.removals.covering(url):
                return
            if via and self.removals.covering(via):
                via = None
        if not self.keep_secrets:
            url, via = self.redactor.url(url, via), via and self.redactor.url(via)
        url, via = _storable(url), via and _storable(via)
        finding = (dates.now(), url, via, depth, int(embedded), int(seed))
        grounds = self._grounds(stage, rule, source, reason)
        self._verdicts.add(
            url, finding, (verdict, *grounds, status, size, mime and _storable(mime))
        )

    def _storable_grounds(
        self, stage: str | None, rule: str | None, source: str | None, reason: str | None
    ) -> tuple[str | None, ...]:
        if not self.keep_secrets:
            reason, rule = reason and redact_text(reason), rule and redact_text(rule)
        source = source and source.rpartition("/")[2]  # An archive holds no local path.
        return tuple(text and _storable(str(text)) for text in (stage, rule, source, reason))

    def verdicts(self, url: str | None = None) -> Iterator[RecordedVerdict]:
        self._verdicts.flush()
        return super().verdicts(url)

    def set_label(self, scope: str, subject: str, key: str, value: str) -> None:
        labels.set_labels(self, scope, subject, {key: value})

    def budget_used(self, host: str) -> int:
        query = "SELECT used FROM budgets WHERE run_id = ? AND host = ?"
        row = self.db.execute(query, (self.run_id, host)).fetchone()
        return int(row[0] if row else 0) + self._charges[host]

    def charge_budget(self, host: str) -> None:
        self._charges[host] += 1

    def _write_charges(self) -> None:
        self.db.executemany(
            "INSERT INTO budgets VALUES (?, ?, ?) "
            "ON CONFLICT (run_id, host) DO UPDATE SET used = used + excluded.used",
            [(self.run_id, *charged) for charged in self._charges.items()],
        )
        self._charges.clear()

    def last_fetched(self, url: str, this_run_only: bool) -> str | None:
        forms = exact_spellings(url)
        (captured_at,) = self.db.execute(
            "SELECT max(captured_at) FROM captures INDEXED BY captures_by_url "
            f"WHERE url IN (?{', ?' * (len(forms) - 1)}) AND method = 'GET' "
            "AND (NOT ? OR run_id = ?)",
            (*forms, this_run_only, self.run_id),
        ).fetchone()
        return str(captured_at) if captured_at else None

    def save_robots(self, origin: str, status: int | None, body: bytes) -> None:
        if self.removals.covering(f"{origin}/robots.txt"):
            return
        self.db.execute(
            "REPLACE INTO robots VALUES (?, ?, ?, ?)", (origin, status, body, dates.now())
        )


def _storable(text: str) -> str:
    """SQLite refuses lone surrogates, which stand for undecodable bytes in names and errors."""
    return text if text.isprintable() else printable(text)
