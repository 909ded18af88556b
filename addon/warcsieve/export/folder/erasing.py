"""Takes removed URLs out of an exported folder.

An export keeps a file that was edited, or that the archive cannot give back. Here those go too.
"""

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from warcsieve import locking
from warcsieve.archive import Archive, Capture
from warcsieve.archive.secrets.redaction import redact_url
from warcsieve.errors import JobFailed
from warcsieve.export.check_report import forget_check
from warcsieve.export.folder.names import wanted_path
from warcsieve.export.folder.output import open_output
from warcsieve.export.folder.writing import write_folder
from warcsieve.export.ledger import FolderLedger, LedgerLine, source_of
from warcsieve.export.report import ExportReport
from warcsieve.export.runtime.catalog import data_name
from warcsieve.export.runtime.support import RUNTIME_PATH
from warcsieve.export.selection import Selection
from warcsieve.export.site import SUPPORT
from warcsieve.policy.job import Job

_LEDGER = f"{SUPPORT}/state.jsonl"


@dataclass(frozen=True)
class ExportedFolder:
    """`paths` gives each URL's file, and `dates` the date of the capture that it shows."""

    root: Path
    is_mirror: bool
    has_runtime: bool
    paths: Mapping[str, str]
    dates: Mapping[str, str]
    front_page: str | None

    @classmethod
    def at(cls, root: Path) -> "ExportedFolder | None":
        if not (root / _LEDGER).is_file():
            return None
        ledger = FolderLedger(root, root / _LEDGER)
        lines = {line.url: line for line in ledger.entries.values() if line.url}
        return cls(
            root,
            ledger.closing.is_mirror or (root / "_archive").is_dir(),
            RUNTIME_PATH in ledger.entries,
            {url: line.path for url, line in lines.items()},
            {url: line.captured for url, line in lines.items()},
            next((path for path in ledger.entries if "/" not in path), None),
        )

    def files_of(self, is_removed: Callable[[str], bool], captures: Iterable[Capture]) -> list[str]:
        """The files of these URLs, with their old versions that were set aside."""
        own = {path for url, path in self.paths.items() if is_removed(url)}
        names = own | self._unlisted_names(captures)
        shelters = (self.root / SUPPORT / "kept").glob("*")
        kept = {f"{SUPPORT}/kept/{shelter.name}/{name}" for shelter in shelters for name in names}
        return sorted(path for path in own | kept if _is_file_inside(self.root, path))

    def strangers_for(self, captures: Iterable[Capture]) -> list[str]:
        """Files that are no longer an export's own, at the places that these captures ask for."""
        return sorted(
            name for name in self._unlisted_names(captures) if (self.root / name).is_file()
        )

    def refuse_if_busy(self) -> None:
        with locking.opened(self.root / SUPPORT) as support:
            if not locking.lock_if_supported(support):
                raise JobFailed(f"an export is writing to {self.root}; wait until it ends")

    def _unlisted_names(self, captures: Iterable[Capture]) -> set[str]:
        copies = {(each.url, each.mime or "") for each in captures if each.status < 300}
        return {wanted_path(*each) for each in copies}.difference(self.paths.values())


def erase_files(
    folder: ExportedFolder, is_removed: Callable[[str], bool], captures: Sequence[Capture]
) -> None:
    """Their inlined copies, the links to them and the front page are for an export to renew."""
    with open_output(folder.root) as output:
        lines = [
            line for line in output.ledger.entries.values() if line.url and is_removed(line.url)
        ]
        stores = _stores_of(lines, captures)
        forget_check(folder.root)  # Any screenshot may show them.
        for path in folder.files_of(is_removed, captures):
            _delete(folder.root, path)
        for path, line in list(output.ledger.entries.items()):
            if line.url and is_removed(line.url):
                output.ledger.forget(path)
            elif path.startswith(f"{SUPPORT}/") and Path(path).stem in stores:
                _delete(folder.root, path)
                output.ledger.forget(path)
        closing = output.ledger.closing
        unreadable = [url for url in closing.unreadable if not is_removed(url)]
        output.finish(replace(closing, key=0, unreadable=unreadable))


def _stores_of(lines: Sequence[LedgerLine], captures: Sequence[Capture]) -> set[str]:
    """The stems of the runtime's copies. An export leaves stale ones beside only copies."""
    urls = {each.url for each in captures} | {line.url or "" for line in lines}
    sources = {line.source for line in lines} | {source_of(c, [c.digest]) for c in captures}
    identities = (
        *urls,
        *(each.digest for each in captures),
        *(f"playlist {url}" for url in urls),
        *(f"packed {source} {hides}" for source in sources for hides in (False, True)),
    )
    return {data_name("", identity).strip("/") for identity in identities}


def erase_own_files(root: Path) -> None:
    """For when nothing is left to export: the front page, and the runtime unless it is needed."""
    with open_output(root) as output:
        has_only_copies = any(line.url for line in output.ledger.entries.values())
        for path, line in list(output.ledger.entries.items()):
            if not line.url and not (has_only_copies and path.startswith(f"{SUPPORT}/")):
                output.remove(path)
        output.finish(replace(output.ledger.closing, key=0))


def export_as_before(archive: Archive, folder: ExportedFolder, job: Job) -> ExportReport:
    """For a folder that may hold a selection, which must not grow."""
    last = max((date or "~" for date in folder.dates.values()), default="")
    selection = _AsBefore(dates=folder.dates, last_date=last)
    return write_folder(
        archive, folder.root, job.changed(runtime=folder.has_runtime), selection, None, False
    )


@dataclass(frozen=True)
class _AsBefore(Selection):
    dates: Mapping[str, str] = field(default_factory=dict)
    last_date: str = ""

    def is_in_period(self, capture: Capture) -> bool:
        if capture.method == "GET" and (url := redact_url(capture.url)) in self.dates:
            return capture.captured_at <= (self.dates[url] or "~")
        makes_no_file = capture.method != "GET" or capture.location is not None
        return makes_no_file and capture.captured_at <= self.last_date


def _is_file_inside(root: Path, path: str) -> bool:
    """Nothing is deleted through a symbolic link."""
    return os.path.isfile(root / path) and not any(map(Path.is_symlink, _folders_to(root, path)))


def _folders_to(root: Path, path: str) -> Iterator[Path]:
    return (root / folder for folder in Path(path).parents[:-1])


def _delete(root: Path, path: str) -> None:
    if _is_file_inside(root, path):
        (root / path).unlink()
        with contextlib.suppress(OSError):
            for folder in _folders_to(root, path):
                folder.rmdir()
