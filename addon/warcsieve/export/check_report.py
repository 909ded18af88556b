"""What the last check of a folder found. It is kept in the folder, and the front page shows it."""

import os
import shlex
import shutil
from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

import msgspec

from warcsieve.export.ledger import FolderLedger, key_of
from warcsieve.export.site import SUPPORT
from warcsieve.text import counted
from warcsieve.version import VERSION

CHECK_FOLDER = f"{SUPPORT}/check"
_REPORT = "report.json"
_LINES = 5


class Trouble(StrEnum):
    """Why something is missing or does not work. Only the first few make a copy broken."""

    DELETED = "deleted"
    BLANK = "blank"
    NOT_FOUND = "not_found"
    LOST_ON_RELOAD = "lost_on_reload"
    FROZEN = "frozen"
    ERROR = "error"
    NOT_CAPTURED = "not_captured"
    FAILED = "failed"
    UNREACHABLE = "unreachable"

    REFUSED = "refused"
    UNFINISHED = "unfinished"
    SITE_ERROR = "site_error"
    AS_CAPTURED = "as_captured"
    NEEDS_SERVER = "needs_server"
    ASIDE = "aside"

    @property
    def heading(self) -> str:
        return _HEADINGS[self]

    @property
    def is_broken(self) -> bool:
        return self in _NEXT_STEPS

    def next_step(self, folder: str) -> str:
        return _NEXT_STEPS.get(self, "").replace("DIR", shlex.quote(folder))


_HEADINGS = {
    Trouble.DELETED: "Deleted from the folder",
    Trouble.BLANK: "Blank pages",
    Trouble.NOT_FOUND: "Pages that say “not found”",
    Trouble.LOST_ON_RELOAD: "Pages that a reload loses",
    Trouble.FROZEN: "Pages that freeze or crash",
    Trouble.ERROR: "Uncaught errors",
    Trouble.NOT_CAPTURED: "Needed by a page, and not captured",
    Trouble.FAILED: "Could not be fetched",
    Trouble.UNREACHABLE: "Captured, but the page cannot load it",
    Trouble.REFUSED: "Refused by the job",
    Trouble.UNFINISHED: "Left for the rest of the crawl",
    Trouble.SITE_ERROR: "Missing on the site too",
    Trouble.AS_CAPTURED: "The same in the page as it was captured",
    Trouble.NEEDS_SERVER: "Needs the site's server",
    Trouble.ASIDE: "Trackers and other sites' extras",
}
_REPLAY = "`warcsieve replay --open -a DIR/_archive` shows the pages as they were captured."
_MEND = (
    "`warcsieve check DIR --repair` fetches what a page lacks, and restores an edited file once "
    f"you have deleted it. {_REPLAY}"
)
_NEXT_STEPS = {
    Trouble.DELETED: "`warcsieve check DIR --repair` writes these again.",
    Trouble.BLANK: _MEND,
    Trouble.NOT_FOUND: _MEND,
    Trouble.LOST_ON_RELOAD: _REPLAY,
    Trouble.FROZEN: _MEND,
    Trouble.ERROR: _MEND,
    Trouble.NOT_CAPTURED: "`warcsieve check DIR --repair` fetches these.",
    Trouble.FAILED: "`warcsieve mirror -o DIR` tries these again.",
    Trouble.UNREACHABLE: _REPLAY,
}


class Finding(msgspec.Struct, frozen=True):
    """`subject` is a URL or an error's message. `path` is the file of the `page` that shows it."""

    subject: str
    detail: str = ""
    page: str = ""
    path: str = ""
    screenshot: str = ""


class FindingGroup(msgspec.Struct):
    cause: Trouble
    count: int = 0
    examples: list[Finding] = []


class CheckReport(msgspec.Struct):
    """Of the `pages`, `scripted` need a browser, and `opened` were looked at in one."""

    checked_at: str
    pages: int
    scripted: int
    opened: int = 0
    routes: int = 0
    fetched: int = 0
    groups: list[FindingGroup] = []
    unchecked: str = ""  # Why no browser looked at the pages that need one.
    stopped: str = ""  # Why looking or repairing ended early.
    # For the next check: the copy that this is about, the pages that need files of their own,
    # those that were found sound, and the digests of faults that the site has too.
    key: int = 0
    saw_changes: bool = False  # Files were deleted or edited, which the key does not tell.
    needy: set[str] = set()
    sound: set[str] = set()
    excused: set[int] = set()

    @classmethod
    def of(cls, root: Path) -> Self | None:
        try:
            return msgspec.json.decode((root / CHECK_FOLDER / _REPORT).read_bytes(), type=cls)
        except (OSError, msgspec.DecodeError):
            return None

    def save(self, root: Path, screenshots: Mapping[str, bytes]) -> None:
        forget_check(root)
        (root / CHECK_FOLDER).mkdir()
        for path, picture in screenshots.items():
            (root / path).write_bytes(picture)
        (root / CHECK_FOLDER / _REPORT).write_bytes(msgspec.json.encode(self, order="sorted"))

    @property
    def broken(self) -> int:
        return sum(group.count for group in self.groups if group.cause.is_broken)

    def coverage(self) -> str:
        """What was looked at, as a sentence."""
        if not self.scripted:
            return f"Checked the files of {counted(self.pages, 'page')}; none has scripts."
        if self.unchecked:
            pages = counted(self.scripted, "page")
            return f"The copy is unchecked: only a browser can look at its {pages} with scripts."
        routes = f" and {counted(self.routes, 'route')}" if self.routes else ""
        of = f"{self.opened:,} of {counted(self.scripted, 'page')} with scripts{routes}"
        plain = self.pages - self.scripted
        return f"Looked at {of} in Chromium" + (
            f", and checked the files of {plain:,} without." if plain else "."
        )

    def verdict(self) -> str:
        if self.broken:
            return f"The copy is broken: {counted(self.broken, 'fault')}."
        return "" if self.unchecked else "Found nothing broken."

    def lines(self, root: Path) -> Iterator[str]:
        fetched = f"Fetched {counted(self.fetched, 'file')} that it lacked." * bool(self.fetched)
        yield " ".join(filter(None, (self.coverage(), fetched, self.verdict())))
        yield from filter(None, (self.unchecked, self.stopped))
        for group in self.groups:
            if not group.cause.is_broken:
                continue
            yield f"{group.cause.heading}: {group.count:,}"
            for finding in group.examples[:_LINES]:
                page = f"on {finding.page}" if finding.page not in ("", finding.subject) else ""
                remarks = "; ".join(filter(None, (finding.detail, page)))
                yield f"  {finding.subject}" + (f" ({remarks})" if remarks else "")
            if group.count > _LINES:
                yield f"  and {group.count - _LINES:,} more"
            if picture := next(filter(None, (each.screenshot for each in group.examples)), None):
                yield f"  Screenshot: {root / picture}"
            yield f"  Next: {group.cause.next_step(str(root))}"
        harmless = [group for group in self.groups if not group.cause.is_broken]
        if causes := [f"{g.cause.heading.lower()} ({g.count:,})" for g in harmless]:
            yield f"No fault of the copy: {', '.join(causes)}."

    def as_json(self, root: Path) -> dict[str, Any]:
        return {
            "folder": str(root),
            "checked_at": self.checked_at,
            "checked": not self.unchecked,
            "unchecked": self.unchecked or None,
            "stopped": self.stopped or None,
            "pages": self.pages,
            "pages_with_scripts": self.scripted,
            "pages_opened": self.opened,
            "routes_opened": self.routes,
            "fetched": self.fetched,
            "broken": self.broken,
            "findings": [
                {
                    "cause": group.cause.value,
                    "broken": group.cause.is_broken,
                    "count": group.count,
                    "next_step": group.cause.next_step(str(root)) or None,
                    "examples": msgspec.to_builtins(group.examples),
                }
                for group in self.groups
            ],
        }


def current_check(root: Path) -> CheckReport | None:
    """The last check, unless an export has changed the copy since."""
    if not (check := CheckReport.of(root)):
        return None
    ledger = FolderLedger(root, root / SUPPORT / "state.jsonl")
    return check if check.key == key_of_copy(ledger) and not check.saw_changes else None


def forget_check(root: Path) -> None:
    """Deletes the findings and screenshots."""
    folder = root / CHECK_FOLDER
    if folder.is_symlink() or folder.is_file():
        folder.unlink()
    elif os.path.lexists(folder):
        shutil.rmtree(folder)


def key_of_copy(ledger: FolderLedger) -> int:
    """Stands for every file that the export wrote, but for the front page."""
    lines = (line for line in ledger.entries.values() if "/" in line.path)
    return key_of(VERSION, sum(key_of(line.path, line.content) for line in lines))
