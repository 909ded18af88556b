"""Reads and saves the files that hold rules, leaving all but the edit as it was."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import stat
from collections import Counter, deque
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import webencodings

from warcsieve.errors import JobFailed, WarcsieveError
from warcsieve.settings import read_text

_LINE_END = re.compile(r"(\r\n|\r|\n)")


class EditedElsewhere(WarcsieveError):
    """The file is no longer the one that the edit started from."""


@dataclass(frozen=True, slots=True)
class RuleFile:
    """`text` has plain line ends. `version` is None while there is no such file."""

    path: Path
    is_job_file: bool
    text: str
    version: str | None

    @classmethod
    def read(cls, path: Path, is_job_file: bool) -> RuleFile:
        # In this order, an edit between the two reads shows up as a conflict.
        version = _version(_content(path))
        return cls(path, is_job_file, read_text(path) if version else "", version)

    @property
    def name(self) -> str:
        return str(self.path)

    @property
    def key(self) -> str:
        """The same from any working folder."""
        return str(self.path.resolve())

    def as_json(self) -> dict[str, Any]:
        kind = "job" if self.is_job_file else "rules"
        return {"path": self.name, "kind": kind, "text": self.text, "version": self.version}


def save(path: Path, text: str, version: str | None) -> None:
    """Replaces the file in one step, if it is still at `version`."""
    target = path.resolve()  # A symbolic link stays one.
    scratch = target.with_name(f".{target.name}.{os.urandom(4).hex()}.tmp")
    old = _unchanged_content(path, version)
    try:
        if old is not None and not os.access(target, os.W_OK):
            raise JobFailed(f"cannot save {path}: it is read-only")
        with scratch.open("xb") as file:
            if old is not None:
                _copy_permissions(target, file.fileno())
            file.write(_in_style_of(old or b"", text))
            file.flush()
            os.fsync(file.fileno())
        _unchanged_content(path, version)  # Syncing can take a while.
        scratch.replace(target)
    except OSError as error:
        raise JobFailed(f"cannot save {path}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            scratch.unlink()


def _unchanged_content(path: Path, version: str | None) -> bytes | None:
    content = _content(path)
    if _version(content) != version:
        raise EditedElsewhere(f"{path} was changed elsewhere in the meantime; nothing was saved")
    return content


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise JobFailed(f"cannot read {path}: {error.strerror}") from None


def _version(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def _copy_permissions(original: Path, descriptor: int) -> None:
    status = original.stat()
    with contextlib.suppress(PermissionError):
        os.fchown(descriptor, status.st_uid, status.st_gid)
    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))


def _in_style_of(old: bytes, text: str) -> bytes:
    """With the old encoding and mark. Old lines keep their ends, and new ones get the usual one."""
    old_text, encoding = webencodings.decode(old, "utf-8")
    mark = "\ufeff".encode(encoding.name)
    pieces = _LINE_END.split(old_text)
    old_ends: dict[str, deque[str]] = {}
    for line, end in zip(pieces[::2], pieces[1::2], strict=False):
        old_ends.setdefault(line, deque()).append(end)
    usual = Counter(pieces[1::2] or ["\n"]).most_common(1)[0][0]
    *lines, last = _LINE_END.split(text)[::2]
    ended = [line + (old_ends[line].popleft() if old_ends.get(line) else usual) for line in lines]
    return (mark if old.startswith(mark) else b"") + "".join([*ended, last]).encode(encoding.name)
