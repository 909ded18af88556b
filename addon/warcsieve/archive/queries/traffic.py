"""The traffic on record, with one line for each URL: what `what-if` tries a job against."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from warcsieve import limits
from warcsieve.errors import ArchiveError, LimitExceeded
from warcsieve.links.fingerprint import Sign, fingerprint
from warcsieve.media import DecodeError, first_bytes, is_page
from warcsieve.policy.verdict import Stage

if TYPE_CHECKING:
    from warcsieve.archive.reader import Archive


QUEUED = "queued"


class UrlHistory(NamedTuple):
    """A URL's last verdict. Its status, size and type are the last that were known."""

    url: str
    run_id: int
    verdict: str  # accept, refuse or fail, or QUEUED
    stage: str | None
    rule: str | None
    source: str | None
    via: str | None
    depth: int
    embedded: bool
    seed: bool
    status: int | None
    size: int | None
    mime: str | None


# Imported and reindexed captures have no verdict.
_UNJUDGED = """
    SELECT url, run_id, 'accept', NULL, NULL, NULL, NULL, 0, 0, 0, status, size, mime FROM captures
    WHERE run_id <= :run AND NOT EXISTS (
        SELECT 1 FROM verdicts WHERE url = captures.url AND verdict = 'accept'
    ) ORDER BY id
"""
_JUDGED = """
    SELECT url, run_id, verdict, stage, rule, source, via, coalesce(depth, 0), embedded, seed,
        status, size, mime
    FROM verdicts WHERE first_run_id <= :run ORDER BY id
"""
_EVERY_RUN = 2**63 - 1


def visits(archive: Archive, run: int | None = None) -> dict[str, UrlHistory]:
    """By URL, in the order in which they were first met: of all runs, or of one."""
    found: dict[str, UrlHistory] = {}
    for query in (_UNJUDGED, _JUDGED):
        for visit in map(UrlHistory._make, archive.db.execute(query, {"run": run or _EVERY_RUN})):
            earlier = found.get(visit.url)
            found[visit.url] = _merged(earlier, visit) if earlier else visit
    if run is None:
        return found
    return {url: visit for url, visit in found.items() if visit.run_id >= run}


def queued(archive: Archive) -> list[UrlHistory]:
    """What unfinished crawls have yet to fetch. Only its crawl can read a URL with a secret."""
    query = f"""
        SELECT url, run_id, '{QUEUED}', NULL, NULL, NULL, via, depth, embedded, seed,
            NULL, NULL, NULL
        FROM frontier WHERE state IN ('queued', 'active', 'postponed') AND kind = 'file'
        AND url GLOB 'http*' AND run_id IN (SELECT id FROM runs WHERE state != 'finished')
    """
    return list(map(UrlHistory._make, archive.db.execute(query)))


def needs(archive: Archive) -> list[tuple[str, str]]:
    """Pairs of a URL and one that it embeds or redirects to."""
    query = """
        SELECT DISTINCT via, url FROM verdicts WHERE via IS NOT NULL AND (
            embedded OR via IN (SELECT url FROM captures WHERE location IS NOT NULL)
        )
    """
    return [(via, url) for via, url in archive.db.execute(query)]


def refused_by_rules(archive: Archive, run: int) -> bool:
    """Whether a rule or filter of the job, rather than a default, refused anything in that run."""
    query = """
        SELECT 1 FROM verdicts WHERE ? BETWEEN first_run_id AND run_id AND verdict = 'refuse'
        AND rule IS NOT NULL AND stage NOT IN ('robots_txt', 'trap', 'action', 'logout')
    """
    return archive.db.execute(query, (run,)).fetchone() is not None


def shows_login(archive: Archive, run: int) -> bool:
    """For a run that stored no job. A cookie alone may be one that came with robots.txt."""
    first = list(islice(archive.captures(run=run), 5))  # A seed may redirect first.
    with suppress(ArchiveError, DecodeError, LimitExceeded):
        sent = archive.request(first[0]).headers if first else None
        if sent and sent.get("authorization"):
            return True
        for page in first if sent and sent.get("cookie") else ():
            start = first_bytes(archive.body(page), limits.MIB) if is_page(page.mime) else b""
            if Sign.SIGNED_IN & fingerprint(start, page.charset).signs:
                return True
    return False


def budget_used(archive: Archive, host: str) -> int:
    """By the last run that admitted anything."""
    query = "SELECT used FROM budgets WHERE host = ? AND run_id = (SELECT max(run_id) FROM budgets)"
    row = archive.db.execute(query, (host,)).fetchone()
    return int(row[0]) if row else 0


def _merged(earlier: UrlHistory, later: UrlHistory) -> UrlHistory:
    if earlier.verdict == "accept" and (later.stage == Stage.RECRAWL or later.verdict == "fail"):
        # The copy is still held, and still wanted.
        return earlier._replace(
            run_id=later.run_id,
            via=later.via,
            depth=later.depth,
            embedded=later.embedded,
            seed=later.seed,
        )
    if later.status is None:
        return later._replace(status=earlier.status, size=earlier.size, mime=earlier.mime)
    return later
