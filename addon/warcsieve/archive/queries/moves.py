"""Which URLs led elsewhere, as the scope needs to know after a crawl."""

from warcsieve.archive.reader import Archive


def redirecting_urls(archive: Archive) -> set[str]:
    query = "SELECT url FROM captures WHERE location IS NOT NULL AND status BETWEEN 301 AND 308"
    return {url for (url,) in archive.db.execute(query)}


def seed_moves(archive: Archive) -> dict[str, str]:
    """By seed, the URL that took its place since its last capture, as a refresh's target does."""
    query = """SELECT via, url FROM verdicts WHERE seed AND via IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM captures WHERE url = verdicts.via AND captured_at > verdicts.at
    ) ORDER BY at"""
    return dict(archive.db.execute(query).fetchall())
