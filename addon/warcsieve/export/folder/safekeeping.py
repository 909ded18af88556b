"""What an export must not undo: a file that is the only copy left, or a mirror's present state."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from warcsieve.archive.queries import exporting
from warcsieve.errors import UsageError
from warcsieve.export.ledger import source_of
from warcsieve.export.site import UNREADABLE

if TYPE_CHECKING:
    from pathlib import Path

    from warcsieve.archive import Archive, Capture
    from warcsieve.export.ledger import LedgerLine
    from warcsieve.export.site import File, Site


class FileSources:
    """Finds the captures that a folder's files were made from."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._verdicts: dict[tuple[str | None, int], bool] = {}

    def can_give_back(self, entry: LedgerLine) -> bool:
        """The index is no proof: the capture is read to its end."""
        key = (entry.url, entry.source)
        if key not in self._verdicts:
            self._verdicts[key] = any(self._is_readable(*found) for found in self._of(entry))
        return self._verdicts[key]

    def is_better_than(self, entry: LedgerLine, file: File, capture: Capture) -> bool:
        """Whether the file in the folder is the last copy of more than this capture offers."""
        if entry.source == file.source:
            return False
        was_error = bool(entry.naming and entry.naming.is_error)
        if file.is_error == was_error:
            # A ledger of format 1 has no dates.
            date = entry.captured or max((c.captured_at for c, _ in self._of(entry)), default="")
            is_worse = capture.captured_at < date
        else:
            is_worse = file.is_error
        return is_worse and not self.can_give_back(entry)

    def _of(self, entry: LedgerLine) -> Iterator[tuple[Capture, list[Capture]]]:
        """With each capture, all whose payloads make up its body."""
        for capture in exporting.captures_behind(self._archive, entry.url or ""):
            if capture.status == 206:
                bodies = [
                    self._archive.whole(capture, at).parts for at in (None, capture.captured_at)
                ]
            else:
                bodies = [[capture]]
            for parts in bodies:
                if source_of(capture, [part.digest for part in parts]) == entry.source:
                    yield capture, list(parts)

    def _is_readable(self, capture: Capture, parts: list[Capture]) -> bool:
        try:
            self._archive.response(capture)
            for part in parts:
                deque(self._archive.raw_body(part), maxlen=0)
        except UNREADABLE:
            return False
        return True


def refuse_to_undo(root: Path, site: Site, undone: Iterable[LedgerLine], page: str | None) -> None:
    """`undone` are the files of a mirror that a selection would delete or take back in time."""
    if not (paths := sorted(entry.path for entry in undone)):
        return
    selection = ", ".join(filter(None, (str(site.selection), page and f"only {page}")))
    selection = selection or "by its rules"
    which = paths[0] + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")
    advice = (
        ", or change the mirror's rules with `warcsieve mirror`" if site.selection.refused else ""
    )
    raise UsageError(
        f"{root} is a mirror, and this export ({selection}) would roll back or delete {which}; "
        f"export to another folder with -o{advice}"
    )
