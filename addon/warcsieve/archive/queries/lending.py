"""What a crawl on other machines has to know of an archive."""

from collections.abc import Iterator
from itertools import batched

from warcsieve.archive.model import Capture, Run
from warcsieve.archive.stand_ins.table import standing
from warcsieve.archive.writer import ArchiveWriter

_BATCH = 500


def run_of(archive: ArchiveWriter) -> Run:
    return next(run for run in archive.runs() if run.id == archive.run_id)


def copies_in_use(archive: ArchiveWriter, run_id: int) -> Iterator[Capture]:
    """Each URL's last good copy, and the run's own stand-ins."""
    rows = archive.db.execute("SELECT DISTINCT url FROM captures ORDER BY url")
    for batch in batched(rows, _BATCH):
        latest = archive.latest_of([url for (url,) in batch])
        yield from (capture for url, capture in latest.items() if capture.url == url)
    yield from (each.capture for each in standing(archive.db, run_id))


def budgets_used(archive: ArchiveWriter) -> dict[str, int]:
    archive.flush()
    sql = "SELECT host, used FROM budgets WHERE run_id = ?"
    return dict(archive.db.execute(sql, (archive.run_id,)))


def origins_with_robots(archive: ArchiveWriter) -> list[str]:
    return [origin for (origin,) in archive.db.execute("SELECT origin FROM robots")]
