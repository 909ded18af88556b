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
        from warcsieve.archive.redaction import redact_text

        message = redact_text(record.getMessage())  # Logs get pasted into bug reports.
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        with contextlib.suppress(OSError):  # A closed terminal must not stop a capture.
            # Looked up each time, since a progress display stands in for standard error.
            print(printable(prefix + message), file=sys.stderr, flush=True)
            if record.exc_info and is_verbose():
                print(logging.Formatter().formatException(record.exc_info), file=sys.stderr)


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
    print(printable(line))


def say(line: str = "") -> None:
    """A line of a summary or of instructions. --quiet hides it."""
    if not is_quiet():
        print(printable(line), flush=True)


def complain(message: str) -> None:
    print(f"warcsieve: error: {printable(message)}", file=sys.stderr)


def emit_json(value: object, flush: bool = False) -> None:
    """One line of JSON, in ASCII, so that it is safe on any terminal."""
    print(json.dumps(value, default=str), flush=flush)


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
