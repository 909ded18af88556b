"""Finds captures by what people know of them."""

from collections.abc import Iterator
from dataclasses import dataclass

from warcsieve.archive import index, schema
from warcsieve.archive.model import CAPTURE_COLUMNS, Capture
from warcsieve.archive.reader import Archive

_NEWEST_OF_ITS_URL = """id = (
    SELECT other.id FROM captures other WHERE other.url = captures.url
    AND other.method = captures.method AND other.captured_at <= coalesce(?, '~')
    AND other.run_id = coalesce(?, other.run_id)
    ORDER BY other.captured_at DESC, other.id DESC LIMIT 1)"""


@dataclass(frozen=True, slots=True)
class CaptureFilter:
    """A capture must meet all that is given. In `url` and `mime`, `*` stands for anything."""

    url: str | None = None  # any part of the URL
    host: str | None = None  # with no port, any port
    statuses: tuple[range, ...] = ()
    mime: str | None = None
    method: str | None = None
    run: int | None = None
    since: str | None = None
    until: str | None = None
    latest: bool = False


def find_captures(
    archive: Archive, wanted: CaptureFilter, limit: int | None = None
) -> Iterator[Capture]:
    """In the order of storing."""
    conditions: list[tuple[str, tuple[object, ...]]] = [
        (condition, (value,))
        for condition, value in (
            ("url LIKE ? ESCAPE '\\'", wanted.url and f"%{_like(wanted.url)}%"),
            ("mime LIKE ? ESCAPE '\\'", wanted.mime and _like(wanted.mime)),
            ("method = ?", wanted.method),
            ("run_id = ?", wanted.run),
            ("captured_at >= ?", wanted.since),
            ("captured_at <= ?", wanted.until),
        )
        if value is not None
    ]
    if wanted.host:
        starts = [f"{scheme}://{wanted.host}{end}" for scheme in ("http", "https") for end in "/:"]
        conditions.append((" OR ".join(["instr(url, ?) = 1"] * len(starts)), tuple(starts)))
    if wanted.statuses:
        bounds = tuple(end for span in wanted.statuses for end in (span[0], span[-1]))
        conditions.append((" OR ".join(["status BETWEEN ? AND ?"] * len(wanted.statuses)), bounds))
    if wanted.latest:
        conditions.append((_NEWEST_OF_ITS_URL, (wanted.until, wanted.run)))
    where = " AND ".join(f"({condition})" for condition, _ in conditions) or "1"
    values = [value for _, values in conditions for value in values]
    table = index.table(archive.db, "captures")
    rows = table.rows_where(where, values, order_by="id", select=CAPTURE_COLUMNS, limit=limit)
    return (Capture(**row) for row in rows)


def run_totals(archive: Archive) -> dict[int, tuple[int, int]]:
    """For each run that has captures, their number and the size of their payloads."""
    query = "SELECT run_id, count(*) AS captures, sum(size) AS size FROM captures GROUP BY run_id"
    rows = schema.database(archive.db).query(query)
    return {row["run_id"]: (row["captures"], row["size"]) for row in rows}


def _like(pattern: str) -> str:
    escaped = pattern.replace("\\", "\\\\").replace("%", "\\%").replace("_", "\\_")
    return escaped.replace("*", "%")
