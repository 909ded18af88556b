"""The `warcsieve` program: runs a command and turns its errors into a line and an exit status."""

import gc
import os
import signal
import sys
from typing import NoReturn

INTERRUPTED = 128 + signal.SIGINT


def main() -> NoReturn:
    gc.set_threshold(20_000)  # Imports and scans make many objects, and next to no cycles.
    try:
        status = _run(sys.argv[1:])
        if sys.stdout:  # None after `>&-`.
            sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        # The reader has seen enough, as in `ls | head`. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 0
    gc.freeze()  # Spares the collections at exit, which would visit every object.
    sys.exit(status)


def _run(arguments: list[str]) -> int:
    # Imported here so that Ctrl-C during start-up is quiet too.
    import click
    from click.shell_completion import shell_complete

    from warcsieve.cli import output
    from warcsieve.cli.group import warcsieve
    from warcsieve.errors import WarcsieveError

    if instruction := os.environ.get("_WARCSIEVE_COMPLETE"):
        return shell_complete(warcsieve, {}, "warcsieve", "_WARCSIEVE_COMPLETE", instruction)
    output.set_up()
    try:
        with warcsieve.make_context("warcsieve", arguments) as context:
            warcsieve.invoke(context)
    except click.exceptions.Exit as end:
        return end.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.ClickException as error:
        output.complain(_usage_message(error))
        return error.exit_code
    except WarcsieveError as error:
        output.complain(str(error))
        return error.exit_status
    except BrokenPipeError:
        raise
    except OSError as error:
        place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        output.complain(f"{place}{error.strerror or error}")
        return 1
    return 0


def _usage_message(error: Exception) -> str:
    import click

    assert isinstance(error, click.ClickException)
    message = " ".join(error.format_message().split())
    if isinstance(error, click.UsageError) and error.ctx:
        return f"{message} See '{error.ctx.command_path} --help'."
    return message
