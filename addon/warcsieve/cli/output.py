"""Everything that is printed. Results go to standard output, messages to standard error."""

import contextlib
import io
import json
import logging
import sys
from collections.abc import Callable, Iterator

from warcsieve.logs import NOTICE
from warcsieve.text import printable

_log = logging.getLogger("warcsieve")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):  # A closed terminal must not stop a capture.
            # Looked up each time, since a progress display stands in for standard error.
            print(_safe(prefix + message), file=sys.stderr, flush=True)
            if record.exc_info and is_verbose():
                trace = logging.Formatter().formatException(record.exc_info)
                print(_redacted(trace), file=sys.stderr)


def _safe(line: str) -> str:
    return printable(_redacted(line))


def _redacted(text: str) -> str:
    """Output gets pasted into bug reports, and older archives hold tokens in clear."""
    if "=" not in text and "@" not in text:
        return text
    from warcsieve.archive.secrets.redaction import redact_text

    return redact_text(text)


def set_up(quiet: bool = False, verbose: bool = False) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _log.handlers = [_Messages()]
    _log.propagate = False
    _log.setLevel(logging.INFO if verbose else logging.ERROR if quiet else NOTICE)


def is_quiet() -> bool:
    return _log.level >= logging.ERROR


def is_verbose() -> bool:
    return _log.isEnabledFor(logging.INFO)


def shows_progress() -> bool:
    return sys.stderr.isatty() and not is_quiet()


def show(line: str = "") -> None:
    """A line that was asked for, such as a row of a listing. --quiet does not hide it."""
    print(_safe(line))


def say(line: str = "") -> None:
    """A line of a summary or of instructions. --quiet hides it."""
    if not is_quiet():
        print(_safe(line), flush=True)


def complain(message: str) -> None:
    print(f"warcsieve: error: {_safe(message)}", file=sys.stderr)


def emit_json(value: object, flush: bool = False) -> None:
    """One line of JSON, in ASCII, so that it is safe on any terminal."""
    line = json.dumps(value, default=str)
    if "=" in line or "@" in line:
        from warcsieve.archive.secrets.redaction import redact_values

        line = json.dumps(redact_values(json.loads(line)))
    print(line, flush=flush)


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None] | None]:
    """Gives a function of (done, total) on a terminal, and None elsewhere."""
    if not shows_progress():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
