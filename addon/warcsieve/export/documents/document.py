"""A document on its way out, and the edits that it collects."""

from dataclasses import dataclass, field

from warcsieve.export.site import File
from warcsieve.links import Edit, Mark, MarkKind, Scan


@dataclass(slots=True)
class Document:
    """`urls` and `replacements` run parallel to `scan.targets`."""

    file: File
    body: bytes
    scan: Scan
    base: str
    urls: list[str | None]
    replacements: list[str | None]
    edits: list[Edit] = field(default_factory=list)
    head: list[str] = field(default_factory=list)

    def replace(self, start: int, end: int, markup: str) -> None:
        """Links and smaller edits inside the span are dropped with it."""
        self.edits.append(Edit(start, end, markup))

    def add_to_head(self, markup: str) -> None:
        """The markup comes before any script of the page."""
        self.head.append(markup)

    def marks(self, kind: MarkKind) -> list[Mark]:
        """Those of the document itself, not of its `srcdoc` frames."""
        return [mark for mark in self.scan.marks if mark.kind == kind and not mark.context]
