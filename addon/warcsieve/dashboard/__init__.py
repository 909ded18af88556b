"""The dashboard: one local page for an archive, and for the capture that is filling it."""

import contextlib
from collections.abc import Iterator

from warcsieve.jobs.core import Watcher
from warcsieve.jobs.own_ports import listen
from warcsieve.policy.job import Job


@contextlib.contextmanager
def watchers(job: Job) -> Iterator[list[Watcher]]:
    """The dashboard, if the job asks for it. A port that is taken fails before any write."""
    if not job.display.ui:
        yield []
        return
    from warcsieve.dashboard.server import serving  # aiohttp is slow to load.

    with listen(job.display.ui_port) as listener:
        # A server closes its socket, and the next site's run needs the port again.
        yield [lambda session: serving(listener.dup(), session.source, session)]
