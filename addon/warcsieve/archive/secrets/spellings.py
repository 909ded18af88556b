"""Finds the forms in which an archive holds a URL that has a secret in it."""

import sqlite3
from functools import lru_cache

from warcsieve.archive.secrets import private_key
from warcsieve.archive.secrets.redaction import (
    REDACTED,
    as_in_format_1,
    has_secret,
    is_tagged_by_stranger,
    redact_url,
    untagged,
)


def exact_spellings(url: str) -> list[str]:
    """As it is, and as it is redacted. None of these can stand for another URL."""
    if not has_secret(url):
        return [url]
    return list(dict.fromkeys([url, redact_url(url, shown=True), redact_url(url)]))


def spellings(db: sqlite3.Connection, url: str) -> list[str]:
    """What to look for in the index. Inexact forms count only if no exact one is held."""
    exact = exact_spellings(url)
    if len(exact) == 1:
        # Format 1 and --keep-secrets hold in clear what other runs and all listings redact.
        return exact + clear_spellings(db, url)
    if any(is_held(db, each) for each in exact):
        return exact
    # Without its maker's key, a tag can be placed only if there is no choice.
    start = exact[-1].partition(REDACTED)[0]
    tagged = _between(db, f"{start}{REDACTED}-", f"{start}{REDACTED}.") if len(exact) > 2 else []
    foreign = [o for o in tagged if is_tagged_by_stranger(o) and untagged(o) == untagged(url)]
    old = as_in_format_1(url)
    return exact + (foreign if len(foreign) == 1 else []) + ([old] if old != url else [])


def clear_spellings(db: sqlite3.Connection, redacted_url: str) -> list[str]:
    """The captured URLs that become this one when they are redacted."""
    start, mark, _ = redacted_url.partition(REDACTED)
    if not mark:
        return []
    clear = _between(db, start, start + mark) + _between(db, f"{start}{mark}.", f"{start}\x7f")
    if not clear:
        return []
    return list(_by_spelling(tuple(clear), private_key.signature(b"")).get(redacted_url, ()))


def stored_spelling(db: sqlite3.Connection, url: str) -> str:
    """The redacted form under which to note something about a URL."""
    shown = redact_url(url, shown=True)
    return shown if shown == url or is_held(db, shown) else redact_url(url)


def is_held(db: sqlite3.Connection, url: str) -> bool:
    return bool(db.execute("SELECT 1 FROM captures WHERE url = ?", (url,)).fetchone())


@lru_cache(16)
def _by_spelling(clear: tuple[str, ...], _key: str) -> dict[str, list[str]]:
    """Kept, since thousands of URLs may differ in their token alone. Tags depend on the key."""
    found: dict[str, list[str]] = {}
    for url in clear:
        for spelling in exact_spellings(url):
            found.setdefault(spelling, []).append(url)
    return found


def _between(db: sqlite3.Connection, first: str, last: str) -> list[str]:
    query = "SELECT DISTINCT url FROM captures WHERE url >= ? AND url < ?"
    return [url for (url,) in db.execute(query, (first, last))]
