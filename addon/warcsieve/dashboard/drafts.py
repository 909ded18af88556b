"""Edits that are not saved yet. They outlive the page and the dashboard, in the private folder."""

import contextlib
import json
from pathlib import Path
from typing import Any

from warcsieve import private
from warcsieve.settings.edits import digest_of

_FOLDER = "drafts"


def keep_draft(archive: Path, key: str, text: str | None, version: str | None) -> bool:
    """`version` is the one that the edit began with. No text, no draft. Says whether it worked."""
    try:
        if text is None:
            _path(archive, key).unlink(missing_ok=True)
        else:
            private.make_folder(_FOLDER)
            private.write_file(_path(archive, key), json.dumps({"text": text, "version": version}))
    except OSError:
        return False
    return True


def draft_of(archive: Path, key: str) -> dict[str, Any] | None:
    with contextlib.suppress(OSError, ValueError):
        return dict(json.loads(_path(archive, key).read_text("utf-8")))
    return None


def _path(archive: Path, key: str) -> Path:
    return private.data_folder(_FOLDER, f"{digest_of(repr((archive.resolve(), key)))}.json")
