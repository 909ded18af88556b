"""The traffic on record as the dashboard shows it: each URL once, with its last verdict."""

from __future__ import annotations

import json
import string
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

if TYPE_CHECKING:
    from warcsieve.archive.reader import Archive

# A capture without a verdict has a key below zero, so that one cursor pages through both tables.
_UNJUDGED_KEYS = 2**50
_AFTER_SCHEME = "substr(url, instr(url, '://') + 3)"
_HOST = f"substr({_AFTER_SCHEME}, 1, instr({_AFTER_SCHEME}, '/') - 1)"

_IN_RUN = "(:run IS NULL OR :run BETWEEN {0}.first_run_id AND {0}.run_id)"
# A verdict that later runs have repeated bears the time of the last of them.
_TIME_IN_RUN = """CASE WHEN run_id > :run THEN coalesce(
        (SELECT max(captured_at) FROM captures INDEXED BY captures_by_url
            WHERE url = verdicts.url AND run_id = :run),
        (SELECT started_at FROM runs WHERE id = :run)
    ) ELSE at END"""
_JUDGED = f"""
    SELECT id AS key, {_TIME_IN_RUN} AS at,
        url, verdict, stage, rule, source, reason, status, size, mime
    FROM verdicts
    WHERE id < :before AND {_IN_RUN.format("verdicts")} AND NOT EXISTS (
        SELECT 1 FROM verdicts later
        WHERE later.url = verdicts.url AND later.id > verdicts.id AND {_IN_RUN.format("later")}
    )
"""
# Imported and reindexed captures have no verdict. Looking only in runs that have none spares a
# pass over all captures.
_UNJUDGED = f"""
    SELECT id - {_UNJUDGED_KEYS} AS key, captured_at AS at, url, 'accept' AS verdict, NULL AS stage,
        NULL AS rule, NULL AS source, NULL AS reason, status, size, mime
    FROM captures INDEXED BY captures_by_run
    WHERE id < :before + {_UNJUDGED_KEYS} AND run_id IN (
        SELECT id FROM runs WHERE id = coalesce(:run, id) AND NOT EXISTS (
            SELECT 1 FROM verdicts WHERE runs.id BETWEEN first_run_id AND verdicts.run_id
        )
    ) AND NOT EXISTS (
        SELECT 1 FROM captures later INDEXED BY captures_by_url WHERE later.url = captures.url
        AND later.id > captures.id AND later.run_id = coalesce(:run, later.run_id)
    ) AND (:run IS NOT NULL OR NOT EXISTS (SELECT 1 FROM verdicts WHERE url = captures.url))
"""
_IS_ERROR = "(verdict = 'fail' OR coalesce(status, 0) >= 400)"
_OUTCOMES = {"kept": "verdict = 'accept'", "refused": "verdict = 'refuse'", "errors": _IS_ERROR}
OUTCOMES = tuple(_OUTCOMES)
# A space or an accent is typed as itself, and escaped in a URL, in either case.
_HAS_TEXT = """(instr(lower(url || ' ' || coalesce(rule, '')), lower(:text))
    OR :spellings IS NOT NULL AND EXISTS (
        SELECT 1 FROM json_each(:spellings) AS spelling WHERE instr(lower(url), spelling.value)
    ))"""


class Row(NamedTuple):
    key: int
    at: str
    url: str
    verdict: str  # accept, refuse or fail
    stage: str | None
    rule: str | None
    source: str | None
    reason: str | None
    status: int | None
    size: int | None
    mime: str | None


class Share(NamedTuple):
    """The URLs that agree in host, type and verdict."""

    host: str
    mime: str | None
    verdict: str
    stage: str | None
    rule: str | None
    urls: int
    bytes: int
    errors: int


@dataclass(frozen=True, slots=True)
class Wanted:
    """A row must meet all that is given. "" stands for no type, no stage or no rule."""

    run: int | None = None
    outcome: str | None = None  # one of OUTCOMES
    text: str | None = None  # any part of the URL or the rule
    host: str | None = None
    mime: str | None = None
    stage: str | None = None
    rule: str | None = None


def _escaped_spellings(text: str) -> str | None:
    cases = (text, text.lower(), text.upper(), text.title())
    escaped = {quote(each, safe=string.punctuation).lower() for each in cases} - {text.lower()}
    return (
        json.dumps([*escaped, *(each.replace("%20", "+") for each in escaped)]) if escaped else None
    )


def rows(archive: Archive, wanted: Wanted, limit: int, before: int | None = None) -> list[Row]:
    """Newest first. `before` is the key of the last row of the previous page."""
    conditions = [
        condition
        for condition, value in (
            (_OUTCOMES.get(wanted.outcome or "", "1"), wanted.outcome),
            (_HAS_TEXT, wanted.text),
            (f"{_HOST} = :host", wanted.host),
            ("coalesce(mime, '') = :mime", wanted.mime),
            ("coalesce(stage, '') = :stage", wanted.stage),
            ("coalesce(rule, '') = :rule", wanted.rule),
        )
        if value is not None
    ]
    where = " AND ".join(conditions) or "1"
    values = asdict(wanted) | {"before": _UNJUDGED_KEYS if before is None else before}
    values["spellings"] = _escaped_spellings(wanted.text or "")
    found: list[Row] = []
    for table in (_JUDGED, _UNJUDGED):
        # The conditions name the result's columns, which SQLite allows in WHERE.
        query = f"{table} AND {where} ORDER BY id DESC LIMIT {limit - len(found):d}"
        found += map(Row._make, archive.db.execute(query, values))
    return found


def shares(archive: Archive, run: int | None) -> list[Share]:
    """One pass that serves the totals and every chart."""
    query = f"""
        SELECT {_HOST}, mime, verdict, stage, rule, count(*), coalesce(sum(size), 0),
            sum({_IS_ERROR})
        FROM ({_JUDGED} UNION ALL {_UNJUDGED}) GROUP BY 1, 2, 3, 4, 5
    """
    return list(map(Share._make, archive.db.execute(query, {"run": run, "before": _UNJUDGED_KEYS})))


def queue_lengths(archive: Archive) -> dict[str, int]:
    """The URLs that the last crawl has yet to fetch, by host, the longest queue first."""
    last = """
        SELECT run_id, state FROM frontier_run JOIN runs ON id = run_id
        ORDER BY coalesce(finished_at, '~') DESC LIMIT 1
    """
    run_id, state = archive.db.execute(last).fetchone() or (None, None)
    # An interruption leaves its downloads as they were. Only the queued ones have an index.
    is_stopped = state == "interrupted"
    waiting = "IN ('queued', 'active', 'postponed')" if is_stopped else "= 'queued'"
    query = f"""
        SELECT host, count(*) FROM frontier WHERE state {waiting} AND run_id = ?
        GROUP BY host ORDER BY 2 DESC, 1
    """
    return dict(archive.db.execute(query, (run_id,)))


def revision(archive: Archive) -> str:
    """Changes with every new verdict or capture, and when a run starts or ends."""
    query = """
        SELECT (SELECT max(id) FROM verdicts), (SELECT max(id) FROM captures),
            (SELECT id || state FROM runs ORDER BY id DESC LIMIT 1)
    """
    return "-".join(map(str, archive.db.execute(query).fetchone()))


@contextmanager
def snapshot(archive: Archive) -> Iterator[None]:
    """Within it, every query sees the same moment of a running capture."""
    archive.db.execute("BEGIN DEFERRED")
    try:
        yield
    finally:
        archive.db.rollback()
