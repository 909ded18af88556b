"""What an export did, and what it had to leave out."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from warcsieve.archive.secrets.redaction import redact_text
from warcsieve.export_formats import EXPORT_FORMATS, Contents
from warcsieve.text import counted, human_size

_EXAMPLES = 25
_REASONS = 40
_LINES = 5

# Is told the files done, and their total.
type ExportProgress = Callable[[int, int], None]


class NoteKind(Enum):
    """Why a URL is missing or not as expected. The value heads its part of the front page."""

    FAILED = "Could not be fetched"
    ERROR = "Answered with an error"
    PARTIAL = "Captured only in part"
    UNREADABLE = "Captured but unreadable"
    OLDER = "Shown in an earlier copy"
    UNCHANGED_LINKS = "Copied without rewriting"
    ONLY_COPY = "Kept, though the archive no longer holds it"
    SET_ASIDE = "Updated, and the only copy of the old version set aside"
    EDITED = "Left as you edited it"
    REFUSED = "Refused"
    DESELECTED = "Left out of this export"


_CRAWLS_NEWS = (NoteKind.FAILED, NoteKind.ERROR, NoteKind.REFUSED, NoteKind.DESELECTED)


class Example(NamedTuple):
    url: str
    detail: str = ""
    via: str | None = None


@dataclass(slots=True)
class NoteGroup:
    count: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass(slots=True)
class Notes:
    """Exact counts with a few examples of each reason, so that it stays small for any archive."""

    groups: dict[NoteKind, dict[str, NoteGroup]] = field(default_factory=dict)

    def add(
        self, kind: NoteKind, reason: str, url: str, detail: str = "", via: str | None = None
    ) -> None:
        reasons, reason = self.groups.setdefault(kind, {}), redact_text(reason)
        if reason not in reasons and len(reasons) >= _REASONS:
            reason, detail = "Other reasons", reason
        group = reasons.get(reason) or reasons.setdefault(reason, NoteGroup())
        group.count += 1
        if len(group.examples) < _EXAMPLES:
            group.examples.append(Example(redact_text(url), redact_text(detail), via))

    def count(self, kind: NoteKind) -> int:
        return sum(group.count for group in self.groups.get(kind, {}).values())

    def of(self, kind: NoteKind) -> list[tuple[str, NoteGroup]]:
        """The commonest reason first."""
        return sorted(self.groups.get(kind, {}).items(), key=lambda item: -item[1].count)


@dataclass(slots=True)
class ExportReport:
    """`files` counts the captures in the result, of which `written` were new or changed."""

    format: str
    output: Path
    entry: Path
    files: int = 0
    pages: int = 0
    size: int = 0
    written: int = 0
    removed: int = 0
    notes: Notes = field(default_factory=Notes)

    def catch_up(self, later: "ExportReport") -> None:
        """Makes this the report of both exports, where a repair has made another."""
        self.written = min(later.files, self.written + max(0, later.files - self.files))
        self.files, self.pages, self.size = later.files, later.pages, later.size
        self.notes = later.notes

    def as_json(self) -> dict[str, Any]:
        return {
            "format": self.format,
            "output": str(self.output),
            "entry": str(self.entry),
            "files": self.files,
            "pages": self.pages,
            "size": self.size,
            "written": self.written,
            "unchanged": self.files - self.written,
            "removed": self.removed,
            "notes": [
                {
                    "kind": kind.name.lower(),
                    "reason": reason,
                    "count": group.count,
                    "examples": [example.url for example in group.examples],
                }
                for kind in NoteKind
                for reason, group in self.notes.of(kind)
            ],
        }

    def lines(self, remarks: Iterable[str] = ()) -> Iterator[str]:
        """A summary for people. Refusals and failed fetches are the crawl's news, not ours."""
        has_files = EXPORT_FORMATS[self.format].contents is not Contents.CAPTURES
        noun = "file" if has_files else "capture"
        pages = f"{counted(self.pages, 'page')}, " if self.pages else ""
        line = f"Exported {counted(self.files, noun)} ({pages}{human_size(self.size)})"
        line += f" to {self.output}"
        if self.written < self.files or self.removed:
            line += f": {self.written:,} written, {self.files - self.written:,} unchanged"
            line += f", {self.removed:,} removed" if self.removed else ""
        yield line
        for kind in NoteKind:
            if kind not in _CRAWLS_NEWS and (count := self.notes.count(kind)):
                yield f"{kind.value}: {count:,}"
                listed = [
                    f"  {example.url} ({example.detail or reason})"
                    for reason, group in self.notes.of(kind)
                    for example in group.examples
                ]
                yield from listed[:_LINES]
        yield from remarks
        if has_files:
            yield f"Open {self.entry}"
