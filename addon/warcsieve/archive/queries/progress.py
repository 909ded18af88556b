"""How far a run has come."""

import sqlite3


def kept_urls(db: sqlite3.Connection, run_id: int) -> int:
    query = """
        SELECT count(DISTINCT url) FROM verdicts
        WHERE verdict = 'accept' AND ? BETWEEN first_run_id AND run_id
    """
    return int(db.execute(query, (run_id,)).fetchone()[0])
