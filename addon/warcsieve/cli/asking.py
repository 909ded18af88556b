"""Questions to the person at the terminal. They go to standard error, with the other messages."""

import sys

from warcsieve.errors import JobFailed


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def says_yes(question: str) -> bool:
    sys.stdout.flush()
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def require_consent(question: str) -> None:
    if not says_yes(question):
        raise JobFailed("nothing was changed")
