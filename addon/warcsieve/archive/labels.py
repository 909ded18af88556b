"""Labels on URLs and hosts. They last in the index and steer later crawls."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from warcsieve.archive.reader import Archive
from warcsieve.archive.redaction import redact_url


class Label(NamedTuple):
    scope: str  # url or host
    subject: str
    key: str
    value: str


def set_labels(archive: Archive, scope: str, subject: str, values: Mapping[str, str]) -> None:
    with archive.writing() as db:
        db.executemany(
            "INSERT INTO labels VALUES (?, ?, ?, ?) "
            "ON CONFLICT (scope, subject, key) DO UPDATE SET value = excluded.value",
            [(scope, redact_url(subject), key, value) for key, value in values.items()],
        )


def list_labels(
    archive: Archive, scope: str | None = None, subject: str | None = None
) -> Iterator[Label]:
    rows = archive.db.execute(
        "SELECT scope, subject, key, value FROM labels WHERE scope = coalesce(?, scope) "
        "AND subject = coalesce(?, subject) ORDER BY scope, subject, key",
        (scope, subject and redact_url(subject)),
    )
    return map(Label._make, rows)


def remove_labels(archive: Archive, labels: Sequence[Label]) -> None:
    with archive.writing() as db:
        query = "DELETE FROM labels WHERE scope = ? AND subject = ? AND key = ? AND value = ?"
        db.executemany(query, labels)
