"""What people say about a collection, for those whom it is handed to."""

import json
from collections.abc import Mapping
from typing import NamedTuple, Self

from warcsieve.text import printable


class Description(NamedTuple):
    """The names are those of the job's keys, and also those that WARC suggests for `warcinfo`."""

    title: str | None = None
    description: str | None = None
    operator: str | None = None
    rights: str | None = None

    @classmethod
    def of(cls, values: Mapping[str, object]) -> Self:
        return cls(*(str(values.get(name) or "").strip() or None for name in cls._fields))

    @classmethod
    def in_job(cls, record: str | None) -> Self:
        """From a run's remembered job, which may be a stranger's and hold anything."""
        try:
            settings = json.loads(record or "{}").get("settings", ())
            return cls.of({each["key"]: each["value"] for each in settings})
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            return cls()

    def given(self) -> dict[str, str]:
        return {name: text for name, text in self._asdict().items() if text}

    def as_lines(self) -> dict[str, str]:
        """For formats in which a line break would start another field."""
        return {name: printable(" ".join(text.split())) for name, text in self.given().items()}

    def warcinfo_fields(self) -> dict[str, str]:
        fields = self.as_lines()
        # Heritrix and Browsertrix name the collection there, so readers look for it.
        return fields | ({"isPartOf": fields["title"]} if self.title else {})
