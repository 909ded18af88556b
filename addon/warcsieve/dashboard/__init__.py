"""The dashboard: one local page for the user's mirrors, and for the jobs that fill them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warcsieve.dashboard.companion import Companion
    from warcsieve.jobs.core import Watcher
    from warcsieve.policy.job import Job


@contextlib.contextmanager
def beside(job: Job) -> Iterator[Companion | None]:
    """The dashboard, if the job asks for it. A port that is taken fails before any write."""
    if not job.display.ui:
        yield None
        return
    from warcsieve.dashboard.companion import accompanying  # aiohttp is slow to load.

    with accompanying(job.display.ui_port) as companion:
        yield companion


@contextlib.contextmanager
def watchers(job: Job) -> Iterator[list[Watcher]]:
    with beside(job) as companion:
        yield [companion.watch] if companion else []
