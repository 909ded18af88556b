"""The dashboard's port, and how every proxy of this user knows to keep its traffic off the record.

A dashboard holds a lock on a file that is named after its port. No web page can forge that, as it
could a path or a header, and the kernel frees the lock even after a kill.
"""

import contextlib
import errno
import logging
import math
import os
import socket
from collections.abc import Iterator
from functools import cache

from warcsieve import locking, private
from warcsieve.errors import JobFailed

HOST = "127.0.0.1"
_FOLDER = "dashboards"
# Two proxies that probe at once must not take each other for a dashboard.
_PROBE_SECONDS = 0.01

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
    path = f"{_claims()}/{port}"
    if os.access(path, os.F_OK):
        with contextlib.suppress(OSError), locking.opened(path) as claim:
            return not locking.lock(claim, _PROBE_SECONDS)
    return False


@contextlib.contextmanager
def _claimed(port: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        try:
            path = private.make_folder(_FOLDER) / str(port)
            locking.lock(stack.enter_context(path.open("wb")).fileno(), math.inf)
            stack.callback(path.unlink, missing_ok=True)
        except OSError as error:
            log.warning("another warcsieve proxy would record this dashboard: %s", error)
        yield


@cache
def _claims() -> str:
    """Worked out once, since a proxy asks for each request to this machine."""
    return str(private.data_folder(_FOLDER))
