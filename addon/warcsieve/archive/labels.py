"""Labels on URLs and hosts. They last in the index and steer later crawls."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from warcsieve.archive.reader import Archive
from warcsieve.archive.spellings import spellings, stored_spelling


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
            [(scope, stored_spelling(db, subject), key, value) for key, value in values.items()],
        )


def list_labels(
    archive: Archive, scope: str | None = None, subject: str | None = None
) -> Iterator[Label]:
    subjects = json.dumps(spellings(archive.db, subject)) if subject else None
    rows = archive.db.execute(
        "SELECT scope, subject, key, value FROM labels WHERE scope = coalesce(:scope, scope) "
        "AND (:subjects IS NULL OR subject IN (SELECT value FROM json_each(:subjects))) "
        "ORDER BY scope, subject, key",
        {"scope": scope, "subjects": subjects},
    )
    return map(Label._make, rows)


def remove_labels(archive: Archive, labels: Sequence[Label]) -> None:
    with archive.writing() as db:
        query = "DELETE FROM labels WHERE scope = ? AND subject = ? AND key = ? AND value = ?"
        db.executemany(query, labels)
