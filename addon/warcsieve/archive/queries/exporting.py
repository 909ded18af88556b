"""What an export asks of an archive."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from warcsieve.archive import checksums, index, locks, removals
from warcsieve.archive.model import CAPTURE_COLUMNS, Capture
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.spellings import clear_spellings, exact_spellings
from warcsieve.warc import files


class MissingUrl(NamedTuple):
    """A URL's last verdict, where that was not to accept it."""

    url: str
    failed: bool
    stage: str | None
    rule: str | None
    source: str | None
    reason: str | None
    via: str | None


def open_beside_writer(path: Path) -> Archive:
    """For reading only, so it takes no lock that the writer could have to wait for."""
    return Archive(path, index.connect(path / index.FILE, "mode=ro"))


class RunFollower:
    """Gives what a run has stored since it was last asked."""

    def __init__(self, archive: Archive, run: int) -> None:
        self._archive = archive
        self._run = run
        self._last_capture = self._last_verdict = 0

    def captures(self, most: int) -> list[Capture]:
        where, values = "run_id = ? AND id > ? AND method = 'GET'", (self._run, self._last_capture)
        found = list(self._archive.select(where, values, f"id LIMIT {most:d}"))
        self._last_capture = found[-1].id if found else self._last_capture
        return found

    def missing_urls(self) -> Iterator[str]:
        """Those that were refused or failed, in any run."""
        db, after = self._archive.db, self._last_verdict
        self._last_verdict = db.execute("SELECT max(id) FROM verdicts").fetchone()[0] or 0
        query = "SELECT url FROM verdicts WHERE id > ? AND id <= ? AND verdict != 'accept'"
        return (url for (url,) in db.execute(query, (after, self._last_verdict)))


def is_part_of(archive: Path, path: Path) -> bool:
    """Whether a path is the archive's folder or one of its own files. It opens none of them."""
    top, place = Path(os.path.realpath(archive)), Path(os.path.realpath(path))
    if top not in place.parents:
        return top == place
    name = place.relative_to(top).parts[0]
    return ".sqlite" in name or name in (files.FOLDER, locks.FOLDER, checksums.FILE, removals.FILE)


class LastCapture(NamedTuple):
    """A URL's last GET. It has a rival if its run stored another."""

    capture: Capture
    has_past: bool
    has_rival: bool


def last_captures(archive: Archive) -> Iterator[LastCapture]:
    """In the order of their URLs."""
    others = "SELECT 1 FROM captures other WHERE other.url = captures.url AND other.method = 'GET'"
    before = f"{others} AND other.id != captures.id"
    rows = archive.db.execute(
        f"""
        SELECT {CAPTURE_COLUMNS}, EXISTS ({before}),
            EXISTS ({before} AND +other.run_id = captures.run_id)
        FROM captures WHERE method = 'GET' AND NOT EXISTS (
            {others} AND other.captured_at >= captures.captured_at
            AND (other.captured_at > captures.captured_at OR +other.id > captures.id)
        ) ORDER BY url
        """
    )
    return (LastCapture(Capture._make(row[:-2]), row[-2], row[-1]) for row in rows)


def history(archive: Archive, url: str) -> list[Capture]:
    """A URL's GET captures, oldest first, be it stored in clear or redacted.

    It is empty for a URL in clear that comes with its redacted form.
    """
    if any(any(_gets_of(archive, form)) for form in exact_spellings(url)[1:]):
        return []
    if clear_spellings(archive.db, url):
        return [capture for capture in archive.captures(url) if capture.method == "GET"]
    return list(archive.select("url = ? AND method = 'GET'", (url,), "captured_at, id"))


def stored_urls(archive: Archive, last: int) -> Iterator[tuple[str, int]]:
    """Each URL up to the capture `last`, with one of the runs that have stored it."""
    query = "SELECT url, run_id FROM captures WHERE +id <= ? GROUP BY url"
    return archive.db.execute(query, (last,))


def last_capture_id(archive: Archive) -> int:
    return archive.db.execute("SELECT max(id) FROM captures").fetchone()[0] or 0


def captures_behind(archive: Archive, redacted_url: str) -> Iterator[Capture]:
    """The GET captures of a URL, also where they hold it in clear. Each form's newest first."""
    for url in (redacted_url, *clear_spellings(archive.db, redacted_url)):
        yield from list(_gets_of(archive, url))


def _gets_of(archive: Archive, url: str) -> Iterator[Capture]:
    return archive.select("url = ? AND method = 'GET'", (url,), "id DESC")


def other_methods(archive: Archive) -> tuple[int, str | None]:
    """The count and last date of the captures that are neither GET nor HEAD."""
    count, last = archive.db.execute(
        "SELECT count(*), max(captured_at) FROM captures WHERE method NOT IN ('GET', 'HEAD')"
    ).fetchone()
    return count, last


def missing_urls(archive: Archive, run: int | None, at: str | None) -> Iterator[MissingUrl]:
    """The URLs whose last verdict, in that run and by that time, was a refusal or a failure."""
    # SQLite takes the other columns from the row that has the greatest id.
    rows = archive.db.execute(
        """
        SELECT url, verdict = 'fail', stage, rule, source, reason, via FROM (
            SELECT max(id), url, verdict, stage, rule, source, reason, via FROM verdicts
            WHERE url IN (SELECT url FROM verdicts WHERE verdict != 'accept')
              AND (:run IS NULL OR :run BETWEEN first_run_id AND run_id)
              AND (:at IS NULL OR at <= :at
                   OR times > 1 AND first_run_id IN (SELECT id FROM runs WHERE started_at <= :at))
            GROUP BY url
        ) WHERE verdict != 'accept'
        """,
        {"run": run, "at": at},
    )
    return map(MissingUrl._make, rows)
