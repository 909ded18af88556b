"""Files that were rewritten during the crawl, and wait out of sight for the export to confirm them.

A draft is used only if its key is the one that the finished plan gives its file, so a wrong guess
or a draft left by a kill costs time and nothing else.
"""

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import msgspec

from warcsieve.archive.side_files.spilling_map import SpillingMap
from warcsieve.export.folder.output import Staged
from warcsieve.export.folder.rendering import PACKED_ENDING, Rendered
from warcsieve.export.site import DRAFTS, SUPPORT, File

JOURNAL = "drafts.jsonl"


class Draft(NamedTuple):
    capture_id: int
    source: int
    type: str
    key: int
    rendered: Rendered


class Drafts:
    def __init__(self, root: Path) -> None:
        self._drafts = SpillingMap[int, Draft](Draft)
        decode = msgspec.json.Decoder(Draft).decode
        for journal in (root / DRAFTS).glob(f"*/{JOURNAL}"):
            folder = str(journal.parent)
            with journal.open("rb") as lines:
                for line in lines:
                    try:
                        draft = decode(line)
                    except msgspec.DecodeError:
                        break
                    if _lies_at(draft.rendered, f"{folder}/{draft.capture_id}"):
                        self._drafts[draft.capture_id] = draft

    def type_of(self, capture_id: int, source: int) -> str | None:
        draft = self._drafts.get(capture_id)
        return draft.type if draft and draft.source == source else None

    def of(self, file: File) -> Draft | None:
        draft = self._drafts.get(file.capture_id)
        if not draft or (draft.rendered.url, draft.type) != (file.url, file.type):
            return None
        staged, packed = draft.rendered.staged, draft.rendered.packed
        return draft if _is_there(staged) and (not packed or _is_there(packed[1])) else None


def _lies_at(rendered: Rendered, place: str) -> bool:
    if rendered.packed and rendered.packed[1].place != place + PACKED_ENDING:
        return False
    return rendered.staged is not None and rendered.staged.place == place


def _is_there(staged: Staged | None) -> bool:
    """An earlier attempt may have used it, and a power cut emptied it."""
    try:
        return staged is not None and os.lstat(staged.place).st_size == staged.size
    except OSError:
        return False


def discard_drafts(root: Path) -> None:
    if not (root / SUPPORT).is_symlink():
        shutil.rmtree(root / DRAFTS, ignore_errors=True)
