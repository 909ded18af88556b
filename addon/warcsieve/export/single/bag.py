"""A BagIt bag: WARC files for each run, and their index. Nothing else of the archive goes in."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import chain, groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING

from warcsieve import locking
from warcsieve.archive import runs
from warcsieve.archive.appender import ROLLOVER_BYTES
from warcsieve.archive.description import Description
from warcsieve.archive.removals import Removals
from warcsieve.archive.side_files.scratch_map import ScratchMap
from warcsieve.errors import JobFailed
from warcsieve.export.single.cdxj import ExportTotals, index_line, sorted_lines
from warcsieve.export.single.drafts import draft_of
from warcsieve.export.single.warc import RecordCopier, description_of
from warcsieve.version import VERSION
from warcsieve.warc import files
from warcsieve.warc.record_writer import RecordWriter, new_mark

if TYPE_CHECKING:
    from warcsieve.archive import Archive, Capture
    from warcsieve.policy.job import Job

_INDEX = "index.cdxj"
_TAGS = {
    "title": "Title",
    "description": "External-Description",
    "operator": "Source-Organization",
    "rights": "Rights",
}
_OWN_PATH = re.compile(
    r"bagit\.txt|bag-info\.txt|(tag)?manifest-sha(256|512)\.txt"
    r"|data(/index\.cdxj|/warcs(/warcsieve-[-0-9a-f]+\.warc\.gz)?)?"
)
_MAKE_BAG = "import bagit, json, sys; bagit.make_bag(*json.load(sys.stdin))"


def is_only_our_bag(folder: Path) -> bool:
    """Whether a folder is an earlier export to which nobody has added anything."""
    if not all(_OWN_PATH.fullmatch(p.relative_to(folder).as_posix()) for p in folder.rglob("*")):
        return False
    return b"Bag-Software-Agent: warcsieve " in (folder / "bag-info.txt").read_bytes()


def write_bag(
    archive: Archive, path: Path, captures: Iterable[Capture], job: Job | None = None
) -> ExportTotals:
    description = description_of(job)
    with _replacing_folder(path) as bag:
        count = _write_payload(archive, bag, captures, description)
        tags = {_TAGS[name]: text for name, text in description.as_lines().items()}
        _make_bag(bag, {"Bag-Software-Agent": f"warcsieve {VERSION}", **tags})
        for each in (*bag.rglob("*"), bag):
            files.sync_path(each)
        size = sum(each.stat().st_size for each in bag.rglob("*") if each.is_file())
    return ExportTotals(count, 0, size)


def _write_payload(
    archive: Archive, folder: Path, captures: Iterable[Capture], description: Description
) -> int:
    """The files are named and described as an archive's are, so that `import` finds the runs."""
    (folder / files.FOLDER).mkdir()
    by_id, removals = {run.id: run for run in archive.runs()}, Removals.of(archive.path)
    names: list[str] = []
    count = 0
    with closing(RecordCopier(archive)) as copier, closing(ScratchMap()) as lines:
        for run_id, rest in groupby(captures, attrgetter("run_id")):
            run = runs.handed_over(by_id[run_id])
            run = replace(run, seeds=tuple(s for s in run.seeds if not removals.covering(s)))
            facts = runs.warcinfo_fields(run) | description.warcinfo_fields()
            while first := next(rest, None):
                names.append(name := files.next_name(names, run.started_at, mark := new_mark()))
                with open(folder / files.FOLDER / name, "xb") as file:
                    records = RecordWriter(file.write, mark)
                    records.warcinfo(name, facts)
                    for capture in chain([first], rest):
                        lines.add(index_line(archive, copier.copy(capture, records), name))
                        count += 1
                        if file.tell() >= ROLLOVER_BYTES:
                            break
        with open(folder / _INDEX, "xb") as file:
            file.writelines(sorted_lines(lines))
    return count


def _make_bag(folder: Path, tags: dict[str, str]) -> None:
    # In a process of its own: the library changes the working directory, under every thread.
    done = subprocess.run(
        [sys.executable, "-P", "-c", _MAKE_BAG],
        input=json.dumps([str(folder), tags]),
        capture_output=True,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise OSError(done.stderr.strip().rpartition("\n")[2] or "the bagit library was stopped")


@contextmanager
def _replacing_folder(path: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `path` if the block succeeds."""
    path = path.resolve()
    draft = draft_of(path)
    draft.mkdir(parents=True, exist_ok=True)
    if draft.is_symlink():
        raise JobFailed(f"{draft} is in the way")
    with locking.opened(draft) as lock:
        if not locking.lock_if_supported(lock):
            raise JobFailed(f"another export is writing {path}")
        new, old = draft / "new", draft / "old"
        try:
            if old.exists() and not path.exists():  # An export was killed between the two moves.
                old.rename(path)
            for left_over in (new, old):
                shutil.rmtree(left_over, ignore_errors=True)
            new.mkdir()
            yield new
            if path.exists():
                path.rename(old)
            new.rename(path)
            files.sync_path(path.parent)
        finally:
            if old.exists() and not os.path.lexists(path):
                old.rename(path)
            shutil.rmtree(draft, ignore_errors=True)
