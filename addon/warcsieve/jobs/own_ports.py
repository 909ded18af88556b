"""The dashboard's port, and how every proxy of this user knows to keep its traffic off the record.

A dashboard holds a lock on a file that is named after its port. No web page can forge that, as it
could a path or a header, and the kernel frees the lock even after a kill.
"""

import contextlib
import errno
import fcntl
import logging
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from warcsieve.errors import JobFailed

HOST = "127.0.0.1"

log = logging.getLogger(__name__)


@contextlib.contextmanager
def listen(port: int) -> Iterator[socket.socket]:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = "it is in use" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        advice = "choose another with --ui-port, where 0 takes a free one"
        raise JobFailed(f"the dashboard cannot listen on port {port}: {cause}; {advice}") from None
    with listener, _claimed(listener.getsockname()[1]):
        yield listener


def is_dashboard_port(port: int) -> bool:
    """Whether a dashboard of this user, in any process, listens on this port of `HOST`."""
    try:
        with open(_claim_path(port), "rb") as claim:
            fcntl.flock(claim, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


@contextlib.contextmanager
def _claimed(port: int) -> Iterator[None]:
    path = Path(_claim_path(port))
    with contextlib.ExitStack() as stack:
        try:
            path.parent.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(exist_ok=True)
            fcntl.flock(stack.enter_context(path.open("wb")), fcntl.LOCK_EX)
            stack.callback(path.unlink, missing_ok=True)
        except OSError as error:
            log.warning("another warcsieve proxy would record this dashboard: %s", error)
        yield


def _claim_path(port: int) -> str:
    """In plain strings, since a proxy asks for each request to this machine."""
    data = os.environ.get("XDG_DATA_HOME", "")
    if not data.startswith("/"):
        data = os.path.expanduser("~/.local/share")
    return f"{data}/warcsieve/dashboards/{port}"
