"""URLs by any part of them, whichever run met them, and whether it kept them or not."""

from __future__ import annotations

import string
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

if TYPE_CHECKING:
    from warcsieve.archive.reader import Archive

_MOST_WORDS = 8
_MATCHES = """
    WITH found (url, is_held) AS (
        SELECT url, max(is_held) FROM (
            SELECT url, 1 AS is_held FROM captures WHERE {has_words}
            UNION ALL SELECT url, 0 FROM verdicts WHERE {has_words}
        ) GROUP BY url
    )
    SELECT url, count(*) OVER () FROM found ORDER BY CASE
        WHEN substr(lower(rtrim(url, '/')), -length(:name) - 1) = '/' || :name THEN 0
        WHEN instr(lower(url), '/' || :name || '.') THEN 1
        WHEN instr(lower(url), '/' || :name) THEN 2
        ELSE 3
    END, NOT is_held, length(url), url LIMIT :limit OFFSET :skip
"""


class FoundUrl(NamedTuple):
    """The verdict is the last one. The status and type are those of the last capture."""

    url: str
    verdict: str
    status: int | None
    mime: str | None


def urls_with(archive: Archive, text: str, skip: int, limit: int) -> tuple[list[FoundUrl], int]:
    """Some of the URLs that hold every word, and how many do. A whole name comes first."""
    words = [_spellings(word) for word in text.split()[:_MOST_WORDS]]
    if not words:
        return [], 0
    values: dict[str, object] = {"limit": limit, "skip": skip}
    values["name"] = _escaped(text.strip().split("://")[-1].strip("/"))
    tests = []
    for number, spellings in enumerate(words):
        named = {f"word{number}_{index}": each for index, each in enumerate(spellings)}
        tests.append(" OR ".join(f"instr(lower(url), :{name})" for name in named))
        values |= named
    query = _MATCHES.format(has_words=" AND ".join(f"({test})" for test in tests))
    rows = archive.db.execute(query, values).fetchall()
    return [_described(archive, url) for url, _ in rows], rows[0][1] if rows else 0


def _escaped(text: str) -> str:
    return quote(text, safe=string.punctuation).lower()


def _spellings(word: str) -> set[str]:
    """An accent is typed as itself, in either case. No URL is stored with its fragment."""
    word = word.partition("#")[0] or word
    return {word.lower(), *map(_escaped, (word, word.lower(), word.upper(), word.title()))}


def _described(archive: Archive, url: str) -> FoundUrl:
    query = "SELECT verdict FROM verdicts WHERE url = ? ORDER BY id DESC LIMIT 1"
    (verdict,) = archive.db.execute(query, (url,)).fetchone() or ("accept",)
    last = archive.last_answer(url)
    return FoundUrl(url, verdict, last.status if last else None, last.mime if last else None)


def last_capture_id(archive: Archive) -> int:
    """About how many captures there are, without counting them."""
    return int(archive.db.execute("SELECT coalesce(max(id), 0) FROM captures").fetchone()[0])
