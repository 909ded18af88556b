"""The mirror's runs, and the job that is at work on it."""

from dataclasses import asdict

from warcsieve.archive import Archive
from warcsieve.archive.queries import overview
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routing import Json

_QUEUES = 3


class RunRoutes(Topic):
    def status(self) -> Json:
        session = self.mirror.session
        return {"progress": session.progress() if session and session.progress else None}

    def stored_status(self, archive: Archive) -> Json:
        queues = overview.queue_lengths(archive)
        return {
            "revision": overview.revision(archive),
            "runs": [asdict(run) | {"seeds": run.seeds[:1], "job": None} for run in archive.runs()],
            "queued": sum(queues.values()),
            "queues": list(queues.items())[:_QUEUES],
        }
