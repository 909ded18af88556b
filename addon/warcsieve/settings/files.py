"""Text files as people save them, and the presets that ship with the package."""

import re
import stat
import sys
from pathlib import Path

import webencodings

from warcsieve import limits
from warcsieve.errors import UsageError
from warcsieve.text import human_size, suggestion

STANDARD_INPUT = Path("-")

type Stamp = tuple[int, int, int] | None

_PACKAGE = Path(__file__).parents[1]
_LINE_END = re.compile("\r\n?")


def read_text(path: Path) -> str:
    """The text of a UTF-8 or UTF-16 file, with plain line ends. `-` is standard input."""
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(limits.JOB_FILE_BYTES + 1)
        else:
            with path.open("rb") as file:
                data = file.read(limits.JOB_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot read this file: {error.strerror}") from None
    if len(data) > limits.JOB_FILE_BYTES:
        raise UsageError(f"{path}: larger than the limit of {human_size(limits.JOB_FILE_BYTES)}")
    advice = "expected text saved as UTF-8, or as UTF-16 with a byte-order mark"
    try:
        text, _ = webencodings.decode(data, "utf-8", "strict")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: {advice}") from None
    if "\0" in text:
        raise UsageError(f"{path}: {advice}")
    # Files that were joined have byte-order marks inside, and DOS editors end with Ctrl-Z.
    return _LINE_END.sub("\n", text).replace("\ufeff", "").rstrip("\x1a")


def stamp_of(path: Path) -> Stamp:
    """Differs after every save, whether the editor writes in place or renames."""
    try:
        status = path.stat()
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):  # A pipe is read once, so its changes mean nothing.
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def presets() -> dict[str, Path]:
    """The ready-made job files: inside the wheel, or in `rules/` of a checkout."""
    folder = _PACKAGE / "presets"
    if not folder.is_dir():
        folder = _PACKAGE.parents[1] / "rules"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def preset_path(name: str) -> Path:
    known = presets()
    if name not in known:
        hint = suggestion(name, known) or f"; expected one of {', '.join(known)}"
        raise ValueError(f"unknown preset {name!r}{hint}")
    return known[name]
