"""Labels on URLs and hosts. They last in the index and steer later crawls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from warcsieve.archive import index
from warcsieve.archive.reader import Archive
from warcsieve.archive.secrets.spellings import spellings, stored_spelling


class Label(NamedTuple):
    scope: str  # url or host
    subject: str
    key: str
    value: str


def set_labels(archive: Archive, scope: str, subject: str, values: Mapping[str, str]) -> None:
    with archive.writing() as db:
        stored = stored_spelling(db, subject)
        rows = [Label(scope, stored, key, value)._asdict() for key, value in values.items()]
        index.table(db, "labels").insert_all(rows, replace=True)


def all_labels(archive: Archive) -> list[Label]:
    return [Label(*row) for row in archive.db.execute("SELECT * FROM labels")]


def list_labels(
    archive: Archive, scope: str | None = None, subject: str | None = None
) -> Iterator[Label]:
    conditions, values = ["scope = coalesce(?, scope)"], [scope]
    if subject:
        subjects = spellings(archive.db, subject)
        conditions.append(f"subject IN ({', '.join('?' * len(subjects))})")
        values += subjects
    table = index.table(archive.db, "labels")
    rows = table.rows_where(" AND ".join(conditions), values, order_by="scope, subject, key")
    return (Label(**row) for row in rows)


def remove_labels(archive: Archive, labels: Sequence[Label]) -> None:
    with archive.writing() as db:
        table = index.table(db, "labels")
        for label in labels:
            table.delete_where("scope = ? AND subject = ? AND key = ? AND value = ?", label)
